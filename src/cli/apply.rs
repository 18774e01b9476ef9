//! `evoseg apply`

use std::path::PathBuf;

use evoseg::Result;
use evoseg::problems::apply;
use evoseg::spec::Source;

/// Run a program on one input, and print its result
#[derive(clap::Args)]
#[command(after_help = "Examples:
  evoseg apply runs/sort '[3, 1, 2]'
  evoseg apply runs/intersection/best.sml '([1, 2], [2, 3])'")]
pub struct Args {
    /// A program file, a run folder or a built-in rule
    program: PathBuf,
    /// A value of the language; a tuple if `f` has several parameters
    #[arg(allow_negative_numbers = true)]
    value: String,
}

pub fn run(args: Args) -> Result<()> {
    super::print(apply(&Source::program(&args.program)?, &args.value)? + "\n")
}
