use clap::{Args, ValueEnum};

use crate::cli::arguments::{FormulaArgs, PoolArgs, RecordingArgs, now};
use crate::cli::console::Console;
use crate::cli::files::Disk;
use crate::ops::eval::{self, EvalRequest};
use crate::ops::{Context, Error, Instant, parse};
use crate::report::{self, evaluation};

#[derive(Clone, Copy, Default, PartialEq, Eq, ValueEnum)]
enum EvalFormat {
    #[default]
    Text,
    Json,
}

/// Evaluate a formula once, and print what Azure would print
#[derive(Args)]
#[command(after_help = "Example:\n  poolcast eval -e '$TargetDedicatedNodes = min(8, $PendingTasks)' --metric \
                        PendingTasks=12 --explain")]
pub(crate) struct EvalArgs {
    #[command(flatten)]
    formula: FormulaArgs,
    /// When to evaluate [default: the newest recorded time, or else now]
    #[arg(long, value_name = "TIME", value_parser = parse::time)]
    at: Option<Instant>,
    /// Show each statement's value, the branches taken and the samples in each window
    #[arg(long)]
    explain: bool,
    /// How to print the results
    #[arg(long, value_enum, default_value_t, ignore_case = true)]
    format: EvalFormat,
    #[command(flatten)]
    recording: RecordingArgs,
    #[command(flatten)]
    pool: PoolArgs,
}

impl EvalArgs {
    pub(in crate::cli) fn run(&self, disk: &Disk, console: &Console) -> Result<bool, Error> {
        let request = EvalRequest {
            formulas: self.formula.read(disk),
            pool: self.pool.read(disk),
            recording: self.recording.read(disk),
            at: self.at,
            now: now(),
            wants_explanation: self.explain,
        };
        let response = eval::run(request, &mut Context::new(disk, console))?;
        console.print(&match self.format {
            EvalFormat::Text => evaluation::text(&response),
            EvalFormat::Json => report::json(&evaluation::to_json(&response)),
        });
        console.keep_text(|| evaluation::text(&response));
        if let Some(error) = &response.error {
            console.tell_failure(&response.formula, error);
        }
        Ok(response.error.is_none())
    }
}
