//! `evoseg inspect`

use std::path::PathBuf;

use evoseg::Result;
use evoseg::inspect::{Request, Section, inspect};

/// List a run's programs, or explain one of them
#[derive(clap::Args)]
#[command(after_help = "Examples:
  evoseg inspect runs/first
  evoseg inspect runs/first@best
  evoseg inspect runs/first@31 --show lineage,ablation --json
  evoseg inspect rule.sml")]
pub struct Args {
    /// A run folder to list, RUN@ID to explain, a program file or a built-in rule
    #[arg(value_name = "RUN|PROGRAM")]
    name: PathBuf,
    /// Explain only these parts, of RUN@ID or of a run's winner [default for RUN@ID: all]
    #[arg(long, value_name = "PARTS", value_delimiter = ',')]
    show: Vec<Section>,
    /// The run's images, if they have moved
    #[arg(long, value_name = "DIR")]
    data: Option<PathBuf>,
    /// Print JSON instead of text
    #[arg(long)]
    json: bool,
}

pub fn run(args: Args) -> Result<()> {
    let inspection = inspect(&args.name, &Request { sections: args.show, data: args.data })?;
    if args.json { super::print_json(&inspection) } else { super::print(inspection) }
}
