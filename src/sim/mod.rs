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

mod builtin;
mod condition;
mod driver;
#[doc(hidden)]
pub mod engine;
mod error;
mod findings;
pub(crate) mod observer;
mod plan;
mod summary;

use std::time::Duration;

pub use builtin::BuiltIn;
#[cfg(feature = "ops")]
pub(crate) use condition::FIGURES;
pub use condition::{Condition, ConditionError};
pub use error::SimulationError;
pub(crate) use plan::Plan;
#[cfg(feature = "ops")]
pub(crate) use summary::WAIT_BINS;
pub use summary::{Evaluations, Finding, NodeHours, Summary, TaskTotals, Waits};

use crate::audit::NodeEvent;
use crate::base::time::Length;
use crate::formula::Formula;
use crate::pool::{Pool, Unschedulable, Workload};
use driver::Driver;
use observer::{NodeEvents, Observer};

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
        self.run_planned(&self.plan()?, formula, &self.pool, &mut ())
    }

    /// The same, calling `log` for each thing that happens to a node.
    pub fn run_logged(&self, formula: &Formula, log: impl FnMut(NodeEvent)) -> Result<Summary, SimulationError> {
        self.run_planned(&self.plan()?, formula, &self.pool, &mut NodeEvents(log))
    }

    pub(crate) fn plan(&self) -> Result<Plan, SimulationError> {
        Plan::new(self.workload, &self.pool, self.duration.map(Length::from))
    }

    /// A run with its findings. `pool` may differ from the plan's in anything but fit.
    pub(crate) fn run_planned(
        &self,
        plan: &Plan,
        formula: &Formula,
        pool: &Pool,
        observer: &mut impl Observer,
    ) -> Result<Summary, SimulationError> {
        let mut driver = Driver::new(self.workload, plan, pool, formula, self.seed)?;
        driver.run(observer)?;
        let mut summary = Summary { findings: findings::of_run(&driver, formula), ..driver.summary() };
        drop(driver);
        if let Some(first) = plan.first_unschedulable
            && summary.tasks.unschedulable > 0
        {
            // What counting them costs is measured, by running the other mode too.
            let unschedulable = match pool.unschedulable {
                Unschedulable::Count => Unschedulable::Ignore,
                Unschedulable::Ignore => Unschedulable::Count,
            };
            let other = self.figures(plan, formula, &Pool { unschedulable, ..pool.clone() }).ok();
            let finding = findings::unschedulable(self.workload.task(first), pool, &summary, other.as_ref());
            summary.findings.insert(0, finding);
        }
        Ok(summary)
    }

    /// The same without findings, which is all that a search needs.
    pub(crate) fn figures(&self, plan: &Plan, formula: &Formula, pool: &Pool) -> Result<Summary, SimulationError> {
        let mut driver = Driver::new(self.workload, plan, pool, formula, self.seed)?;
        driver.run(&mut ())?;
        Ok(driver.summary())
    }
}
