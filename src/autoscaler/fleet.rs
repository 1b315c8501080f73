//! The nodes of a pool, with counts and deadlines that follow every change.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::{Id, Reason};
use crate::base::NodeKind;
use crate::base::time::{Instant, Length};
use crate::pool::Timers;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum State {
    Booting,
    /// It will never be ready, but is counted and billed until it is removed.
    SetupFailed,
    Ready,
    Draining {
        reason: Reason,
        keeps_data: bool,
    },
    Preempted,
    Deallocated,
}

impl State {
    pub(super) fn is_up(self) -> bool {
        matches!(self, State::Ready | State::Draining { .. })
    }

    pub(super) fn counts_toward_target(self) -> bool {
        !matches!(self, State::Draining { .. } | State::Deallocated)
    }
}

#[derive(Clone, Debug)]
pub(super) struct Node<I> {
    pub(super) kind: NodeKind,
    /// Rises with each new node, so it tells the newer of two.
    pub(super) serial: u64,
    pub(super) state: State,
    /// When it began to boot, last fell idle, or was deallocated.
    pub(super) since: Instant,
    /// When the data of the tasks that it ran expires.
    pub(super) data_until: Instant,
    pub(super) tasks: Vec<I>,
    pub(super) used_slots: u64,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Census {
    /// By kind: every node that is not deallocated.
    pub(super) current: [i64; 2],
    /// By kind: those of them that are not draining.
    pub(super) counted: [i64; 2],
    pub(super) preempted: i64,
    pub(super) usable: i64,
    pub(super) up: i64,
    pub(super) used_slots: i64,
}

/// Everything but the nodes themselves, so that it can be updated while one is borrowed.
#[derive(Clone, Debug)]
struct Deadlines<I> {
    idle_timeout: Option<Length>,
    boot_timeout: Option<Length>,
    retention: Option<Length>,
    timers: BTreeMap<(Instant, u64), I>,
    /// By kind, and only with an idle timeout: when each idle node may be removed.
    idle: [BTreeMap<(Instant, Reverse<u64>), I>; 2],
}

#[derive(Clone, Debug)]
pub(super) struct Fleet<I> {
    nodes: FxHashMap<I, Node<I>>,
    pub(super) census: Census,
    next_serial: u64,
    deadlines: Deadlines<I>,
}

impl<I: Id> Fleet<I> {
    pub(super) fn new(timers: Timers) -> Self {
        let deadlines = Deadlines {
            idle_timeout: timers.idle_timeout.map(Length::from),
            boot_timeout: timers.boot_timeout.map(Length::from),
            retention: timers.retention.map(Length::from),
            timers: BTreeMap::new(),
            idle: [BTreeMap::new(), BTreeMap::new()],
        };
        Self { nodes: FxHashMap::default(), census: Census::default(), next_serial: 0, deadlines }
    }

    #[inline]
    pub(super) fn get(&self, id: &I) -> Option<&Node<I>> {
        self.nodes.get(id)
    }

    /// In no particular order.
    pub(super) fn iter(&self) -> impl Iterator<Item = (&I, &Node<I>)> {
        self.nodes.iter()
    }

    pub(super) fn add(&mut self, id: I, kind: NodeKind, state: State, now: Instant) {
        let node = Node {
            kind,
            serial: self.next_serial,
            state,
            since: now,
            data_until: now,
            tasks: Vec::new(),
            used_slots: 0,
        };
        self.next_serial += 1;
        self.census.add(&node, 1);
        self.deadlines.list(&id, &node, true);
        self.nodes.insert(id, node);
    }

    /// Changes a node, and keeps the counts and deadlines true.
    #[inline(never)]
    pub(super) fn update(&mut self, id: &I, change: impl FnOnce(&mut Node<I>)) {
        let Some(node) = self.nodes.get_mut(id) else { return };
        self.census.add(node, -1);
        self.deadlines.list(id, node, false);
        change(node);
        self.census.add(node, 1);
        self.deadlines.list(id, node, true);
    }

    /// The same for a change of tasks alone, which most often touches one count and no deadline.
    #[inline]
    pub(super) fn update_load(&mut self, id: &I, change: impl FnOnce(&mut Node<I>)) {
        let has_no_idle_timeout = self.deadlines.idle_timeout.is_none();
        match self.nodes.get_mut(id).filter(|node| has_no_idle_timeout && matches!(node.state, State::Ready)) {
            Some(node) => {
                self.census.used_slots -= node.used_slots as i64;
                change(node);
                self.census.used_slots += node.used_slots as i64;
            }
            None => self.update(id, change),
        }
    }

    pub(super) fn enter(&mut self, id: &I, state: State, now: Instant) {
        self.update(id, |node| (node.state, node.since) = (state, now));
    }

    pub(super) fn remove(&mut self, id: &I) {
        if let Some(node) = self.nodes.remove(id) {
            self.census.add(&node, -1);
            self.deadlines.list(id, &node, false);
        }
    }

    #[inline]
    pub(super) fn next_timer(&self) -> Option<(Instant, &I)> {
        self.deadlines.timers.first_key_value().map(|(key, id)| (key.0, id))
    }

    /// The node that has been idle longest, and when its idle timeout ends.
    #[inline]
    pub(super) fn longest_idle(&self, kind: NodeKind) -> Option<(Instant, &I)> {
        self.deadlines.idle[kind as usize].first_key_value().map(|(key, id)| (key.0, id))
    }
}

impl Census {
    #[inline]
    fn add<I>(&mut self, node: &Node<I>, sign: i64) {
        let count = |holds: bool| sign * i64::from(holds);
        self.current[node.kind as usize] += count(node.state != State::Deallocated);
        self.counted[node.kind as usize] += count(node.state.counts_toward_target());
        self.preempted += count(matches!(node.state, State::Preempted));
        self.usable += count(matches!(node.state, State::Ready));
        self.up += count(node.state.is_up());
        self.used_slots += sign * node.used_slots as i64;
    }
}

impl<I: Id> Deadlines<I> {
    /// Enters or withdraws the deadline that a node's state gives it.
    #[inline]
    fn list(&mut self, id: &I, node: &Node<I>, is_listed: bool) {
        let after = |timeout: Option<Length>| timeout.map(|timeout| node.since + timeout);
        let deadline = match node.state {
            _ if !node.tasks.is_empty() => None,
            State::Booting | State::SetupFailed => after(self.boot_timeout),
            State::Ready => after(self.idle_timeout),
            State::Draining { keeps_data, .. } => {
                after(self.idle_timeout.or(Some(Length::ZERO))).max(keeps_data.then_some(node.data_until))
            }
            State::Preempted => None,
            State::Deallocated => after(self.retention.or(Some(Length::ZERO))),
        };
        let Some(deadline) = deadline else { return };
        let idle = &mut self.idle[node.kind as usize];
        match (node.state, is_listed) {
            (State::Ready, true) => idle.insert((deadline, Reverse(node.serial)), id.clone()),
            (State::Ready, false) => idle.remove(&(deadline, Reverse(node.serial))),
            (_, true) => self.timers.insert((deadline, node.serial), id.clone()),
            (_, false) => self.timers.remove(&(deadline, node.serial)),
        };
    }
}
