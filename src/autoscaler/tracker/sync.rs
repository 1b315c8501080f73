//! Brings the tracker in line with a snapshot. Whatever an event or order has touched since is left as it is.

use rustc_hash::FxHashSet;

use super::{Id, TaskStage, TrackedTask, Tracker};
use crate::autoscaler::node::{NodeKey, NodePhase, NodeState};
use crate::autoscaler::policy::REPEAT_AFTER;
use crate::autoscaler::snapshot::{ListedNode, ListedTask, Notice, Snapshot, TaskState};
use crate::base::time::{Instant, Length, MINUTE};
use crate::pool::{FitTest, Phase, Weight};

/// How long a cloud may take to show a node that was requested or restarted.
const LISTING_LAG: Length = MINUTE.times(10);

struct Sync<'a, I> {
    tracker: &'a mut Tracker<I>,
    /// When the snapshot was taken, and when it applies, which may be later.
    taken: Instant,
    now: Instant,
    /// Until when a task that has stopped leaves its data.
    data_until: Instant,
    notices: Vec<Notice<I>>,
    tasks_without_node: Vec<I>,
}

impl<I: Id> Tracker<I> {
    pub(in crate::autoscaler) fn sync(
        &mut self,
        snapshot: &Snapshot<I>,
        fit: &mut FitTest,
        now: Instant,
        task_retention: Length,
    ) -> Vec<Notice<I>> {
        let (taken, data_until) = (snapshot.time, now + task_retention);
        let mut sync =
            Sync { tracker: self, taken, now, data_until, notices: Vec::new(), tasks_without_node: Vec::new() };
        sync.nodes(&snapshot.nodes);
        sync.tasks(snapshot, fit);
        sync.tracker.last_snapshot = Some(taken);
        sync.tasks_without_node.sort_unstable();
        sync.notices.extend(sync.tasks_without_node.into_iter().map(Notice::TaskWithoutNode));
        sync.notices
    }
}

impl<I: Id> Sync<'_, I> {
    fn nodes(&mut self, listed: &[ListedNode<I>]) {
        let mut seen = FxHashSet::default();
        seen.reserve(listed.len());
        for node in listed {
            if !seen.insert(&node.id) {
                self.notices.push(Notice::ListedTwice(node.id.clone()));
            }
            if !self.is_ahead_of_snapshot(&node.id, node.state == NodeState::Deallocated) {
                self.tracker.node_news.remove(&node.id);
                self.listed_node(node);
            }
        }
        let unlisted = self.tracker.fleet.nodes().filter(|(_, node)| !seen.contains(&node.id));
        let mut unlisted: Vec<(I, NodeKey)> = unlisted.map(|(key, node)| (node.id.clone(), key)).collect();
        unlisted.sort_unstable();
        for (id, key) in unlisted {
            if !self.is_ahead_of_snapshot(&id, true) {
                self.lose_node(key);
            }
        }
        self.tracker.departures.retain(|id, departure| departure.time > self.taken || seen.contains(id));
    }

    /// Whether an event or order tells more of a node than the snapshot can.
    fn is_ahead_of_snapshot(&self, id: &I, seems_absent: bool) -> bool {
        let Some(&news) = self.tracker.node_news.get(id) else { return false };
        let is_booting = matches!(self.tracker.node(id), Ok((_, NodePhase::Booting)));
        news > self.taken || (seems_absent && is_booting && self.taken - news < LISTING_LAG)
    }

    fn lose_node(&mut self, key: NodeKey) {
        let node = self.tracker.fleet.node(key);
        if !node.phase.is_leaving() {
            self.notices.push(Notice::NodeLost(node.id.clone()));
        }
        self.tracker.remove_node(key, self.now);
    }

    fn listed_node(&mut self, &ListedNode { ref id, kind, state }: &ListedNode<I>) {
        if let Some(departure) = self.tracker.departures.get(id) {
            let is_as_ordered = state == NodeState::Deallocated && self.tracker.nodes.contains_key(id);
            if is_as_ordered || kind != departure.kind {
                self.tracker.departures.remove(id);
            } else {
                self.tracker.take_back_departure(id, departure.time + REPEAT_AFTER, self.now);
            }
        }
        if let Some(&(key, known_kind)) = self.tracker.nodes.get(id) {
            if known_kind == kind {
                return self.known_node(key, state);
            }
            self.lose_node(key);
        }
        let phase = NodePhase::from(state);
        if phase.counts_toward_target() || state == NodeState::Unhealthy {
            self.tracker.fleet.requests[kind].grant_one();
        }
        self.tracker.add_node(id, kind, phase, self.now);
    }

    fn known_node(&mut self, key: NodeKey, state: NodeState) {
        let node = self.tracker.fleet.node(key);
        if node.phase.is_leaving() {
            return self.leaving_node(key, state);
        }
        // One that someone else is removing needs no order for as long as that goes on.
        if node.phase.state() == state && state != NodeState::Removing {
            return;
        }
        if node.phase.state() != state {
            match NodePhase::from(state) {
                NodePhase::Deallocated => self.notices.push(Notice::NodeStopped(node.id.clone())),
                NodePhase::OutOfService(_) => self.notices.push(Notice::NodeOutOfService(node.id.clone(), state)),
                _ => {}
            }
        }
        self.enter(key, state.into());
    }

    fn leaving_node(&mut self, key: NodeKey, state: NodeState) {
        let fleet = &mut self.tracker.fleet;
        let (node, due) = (fleet.node(key), self.now + REPEAT_AFTER);
        // It would take a task, so its removal must wait for another drain.
        let is_open = fleet.confirms_removals && matches!(state, NodeState::Ready | NodeState::Booting);
        let closing = |reason, keeps_data, is_broken| NodePhase::Closing { reason, keeps_data, is_broken, due };
        let phase = match (node.phase, state) {
            (NodePhase::Removing { reason, deletes: true, due, .. }, NodeState::Deallocated) => {
                return self.enter(key, NodePhase::Removing { reason, deletes: true, is_stopped: true, due });
            }
            (_, NodeState::Deallocated) => return self.enter(key, NodePhase::Deallocated),
            (NodePhase::Draining { keeps_data: false, .. }, NodeState::Preempted) if node.placements.is_empty() => {
                return;
            }
            (_, NodeState::Preempted) => return drop(self.tracker.preempt(key, self.now)),
            (NodePhase::Removing { reason, deletes, is_stopped, .. }, NodeState::Removing) => {
                NodePhase::Removing { reason, deletes, is_stopped, due }
            }
            (NodePhase::Removing { reason, deletes, .. }, _) if is_open => closing(reason, false, deletes),
            (NodePhase::Removing { reason, deletes, due, .. }, _) => {
                NodePhase::Removing { reason, deletes, is_stopped: false, due }
            }
            (NodePhase::Draining { reason, keeps_data }, _) if is_open => closing(reason, keeps_data, false),
            (NodePhase::Discarded { reason }, _) if is_open => closing(reason, false, true),
            _ if is_open => return,
            (phase, _) => phase.drained(),
        };
        fleet.set_phase(key, phase);
    }

    fn enter(&mut self, key: NodeKey, phase: NodePhase) {
        if !matches!(phase, NodePhase::Ready | NodePhase::OutOfService(_)) {
            self.tracker.vacate(key, self.now);
        }
        self.tracker.fleet.enter(key, phase, self.now);
    }

    fn tasks(&mut self, snapshot: &Snapshot<I>, fit: &mut FitTest) {
        // Before the first snapshot ended tasks were forgotten, so those in it may have been counted already.
        let counts = &self.tracker.fleet.census.tasks.tasks;
        let may_be_counted =
            self.tracker.last_snapshot.is_none() && (counts[Phase::Succeeded], counts[Phase::Failed]) != (0, 0);
        let entries =
            self.match_tasks(snapshot, if may_be_counted { TaskStage::Finished } else { TaskStage::Withdrawn });
        let mut withdrawn = 0;
        for (position, entry) in entries.into_iter().enumerate() {
            let known = self.tracker.tasks[position];
            match entry {
                Some(task) if known.news <= Some(self.taken) => {
                    let weight = Weight::new(&task.needs, fit.admits(&task.needs));
                    self.listed_task(position, &task.id, weight, task.state, snapshot.nodes_of(task));
                }
                // Reading takes time, so it may have been queued and started while the snapshot was taken.
                Some(task) if task.state == TaskState::Running && known.stage == TaskStage::Queued => {
                    self.doubt_idleness(snapshot.nodes_of(task));
                }
                // It may well have finished and been deleted, so its node keeps data as after any task.
                None if known.news <= Some(self.taken) => self.tracker.stop(position, None, self.now, self.data_until),
                _ => {}
            }
            let task = &mut self.tracker.tasks[position];
            task.news = task.news.filter(|&news| news > self.taken);
            withdrawn += usize::from(task.is_forgotten());
        }
        // This rebuilds the hash table, so it waits until that is worth it.
        if withdrawn > self.tracker.tasks.len() / 2 {
            self.tracker.tasks.retain(|_, task| !task.is_forgotten());
        }
    }

    /// For each of the tracker's tasks, its last entry in the snapshot. Unknown ones are added, in this stage.
    fn match_tasks<'s>(&mut self, snapshot: &'s Snapshot<I>, stage: TaskStage) -> Vec<Option<&'s ListedTask<I>>> {
        let tasks = &mut self.tracker.tasks;
        tasks.reserve(snapshot.tasks.len().saturating_sub(tasks.len()));
        let (mut entries, mut expected) = (vec![None; tasks.len()], 0);
        for task in &snapshot.tasks {
            // Lists mostly keep their order, and trying the next position first spares the hash table's cache misses.
            let position = match tasks.get_index(expected) {
                Some((id, _)) if *id == task.id => expected,
                _ => tasks.get_index_of(&task.id).unwrap_or_else(|| {
                    entries.push(None);
                    tasks.insert_full(task.id.clone(), TrackedTask::ended(stage)).0
                }),
            };
            expected = position + 1;
            if entries[position].replace(task).is_some() {
                self.notices.push(Notice::ListedTwice(task.id.clone()));
            }
        }
        entries
    }

    /// Keeps this snapshot from being the one on which these nodes are removed.
    fn doubt_idleness(&mut self, nodes: &[I]) {
        for key in self.tracker.hosts(nodes) {
            if self.tracker.fleet.node(key).phase.is_leaving() {
                self.leaving_node(key, NodeState::Ready);
            }
        }
    }

    fn listed_task(&mut self, position: usize, id: &I, weight: Weight, state: TaskState, nodes: &[I]) {
        let (tracker, now) = (&mut *self.tracker, self.now);
        let known = tracker.tasks[position];
        match (known.stage, state) {
            (TaskStage::Finished | TaskStage::Terminated, TaskState::Finished(_)) => {
                tracker.tasks[position].stage = TaskStage::Finished;
                return;
            }
            (TaskStage::Terminated, TaskState::Running) => tracker.fleet.census.tasks.leave(Phase::Failed, weight),
            (TaskStage::Queued, TaskState::Queued) if known.weight == weight => return,
            (TaskStage::Placed(key), TaskState::Running) if known.weight == weight => {
                let placed = tracker.fleet.placement(key).nodes.iter().map(|node| &tracker.fleet.node(node).id);
                if placed.eq(nodes) {
                    return;
                }
            }
            _ => {}
        }
        let hosts = tracker.hosts(nodes);
        let runs_as_known = match known.stage {
            TaskStage::Placed(key) => tracker.fleet.placement(key).nodes.iter().eq(hosts.iter().copied()),
            stage => stage == TaskStage::Adrift && hosts.is_empty(),
        };
        if state == TaskState::Running && runs_as_known && known.weight == weight {
            return;
        }
        tracker.stop(position, None, now, self.data_until);
        tracker.tasks[position].weight = weight;
        match state {
            TaskState::Queued => tracker.stop(position, Some(Phase::Queued), now, now),
            TaskState::Running => {
                if hosts.len() < nodes.len().max(1) {
                    self.tasks_without_node.push(id.clone());
                }
                tracker.stop(position, Some(Phase::Queued), now, now);
                tracker.start(position, &hosts, now);
            }
            TaskState::Finished(result) => {
                tracker.stop(position, Some(result.into()), now, now);
                // It may have come and gone unseen, and its nodes were not idle then.
                for key in hosts {
                    if tracker.fleet.node(key).phase.is_up() {
                        tracker.fleet.update(key, |node| {
                            (node.since, node.data_until) = (now, node.data_until.max(self.data_until));
                        });
                    }
                }
            }
        }
    }
}
