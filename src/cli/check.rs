//! `evoseg check`

use evoseg::Result;
use evoseg::problems::{Examples, Experiment, Rules};

use super::flags::SpecFlags;

/// Check a spec and its data, and show the cases and the split that a run would use
#[derive(clap::Args)]
#[command(after_help = "Examples:
  evoseg check fh --data cells --fold 1
  evoseg check my-problem.toml")]
pub struct Args {
    #[command(flatten)]
    spec: SpecFlags,
}

pub fn run(args: Args) -> Result<()> {
    let spec = args.spec.load()?;
    super::print(match spec.keys.images {
        Some(_) => Rules::untuned(&spec)?.describe(),
        None => Examples::open(&spec)?.describe(),
    })
}
