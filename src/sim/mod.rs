//! The closed loop: an [`Autoscaler`](crate::Autoscaler) with make-believe nodes and tasks.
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

mod builtin;
mod condition;
mod events;
mod findings;
mod free_nodes;
mod ledger;
mod nodes;
pub(crate) mod observer;
mod plan;
mod queue;
mod summary;
mod tasks;
mod world;

use std::time::Duration;

pub use builtin::BuiltIn;
pub(crate) use condition::FIGURES;
pub use condition::{Condition, ConditionError};
pub(crate) use plan::Plan;
pub(crate) use summary::WAIT_BINS;
pub use summary::{Evaluations, Finding, NodeHours, Summary, TaskTotals, Waits};

use crate::autoscaler::AutoscalerError;
use crate::autoscaler::audit::NodeEvent;
use crate::base::time::Length;
use crate::base::words::grouped;
use crate::formula::Formula;
use crate::pool::{Pool, Unschedulable, Workload};
use observer::{EventLog, Observer};
use world::World;

const MAX_BOOTS: u32 = 5_000_000;

/// Why a simulation could not be run to its end.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum SimulationError {
    /// A pool setting is out of range.
    #[error(transparent)]
    Autoscaler(#[from] AutoscalerError),
    /// No task can be simulated.
    #[error("no task has a run time, so there is nothing to simulate")]
    NoTasks,
    /// The run would pass five years of simulated time.
    #[error("the run would last more than 5 years, which is the limit; give it a shorter duration or more nodes")]
    TooLong,
    /// Nodes booted more than five million times.
    #[error(
        "nodes booted more than {} times, which is the limit; the formula may be growing and shrinking the pool \
         without end",
        grouped(MAX_BOOTS)
    )]
    TooManyBoots,
}

/// A workload and a pool, on which any number of formulas can be run.
#[derive(Clone, Debug)]
pub struct Simulation<'a> {
    pub(crate) workload: &'a Workload,
    pub(crate) pool: Pool,
    pub(crate) seed: u64,
    pub(crate) duration: Option<Duration>,
}

impl<'a> Simulation<'a> {
    /// A pool that is created, empty, when the first task is submitted.
    ///
    /// Tasks that could run but have no run time are left out, and counted in [`Summary::skipped_tasks`].
    pub fn new(workload: &'a Workload, pool: Pool) -> Self {
        Self { workload, pool, seed: 0, duration: None }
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

    /// Runs a formula. The same inputs always give the same summary.
    pub fn run(&self, formula: &Formula) -> Result<Summary, SimulationError> {
        self.run_observed(formula, &mut ())
    }

    /// The same, calling `log` for each thing that happens to a node.
    pub fn run_logged(&self, formula: &Formula, log: impl FnMut(NodeEvent)) -> Result<Summary, SimulationError> {
        self.run_observed(formula, &mut EventLog(log))
    }

    pub(crate) fn run_observed(
        &self,
        formula: &Formula,
        observer: &mut impl Observer,
    ) -> Result<Summary, SimulationError> {
        let plan = Plan::new(self)?;
        let mut summary = self.run_planned(&plan, formula, &self.pool, observer)?;
        if summary.tasks.unschedulable > 0 {
            // What counting them costs is measured, by running the other mode too.
            let is_counting = self.pool.unschedulable == Unschedulable::Count;
            let unschedulable = if is_counting { Unschedulable::Ignore } else { Unschedulable::Count };
            let other = self.run_planned(&plan, formula, &Pool { unschedulable, ..self.pool.clone() }, &mut ()).ok();
            let finding = findings::unschedulable(self, &plan, &summary, other.as_ref());
            summary.findings.insert(0, finding);
        }
        Ok(summary)
    }

    /// One run, without the `unschedulable` finding. `pool` may differ from the plan's in anything but fit.
    pub(crate) fn run_planned(
        &self,
        plan: &Plan,
        formula: &Formula,
        pool: &Pool,
        observer: &mut impl Observer,
    ) -> Result<Summary, SimulationError> {
        let mut world = World::new(self, plan, formula, pool, observer)?;
        world.run(self.duration.map(Length::from))?;
        Ok(world.into_summary(formula))
    }
}
