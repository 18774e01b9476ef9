//! `evoseg report`.

use evoseg::{Error, Result};

/// Write a run's report
#[derive(clap::Args)]
#[command(after_help = "Example:\n  evoseg report runs/fh")]
pub struct Args {}

pub fn run(_: Args) -> Result<()> {
    Err(Error::Usage("`report` is not built yet".into()))
}
