//! `evoseg evolve`

use std::path::PathBuf;
use std::time::{Duration, Instant};

use evoseg::report::write_report;
use evoseg::run::{Allowance, Evolution, Host, Interrupt, Status, Stop, Team};
use evoseg::{Error, Result};

use super::flags::{MAX_TOML_INTEGER, SpecFlags, parse_time};
use super::progress::Progress;

/// Evolve a program, and keep the run in a folder
#[derive(clap::Args)]
#[command(after_help = "Examples:
  evoseg evolve fh
  evoseg evolve fh-cues --data cells --time 10m --out runs/cells
  evoseg evolve sort --seed 3 --evaluations 5000000")]
pub struct Args {
    /// A new or empty folder for the run [default: a new one in runs/]
    #[arg(short, long, value_name = "RUN")]
    out: Option<PathBuf>,
    #[command(flatten)]
    spec: SpecFlags,
    #[command(flatten)]
    running: RunningFlags,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Budget")]
pub struct RunningFlags {
    /// The time for this command, such as 90s, 5m or 2h; replaces the spec's budget
    #[arg(long, value_parser = parse_time)]
    time: Option<Duration>,
    /// End with the round in which the run reaches N candidates; replaces the spec's budget
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(..=MAX_TOML_INTEGER))]
    evaluations: Option<u64>,
    /// The time between checkpoints [default: 3s, or more if the disk is slow]
    #[arg(long, value_name = "TIME", value_parser = parse_time)]
    checkpoint_every: Option<Duration>,
}

impl RunningFlags {
    /// Runs what `open` gives, with progress, and prints the winner.
    pub fn run(self, open: impl FnOnce(Allowance, Host) -> Result<Evolution>) -> Result<()> {
        let (began, interrupt) = (Instant::now(), Interrupt::on_signals()?);
        let Some(team) = Team::join(&interrupt)? else { return Ok(()) };
        let host = Host { began, team, interrupt, checkpoint_interval: self.checkpoint_every };
        let mut evolution =
            open(Allowance { time: self.time, evaluations: self.evaluations }, host)?;
        let (folder, before) = (evolution.folder().to_owned(), evolution.summary().rounds);
        tracing::info!("evolving {} in {}", evolution.summary().spec, folder.display());
        let progress = Progress::new();
        let stop =
            evolution.run(|status| progress.update_share(&describe(status), status.spent))?;
        drop(progress);

        let (best, summary) = (evolution.best(), evolution.summary());
        let printed =
            super::print(format!("{best}\n{summary}\nThe run is in {}\n", folder.display()));
        if stop == Stop::Interrupted {
            let resume = format!("evoseg resume {}", super::shell_word(&folder));
            return Err(Error::Other(format!("interrupted, and saved. To go on, run: {resume}")));
        }
        if summary.rounds == before && matches!(stop, Stop::Time | Stop::Evaluations) {
            tracing::warn!("the budget left no room for a round: raise --time or --evaluations");
        }
        // The report reads the images anew, so the run's memory and its other ranks go first.
        drop(evolution);
        match write_report(&folder, None) {
            Ok(path) => tracing::info!("wrote {}", path.display()),
            Err(error) => tracing::warn!("the run is saved, but has no new report: {error}"),
        }
        printed
    }
}

pub fn run(args: Args) -> Result<()> {
    args.running.run(|allowance, host| {
        Evolution::start(args.spec.load()?, args.out.as_deref(), allowance, host)
    })
}

fn describe(Status { evaluations, seconds, fitness, bits, .. }: Status) -> String {
    let rate = evaluations as f64 / seconds;
    format!(
        "{seconds:.0} s, {evaluations} candidates ({rate:.0}/s), fitness {fitness:.4} at {bits:.0} bits"
    )
}
