//! What a manager reports about tasks.

use std::time::Duration;

use chrono::{DateTime, Utc};

use super::{Autoscaler, AutoscalerError, Id};
use crate::base::time::{Instant, Length};
use crate::pool::{Needs, Phase, TaskResult, Weight};

/// Where a task runs. Most use one node, which then costs no allocation.
#[derive(Clone, Debug)]
pub(super) enum Placement<I> {
    Queued,
    One(I),
    Several(Box<[I]>),
}

impl<I: Id> Placement<I> {
    pub(super) fn on(nodes: &[I]) -> Self {
        match nodes {
            [] => Placement::Queued,
            [one] => Placement::One(one.clone()),
            several => Placement::Several(several.into()),
        }
    }

    pub(super) fn nodes(&self) -> &[I] {
        match self {
            Placement::Queued => &[],
            Placement::One(one) => std::slice::from_ref(one),
            Placement::Several(several) => several,
        }
    }

    pub(super) fn phase(&self) -> Phase {
        if self.nodes().is_empty() { Phase::Queued } else { Phase::Running }
    }
}

#[derive(Clone, Debug)]
pub(super) struct TaskState<I> {
    pub(super) weight: Weight,
    pub(super) placement: Placement<I>,
}

impl<I: Id> Autoscaler<I> {
    /// A task can now run: it is submitted, and any dependencies have succeeded.
    ///
    /// One that no node could run is accepted, and left out of the metrics unless the pool says
    /// to count it. Use [`vet`](Self::vet) to refuse it instead.
    #[inline]
    pub fn task_queued(&mut self, at: DateTime<Utc>, task: I, needs: &Needs) -> Result<(), AutoscalerError> {
        self.require_events()?;
        if self.tasks.contains_key(&task) {
            return Err(AutoscalerError::Repeated(task.to_string()));
        }
        self.advance(at);
        let weight = Weight::new(needs, self.fit.admits(needs));
        self.enqueue(task, weight);
        Ok(())
    }

    /// This, `place`, `requeue` and `forget` check nothing. The simulator calls them directly, for speed.
    #[inline]
    pub(crate) fn enqueue(&mut self, task: I, weight: Weight) {
        self.counts.enter(Phase::Queued, weight);
        self.tasks.insert(task, TaskState { weight, placement: Placement::Queued });
    }

    /// A queued task has started on these nodes: one, or one for each of its instances.
    #[inline]
    pub fn task_started(&mut self, at: DateTime<Utc>, task: &I, nodes: &[I]) -> Result<(), AutoscalerError> {
        self.check_start(task, nodes)?;
        self.advance(at);
        self.place(task, nodes);
        Ok(())
    }

    /// A running task has ended. Its id is forgotten, and may be used again.
    #[inline]
    pub fn task_finished(&mut self, at: DateTime<Utc>, task: &I, result: TaskResult) -> Result<(), AutoscalerError> {
        self.task_finished_retaining(at, task, result, self.pool.task_retention)
    }

    /// The same, for a task whose data has a retention time other than the pool's.
    #[inline]
    pub fn task_finished_retaining(
        &mut self,
        at: DateTime<Utc>,
        task: &I,
        result: TaskResult,
        retention: Duration,
    ) -> Result<(), AutoscalerError> {
        if self.task(task)?.placement.phase() == Phase::Queued {
            return Err(AutoscalerError::WrongState(task.to_string(), "has not started"));
        }
        self.advance(at);
        self.forget(task, Some(result), self.clock + Length::from(retention));
        Ok(())
    }

    /// A running task has stopped and is queued again, to be retried for instance.
    pub fn task_requeued(&mut self, at: DateTime<Utc>, task: &I) -> Result<(), AutoscalerError> {
        if self.task(task)?.placement.phase() == Phase::Queued {
            return Err(AutoscalerError::Repeated(task.to_string()));
        }
        self.advance(at);
        self.requeue(task, self.clock + Length::from(self.pool.task_retention));
        Ok(())
    }

    /// A queued or running task is withdrawn. It counts as neither succeeded nor failed.
    pub fn task_cancelled(&mut self, at: DateTime<Utc>, task: &I) -> Result<(), AutoscalerError> {
        self.task(task)?;
        self.advance(at);
        self.forget(task, None, self.clock);
        Ok(())
    }

    #[inline]
    fn task(&self, task: &I) -> Result<&TaskState<I>, AutoscalerError> {
        self.require_events()?;
        self.tasks.get(task).ok_or_else(|| AutoscalerError::UnknownTask(task.to_string()))
    }

    #[inline]
    pub(super) fn check_start(&self, task: &I, nodes: &[I]) -> Result<(), AutoscalerError> {
        let state = self.task(task)?;
        if state.placement.phase() == Phase::Running {
            return Err(AutoscalerError::Repeated(task.to_string()));
        }
        let are_distinct = nodes.len() == 1 || nodes.iter().collect::<rustc_hash::FxHashSet<_>>().len() == nodes.len();
        if nodes.len() != state.weight.instances as usize || !are_distinct {
            return Err(AutoscalerError::WrongState(task.to_string(), "needs one node for each of its instances"));
        }
        for node in nodes {
            // A draining node is allowed: the manager may have placed the task before the order came.
            if !self.node(node)?.state.is_up() {
                return Err(AutoscalerError::WrongState(node.to_string(), "is not ready"));
            }
        }
        Ok(())
    }

    #[inline]
    pub(crate) fn place(&mut self, task: &I, nodes: &[I]) {
        let Some(state) = self.tasks.get_mut(task) else { return };
        state.placement = Placement::on(nodes);
        let weight = state.weight;
        self.counts.leave(Phase::Queued, weight);
        self.counts.enter(Phase::Running, weight);
        let slots = self.slots_on_each_node(weight);
        for node in nodes {
            self.fleet.update_load(node, |node| {
                node.tasks.push(task.clone());
                node.used_slots += slots;
            });
        }
    }

    pub(crate) fn requeue(&mut self, task: &I, data_until: Instant) {
        let Some(state) = self.tasks.get_mut(task) else { return };
        let before =
            TaskState { weight: state.weight, placement: std::mem::replace(&mut state.placement, Placement::Queued) };
        self.release(task, &before, data_until);
        self.counts.enter(Phase::Queued, before.weight);
    }

    #[inline]
    pub(crate) fn forget(&mut self, task: &I, result: Option<TaskResult>, data_until: Instant) {
        let Some(state) = self.tasks.remove(task) else { return };
        self.release(task, &state, data_until);
        if let Some(result) = result {
            self.counts.enter(result.into(), state.weight);
        }
    }

    /// Takes a task out of its phase and off its nodes.
    #[inline]
    fn release(&mut self, task: &I, state: &TaskState<I>, data_until: Instant) {
        self.counts.leave(state.placement.phase(), state.weight);
        let (slots, now) = (self.slots_on_each_node(state.weight), self.clock);
        for node in state.placement.nodes() {
            self.fleet.update_load(node, |node| {
                if let Some(position) = node.tasks.iter().position(|other| other == task) {
                    node.tasks.swap_remove(position);
                }
                node.used_slots -= slots;
                node.data_until = node.data_until.max(data_until);
                node.since = now;
            });
        }
    }

    fn slots_on_each_node(&self, weight: Weight) -> u64 {
        u64::from(if weight.instances > 1 { self.pool.slots } else { weight.slots })
    }
}
