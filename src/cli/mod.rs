//! The command line: the only user of files, the clock and the environment.

mod commands;
mod console;
mod files;
mod formulas;
mod options;
mod recording;
mod simulation;
mod tasks;
mod vary;

use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};

use commands::{audit, check, compare, eval, probe, replay, simulate, tune, why};
use console::{Console, Failure};

/// Evaluate, simulate, check and tune Azure Batch-style autoscale formulas offline.
#[derive(Parser)]
#[command(name = "poolcast", bin_name = "poolcast", version, after_help = OVERVIEW)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
}

const OVERVIEW: &str = "\
Exit status: 0 fine; 1 the formula failed, or a check or requirement did not hold; 2 bad usage or input.

Example:
  poolcast simulate -e '$TargetDedicatedNodes = min(20, $PendingTasks)' --workload burst";

#[derive(Subcommand)]
enum Command {
    Eval(eval::Eval),
    Replay(replay::ReplayCommand),
    Probe(probe::Probe),
    Simulate(simulate::Simulate),
    Compare(compare::Compare),
    Tune(tune::Tune),
    Check(check::Check),
    Why(why::Why),
    Audit(audit::Audit),
    /// Print a completion script for a shell
    #[command(
        after_help = "Example:\n  poolcast completions bash > ~/.local/share/bash-completion/completions/poolcast"
    )]
    Completions {
        /// The shell
        shell: clap_complete::Shell,
    },
}

/// Whether everything held, or else why the command could not finish.
type Ending = Result<bool, Failure>;

/// Runs the command that the process's arguments name.
pub fn main() -> ExitCode {
    let command = Arguments::parse().command;
    let mut console = Console::new();
    let ending = match command {
        Command::Eval(command) => command.run(&mut console),
        Command::Replay(command) => command.run(&mut console),
        Command::Probe(command) => command.run(&mut console),
        Command::Simulate(command) => command.run(&mut console),
        Command::Compare(command) => command.run(&mut console),
        Command::Tune(command) => command.run(&mut console),
        Command::Check(command) => command.run(&mut console),
        Command::Why(command) => command.run(&mut console),
        Command::Audit(command) => command.run(&mut console),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Arguments::command(), "poolcast", &mut script);
            console.print(&String::from_utf8_lossy(&script));
            Ok(true)
        }
    };
    console.finish(ending)
}
