use clap::Args;

use crate::base::words::{counted, grouped};
use crate::cli::Ending;
use crate::cli::console::Console;
use crate::cli::options::{Format, PoolOptions};
use crate::cli::tasks::{TaskOptions, Tasks};
use crate::pool::Task;
use crate::report::{self, why::Answer};

/// Say where each queued task can go, or why nowhere, and how many nodes the queue needs
#[derive(Args)]
#[command(after_help = "Example:\n  poolcast why --tasks qstat.txt --pool buckets.txt")]
pub(crate) struct Why {
    /// Judge running, finished and held tasks too, as if all were queued
    #[arg(long)]
    all: bool,
    /// How to print the results
    #[arg(long, value_enum, default_value_t, ignore_case = true)]
    format: Format,
    #[command(flatten)]
    tasks: TaskOptions,
    #[command(flatten)]
    pool: PoolOptions,
}

impl Why {
    pub(in crate::cli) fn run(&self, console: &mut Console) -> Ending {
        let (description, pool_files) = self.pool.describe_alone(console)?;
        let Tasks { workload, is_trace, are_jobs, .. } = self.tasks.require(&description, console)?;
        let (all, noun) = (workload.tasks(), if are_jobs { "job" } else { "task" });
        let is_history = is_trace && !all.iter().any(|task| task.is_waiting() && task.run_length().is_none());
        let takes_all = self.all || is_history;
        let judged = workload.iter().filter(|(_, task)| takes_all || task.is_waiting());
        let judged: Vec<(&Task, bool)> =
            judged.map(|(index, task)| (task, !takes_all && workload.recorded_ready_time(index).is_none())).collect();
        if is_history {
            console.note(format!(
                "this is a trace of a past run, so every {noun} is judged as if all were queued at once"
            ));
        } else if judged.len() < all.len() {
            let held = all.iter().filter(|task| task.is_held).count();
            console.note(format!(
                "{} not queued, and not judged: {} held, {} running or finished; `--all` judges them too",
                counted(all.len() - judged.len(), noun),
                grouped(held),
                grouped(all.len() - judged.len() - held)
            ));
        }

        let answer = Answer::new(&judged, &description.pool, noun);
        let pool_name =
            pool_files.iter().rev().find_map(|pool| pool.found.names.first().filter(|_| pool.found.names.len() > 1));
        console.print(&match self.format {
            Format::Text => answer.text(),
            Format::Json => report::json(&answer.to_json(pool_name.map_or("pool", String::as_str))),
            Format::Csv => answer.csv(),
        });
        if answer.has_unschedulable() && description.pool.buckets.is_empty() {
            console.note(
                "Azure accepts a task that can never run, counts it as pending, and so may keep an idle node for ever",
            );
        }
        Ok(!answer.has_unschedulable())
    }
}
