//! The command line: arguments, files, the terminal and the clock, around `ops` and `report`.

mod account;
mod arguments;
mod commands;
mod console;
mod files;
mod interrupt;
mod walk;

use std::process::ExitCode;

use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};

use crate::ops::Error;
use commands::{
    audit, check, compare, conform, eval, guard, probe, pull, recommend, replay, serve, simulate, test, tune, why,
};
use console::Console;
use files::Disk;

/// Evaluate, simulate, check and tune Azure Batch-style autoscale formulas, and guard a live pool.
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
    Eval(eval::EvalArgs),
    Replay(replay::ReplayArgs),
    Probe(probe::ProbeArgs),
    Simulate(simulate::SimulateArgs),
    Compare(compare::CompareArgs),
    Tune(tune::TuneArgs),
    Recommend(recommend::RecommendArgs),
    Check(check::CheckArgs),
    Test(test::TestArgs),
    Why(why::WhyArgs),
    Audit(audit::AuditArgs),
    Serve(serve::ServeArgs),
    Pull(pull::PullArgs),
    Guard(guard::GuardArgs),
    Conform(conform::ConformArgs),
    /// Print a completion script for a shell
    #[command(
        after_help = "Example:\n  poolcast completions bash > ~/.local/share/bash-completion/completions/poolcast"
    )]
    Completions {
        /// The shell
        shell: clap_complete::Shell,
    },
}

fn command_line() -> clap::Command {
    Arguments::command().mut_subcommands(|command| match command.get_name() {
        "recommend" => recommend::take_several_sizes(command),
        _ => command,
    })
}

/// Runs the command that the process's arguments name.
pub fn main() -> ExitCode {
    let command =
        Arguments::from_arg_matches(&command_line().get_matches()).unwrap_or_else(|error| error.exit()).command;
    let (disk, console) = (Disk::default(), Console::new());
    console.finish(run(command, &disk, &console))
}

/// Whether everything held, or else why the command could not finish.
fn run(command: Command, disk: &Disk, console: &Console) -> Result<bool, Error> {
    match command {
        Command::Eval(command) => command.run(disk, console),
        Command::Replay(command) => command.run(disk, console),
        Command::Probe(command) => command.run(console),
        Command::Simulate(command) => command.run(disk, console),
        Command::Compare(command) => command.run(disk, console),
        Command::Tune(command) => command.run(disk, console),
        Command::Recommend(command) => command.run(disk, console),
        Command::Check(command) => command.run(disk, console),
        Command::Test(command) => command.run(disk, console),
        Command::Why(command) => command.run(disk, console),
        Command::Audit(command) => command.run(disk, console),
        Command::Serve(command) => command.run(disk, console),
        Command::Pull(command) => command.run(disk, console),
        Command::Guard(command) => command.run(console),
        Command::Conform(command) => command.run(disk, console),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut command_line(), "poolcast", &mut script);
            console.print(&String::from_utf8_lossy(&script));
            Ok(true)
        }
    }
}
