//! `evoseg check`

use evoseg::Result;
use evoseg::problems::{self, Examples, Experiment, Rules};
use evoseg::run::Profile;

use super::flags::SpecFlags;

/// Check a spec and its data, and show the cases and the split that a run would use
#[derive(clap::Args)]
#[command(after_help = "Examples:
  evoseg check fh --data cells --fold 1
  evoseg check my-problem.toml
  evoseg check fh --data cells --breadth 8 --scaling --threads 1")]
pub struct Args {
    #[command(flatten)]
    spec: SpecFlags,
    /// Time one full round instead, and project how far it would scale over many cores
    #[arg(long)]
    scaling: bool,
}

pub fn run(args: Args) -> Result<()> {
    let mut spec = args.spec.load()?;
    if args.scaling {
        let mut problem = problems::open(&mut spec)?;
        return super::print(Profile::measure(&mut *problem, spec.keys.search.strategy()));
    }
    super::print(match spec.keys.images {
        Some(_) => Rules::untuned(&spec)?.describe(),
        None => Examples::open(&spec)?.describe(),
    })
}
