//! The task metrics that a task list implies, at every moment.

use super::feed::Steps;
use crate::base::time::Instant;
use crate::metrics::Metric;
use crate::pool::{FitTest, Phase, Pool, TaskCounts, Weight, Workload};

/// A task entering or leaving a phase.
pub(super) struct Move {
    time: Instant,
    weight: Weight,
    from: Option<Phase>,
    to: Phase,
}

/// Every move of every task, in order of time.
pub(super) fn moves(workload: &Workload, pool: &Pool) -> Vec<Move> {
    let mut fit = FitTest::new(pool);
    let mut moves = Vec::new();
    for (index, task) in workload.iter() {
        let weight = Weight::new(&task.needs, fit.admits(&task.needs));
        let ready = workload.recorded_ready_time(index).filter(|&ready| task.end().is_none_or(|end| ready <= end));
        let mut from = None;
        for (time, to) in [(ready, Phase::Queued), (task.start(), Phase::Running), (task.end(), task.result.into())] {
            if let Some(time) = time {
                moves.push(Move { time, weight, from: from.replace(to), to });
            }
        }
    }
    moves.sort_by_key(|step| step.time);
    moves
}

pub(super) fn steps(moves: &[Move], pool: &Pool, metric: Metric, origin: Instant) -> Steps {
    let mut counts = TaskCounts::new(pool.unschedulable);
    let mut changes: Vec<(Instant, f64)> = Vec::new();
    for same_time in moves.chunk_by(|a, b| a.time == b.time) {
        for step in same_time {
            if let Some(from) = step.from {
                counts.leave(from, step.weight);
            }
            counts.enter(step.to, step.weight);
        }
        let value = counts.value(metric).unwrap_or(0.0);
        if value != changes.last().map_or(0.0, |change| change.1) {
            changes.push((same_time[0].time, value));
        }
    }
    Steps { origin, changes }
}
