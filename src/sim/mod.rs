//! The closed loop: the policy of an [`Autoscaler`](crate::Autoscaler), with make-believe nodes and tasks.
//!
//! ```
//! use poolcast::sim::{BuiltIn, Simulation};
//! use poolcast::{Formula, Pool};
//!
//! let formula = Formula::compile(
//!     "$TargetDedicatedNodes = min(20, $PendingTasks); $NodeDeallocationOption = taskcompletion",
//! )?;
//! let workload = BuiltIn::Burst.workload(0);
//! let summary = Simulation::new(&workload, Pool::default()).run(&formula)?;
//! assert_eq!(summary.tasks.succeeded, summary.tasks.submitted);
//! assert_eq!(summary.peak_nodes, 20);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod accounts;
mod arrivals;
mod assumptions;
mod beginning;
mod builtin;
mod cancellation;
mod condition;
mod crowding;
mod cutoff;
mod driver;
#[doc(hidden)]
pub mod engine;
mod error;
mod figure;
mod findings;
mod jitter;
mod jobs;
pub(crate) mod observer;
pub(crate) mod parallel;
mod router;
mod routing;
mod seeds;
mod situation;
mod summary;
mod totals;
mod units;

use std::borrow::Cow;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

pub use arrivals::Arrivals;
use arrivals::infer;
pub(crate) use arrivals::{Links, Strictness};

pub(crate) use beginning::SHORTEST_STANDING;
pub use builtin::BuiltIn;
pub(crate) use cancellation::Cancellation;
pub use condition::{Condition, ConditionError};
pub(crate) use cutoff::CutOff;
pub use error::SimulationError;
pub(crate) use figure::{Figure, Unit};
pub(crate) use jitter::RunTimes;
pub(crate) use routing::Routing;
pub(crate) use situation::Situation;
pub(crate) use summary::WAIT_BINS;
pub use summary::{
    Assumption, Evaluations, Finding, NodeHours, NodeHoursByUse, ProcessTotals, Recorded, Summary, TaskTotals,
    Turnaround, WaitCauses, Waits,
};

use crate::audit::NodeEvent;
use crate::base::time::Length;
use crate::formula::Formula;
use crate::pool::{Pool, Unschedulable, Workload};
use crowding::Crowding;
use cutoff::Limits;
use driver::{Driver, Ending, Occasion};
use observer::{NodeEvents, Observer};

/// A workload and a pool, on which any number of formulas can be run.
#[derive(Clone, Debug)]
pub struct Simulation<'a> {
    /// One, or one for each run.
    pub(crate) workloads: &'a [Workload],
    /// For each workload.
    pub(crate) links: Arc<[Option<Arc<Links>>]>,
    /// One for each run, whose workload is already that of its situation. Without any, the runs differ only by their seeds.
    pub(crate) situations: Arc<[Situation]>,
    pub(crate) pools: Vec<Pool>,
    /// That of the first run. Each further run has the next.
    pub(crate) seed: u64,
    pub(crate) runs: usize,
    pub(crate) duration: Option<Duration>,
    /// The keys of the settings that the user has stated for all pools.
    pub(crate) stated: Arc<[&'static str]>,
    pub(crate) cancellation: Cancellation<'a>,
}

/// Where the tasks of each of a simulation's workloads go. Most candidates of a search run only a few of those, so all
/// but the first are routed when they are first run.
pub(crate) struct Routings {
    pub(crate) first: Routing,
    others: Vec<OnceLock<Result<Routing, SimulationError>>>,
}

impl<'a> Simulation<'a> {
    /// A pool that has stood idle until the first task is submitted, unless its [`age`](Pool::age) says otherwise.
    ///
    /// Tasks that could run but have no run time are left out, and counted in [`Summary::skipped_tasks`].
    pub fn new(workload: &'a Workload, pool: Pool) -> Self {
        let workloads = std::slice::from_ref(workload);

        Self {
            workloads,
            links: infer_each(workloads, None, Strictness::Usual),
            situations: Arc::default(),
            pools: vec![pool],
            seed: 0,
            runs: 1,
            duration: None,
            stated: Arc::default(),
            cancellation: Cancellation::default(),
        }
    }

    /// Seeds all chance: faults, and the formula's `rand()`. The default seed is 0.
    #[must_use]
    pub fn seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// Runs for exactly this long, instead of until two hours after the work is done.
    #[must_use]
    pub fn duration(self, duration: Duration) -> Self {
        Self { duration: Some(duration), ..self }
    }

    /// Says when tasks are submitted. By default that is inferred for a Nextflow trace, and as recorded otherwise.
    #[must_use]
    pub fn arrivals(self, arrivals: Arrivals) -> Self {
        Self { links: infer_each(self.workloads, Some(arrivals), Strictness::Usual), ..self }
    }

    /// Runs a formula. The same inputs always give the same summary.
    pub fn run(&self, formula: &Formula) -> Result<Summary, SimulationError> {
        self.run_routed(&self.routings()?, std::slice::from_ref(formula), &mut ())
    }

    /// Runs a formula, and calls `log` for each thing that happens to a node.
    pub fn run_logged(&self, formula: &Formula, log: impl FnMut(NodeEvent)) -> Result<Summary, SimulationError> {
        self.run_routed(&self.routings()?, std::slice::from_ref(formula), &mut NodeEvents(log))
    }

    /// The same work on other pools.
    pub(crate) fn on_pools(&self, pools: Vec<Pool>) -> Self {
        Self { pools, ..self.clone() }
    }

    /// They also serve pools that differ from these in anything but their nodes.
    pub(crate) fn routings(&self) -> Result<Routings, SimulationError> {
        let others = self.workloads[1..].iter().map(|_| OnceLock::new()).collect();
        Ok(Routings { first: self.route(0)?, others })
    }

    fn route(&self, workload: usize) -> Result<Routing, SimulationError> {
        Routing::new(
            &self.workloads[workload],
            self.links[workload].clone(),
            &self.pools,
            self.duration.map(Length::from),
        )
    }

    fn work_of<'r>(&self, run: usize, routings: &'r Routings) -> Result<(&'a Workload, &'r Routing), SimulationError> {
        let index = run % self.workloads.len();
        let routing = match index.checked_sub(1) {
            None => &routings.first,
            Some(other) => routings.others[other].get_or_init(|| self.route(index)).as_ref().map_err(Clone::clone)?,
        };
        Ok((&self.workloads[index], routing))
    }

    /// Every run, with findings. There is a formula for each pool, and `observer` watches the first run.
    pub(crate) fn run_routed(
        &self,
        routings: &Routings,
        formulas: &[Formula],
        observer: &mut impl Observer,
    ) -> Result<Summary, SimulationError> {
        let mut runs = vec![self.run_in_both_modes(0, routings, formulas, observer)?];
        for run in 1..self.runs {
            runs.push(self.run_in_both_modes(run, routings, formulas, &mut ())?);
        }
        Ok(Summary::of_runs(runs, self.seed))
    }

    /// Every run without findings, which is all that a search needs.
    pub(crate) fn figures(&self, routings: &Routings, formulas: &[Formula]) -> Result<Summary, SimulationError> {
        let run = |&run: &usize| self.figures_of_run(run, routings, formulas, None).map(Option::unwrap_or_default);
        let runs = parallel::map(&Vec::from_iter(0..self.runs), run).into_iter().collect::<Result<_, _>>()?;
        Ok(Summary::of_runs(runs, self.seed))
    }

    /// One run without findings, or `None` as soon as it is sure to pass the cut-off.
    pub(crate) fn figures_of_run(
        &self,
        run: usize,
        routings: &Routings,
        formulas: &[Formula],
        cut_off: Option<CutOff<'_>>,
    ) -> Result<Option<Summary>, SimulationError> {
        let pools = self.pools_of(run);
        let mut driver = self.driver(run, routings, &pools, formulas)?;
        driver.crowding = Crowding::new(driver.workload, driver.pools).filter(|crowding| crowding.is_avoidable);
        let limits = cut_off.map(|cut_off| cut_off.limits(driver.routing.recorded));
        let ending = driver.run(&mut (), limits.unwrap_or_default())?;
        Ok((ending == Ending::Finished).then(|| driver.figures()))
    }

    pub(crate) fn has_other_days(&self) -> bool {
        self.situations.iter().any(|situation| matches!(situation, Situation::OtherDay(..)))
    }

    fn pools_of(&self, run: usize) -> Cow<'_, [Pool]> {
        let changed = self.situations.get(run).and_then(|situation| situation.pools(&self.pools, &self.stated));
        changed.map_or(Cow::Borrowed(&self.pools), Cow::Owned)
    }

    fn driver<'d>(
        &'d self,
        run: usize,
        routings: &'d Routings,
        pools: &'d [Pool],
        formulas: &'d [Formula],
    ) -> Result<Driver<'d>, SimulationError> {
        let (workload, routing) = self.work_of(run, routings)?;
        let (seed, phase) = match self.situations.get(run) {
            Some(situation) => situation.occasion(self.seed),
            // The runs are spread evenly over the interval, so a single one begins in the middle of it.
            None => (self.seed.wrapping_add(run as u64), (run as f64 + 0.5) / self.runs as f64),
        };
        Driver::new(workload, routing, pools, formulas, Occasion { seed, phase }, self.cancellation)
    }

    /// What it costs to count the tasks that can never run is measured, by running the other mode too.
    fn run_in_both_modes(
        &self,
        run: usize,
        routings: &Routings,
        formulas: &[Formula],
        observer: &mut impl Observer,
    ) -> Result<Summary, SimulationError> {
        let pools = self.pools_of(run);
        let mut summary = self.with_findings(self.driver(run, routings, &pools, formulas)?, formulas, observer)?;
        if summary.tasks.unschedulable == 0 {
            return Ok(summary);
        }
        let (workload, routing) = self.work_of(run, routings)?;
        let mut affected = self.pools.iter().zip(&routing.pools).filter(|(_, own)| own.first_unschedulable.is_some());
        let were_left_out = affected.any(|(pool, _)| pool.unschedulable == Unschedulable::Ignore);
        let unschedulable = if were_left_out { Unschedulable::Count } else { Unschedulable::Ignore };
        let other_pools: Vec<Pool> = pools.iter().map(|pool| Pool { unschedulable, ..pool.clone() }).collect();
        let mut other = self.with_findings(self.driver(run, routings, &other_pools, formulas)?, formulas, &mut ()).ok();
        findings::add_unschedulable(&mut summary, other.as_ref(), were_left_out, workload, routing, &self.pools);
        if were_left_out && let Some(mut counted) = other.take() {
            findings::add_unschedulable(&mut counted, Some(&summary), false, workload, routing, &other_pools);
            for (pool, as_on_azure) in summary.pools.iter_mut().zip(&counted.pools) {
                if pool.summary.tasks.unschedulable > 0 {
                    pool.summary.if_counted = Some(Box::new(as_on_azure.summary.clone()));
                }
            }
            summary.if_counted = Some(Box::new(counted));
        }
        Ok(summary)
    }

    fn with_findings(
        &self,
        mut driver: Driver<'_>,
        formulas: &[Formula],
        observer: &mut impl Observer,
    ) -> Result<Summary, SimulationError> {
        driver.crowding = Crowding::new(driver.workload, driver.pools);
        driver.run(observer, Limits::default())?;
        let mut summary = driver.summary();
        findings::add(&mut summary, &driver, formulas);
        assumptions::add(&mut summary, &driver, formulas, &self.stated);
        summary.assumptions.extend(self.has_other_days().then(Assumption::jitter));
        Ok(summary)
    }
}

/// The links of each workload.
pub(crate) fn infer_each(
    workloads: &[Workload],
    choice: Option<Arrivals>,
    strictness: Strictness,
) -> Arc<[Option<Arc<Links>>]> {
    workloads.iter().map(|workload| infer(workload, choice, strictness).map(Arc::new)).collect()
}
