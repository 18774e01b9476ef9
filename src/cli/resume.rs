//! `evoseg resume`

use std::path::PathBuf;

use evoseg::Result;
use evoseg::run::Evolution;

use super::evolve::RunningFlags;

/// Finish a run's budget, or give it a new one
#[derive(clap::Args)]
#[command(after_help = "Examples:
  evoseg resume runs/fh
  evoseg resume runs/cells --time 1h --data /new/place/cells")]
pub struct Args {
    /// The run's folder
    run: PathBuf,
    /// Where the run's images are, if they have moved
    #[arg(long, value_name = "DIR")]
    data: Option<PathBuf>,
    #[command(flatten)]
    running: RunningFlags,
}

pub fn run(Args { run, data, running }: Args) -> Result<()> {
    running.run(|allowance, host| Evolution::resume(&run, data.as_deref(), allowance, host))
}
