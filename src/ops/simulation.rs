//! What `simulate`, `compare` and `tune` share.

use std::sync::atomic::{AtomicUsize, Ordering};

use super::context::{Context, Monitor, Progress};
use super::error::Error;
use super::load::misfits;
use super::load::tasks::{self, LoadedTasks, TaskInput};
use super::tracks::Tracks;
use crate::base::time::{Instant, Length};
use crate::base::words::{counted, listed};
use crate::formula::Formula;
use crate::input::pools::Description;
use crate::metrics::Metric;
use crate::pool::{CPUS, Pool, Workload};
use crate::sim::engine::Snapshot;
use crate::sim::observer::Observer;
use crate::sim::{Condition, Plan, Simulation, SimulationError, Summary};

/// Short runs report no progress at all.
const TASKS_BETWEEN_REPORTS: u32 = 20_000;

#[derive(Clone, Debug, Default)]
pub struct SimulationOptions {
    pub tasks: Option<TaskInput>,
    /// Seeds the built-in workloads, faults, `rand()` and a search.
    pub seed: u64,
    /// Moves the workload so that it begins then.
    pub start: Option<Instant>,
    /// Without one, a run lasts until two hours after the work is done.
    pub duration: Option<Length>,
    pub conditions: Vec<Condition>,
    /// Whether runs are to keep their figures over time, which charts need.
    pub wants_tracks: bool,
}

/// The settings behind a result.
#[derive(Debug)]
pub struct Setup {
    pub(crate) description: Description,
    /// What the tasks or samples came from.
    pub origin: String,
    pub seed: u64,
}

/// A formula and its simulation.
#[derive(Debug)]
pub struct Run {
    pub name: String,
    pub formula: String,
    pub summary: Summary,
    pub misses: Vec<Miss>,
    /// Empty unless they were wanted.
    pub(crate) tracks: Tracks,
}

/// A condition that a run does not meet, and its figure, if the run has one.
#[derive(Clone, Copy, Debug)]
pub struct Miss {
    pub condition: Condition,
    pub value: Option<f64>,
}

/// The work itself, on full nodes that boot at once, at the lowest price that there is.
#[derive(Clone, Copy, Debug)]
pub struct Floor {
    pub node_hours: f64,
    pub cost: Option<f64>,
}

impl Floor {
    pub(super) fn of(summary: &Summary, pool: &Pool) -> Self {
        let lowest_price = [pool.price, pool.spot_price].into_iter().flatten().reduce(f64::min);
        Self { node_hours: summary.detail.work, cost: lowest_price.map(|price| price * summary.detail.work) }
    }
}

/// Everything about a command's runs but their formulas.
pub(super) struct Experiment {
    pub(super) workload: Workload,
    pub(super) setup: Setup,
    /// Of the whole workload, unless it cannot be run for that long.
    plan: Result<Plan, SimulationError>,
    duration: Option<Length>,
    pub(super) conditions: Vec<Condition>,
    pub(super) wants_tracks: bool,
    tasks_done: AtomicUsize,
    runs: usize,
}

impl Experiment {
    /// Loads the workload, and tells the user what the model cannot take into account.
    pub(super) fn load(
        options: SimulationOptions,
        formulas: &[Formula],
        description: Description,
        context: &mut Context<'_>,
    ) -> Result<Self, Error> {
        let SimulationOptions { tasks, seed, start, duration, conditions, wants_tracks } = options;
        let pool = &description.pool;
        if !pool.has_a_price() && conditions.iter().any(|condition| condition.key() == "cost") {
            return Err(Error::usage(
                "a requirement on `cost` needs a price; pass `--price`, or require `node_hours.total`",
            ));
        }
        let LoadedTasks { mut workload, origin, .. } = tasks::require(tasks)?.load(seed, &description, context)?;
        if workload.tasks().is_empty() {
            return Err(Error::usage(format!("{origin}: there are no tasks to simulate")));
        }
        if let Some(start) = start {
            workload = workload.starting_at(start.date_time());
        }
        if workload.tasks().iter().any(|task| task.needs.request.is_some()) {
            misfits::note_unjudged_resources(&workload, pool, context);
            context.note(
                "memory, GPUs and other resources decide only whether a task can run at all; nodes are shared by \
                 slots alone",
            );
        }
        let plan = Plan::new(&workload, pool, duration);
        match &plan {
            Ok(plan) if !plan.skipped.is_empty() => context.warn(format!(
                "{} left out, being held or without a run time: {}",
                counted(plan.skipped.len(), "task"),
                listed(plan.skipped.iter().map(|&id| workload.task(id).id()), 3)
            )),
            Err(error @ SimulationError::NoTasks) => {
                let advice = "a task needs a `duration`, or a `start` and an `end`";
                return Err(Error::usage(format!("{origin}: {error}; {advice}")));
            }
            _ => {}
        }
        warn_of_model(formulas, pool, context);
        let (setup, tasks_done) = (Setup { description, origin, seed }, AtomicUsize::new(0));
        Ok(Self { workload, setup, plan, duration, conditions, wants_tracks, tasks_done, runs: formulas.len() })
    }

    pub(super) fn pool(&self) -> &Pool {
        &self.setup.description.pool
    }

    /// The same pool and settings, on the workload or a part of it.
    pub(super) fn simulation<'a>(&self, workload: &'a Workload) -> Simulation<'a> {
        let duration = self.duration.map(Length::duration);
        Simulation { duration, ..Simulation::new(workload, self.pool().clone()).seed(self.setup.seed) }
    }

    /// Runs a formula on the whole workload.
    pub(super) fn run(
        &self,
        name: &str,
        formula: &Formula,
        monitor: &dyn Monitor,
        observer: &mut impl Observer,
    ) -> Result<Run, Error> {
        let total = self.workload.tasks().len() * self.runs;
        let mut progress = TaskProgress { monitor, done: &self.tasks_done, total, reported: 0 };
        let plan = self.plan.as_ref().map_err(Error::usage)?;
        self.run_planned(&self.simulation(&self.workload), plan, name, formula, &mut (&mut progress, observer))
    }

    pub(super) fn run_planned(
        &self,
        simulation: &Simulation<'_>,
        plan: &Plan,
        name: &str,
        formula: &Formula,
        observer: &mut impl Observer,
    ) -> Result<Run, Error> {
        let mut tracks = self.wants_tracks.then(Tracks::default);
        let summary = simulation.run_planned(plan, formula, &simulation.pool, &mut (&mut tracks, observer));
        let summary = summary.map_err(Error::usage)?;
        Ok(Run {
            name: name.to_owned(),
            formula: formula.text().to_owned(),
            misses: self.misses(&summary),
            summary,
            tracks: tracks.unwrap_or_default(),
        })
    }

    pub(super) fn misses(&self, summary: &Summary) -> Vec<Miss> {
        let missed = self.conditions.iter().filter(|condition| !condition.holds(summary));
        missed.map(|&condition| Miss { condition, value: condition.value(summary) }).collect()
    }
}

fn warn_of_model(formulas: &[Formula], pool: &Pool, context: &mut Context<'_>) {
    for &(metric, _) in formulas.iter().flat_map(Formula::reads) {
        if metric == Metric::CpuPercent {
            let scale = pool.cpu_percent_scale;
            context.note(format!("`{metric}` is modelled as the share of slots in use, from 0 to {scale}"));
        } else if metric.is(Metric::measures_resources) {
            context.warn(format!("the formula reads `{metric}`, of which a simulation has no samples"));
        }
    }
    if pool.buckets.iter().any(|bucket| bucket.resources.get(CPUS) != pool.buckets[0].resources.get(CPUS)) {
        context.warn(format!(
            "a simulation has one size of node, so every bucket is taken to have {}; choose a node array with \
             `--pool-id`",
            counted(pool.slots, "slot")
        ));
    }
}

/// Adds one run's finished tasks to those of all.
struct TaskProgress<'a> {
    monitor: &'a dyn Monitor,
    done: &'a AtomicUsize,
    total: usize,
    reported: u32,
}

impl Observer for TaskProgress<'_> {
    #[inline]
    fn snapshot(&mut self, snapshot: &Snapshot) {
        let more = snapshot.finished - self.reported;
        if more >= TASKS_BETWEEN_REPORTS {
            self.reported = snapshot.finished;
            let done = self.done.fetch_add(more as usize, Ordering::Relaxed) + more as usize;
            self.monitor.progress(Progress { done, total: self.total, unit: "tasks" });
        }
    }
}
