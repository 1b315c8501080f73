//! What can be worked out about a workload once, for every run on it.

use super::error::SimulationError;
use crate::autoscaler::AutoscalerError;
use crate::base::keyed::Key;
use crate::base::time::{HOUR, Instant, Length, MAX_SPAN};
use crate::pool::{FitTest, Pool, Task, TaskId, TaskResult, Workload};

pub(crate) struct Plan {
    /// The tasks that never arrive, being held or without a run time, in order.
    pub(crate) skipped: Vec<TaskId>,
    pub(super) first_unschedulable: Option<TaskId>,
    pub(super) start: Instant,
    pub(super) last_submission: Instant,
    /// When the last task would end if none had to wait.
    pub(super) earliest_end: Instant,
    pub(super) longest_run: Length,
    /// The node-hours of the work itself, with every slot full and no boot time.
    pub(super) work: f64,
    /// The set duration of a run.
    pub(super) duration: Option<Length>,
}

impl Plan {
    pub(crate) fn new(workload: &Workload, pool: &Pool, duration: Option<Length>) -> Result<Plan, SimulationError> {
        pool.validate().map_err(AutoscalerError::from)?;
        let mut fit = FitTest::new(pool);
        // A task that can never run needs no run time.
        let mut arriving = workload
            .tasks()
            .iter()
            .filter(|task| !task.is_held && (task.run_length().is_some() || !fit.admits(&task.needs)));
        let start = arriving.next().ok_or(SimulationError::NoTasks)?.submit;
        let last_submission = arriving.next_back().map_or(start, |task| task.submit);
        if duration > Some(MAX_SPAN) {
            return Err(SimulationError::TooLong);
        }
        let mut plan = Plan {
            skipped: Vec::new(),
            first_unschedulable: None,
            start,
            last_submission,
            earliest_end: last_submission,
            longest_run: Length::ZERO,
            work: 0.0,
            duration,
        };
        let releasable = workload.releasable(|id| {
            let task = workload.task(id);
            task.result == TaskResult::Succeeded
                && !task.is_held
                && task.run_length().is_some()
                && fit.admits(&task.needs)
        });
        let mut slot_ticks = 0.0;
        for (id, task) in workload.iter() {
            if !task.is_held && !fit.admits(&task.needs) {
                plan.first_unschedulable.get_or_insert(id);
                continue;
            }
            let (Some(run_time), false) = (task.run_length(), task.is_held) else {
                plan.skipped.push(id);
                continue;
            };
            plan.longest_run = plan.longest_run.max(run_time);
            plan.earliest_end = plan.earliest_end.max(task.submit + run_time);
            if releasable.as_ref().is_none_or(|releasable| releasable[id.index()]) {
                slot_ticks += plan.slot_ticks(task, run_time, pool);
            }
        }
        plan.work = slot_ticks / f64::from(pool.slots) / HOUR.ticks() as f64;
        Ok(plan)
    }

    /// What a task's attempts take, as far as they lie within the set duration.
    #[inline]
    fn slot_ticks(&self, task: &Task, run_time: Length, pool: &Pool) -> f64 {
        let mut busy = run_time;
        if task.result == TaskResult::Failed {
            busy = run_time * i64::from(1 + task.retries.map_or(pool.max_task_retry_count, u32::from));
        }
        if let Some(duration) = self.duration {
            busy = busy.min(self.start + duration - task.submit).max(Length::ZERO);
        }
        let slots = if task.needs.instances > 1 { pool.slots } else { task.needs.slots };
        busy.ticks() as f64 * f64::from(slots) * f64::from(task.needs.instances)
    }
}
