//! `evoseg completions`

use clap::CommandFactory;
use clap_complete::Shell;
use evoseg::Result;

/// Print a script that completes commands and flags in a shell
#[derive(clap::Args)]
#[command(after_help = "Example:
  evoseg completions bash > ~/.local/share/bash-completion/completions/evoseg")]
pub struct Args {
    shell: Shell,
}

pub fn run(args: Args) -> Result<()> {
    // The generator panics if it cannot write, so it writes to memory.
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut super::Cli::command(), "evoseg", &mut script);
    super::print(String::from_utf8_lossy(&script))
}
