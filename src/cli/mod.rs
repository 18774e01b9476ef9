//! The command line. Each command has a file, which parses, calls the library and prints.

mod apply;
mod bench;
mod check;
mod completions;
mod evolve;
mod export;
mod flags;
mod init;
mod inspect;
mod learn;
mod progress;
mod report;
mod resume;
mod segment;

use std::io::{self, Write};
use std::path::Path;
use std::process::ExitCode;

use clap::{Parser, Subcommand};
use evoseg::{Error, Result};
use tracing::Level;

/// Evolves programs, above all the merge rules of image segmenters.
#[derive(Parser)]
#[command(version, after_help = "Run `evoseg COMMAND --help` for its flags and examples.")]
struct Cli {
    #[command(subcommand)]
    command: Command,
    /// Threads to use; results do not depend on it [default: one for each core]
    #[arg(long, global = true, value_name = "N", display_order = 100)]
    #[arg(value_parser = clap::value_parser!(u16).range(1..=1024))]
    threads: Option<u16>,
    /// Log only warnings and errors
    #[arg(short, long, global = true, display_order = 101)]
    quiet: bool,
    /// Log details as well
    #[arg(short, long, global = true, conflicts_with = "quiet", display_order = 102)]
    verbose: bool,
}

#[derive(Subcommand)]
enum Command {
    Evolve(evolve::Args),
    Resume(resume::Args),
    Check(check::Args),
    Init(init::Args),
    Apply(apply::Args),
    Inspect(inspect::Args),
    Report(report::Args),
    Export(export::Args),
    Segment(segment::Args),
    Bench(bench::Args),
    Learn(learn::Args),
    Completions(completions::Args),
}

pub fn main() -> ExitCode {
    let cli = Cli::parse();
    let level = match (cli.quiet, cli.verbose) {
        (true, _) => Level::WARN,
        (_, true) => Level::DEBUG,
        _ => Level::INFO,
    };
    tracing_subscriber::fmt()
        .with_writer(io::stderr)
        .with_max_level(level)
        .with_target(false)
        .without_time()
        // Its complaint about a closed standard error would panic.
        .log_internal_errors(false)
        .init();
    match run(cli) {
        Ok(()) => ExitCode::SUCCESS,
        Err(Error::Output(cause)) if cause.kind() == io::ErrorKind::BrokenPipe => ExitCode::SUCCESS,
        Err(error) => {
            report(&error);
            ExitCode::from(if error.is_bad_input() { 2 } else { 1 })
        }
    }
}

fn run(cli: Cli) -> Result<()> {
    let pool = rayon::ThreadPoolBuilder::new().num_threads(cli.threads.unwrap_or(0).into());
    pool.build_global().map_err(|cause| Error::Other(format!("cannot start threads: {cause}")))?;
    match cli.command {
        Command::Evolve(args) => evolve::run(args),
        Command::Resume(args) => resume::run(args),
        Command::Check(args) => check::run(args),
        Command::Init(args) => init::run(args),
        Command::Apply(args) => apply::run(args),
        Command::Inspect(args) => inspect::run(args),
        Command::Report(args) => report::run(args),
        Command::Export(args) => export::run(args),
        Command::Segment(args) => segment::run(args),
        Command::Bench(args) => bench::run(args),
        Command::Learn(args) => learn::run(args),
        Command::Completions(args) => completions::run(args),
    }
}

/// Writes a result to standard output. Unlike `print!`, it does not panic on a closed pipe.
fn print(text: impl std::fmt::Display) -> Result<()> {
    let mut out = io::stdout().lock();
    write!(out, "{text}")?;
    Ok(out.flush()?)
}

fn print_json(value: &impl serde::Serialize) -> Result<()> {
    print(serde_json::to_string_pretty(value).map_err(io::Error::from)? + "\n")
}

/// A path as one word of a command, which neither a shell nor evoseg takes for anything else.
fn shell_word(path: &Path) -> String {
    let text = path.to_string_lossy();
    let text = if text.starts_with('-') { format!("./{text}") } else { text.into_owned() };
    shlex::try_quote(&text).expect("a path holds no NUL").into_owned()
}

fn report(error: &Error) {
    // With standard error closed, the exit status is all that is left to say it.
    let _ = writeln!(io::stderr(), "error: {error}");
}
