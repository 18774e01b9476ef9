//! `evoseg export`

use std::path::PathBuf;

use evoseg::Result;
use evoseg::data::{check_outputs, write_output};
use evoseg::export::{Target, export};
use evoseg::spec::Source;

/// Write a merge rule as a whole segmenter in another language, or any program as Standard ML
#[derive(clap::Args)]
#[command(after_help = "Examples:
  evoseg export fh-adate --to c > segmenter.c
  evoseg export runs/first --to python --out segmenter.py")]
pub struct Args {
    /// A built-in rule, a program file, a run folder or RUN@ID
    program: PathBuf,
    /// The language
    #[arg(long, ignore_case = true)]
    to: Target,
    /// Write to this file [default: standard output]
    #[arg(short, long, value_name = "FILE")]
    out: Option<PathBuf>,
}

pub fn run(args: Args) -> Result<()> {
    let (source, origin) = Source::locate(&args.program)?;
    let code = export(&source, args.to)?;
    let Some(path) = args.out.as_deref() else { return super::print(code) };
    check_outputs(origin.files.iter().map(PathBuf::as_path), [path])?;
    write_output(path, code.as_bytes())
}
