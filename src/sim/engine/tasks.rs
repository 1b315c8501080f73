//! Every task that the engine was given, and which wait for which.

use std::ops::{Index, IndexMut};

use super::event::PoolId;
use super::queue::Size;
use crate::autoscaler::node::PlacementKey;
use crate::base::keyed::{IdVec, Key, key};
use crate::base::time::{Instant, Length};
use crate::pool::{Needs, Task, TaskId, TaskResult, Weight};

/// Where a task stands.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum TaskStage {
    /// No task has this id yet.
    Unsubmitted,
    /// It waits for so many dependencies.
    Blocked(u32),
    Queued,
    Running(PlacementKey),
    Finished(TaskResult),
}

/// One cache line, since there may be millions.
#[derive(Clone, Debug)]
pub(super) struct TaskRecord {
    pub(super) needs: Needs,
    pub(super) run_time: Length,
    /// When it could first run, and once it has started, when its latest attempt did.
    pub(super) since: Instant,
    /// Its own, if `has_retention`.
    retention: Length,
    has_retention: bool,
    pub(super) stage: TaskStage,
    pub(super) priority: i32,
    pub(super) pool: PoolId,
    /// It named its pool, and goes to no other.
    pub(super) is_pinned: bool,
    /// Whether a node of its pool could run it.
    pub(super) fits: bool,
    pub(super) has_started: bool,
    pub(super) result: TaskResult,
    pub(super) retries: Option<u8>,
    pub(super) retries_used: u8,
}

impl TaskRecord {
    #[inline]
    pub(super) fn new(task: &Task, pool: PoolId, is_pinned: bool, fits: bool) -> Self {
        let retention = task.retention();
        Self {
            needs: task.needs.clone(),
            run_time: task.run_length().unwrap_or_default(),
            since: Instant::MIN,
            retention: retention.map(Length::from).unwrap_or_default(),
            has_retention: retention.is_some(),
            stage: TaskStage::Unsubmitted,
            priority: task.priority,
            pool,
            is_pinned,
            fits,
            has_started: false,
            result: task.result,
            retries: task.retries,
            retries_used: 0,
        }
    }

    #[inline]
    pub(super) fn retention(&self) -> Option<Length> {
        self.has_retention.then_some(self.retention)
    }

    #[inline]
    pub(super) fn weight(&self) -> Weight {
        Weight::new(&self.needs, self.fits)
    }

    #[inline]
    pub(super) fn size(&self) -> Size {
        if self.needs.instances > 1 { Size::Nodes(self.needs.instances) } else { Size::Slots(self.needs.slots) }
    }
}

key! {
    struct LinkId;
}

/// One of the tasks that wait for some task, and the next such link.
struct Link {
    dependent: TaskId,
    next: Option<LinkId>,
}

pub(super) struct Tasks {
    pub(super) records: IdVec<TaskId, TaskRecord>,
    /// For each task, the first link to those that wait for it. Empty while none does.
    first_links: Vec<Option<LinkId>>,
    links: IdVec<LinkId, Link>,
}

impl Tasks {
    pub(super) fn new() -> Self {
        Self { records: IdVec::new(), first_links: Vec::new(), links: IdVec::new() }
    }

    #[inline]
    pub(super) fn stage(&self, id: TaskId) -> TaskStage {
        self.records.get(id).map_or(TaskStage::Unsubmitted, |record| record.stage)
    }

    #[inline]
    pub(super) fn insert(&mut self, id: TaskId, record: TaskRecord) {
        if id == self.records.next_id() {
            self.records.push(record);
            return;
        }
        // Ids that were passed over hold a copy, which is unsubmitted as every new record is.
        if id > self.records.next_id() {
            self.records.0.resize(id.index() + 1, record.clone());
        }
        self.records[id] = record;
    }

    /// Makes `dependent` wait for those of its prerequisites that have not succeeded, and returns their number.
    #[inline]
    pub(super) fn wait_for(&mut self, dependent: TaskId, prerequisites: &[Option<TaskId>]) -> u32 {
        let mut unmet = 0;
        for &prerequisite in prerequisites {
            match prerequisite {
                Some(other) if self.stage(other) == TaskStage::Finished(TaskResult::Succeeded) => continue,
                Some(other) => self.link(other, dependent),
                None => {}
            }
            unmet += 1;
        }
        unmet
    }

    fn link(&mut self, prerequisite: TaskId, dependent: TaskId) {
        if prerequisite.index() >= self.first_links.len() {
            self.first_links.resize(prerequisite.index() + 1, None);
        }
        let next = self.first_links[prerequisite.index()].replace(self.links.next_id());
        self.links.push(Link { dependent, next });
    }

    /// After `succeeded` has succeeded: the next task that now waits for nothing, until there is none.
    #[inline]
    pub(super) fn next_released(&mut self, succeeded: TaskId) -> Option<TaskId> {
        let first = self.first_links.get_mut(succeeded.index())?;
        while let Some(link) = *first {
            let Link { dependent, next } = self.links[link];
            *first = next;
            if let TaskStage::Blocked(unmet) = &mut self.records[dependent].stage {
                *unmet -= 1;
                if *unmet == 0 {
                    return Some(dependent);
                }
            }
        }
        None
    }
}

impl Index<TaskId> for Tasks {
    type Output = TaskRecord;

    #[inline]
    fn index(&self, id: TaskId) -> &TaskRecord {
        &self.records[id]
    }
}

impl IndexMut<TaskId> for Tasks {
    #[inline]
    fn index_mut(&mut self, id: TaskId) -> &mut TaskRecord {
        &mut self.records[id]
    }
}
