//! `evoseg export`.

use evoseg::{Error, Result};

/// Write a program in another language
#[derive(clap::Args)]
#[command(after_help = "Example:\n  evoseg export fh --to c")]
pub struct Args {}

pub fn run(_: Args) -> Result<()> {
    Err(Error::Usage("`export` is not built yet".into()))
}
