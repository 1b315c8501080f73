//! What a manager reports about tasks.

use std::time::Duration;

use chrono::{DateTime, Utc};

use super::error::AutoscalerError;
use super::{Autoscaler, Id};
use crate::base::time::Length;
use crate::pool::{Needs, Phase, TaskResult, Weight};

impl<I: Id> Autoscaler<I> {
    /// A task can now run: it is submitted, and any dependencies have succeeded.
    ///
    /// One that no node could run is accepted, and left out of the metrics unless the pool says
    /// to count it. Use [`vet`](Self::vet) to refuse it instead.
    pub fn task_queued(&mut self, at: DateTime<Utc>, task: I, needs: &Needs) -> Result<(), AutoscalerError> {
        if self.tracker()?.tasks.contains_key(&task) {
            return Err(AutoscalerError::Repeated(task.to_string()));
        }
        let weight = Weight::new(needs, self.fit.admits(needs));
        let (tracker, _) = self.advance_tracker(at)?;
        tracker.queue(task, weight);
        Ok(())
    }

    /// A queued task has started on these nodes: one, or one for each of its instances.
    pub fn task_started(&mut self, at: DateTime<Utc>, task: &I, nodes: &[I]) -> Result<(), AutoscalerError> {
        let (weight, keys) = self.tracker()?.check_start(task, nodes)?;
        let (tracker, _) = self.advance_tracker(at)?;
        tracker.start(task, weight, keys);
        Ok(())
    }

    /// A running task has ended. Its id is forgotten, and may be used again.
    pub fn task_finished(&mut self, at: DateTime<Utc>, task: &I, result: TaskResult) -> Result<(), AutoscalerError> {
        self.task_finished_retaining(at, task, result, self.pool.task_retention)
    }

    /// The same, for a task whose data has a retention time other than the pool's.
    pub fn task_finished_retaining(
        &mut self,
        at: DateTime<Utc>,
        task: &I,
        result: TaskResult,
        retention: Duration,
    ) -> Result<(), AutoscalerError> {
        let Some(placement) = self.tracker()?.task(task)?.placement else {
            return Err(AutoscalerError::WrongState(task.to_string(), "has not started"));
        };
        let (tracker, now) = self.advance_tracker(at)?;
        tracker.stop(placement, Some(result.into()), now, now + Length::from(retention));
        Ok(())
    }

    /// A running task has stopped and is queued again, to be retried for instance.
    pub fn task_requeued(&mut self, at: DateTime<Utc>, task: &I) -> Result<(), AutoscalerError> {
        let Some(placement) = self.tracker()?.task(task)?.placement else {
            return Err(AutoscalerError::Repeated(task.to_string()));
        };
        let retention = Length::from(self.pool.task_retention);
        let (tracker, now) = self.advance_tracker(at)?;
        tracker.stop(placement, Some(Phase::Queued), now, now + retention);
        Ok(())
    }

    /// A queued or running task is withdrawn. It counts as neither succeeded nor failed.
    pub fn task_cancelled(&mut self, at: DateTime<Utc>, task: &I) -> Result<(), AutoscalerError> {
        let tracked = self.tracker()?.task(task)?;
        let (tracker, now) = self.advance_tracker(at)?;
        if let Some(placement) = tracked.placement {
            tracker.stop(placement, None, now, now);
        } else {
            tracker.fleet.withdraw_task(tracked.weight, None);
            tracker.tasks.remove(task);
        }
        Ok(())
    }
}
