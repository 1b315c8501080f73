//! The autoscaler that a pool manager embeds: observations in, actions out.
//!
//! The `scaler` turns samples into targets, and the `policy` brings a `fleet` to them. The simulator uses those
//! three as they are. [`Autoscaler`] adds a `tracker`, which maps a manager's ids and checks its events.

mod action;
mod census;
mod deadlines;
mod error;
pub(crate) mod fleet;
pub(crate) mod node;
mod nodes;
pub(crate) mod policy;
pub(crate) mod sampler;
mod saved;
pub(crate) mod scaler;
mod tasks;
mod tracker;

use chrono::{DateTime, Utc};

pub use action::{Action, Evaluation, Order, Reason, Step};
pub use error::AutoscalerError;
pub use nodes::Adopted;
pub use tracker::Id;

use crate::base::time::Instant;
use crate::formula::{Formula, FormulaError, Outcome, Targets, results_of_failure};
use crate::metrics::Metric;
use crate::pool::{Conflict, FitTest, Needs, Pool};
use sampler::Keep;
use scaler::Scaler;
use tracker::Tracker;

/// Decides how many nodes a pool should have, and which should go.
///
/// It does no I/O and reads no clock. Tell it what happens to tasks and nodes, call
/// [`poll`](Self::poll) by [`next_call`](Self::next_call), and carry out the actions that come
/// back. An event dated before the latest time that it has seen applies at that time.
///
/// Its whole state can be saved and restored through serde.
///
/// ```
/// use poolcast::{Autoscaler, Formula, Needs, NodeKind, Order, Pool};
///
/// let formula = Formula::compile("$TargetDedicatedNodes = min(8, $PendingTasks)")?;
/// let start = "2026-03-02T09:00:00Z".parse()?;
/// let mut autoscaler = Autoscaler::new(formula, Pool::default(), start)?;
/// autoscaler.poll(start)?;
///
/// autoscaler.task_queued(start, "render-1", &Needs::slots(1))?;
/// let step = autoscaler.poll(autoscaler.next_call())?;
/// assert_eq!(step.actions[0].order, Order::AddNodes(NodeKind::Dedicated, 1));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
pub struct Autoscaler<I = String> {
    pool: Pool,
    fit: FitTest,
    scaler: Scaler,
    /// `None` if it takes only counts.
    tracker: Option<Tracker<I>>,
}

impl Autoscaler {
    /// An autoscaler that is given plain counts through [`set_metric`](Self::set_metric), and
    /// returns only targets. `existing` are the targets that the pool has now.
    pub fn counting(
        formula: Formula,
        pool: Pool,
        now: DateTime<Utc>,
        existing: Targets,
    ) -> Result<Self, AutoscalerError> {
        let mut autoscaler = Self::starting(&formula, pool, now.into())?;
        autoscaler.scaler.targets = existing;
        Ok(autoscaler)
    }
}

impl<I: Id> Autoscaler<I> {
    /// An autoscaler for a pool without nodes, tasks or samples. The first evaluation is due at `now`.
    pub fn new(formula: Formula, pool: Pool, now: DateTime<Utc>) -> Result<Self, AutoscalerError> {
        let autoscaler = Self::starting(&formula, pool, now.into())?;
        Ok(Self { tracker: Some(Tracker::new(&autoscaler.pool)), ..autoscaler })
    }

    /// One without a tracker.
    fn starting(formula: &Formula, pool: Pool, now: Instant) -> Result<Self, AutoscalerError> {
        pool.validate()?;
        let scaler = Scaler::new(formula, &pool, now, 0, Keep::Everything);
        Ok(Self { fit: FitTest::new(&pool), scaler, tracker: None, pool })
    }

    /// Seeds the formula's `rand()`. The default seed is 0.
    #[must_use]
    pub fn with_seed(mut self, seed: u64) -> Self {
        self.scaler.evaluator = self.scaler.evaluator.seed(seed);
        self
    }

    /// Whether a node of this pool could ever run such a task. Refuse one that none could.
    pub fn vet(&self, needs: &Needs) -> Result<(), Conflict> {
        self.fit.explain(needs).conflict.map_or(Ok(()), Err)
    }

    /// Uses another formula from the next evaluation on. It sees the samples taken so far.
    pub fn replace_formula(&mut self, formula: Formula) {
        self.scaler.replace_formula(&formula);
    }

    /// The targets that stand.
    pub fn targets(&self) -> Targets {
        self.scaler.targets
    }

    /// When `poll` next has something to do. An event can bring this forward.
    pub fn next_call(&self) -> DateTime<Utc> {
        match &self.tracker {
            Some(tracker) => policy::next_deadline(&self.scaler, &tracker.fleet).date_time(),
            None => self.scaler.next_evaluation.max(self.scaler.clock).date_time(),
        }
    }

    /// Sets a metric's value from `at` until it is set again.
    ///
    /// A counting autoscaler takes any metric, and derives `$PendingTasks` from its two parts.
    /// Any other takes only resource use, such as a measured `$CPUPercent`.
    pub fn set_metric(&mut self, at: DateTime<Utc>, metric: Metric, value: f64) -> Result<(), AutoscalerError> {
        if !value.is_finite() || !(self.tracker.is_none() || metric.measures_resources()) {
            return Err(AutoscalerError::BadMetric(metric));
        }
        self.advance(at);
        self.scaler.sampler.set_level(metric.into(), value);
        Ok(())
    }

    /// Stops or resumes sampling from `at`. While it is on, the last known state is sampled
    /// however long nothing is reported, so stop it for a time in which the pool goes unobserved.
    pub fn set_sampling(&mut self, at: DateTime<Utc>, is_on: bool) {
        self.advance(at);
        self.scaler.set_sampling(is_on);
    }

    /// Does what is due at `now`: timers, the sample, the evaluation and the resize, in that order.
    ///
    /// The actions count as done from here on. Only [`Order::AddNodes`] waits for an answer.
    pub fn poll(&mut self, now: DateTime<Utc>) -> Result<Step<I>, AutoscalerError> {
        if Instant::from(now) < self.scaler.clock {
            return Err(AutoscalerError::ClockRanBackwards(self.scaler.clock.date_time()));
        }
        self.advance(now);
        let existing = self.scaler.targets;
        let describe = |result: Result<Outcome<'_>, FormulaError>| match result {
            Ok(outcome) => Evaluation { targets: outcome.targets(), results: outcome.to_string(), error: None },
            Err(error) => Evaluation { targets: existing, results: results_of_failure(existing), error: Some(error) },
        };
        let Some(tracker) = &mut self.tracker else {
            let evaluation = self.scaler.poll(None).map(describe);
            return Ok(Step { evaluation, actions: Vec::new(), next_call: self.next_call() });
        };
        let (evaluation, decisions) = policy::poll(&mut self.scaler, &mut tracker.fleet, describe);
        let mut actions = Vec::new();
        for decision in decisions {
            tracker.follow(&decision.action.order);
            actions.push(decision.action);
        }
        Ok(Step { evaluation, actions, next_call: self.next_call() })
    }

    fn advance(&mut self, to: DateTime<Utc>) {
        self.scaler.advance_to(to.into(), self.tracker.as_ref().map(|tracker| &tracker.fleet.census));
    }

    /// For checking an event. A refused one must change nothing, not even the clock.
    fn tracker(&self) -> Result<&Tracker<I>, AutoscalerError> {
        self.tracker.as_ref().ok_or(AutoscalerError::TakesOnlyCounts)
    }

    /// For applying an event that passed its checks, with the time at which it applies.
    fn advance_tracker(&mut self, at: DateTime<Utc>) -> Result<(&mut Tracker<I>, Instant), AutoscalerError> {
        self.advance(at);
        Ok((self.tracker.as_mut().ok_or(AutoscalerError::TakesOnlyCounts)?, self.scaler.clock))
    }
}
