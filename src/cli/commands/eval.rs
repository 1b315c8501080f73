use clap::{Args, ValueEnum};

use crate::base::time::Instant;
use crate::cli::Ending;
use crate::cli::console::Console;
use crate::cli::formulas::Formulas;
use crate::cli::options::{PoolOptions, parse_time};
use crate::cli::recording::{self, RecordingOptions};
use crate::cli::tasks;
use crate::formula::{Formula, results_of_failure};
use crate::report::{self, evaluation, snippet};

#[derive(Clone, Copy, Default, PartialEq, Eq, ValueEnum)]
enum Format {
    #[default]
    Text,
    Json,
}

/// Evaluate a formula once, and print what Azure would print
#[derive(Args)]
#[command(after_help = "Example:\n  poolcast eval -e '$TargetDedicatedNodes = min(8, $PendingTasks)' --metric \
                        PendingTasks=12 --explain")]
pub(crate) struct Eval {
    #[command(flatten)]
    formula: Formulas,
    /// When to evaluate [default: the newest recorded time, or else now]
    #[arg(long, value_name = "TIME", value_parser = parse_time)]
    at: Option<Instant>,
    /// Show each statement's value, the branches taken and the samples in each window
    #[arg(long)]
    explain: bool,
    /// How to print the results
    #[arg(long, value_enum, default_value_t, ignore_case = true)]
    format: Format,
    #[command(flatten)]
    recording: RecordingOptions,
    #[command(flatten)]
    pool: PoolOptions,
}

impl Eval {
    pub(in crate::cli) fn run(&self, console: &mut Console) -> Ending {
        let (loaded, mut description) = self.formula.load_one(&self.pool, console)?;
        let (recording, _) = self.recording.load(&mut description, console)?;
        let at = self
            .at
            .or(recording.span().map(|(_, newest)| newest))
            .or(self.recording.start)
            .unwrap_or_else(recording::now);
        let mut misfits =
            recording.tasks.as_ref().map(|tasks| tasks::misfits(tasks, &recording.pool, console)).unwrap_or_default();
        misfits.retain(|misfit| misfit.submit <= at);
        tasks::warn_of_misfits(&misfits, &recording.pool, console);

        let mut explanation = String::new();
        let outcome = match Formula::compile(loaded.source.text()) {
            Ok(formula) => {
                let evaluator = if self.explain { formula.traced().evaluator() } else { formula.evaluator() };
                let mut replay = self.recording.begin(evaluator, &recording, at, at, console)?;
                let outcome = replay.evaluate(at, description.targets).map(|outcome| outcome.to_string());
                if let Some((evaluator, history)) = replay.last_run(at).filter(|_| self.explain) {
                    explanation =
                        evaluation::explanation(&loaded.source, &evaluator.explanation(history), outcome.is_err());
                }
                recording::warn_of_empty_aggregate(&replay, at, &loaded, console);
                outcome
            }
            Err(error) => Err(error),
        };

        let (results, error) = outcome
            .map_or_else(|error| (results_of_failure(description.targets), Some(error)), |results| (results, None));
        if self.format == Format::Json {
            let mut reply = evaluation::to_json(at, &results, error.as_ref(), &misfits);
            if self.explain {
                reply["explanation"] = explanation.lines().collect();
            }
            console.print(&report::json(&reply));
        } else {
            console.print(&format!("{results}\n{}{explanation}", if explanation.is_empty() { "" } else { "\n" }));
        }
        error.iter().for_each(|error| console.tell(&snippet::of_error(loaded.name(), &loaded.source, error)));
        Ok(error.is_none())
    }
}
