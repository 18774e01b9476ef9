//! `evoseg init`

use std::path::PathBuf;

use clap::builder::PossibleValuesParser;
use evoseg::Result;
use evoseg::run::write_spec;
use evoseg::spec::Spec;

/// Write an editable copy of a built-in spec and its program
#[derive(clap::Args)]
#[command(after_help = "Example:\n  evoseg init fh my-rule")]
pub struct Args {
    #[arg(value_parser = PossibleValuesParser::new(Spec::built_in_names()))]
    spec: String,
    /// The folder to write them to
    #[arg(default_value = ".")]
    dir: PathBuf,
}

pub fn run(args: Args) -> Result<()> {
    let [spec, program] = write_spec(&args.spec, &args.dir)?;
    tracing::info!("edit these, then run: evoseg evolve {}", super::shell_word(&spec));
    super::print(format!("{}\n{}\n", spec.display(), program.display()))
}
