//! The autoscaler that a pool manager embeds: observations in, actions out.

mod action;
pub mod audit;
mod fleet;
mod nodes;
mod resize;
mod sampler;
mod saved;
mod tasks;

use std::fmt::Display;
use std::hash::Hash;

use chrono::{DateTime, Utc};
use rustc_hash::FxHashMap;

pub use action::{Action, Evaluation, Order, Reason, Step};
pub use nodes::Adopted;

use crate::base::NodeKind;
use crate::base::time::{Instant, Length};
use crate::formula::{DeallocationOption, Evaluator, Formula, Targets, results_of_failure};
use crate::metrics::Metric;
use crate::pool::{Conflict, FitTest, Needs, Pool, SettingError, TaskCounts};
use fleet::Fleet;
use resize::Requests;
use sampler::Sampler;
use tasks::TaskState;

/// What can name a task or a node: `String`, an integer, or a type of your own.
pub trait Id: Clone + Ord + Hash + Display {}

impl<T: Clone + Ord + Hash + Display> Id for T {}

/// A call that an [`Autoscaler`] refused. Nothing has changed.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum AutoscalerError {
    /// A pool setting is out of range.
    #[error(transparent)]
    Setting(#[from] SettingError),
    /// No queued or running task has this id.
    #[error("no queued or running task has the id `{0}`")]
    UnknownTask(String),
    /// No node has this id.
    #[error("no node has the id `{0}`")]
    UnknownNode(String),
    /// This task or node has already been reported so.
    #[error("this has already been reported of `{0}`")]
    Repeated(String),
    /// The event cannot happen to this task or node as it stands; the text says why.
    #[error("`{0}` {1}")]
    WrongState(String, &'static str),
    /// More nodes were refused than are waiting for an answer.
    #[error("more {0} nodes were refused than were asked for")]
    NotRequested(NodeKind),
    /// `poll` was given a time before this one, which an earlier call had reached.
    #[error("the clock ran backwards: it had already reached {0}")]
    ClockRanBackwards(DateTime<Utc>),
    /// A counting autoscaler was told of a task or node.
    #[error("this autoscaler takes counts, not tasks and nodes")]
    TakesOnlyCounts,
    /// The value is not finite, or the autoscaler derives this metric from tasks and nodes.
    #[error("`{0}` cannot be set to that: it must be finite, and not be derived from tasks and nodes")]
    BadMetric(Metric),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Role {
    Manager,
    Counting,
    /// A manager that keeps only the samples its formula reads, and builds no results strings.
    Simulated,
}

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
    role: Role,
    pool: Pool,
    fit: FitTest,
    evaluator: Evaluator,
    sampler: Sampler,
    clock: Instant,
    next_evaluation: Instant,
    has_decided: bool,
    targets: Targets,
    option: DeallocationOption,
    tasks: FxHashMap<I, TaskState<I>>,
    counts: TaskCounts,
    fleet: Fleet<I>,
    requests: [Requests; 2],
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
        Ok(Self { targets: existing, ..Self::with_role(Role::Counting, formula, pool, Instant::from(now))? })
    }
}

impl<I: Id> Autoscaler<I> {
    /// An autoscaler for a pool without nodes, tasks or samples. The first evaluation is due at `now`.
    pub fn new(formula: Formula, pool: Pool, now: DateTime<Utc>) -> Result<Self, AutoscalerError> {
        Self::with_role(Role::Manager, formula, pool, Instant::from(now))
    }

    pub(crate) fn simulated(formula: Formula, pool: Pool, now: Instant) -> Result<Self, AutoscalerError> {
        Self::with_role(Role::Simulated, formula, pool, now)
    }

    fn with_role(role: Role, formula: Formula, pool: Pool, now: Instant) -> Result<Self, AutoscalerError> {
        pool.validate()?;
        let mut sampler = Sampler::new(now, Length::from(pool.sample_delay));
        sampler.keep_for(&formula, role == Role::Simulated);
        Ok(Self {
            role,
            fit: FitTest::new(&pool),
            evaluator: formula.evaluator().sample_delay(pool.sample_delay),
            sampler,
            clock: now,
            next_evaluation: now,
            has_decided: false,
            targets: Targets::default(),
            option: DeallocationOption::default(),
            tasks: FxHashMap::default(),
            counts: TaskCounts::new(pool.unschedulable),
            fleet: Fleet::new(pool.timers),
            requests: [Requests::default(); 2],
            pool,
        })
    }

    /// Seeds the formula's `rand()`. The default seed is 0.
    #[must_use]
    pub fn with_seed(self, seed: u64) -> Self {
        Self { evaluator: self.evaluator.seed(seed), ..self }
    }

    /// Whether a node of this pool could ever run such a task. Refuse one that none could.
    pub fn vet(&self, needs: &Needs) -> Result<(), Conflict> {
        self.fit.explain(needs).conflict.map_or(Ok(()), Err)
    }

    /// Uses another formula from the next evaluation on. It sees the samples taken so far.
    pub fn replace_formula(&mut self, formula: Formula) {
        self.sampler.keep_for(&formula, self.role == Role::Simulated);
        let (seed, runs) = self.evaluator.chance();
        self.evaluator = formula.evaluator().sample_delay(self.pool.sample_delay).seed(seed).after_runs(runs);
    }

    /// The targets that stand.
    pub fn targets(&self) -> Targets {
        self.targets
    }

    /// When `poll` next has something to do. An event can bring this forward.
    pub fn next_call(&self) -> DateTime<Utc> {
        self.next_deadline().date_time()
    }

    #[inline]
    pub(crate) fn next_deadline(&self) -> Instant {
        let mut next = self.next_evaluation.min(self.fleet.next_timer().map_or(Instant::MAX, |(deadline, _)| deadline));
        if self.pool.timers.idle_timeout.is_some() {
            next = NodeKind::BOTH.into_iter().filter_map(|kind| self.next_idle_expiry(kind)).fold(next, Instant::min);
        }
        next.max(self.clock)
    }

    /// Sets a metric's value from `at` until it is set again.
    ///
    /// A counting autoscaler takes any metric, and derives `$PendingTasks` from its two parts.
    /// Any other takes only resource use, such as a measured `$CPUPercent`.
    pub fn set_metric(&mut self, at: DateTime<Utc>, metric: Metric, value: f64) -> Result<(), AutoscalerError> {
        if !value.is_finite() || !(self.role == Role::Counting || metric.measures_resources()) {
            return Err(AutoscalerError::BadMetric(metric));
        }
        self.advance(at);
        self.sampler.levels[metric as usize] = Some(value);
        Ok(())
    }

    /// Stops or resumes sampling from `at`. While it is on, the last known state is sampled
    /// however long nothing is reported, so stop it for a time in which the pool goes unobserved.
    pub fn set_sampling(&mut self, at: DateTime<Utc>, is_on: bool) {
        self.advance(at);
        self.sampler.is_on = is_on;
    }

    /// Does what is due at `now`: timers, the sample, the evaluation and the resize, in that order.
    ///
    /// The actions count as done from here on. Only [`Order::AddNodes`] waits for an answer.
    pub fn poll(&mut self, now: DateTime<Utc>) -> Result<Step<I>, AutoscalerError> {
        if Instant::from(now) < self.clock {
            return Err(AutoscalerError::ClockRanBackwards(self.clock.date_time()));
        }
        self.advance(now);
        let mut actions = Vec::new();
        self.fire_timers(&mut actions);
        self.sample_through(self.clock);
        let evaluation = (self.next_evaluation <= self.clock).then(|| self.evaluate());
        if self.role != Role::Counting {
            self.resize(evaluation.is_some(), &mut actions);
        }
        Ok(Step { evaluation, actions, next_call: self.next_call() })
    }

    /// Moves the clock on, first taking the samples that the state until now accounts for.
    fn advance(&mut self, to: DateTime<Utc>) {
        self.advance_to(Instant::from(to));
    }

    #[inline]
    pub(crate) fn advance_to(&mut self, time: Instant) {
        self.clock = self.clock.max(time);
        self.sample_through(self.clock - Length::TICK);
    }

    #[inline]
    fn sample_through(&mut self, time: Instant) {
        if self.sampler.next <= time {
            let derived = derived_metrics(self.role, &self.pool, &self.counts, &self.fleet);
            self.sampler.sample_through(time, derived);
        }
    }

    fn evaluate(&mut self) -> Evaluation {
        // Evaluations that a late caller missed are not made up for, but the schedule holds.
        let interval = Length::from(self.pool.interval);
        self.next_evaluation += interval * ((self.clock - self.next_evaluation) / interval + 1);
        self.sampler.note_present_values(derived_metrics(self.role, &self.pool, &self.counts, &self.fleet));
        let is_described = self.role != Role::Simulated;
        let (results, error) = match self.evaluator.run(&self.sampler.history, self.clock, self.targets) {
            Ok(outcome) => {
                (self.targets, self.option, self.has_decided) =
                    (outcome.targets(), outcome.deallocation_option(), true);
                (is_described.then(|| outcome.to_string()), None)
            }
            Err(error) => (is_described.then(|| results_of_failure(self.targets)), Some(error)),
        };
        Evaluation { targets: self.targets, results: results.unwrap_or_default(), error }
    }

    fn require_events(&self) -> Result<(), AutoscalerError> {
        if self.role == Role::Counting { Err(AutoscalerError::TakesOnlyCounts) } else { Ok(()) }
    }
}

/// The value of each metric that follows from the pool, its tasks and its nodes.
fn derived_metrics<I: Id>(
    role: Role,
    pool: &Pool,
    counts: &TaskCounts,
    fleet: &Fleet<I>,
) -> impl Fn(Metric) -> Option<f64> {
    move |metric| {
        let census = &fleet.census;
        Some(match metric {
            Metric::TaskSlotsPerNode => pool.slots.into(),
            _ if role == Role::Counting => return None,
            Metric::CurrentDedicatedNodes => census.current[NodeKind::Dedicated as usize] as f64,
            Metric::CurrentLowPriorityNodes => census.current[NodeKind::LowPriority as usize] as f64,
            Metric::PreemptedNodeCount => census.preempted as f64,
            Metric::UsableNodeCount => census.usable as f64,
            Metric::SampleNodeCount => census.up as f64,
            Metric::CpuPercent if census.up == 0 => 0.0,
            Metric::CpuPercent => {
                (census.used_slots as f64 / (census.up as f64 * f64::from(pool.slots))).min(1.0)
                    * pool.cpu_percent_scale
            }
            _ => return counts.value(metric),
        })
    }
}
