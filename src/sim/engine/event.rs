//! What the engine tells of its pools.

use std::fmt;

use crate::audit::EventKind;
use crate::autoscaler::Reason;
use crate::base::keyed::key;
use crate::base::time::Instant;
use crate::base::{NodeKind, PerKind};
use crate::formula::Targets;
use crate::pool::TaskId;

key! {
    /// Pools are numbered in the order in which they are added.
    pub struct PoolId;
}

key! {
    /// A pool's nodes are numbered in the order in which they are requested. It prints as the node's name.
    pub struct NodeId;
}

impl fmt::Display for NodeId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "node-{}", self.0 + 1)
    }
}

/// Something that happened in a pool.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Event {
    pub time: Instant,
    pub pool: PoolId,
    pub kind: PoolEvent,
}

/// A `reason` is that of the policy's order, if one was the cause.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PoolEvent {
    /// The formula ran. These are the targets from now on.
    Evaluated { targets: Targets, has_failed: bool },
    /// A task is submitted and its dependencies have succeeded.
    TaskReady { task: TaskId },
    /// Told once for each of the task's nodes.
    TaskStarted { task: TaskId, node: NodeId },
    /// Told once for each of the task's nodes.
    TaskStopped { task: TaskId, node: NodeId, fate: Fate, reason: Option<Reason> },
    /// A node was requested, or changed its state.
    NodeChanged { node: NodeId, kind: NodeKind, change: EventKind, reason: Option<Reason> },
}

impl PoolEvent {
    /// The node, and what a log of node events calls this, if it belongs in one.
    pub(crate) fn on_node(self) -> Option<(NodeId, EventKind)> {
        match self {
            PoolEvent::Evaluated { .. } | PoolEvent::TaskReady { .. } => None,
            PoolEvent::TaskStarted { node, .. } => Some((node, EventKind::TaskStarted)),
            PoolEvent::TaskStopped { node, .. } => Some((node, EventKind::TaskFinished)),
            PoolEvent::NodeChanged { node, change, .. } => Some((node, change)),
        }
    }
}

/// How an attempt at a task ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fate {
    Succeeded,
    /// For the last time.
    Failed,
    /// It failed, and is queued again.
    Retried,
    /// It lost a node, and is queued again.
    Requeued,
    /// It lost a node, and has failed.
    Terminated,
}

/// A pool at the end of an instant.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Snapshot {
    pub time: Instant,
    /// Tasks that could run and wait for a node.
    pub queued: u32,
    pub running: u32,
    pub finished: u32,
    pub targets: Targets,
    /// Billed nodes.
    pub nodes: PerKind<u32>,
    pub busy_nodes: u32,
}

impl Snapshot {
    /// Two pools together.
    pub fn plus(self, other: Snapshot) -> Snapshot {
        let [dedicated, spot] = NodeKind::BOTH.map(|kind| self.targets.of(kind).saturating_add(other.targets.of(kind)));
        Snapshot {
            time: self.time,
            queued: self.queued + other.queued,
            running: self.running + other.running,
            finished: self.finished + other.finished,
            targets: Targets::new(dedicated, spot),
            nodes: PerKind::from_fn(|kind| self.nodes[kind] + other.nodes[kind]),
            busy_nodes: self.busy_nodes + other.busy_nodes,
        }
    }

    /// Billed nodes of both kinds.
    pub fn total_nodes(&self) -> u32 {
        self.nodes.values().iter().sum()
    }
}
