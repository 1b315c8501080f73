//! The life of a simulated task.

use super::events::{Epoch, Happening};
use super::observer::{About, Observer};
use super::plan::{Role, Size};
use super::world::World;
use crate::autoscaler::Reason;
use crate::autoscaler::audit::EventKind;
use crate::base::time::{Instant, Length};
use crate::pool::{Task, TaskResult, Weight};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Stage {
    /// It has not arrived, or waits for a dependency.
    Blocked,
    NeverStarted,
    Started,
    Succeeded,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Progress {
    /// When it could first run, and once it has started, when its latest attempt did.
    pub(super) since: Instant,
    pub(super) epoch: Epoch,
    node: u32,
    unmet_dependencies: u32,
    retries_used: u8,
    pub(super) stage: Stage,
}

impl Progress {
    pub(super) fn new(dependencies: usize) -> Self {
        Self {
            since: Instant::MIN,
            epoch: Epoch::default(),
            node: 0,
            unmet_dependencies: dependencies as u32,
            retries_used: 0,
            stage: Stage::Blocked,
        }
    }
}

impl<'a, O: Observer> World<'a, O> {
    #[inline]
    fn task(&self, task: u32) -> &'a Task {
        &self.workload.tasks()[task as usize]
    }

    #[inline]
    pub(super) fn arrive(&mut self) {
        let task = self.next_arrival;
        self.next_arrival += 1;
        self.ledger.submitted += 1;
        self.ledger.unschedulable += u64::from(self.plan.roles[task as usize] == Role::Unschedulable);
        self.ledger.note_activity();
        self.release_if_ready(task);
    }

    #[inline]
    fn release_if_ready(&mut self, task: u32) {
        let progress = &mut self.tasks[task as usize];
        if progress.unmet_dependencies == 0
            && task < self.next_arrival
            && self.plan.roles[task as usize] != Role::Skipped
        {
            (progress.stage, progress.since) = (Stage::NeverStarted, self.now);
            let fits = self.plan.roles[task as usize] != Role::Unschedulable;
            self.autoscaler.enqueue(task, Weight::new(&self.task(task).needs, fits));
            self.enqueue(task);
        }
    }

    #[inline]
    fn enqueue(&mut self, task: u32) {
        if let Role::Runs(line) = self.plan.roles[task as usize] {
            self.queue.push(line, task, self.task(task).priority);
        }
    }

    #[inline]
    pub(super) fn place_tasks(&mut self) {
        while self.queue.len() > 0
            && self.free.most_free() > 0
            && let Some((task, size)) = self.queue.pop_fitting(self.free.most_free(), self.free.whole_nodes())
        {
            self.start(task, size);
        }
    }

    #[inline]
    fn start(&mut self, task: u32, size: Size) {
        if size.instances == 1 {
            let node = self.take_node(task, size.slots);
            self.tasks[task as usize].node = node;
            self.autoscaler.place(&task, &[node]);
        } else {
            let nodes: Vec<u32> = (0..size.instances).map(|_| self.take_node(task, size.slots)).collect();
            self.autoscaler.place(&task, &nodes);
            self.spreads.insert(task, nodes);
        }
        let run_time = self.task(task).run_length().unwrap_or_default();
        let progress = &mut self.tasks[task as usize];
        if progress.stage == Stage::NeverStarted {
            self.ledger.waits.push(self.now - progress.since);
        }
        (progress.stage, progress.since) = (Stage::Started, self.now);
        self.events.schedule(self.now + run_time, Happening::TaskEnds, task, progress.epoch.advance());
        self.ledger.state.running += 1;
    }

    #[inline]
    fn take_node(&mut self, task: u32, slots: u32) -> u32 {
        // The queue only gives out a task for which there is room.
        let node = self.free.choose(slots, self.pool.fill).unwrap_or_default();
        self.change_load(node, |used| used + slots);
        self.observer.node_event(self.now, node, EventKind::TaskStarted, About::Task(self.task(task).id(), "", None));
        node
    }

    /// Takes a running task off its nodes. Work that an order kills is entered as lost.
    #[inline]
    fn stop(&mut self, task: u32, fate: &'static str, order: Option<Reason>) {
        let Role::Runs(line) = self.plan.roles[task as usize] else { return };
        let (size, progress) = (self.plan.sizes[line as usize], &mut self.tasks[task as usize]);
        progress.epoch.advance();
        let (only, ran_for) = ([progress.node], self.now - progress.since);
        let several = if size.instances > 1 { self.spreads.remove(&task) } else { None };
        for &node in several.as_deref().unwrap_or(&only) {
            self.change_load(node, |used| used - size.slots);
            self.observer.node_event(
                self.now,
                node,
                EventKind::TaskFinished,
                About::Task(self.task(task).id(), fate, order),
            );
            if order.is_some() {
                let share = i128::from(ran_for.ticks()) * i128::from(size.slots) / i128::from(self.pool.slots);
                self.ledger.kills.lost.0[self.nodes[node as usize].kind as usize] += share;
                self.ledger.kills.first.get_or_insert(self.now);
            }
        }
        self.ledger.state.running -= 1;
    }

    #[inline]
    pub(super) fn end_attempt(&mut self, index: u32) {
        let (task, progress) = (self.task(index), &mut self.tasks[index as usize]);
        let data_until = self.now + Length::from(task.retention().unwrap_or(self.pool.task_retention));
        if task.result == TaskResult::Failed
            && u32::from(progress.retries_used) < task.retries.map_or(self.pool.max_task_retry_count, u32::from)
        {
            progress.retries_used += 1;
            self.stop(index, "failed and will be retried", None);
            self.ledger.note_activity();
            self.enqueue(index);
            return self.autoscaler.requeue(&index, data_until);
        }
        self.autoscaler.forget(&index, Some(task.result), data_until);
        if task.result == TaskResult::Failed {
            self.stop(index, "failed", None);
            return self.note_finish(task.result);
        }
        self.stop(index, "succeeded", None);
        self.note_finish(task.result);
        self.tasks[index as usize].stage = Stage::Succeeded;
        for dependent in self.dependents.remove(&index).unwrap_or_default() {
            self.tasks[dependent as usize].unmet_dependencies -= 1;
            self.release_if_ready(dependent);
        }
    }

    #[inline]
    fn note_finish(&mut self, result: TaskResult) {
        let ledger = &mut self.ledger;
        *(if result == TaskResult::Succeeded { &mut ledger.succeeded } else { &mut ledger.failed }) += 1;
        ledger.state.finished += 1;
        ledger.last_finish = Some(self.now);
        ledger.note_activity();
    }

    /// `order` is `None` when the node was preempted.
    pub(super) fn requeue(&mut self, task: u32, order: Option<Reason>) {
        self.stop(task, "requeued", order);
        self.ledger.requeues += 1;
        self.ledger.kills.requeued += u64::from(order.is_some());
        self.enqueue(task);
    }

    pub(super) fn terminate(&mut self, task: u32, order: Reason) {
        self.stop(task, "terminated", Some(order));
        self.ledger.kills.terminated += 1;
        self.note_finish(TaskResult::Failed);
    }
}
