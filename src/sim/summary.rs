//! The figures of a finished run.

use serde::Serialize;

use super::engine::ledger::{Ledger, hours};
use super::engine::{Engine, PoolId};
use crate::base::NodeKind;
use crate::base::time::{DAY, HOUR, Instant, Length, MINUTE, SECOND};
use crate::formula::FormulaError;

/// The upper end of each bin of waits but the last.
pub(crate) const WAIT_BINS: [Length; 10] = [
    Length::ZERO,
    SECOND.times(30),
    MINUTE.times(2),
    MINUTE.times(5),
    MINUTE.times(10),
    MINUTE.times(20),
    HOUR,
    HOUR.times(3),
    HOUR.times(8),
    DAY,
];

/// What a run cost, how long tasks waited, and what went wrong. It serializes as
/// `simulate --format json` prints it.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Summary {
    /// What became of the tasks that arrived.
    pub tasks: TaskTotals,
    /// From when a task could first run to its first start. `None` if none started.
    pub wait_seconds: Option<Waits>,
    /// From the first submission to the last finish. `None` if none finished.
    pub makespan_seconds: Option<f64>,
    /// Billed time.
    pub node_hours: NodeHours,
    /// `None` without a price for each kind of node that was used.
    pub cost: Option<f64>,
    /// The most nodes billed at once.
    pub peak_nodes: u32,
    /// The nodes still billed at the end.
    pub final_nodes: u32,
    /// Runs of the formula.
    pub evaluations: Evaluations,
    /// What a user should know, each with what to change.
    pub findings: Vec<Finding>,
    /// Tasks of the workload that were left out because they are held or have no run time.
    pub skipped_tasks: u64,
    #[serde(skip)]
    pub(crate) detail: RunDetail,
}

/// What reports and the tuner need beyond the published figures.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct RunDetail {
    pub(crate) start: Instant,
    pub(crate) end: Instant,
    /// Tasks that could run and had not finished at the end.
    pub(crate) runnable_left: u32,
    /// The node-hours of the work itself.
    pub(crate) work: f64,
    pub(crate) wait_counts: [u64; WAIT_BINS.len() + 1],
    /// One bit for each task of the workload.
    pub(crate) succeeded: Vec<u64>,
    pub(crate) first_error: Option<FormulaError>,
}

/// `submitted` is the sum of the next four.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct TaskTotals {
    /// Tasks that arrived during the run.
    pub submitted: u64,
    /// Tasks that succeeded.
    pub succeeded: u64,
    /// Tasks that failed for the last time, or were terminated.
    pub failed: u64,
    /// Tasks that no node of the pool could run.
    pub unschedulable: u64,
    /// Tasks still queued, running or waiting for a dependency.
    pub unfinished: u64,
    /// How often a task lost its node and queued again.
    pub requeues: u64,
}

/// Seconds, over the tasks that started. Percentiles are by nearest rank.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Waits {
    /// The mean.
    pub mean: f64,
    /// The median.
    pub p50: f64,
    /// The 95th percentile.
    pub p95: f64,
    /// The longest.
    pub max: f64,
}

/// Hours for which nodes were billed.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct NodeHours {
    /// Of both kinds.
    pub total: f64,
    /// Of dedicated nodes.
    pub dedicated: f64,
    /// Of spot nodes.
    pub low_priority: f64,
    /// The part of the total in which a node ran no task, booting included.
    pub idle: f64,
}

/// How often the formula ran.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Evaluations {
    /// All runs.
    pub total: u64,
    /// Those that failed, and so left the targets alone.
    pub failed: u64,
}

/// Something that went wrong in a run.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Finding {
    /// Its kind, such as `tasks-killed`.
    pub rule: &'static str,
    /// When it happened, what it cost and what to change.
    pub message: String,
}

impl Engine {
    /// A pool's figures until now. Findings and skipped tasks are for whoever knows the workload to add.
    pub fn summary(&self, id: PoolId) -> Summary {
        let (pool, now) = (self.pool(id), self.now());
        let (ledger, bill) = (&pool.ledger, pool.ledger.bill(now));
        let mut wait_counts = [0; WAIT_BINS.len() + 1];
        wait_counts[0] = ledger.started_at_once as u64;
        for &wait in &ledger.waits {
            wait_counts[WAIT_BINS.partition_point(|&bin| bin < wait)] += 1;
        }
        Summary {
            tasks: TaskTotals {
                submitted: ledger.submitted,
                succeeded: ledger.succeeded,
                failed: ledger.failed,
                unschedulable: ledger.unschedulable,
                unfinished: ledger.submitted - ledger.succeeded - ledger.failed - ledger.unschedulable,
                requeues: ledger.requeues,
            },
            wait_seconds: waits(ledger),
            makespan_seconds: ledger.last_finish.map(|finish| (finish - pool.created).seconds()),
            node_hours: NodeHours {
                total: hours(bill.total()),
                dedicated: hours(bill.0[NodeKind::Dedicated]),
                low_priority: hours(bill.0[NodeKind::LowPriority]),
                idle: hours(bill.total() - ledger.busy),
            },
            cost: bill.cost(pool.prices),
            peak_nodes: ledger.peak_nodes(),
            final_nodes: self.snapshot(id).total_nodes(),
            evaluations: Evaluations { total: ledger.evaluations, failed: ledger.failed_evaluations },
            findings: Vec::new(),
            skipped_tasks: 0,
            detail: RunDetail {
                start: pool.created,
                end: now,
                runnable_left: pool.runnable_left(),
                work: 0.0,
                wait_counts,
                succeeded: self.succeeded(),
                first_error: ledger.first_error.clone(),
            },
        }
    }
}

fn waits(ledger: &Ledger) -> Option<Waits> {
    let count = ledger.started_at_once + ledger.waits.len();
    if count == 0 {
        return None;
    }
    let mut waits = ledger.waits.clone();
    let total: i128 = waits.iter().map(|wait| i128::from(wait.ticks())).sum();
    let max = waits.iter().max().map_or(0.0, |longest| longest.seconds());
    let mut percentile = |percent: usize| {
        let rank = (percent * count).div_ceil(100);
        match rank.checked_sub(ledger.started_at_once + 1) {
            Some(position) => waits.select_nth_unstable(position).1.seconds(),
            None => 0.0,
        }
    };
    Some(Waits {
        mean: total as f64 / count as f64 / SECOND.ticks() as f64,
        p50: percentile(50),
        p95: percentile(95),
        max,
    })
}
