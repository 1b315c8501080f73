//! What can be worked out about a workload once, for every run on it.

use std::collections::BTreeMap;

use super::{Simulation, SimulationError};
use crate::base::time::{HOUR, Instant, Length, MAX_SPAN};
use crate::pool::{FitTest, Task, TaskResult};

/// What a task takes. Tasks of one size wait in one line.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Size {
    pub(super) instances: u32,
    /// On each of its nodes; a multi-instance task takes them whole.
    pub(super) slots: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Role {
    /// It has no run time or is held, and never arrives.
    Skipped,
    Unschedulable,
    /// It waits in this line.
    Runs(u32),
}

pub(crate) struct Plan {
    pub(super) roles: Vec<Role>,
    /// The size of each line.
    pub(super) sizes: Vec<Size>,
    pub(super) start: Instant,
    pub(super) last_submission: Instant,
    /// When the last task would end if none had to wait.
    pub(super) earliest_end: Instant,
    pub(super) longest_run: Length,
    /// The node-hours of the work itself, with every slot full and no boot time.
    pub(super) work: f64,
}

impl Plan {
    pub(crate) fn new(simulation: &Simulation<'_>) -> Result<Plan, SimulationError> {
        let (pool, tasks) = (&simulation.pool, simulation.workload.tasks());
        pool.validate().map_err(crate::autoscaler::AutoscalerError::from)?;
        let mut fit = FitTest::new(pool);
        let mut lines = BTreeMap::new();
        let mut sizes = Vec::new();
        let mut role = |task: &Task| match (fit.admits(&task.needs), task.run_length()) {
            _ if task.is_held => Role::Skipped,
            (false, _) => Role::Unschedulable,
            (true, None) => Role::Skipped,
            (true, Some(_)) => {
                let instances = task.needs.instances;
                let size = Size { instances, slots: if instances > 1 { pool.slots } else { task.needs.slots } };
                Role::Runs(*lines.entry(size).or_insert_with(|| {
                    sizes.push(size);
                    sizes.len() as u32 - 1
                }))
            }
        };
        let roles: Vec<Role> = tasks.iter().map(&mut role).collect();
        let mut arriving =
            tasks.iter().zip(&roles).filter(|(_, role)| **role != Role::Skipped).map(|(task, _)| task.submit);
        let start = arriving.next().ok_or(SimulationError::NoTasks)?;
        let last_submission = arriving.next_back().unwrap_or(start);
        if simulation.duration.is_some_and(|duration| Length::from(duration) > MAX_SPAN) {
            return Err(SimulationError::TooLong);
        }
        let mut plan = Plan {
            roles,
            sizes,
            start,
            last_submission,
            earliest_end: last_submission,
            longest_run: Length::ZERO,
            work: 0.0,
        };
        plan.measure_work(simulation);
        Ok(plan)
    }

    fn measure_work(&mut self, simulation: &Simulation<'_>) {
        let (pool, tasks) = (&simulation.pool, simulation.workload.tasks());
        let horizon = simulation.duration.map_or(Instant::MAX, |duration| self.start + Length::from(duration));
        let succeeds = |crate::pool::TaskId(index)| {
            matches!(self.roles[index as usize], Role::Runs(_)) && tasks[index as usize].result == TaskResult::Succeeded
        };
        let can_run = simulation.workload.releasable(succeeds);
        let mut slot_ticks = 0.0;
        for (index, (task, role)) in tasks.iter().zip(&self.roles).enumerate() {
            let can_run = can_run.as_ref().is_none_or(|can_run| can_run[index]);
            let (Role::Runs(line), Some(run_time)) = (*role, task.run_length()) else { continue };
            self.longest_run = self.longest_run.max(run_time);
            self.earliest_end = self.earliest_end.max(task.submit + run_time);
            let retries = if task.result == TaskResult::Failed {
                task.retries.map_or(pool.max_task_retry_count, u32::from)
            } else {
                0
            };
            let busy = (run_time * i64::from(retries + 1))
                .min(Length::from_ticks(horizon.ticks().saturating_sub(task.submit.ticks())))
                .ticks()
                .max(0);
            let size = self.sizes[line as usize];
            slot_ticks += if can_run { busy as f64 * f64::from(size.slots) * f64::from(size.instances) } else { 0.0 };
        }
        self.work = slot_ticks / f64::from(pool.slots) / HOUR.ticks() as f64;
    }

    /// The tasks that have no run time or are held.
    pub(crate) fn skipped<'a>(&self, tasks: &'a [Task]) -> impl Iterator<Item = &'a Task> {
        self.with_role(tasks, Role::Skipped)
    }

    pub(super) fn with_role<'a>(&self, tasks: &'a [Task], wanted: Role) -> impl Iterator<Item = &'a Task> {
        tasks.iter().zip(&self.roles).filter(move |(_, role)| **role == wanted).map(|(task, _)| task)
    }
}
