//! `evoseg report`

use std::path::PathBuf;

use evoseg::Result;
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
    let path = write_report(&args.run, args.data.as_deref())?;
    super::print(format!("{}\n", path.display()))
}
