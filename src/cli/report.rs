//! `evoseg report`

use std::path::PathBuf;

use evoseg::Result;
use evoseg::inspect::{Catalog, Subject};
use evoseg::report::write_report;

/// Write RUN/report.html, a page about a run that works offline
#[derive(clap::Args)]
#[command(after_help = "Example:\n  evoseg report runs/first")]
pub struct Args {
    /// A finished or running run
    run: PathBuf,
    /// The run's images, if they have moved
    #[arg(long, value_name = "DIR")]
    data: Option<PathBuf>,
}

pub fn run(args: Args) -> Result<()> {
    let catalog = Catalog::open(&args.run)?;
    let path = write_report(&catalog, &Subject::of_run(&catalog.run, args.data.as_deref())?)?;
    super::print(format!("{}\n", path.display()))
}
