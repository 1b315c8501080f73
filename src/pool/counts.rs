//! The task metrics, kept up to date as tasks move from phase to phase.

use super::{Needs, TaskResult, Unschedulable};
use crate::metrics::Metric;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Phase {
    Queued,
    Running,
    Succeeded,
    Failed,
}

impl From<TaskResult> for Phase {
    fn from(result: TaskResult) -> Self {
        if result == TaskResult::Succeeded { Phase::Succeeded } else { Phase::Failed }
    }
}

/// What one task adds to the metrics.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Weight {
    pub(crate) slots: u32,
    pub(crate) instances: u32,
    pub(crate) fits: bool,
}

impl Weight {
    pub(crate) fn new(needs: &Needs, fits: bool) -> Self {
        Self { slots: needs.slots, instances: needs.instances, fits }
    }
}

#[derive(Clone, Debug, Default)]
pub(crate) struct TaskCounts {
    mode: Unschedulable,
    /// By phase. The sums wrap, so that absurd tasks cannot panic and still leave no trace.
    pub(crate) tasks: [u64; 4],
    pub(crate) slots: [u64; 4],
    unschedulable: u64,
}

impl TaskCounts {
    pub(crate) fn new(mode: Unschedulable) -> Self {
        Self { mode, ..Self::default() }
    }

    #[inline]
    pub(crate) fn enter(&mut self, phase: Phase, weight: Weight) {
        self.add(phase, weight, 1);
    }

    #[inline]
    pub(crate) fn leave(&mut self, phase: Phase, weight: Weight) {
        self.add(phase, weight, -1);
    }

    #[inline]
    fn add(&mut self, phase: Phase, weight: Weight, sign: i64) {
        let is_pending = matches!(phase, Phase::Queued | Phase::Running);
        if !weight.fits && is_pending {
            self.unschedulable = self.unschedulable.wrapping_add_signed(sign);
        }
        if weight.fits || self.mode == Unschedulable::Count {
            let count = sign * if is_pending { i64::from(weight.instances) } else { 1 };
            let phase = phase as usize;
            self.tasks[phase] = self.tasks[phase].wrapping_add_signed(count);
            self.slots[phase] = self.slots[phase].wrapping_add_signed(count.wrapping_mul(weight.slots.into()));
        }
    }

    /// `None` for a metric that is not about tasks.
    pub(crate) fn value(&self, metric: Metric) -> Option<f64> {
        let ([queued, running, succeeded, failed], slots) = (self.tasks, self.slots);
        Some(match metric {
            Metric::ActiveTasks => queued,
            Metric::RunningTasks => running,
            Metric::PendingTasks => queued.wrapping_add(running),
            Metric::SucceededTasks => succeeded,
            Metric::FailedTasks => failed,
            Metric::ActiveTaskSlots => slots[0],
            Metric::RunningTaskSlots => slots[1],
            Metric::PendingTaskSlots => slots[0].wrapping_add(slots[1]),
            Metric::SucceededTaskSlots => slots[2],
            Metric::FailedTaskSlots => slots[3],
            Metric::UnschedulableTasks => self.unschedulable,
            _ => return None,
        } as f64)
    }
}
