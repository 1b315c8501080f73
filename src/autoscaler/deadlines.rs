//! When each node's timer runs out, in order.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use super::node::{Node, NodeKey, NodeState};
use crate::base::time::{Instant, Length};
use crate::base::{NodeKind, PerKind};
use crate::pool::Timers;

#[derive(Clone, Debug)]
pub(super) struct Deadlines {
    idle_timeout: Option<Length>,
    boot_timeout: Option<Length>,
    retention: Option<Length>,
    /// Nodes that go when their time is up, whatever the target is. Among equals the oldest leads.
    timers: BTreeMap<(Instant, u64), NodeKey>,
    /// Only with an idle timeout: when each idle node may be removed. Among equals the newest leads.
    idle: PerKind<BTreeMap<(Instant, Reverse<u64>), NodeKey>>,
}

impl Deadlines {
    pub(super) fn new(timers: Timers) -> Self {
        Self {
            idle_timeout: timers.idle_timeout.map(Length::from),
            boot_timeout: timers.boot_timeout.map(Length::from),
            retention: timers.retention.map(Length::from),
            timers: BTreeMap::new(),
            idle: PerKind::default(),
        }
    }

    /// Whether the start or end of a task can change this node's deadline.
    #[inline]
    pub(super) fn follows_tasks<I>(&self, node: &Node<I>) -> bool {
        self.idle_timeout.is_some() || !node.is_ready()
    }

    fn of<I>(&self, node: &Node<I>) -> Option<Instant> {
        if !node.placements.is_empty() {
            return None;
        }
        match node.state {
            NodeState::Booting | NodeState::SetupFailed => Some(node.since + self.boot_timeout?),
            NodeState::Ready => Some(node.since + self.idle_timeout?),
            NodeState::Draining { keeps_data, .. } => {
                let idle_enough = node.since + self.idle_timeout.unwrap_or_default();
                Some(if keeps_data { idle_enough.max(node.data_until) } else { idle_enough })
            }
            NodeState::Preempted => None,
            NodeState::Deallocated => Some(node.since + self.retention.unwrap_or_default()),
        }
    }

    #[inline(never)]
    pub(super) fn insert<I>(&mut self, key: NodeKey, node: &Node<I>) {
        let Some(deadline) = self.of(node) else { return };
        if node.is_ready() {
            self.idle[node.kind].insert((deadline, Reverse(node.serial)), key);
        } else {
            self.timers.insert((deadline, node.serial), key);
        }
    }

    /// `node` must be as it was when it was inserted.
    #[inline(never)]
    pub(super) fn remove<I>(&mut self, node: &Node<I>) {
        let Some(deadline) = self.of(node) else { return };
        if node.is_ready() {
            self.idle[node.kind].remove(&(deadline, Reverse(node.serial)));
        } else {
            self.timers.remove(&(deadline, node.serial));
        }
    }

    #[inline]
    pub(super) fn next_timer(&self) -> Option<(Instant, NodeKey)> {
        self.timers.first_key_value().map(|(order, key)| (order.0, *key))
    }

    /// The node that has been idle longest, and when its idle timeout ends.
    #[inline]
    pub(super) fn longest_idle(&self, kind: NodeKind) -> Option<(Instant, NodeKey)> {
        self.idle[kind].first_key_value().map(|(order, key)| (order.0, *key))
    }
}
