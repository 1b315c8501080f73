//! What `simulate`, `compare` and `tune` share.

use std::path::PathBuf;

use clap::Args;
use indicatif::ProgressBar;

use super::console::{Console, Failure};
use super::options::{Format, parse_duration, parse_time};
use super::tasks::{self, TaskOptions, Tasks};
use crate::base::time::{Instant, Length};
use crate::base::words::{counted, listed};
use crate::formula::Formula;
use crate::input::pools::Description;
use crate::metrics::Metric;
use crate::pool::{CPUS, Pool, Workload};
use crate::report::setup::Setup;
use crate::report::summary::Run;
use crate::report::tracks::Tracks;
use crate::report::tuning::miss;
use crate::sim::engine::Snapshot;
use crate::sim::observer::Observer;
use crate::sim::{Condition, Simulation, Summary};

#[derive(Args)]
#[command(next_help_heading = "Run")]
pub(super) struct SimulationOptions {
    /// Move the workload so that it begins then
    #[arg(long, value_name = "TIME", value_parser = parse_time)]
    start: Option<Instant>,
    /// Run for this long, instead of until 2 hours after the work is done
    #[arg(long, value_name = "D", value_parser = parse_duration)]
    duration: Option<Length>,
    /// A condition on a summary key, such as 'wait_seconds.p95<=600'; repeatable
    #[arg(long = "require", value_name = "KEY<=N")]
    pub(super) conditions: Vec<Condition>,
    /// Write a report that opens in a browser
    #[arg(long, value_name = "FILE.html")]
    pub(super) report: Option<PathBuf>,
    /// How to print the results
    #[arg(long, value_enum, default_value_t, ignore_case = true)]
    pub(super) format: Format,
    #[command(flatten)]
    tasks: TaskOptions,
}

impl SimulationOptions {
    /// The workload, after telling the user what the model cannot take into account.
    pub(super) fn load<'a>(
        &self,
        formulas: &[Formula],
        description: &'a Description,
        console: &mut Console,
    ) -> Result<(Workload, Setup<'a>), Failure> {
        let pool = &description.pool;
        if pool.price.or(pool.spot_price).is_none() && self.conditions.iter().any(|condition| condition.key() == "cost")
        {
            return Err(Failure::usage(
                "a requirement on `cost` needs a price; pass `--price`, or require `node_hours.total`",
            ));
        }
        let Tasks { mut workload, origin, .. } = self.tasks.require(description, console)?;
        if workload.tasks().is_empty() {
            return Err(Failure::usage(format!("{origin}: there are no tasks to simulate")));
        }
        if let Some(start) = self.start {
            workload = workload.starting_at(start.date_time());
        }
        if workload.tasks().iter().any(|task| task.needs.request.is_some()) {
            tasks::misfits(&workload, pool, console);
            console.note(
                "memory, GPUs and other resources decide only whether a task can run at all; nodes are shared by \
                 slots alone",
            );
        }
        if workload.tasks().iter().any(|task| task.is_held || task.run_length().is_none()) {
            let plan = self.simulation(&workload, pool).plan().map_err(|error| {
                Failure::usage(format!("{origin}: {error}; a task needs a `duration`, or a `start` and an `end`"))
            })?;
            let skipped: Vec<&str> = plan.skipped.iter().map(|&id| workload.task(id).id()).collect();
            if !skipped.is_empty() {
                console.warn(format!(
                    "{} left out, being held or without a run time: {}",
                    counted(skipped.len(), "task"),
                    listed(skipped, 3)
                ));
            }
        }
        warn_of_model(formulas, pool, console);
        Ok((workload, Setup { description, origin, seed: self.tasks.seed }))
    }

    pub(super) fn has_tasks(&self) -> bool {
        self.tasks.is_given()
    }

    pub(super) fn simulation<'a>(&self, workload: &'a Workload, pool: &Pool) -> Simulation<'a> {
        Simulation {
            duration: self.duration.map(Length::duration),
            ..Simulation::new(workload, pool.clone()).seed(self.tasks.seed)
        }
    }

    /// Runs a formula, with its charts if any will be drawn, and hands `observer` back.
    pub(super) fn run<O: Observer>(
        &self,
        simulation: &Simulation<'_>,
        name: &str,
        formula: &Formula,
        bar: &ProgressBar,
        observer: &mut O,
    ) -> Result<Run, Failure> {
        let mut tracks = (self.format == Format::Text || self.report.is_some()).then(Tracks::default);
        let mut observers = (&mut (&mut tracks, &mut Progress { bar, shown: 0 }), observer);
        let plan = simulation.plan().map_err(Failure::usage)?;
        let summary =
            simulation.run_planned(&plan, formula, &simulation.pool, &mut observers).map_err(Failure::usage)?;
        Ok(Run {
            name: name.to_owned(),
            formula: formula.text().to_owned(),
            summary,
            tracks: tracks.unwrap_or_default(),
        })
    }

    /// Says which requirements a run misses, and returns whether it meets them all.
    pub(super) fn check(&self, run: &Run, console: &mut Console) -> bool {
        let misses: Vec<String> =
            self.conditions.iter().filter_map(|condition| miss(condition, &run.summary)).collect();
        misses.iter().for_each(|miss| console.tell(&format!("{}: the requirement {miss}\n", run.name)));
        misses.is_empty()
    }
}

fn warn_of_model(formulas: &[Formula], pool: &Pool, console: &mut Console) {
    for &(metric, _) in formulas.iter().flat_map(Formula::reads) {
        match metric {
            Metric::CpuPercent => console.note(format!(
                "`{metric}` is modelled as the share of slots in use, from 0 to {}",
                pool.cpu_percent_scale
            )),
            _ if metric.measures_resources() => {
                console.warn(format!("the formula reads `{metric}`, of which a simulation has no samples"))
            }
            _ => {}
        }
    }
    if pool.buckets.iter().any(|bucket| bucket.resources.get(CPUS) != pool.buckets[0].resources.get(CPUS)) {
        console.warn(format!(
            "a simulation has one size of node, so every bucket is taken to have {}; choose a node array with \
             `--pool-id`",
            counted(pool.slots, "slot")
        ));
    }
}

/// Moves a bar on as tasks finish.
pub(super) struct Progress<'a> {
    bar: &'a ProgressBar,
    shown: u32,
}

impl Observer for Progress<'_> {
    #[inline]
    fn snapshot(&mut self, state: &Snapshot) {
        // Short runs never draw it.
        if state.finished - self.shown >= 20_000 {
            self.bar.inc((state.finished - std::mem::replace(&mut self.shown, state.finished)).into());
        }
    }
}

/// For formats that go to a program: the person at the terminal must still learn of it.
pub(super) fn warn_of_unschedulable(summary: &Summary, console: &mut Console) {
    if let Some(finding) = summary.findings.first().filter(|_| summary.tasks.unschedulable > 0) {
        console.tell(&format!("warning: {}\n", finding.message));
    }
}
