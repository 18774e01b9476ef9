//! `evoseg inspect`.

use evoseg::{Error, Result};

/// Show a run or a program
#[derive(clap::Args)]
#[command(after_help = "Example:\n  evoseg inspect runs/fh")]
pub struct Args {}

pub fn run(_: Args) -> Result<()> {
    Err(Error::Usage("`inspect` is not built yet".into()))
}
