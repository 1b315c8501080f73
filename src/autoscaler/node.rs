//! One node, as the policy knows it.

use serde::{Deserialize, Serialize};

use super::action::Reason;
use crate::base::NodeKind;
use crate::base::keyed::key;
use crate::base::time::Instant;

key! {
    /// A node's place in its fleet, which another may take once it is removed.
    pub(crate) struct NodeKey;
}

key! {
    /// The same for a running task.
    pub(crate) struct PlacementKey;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum NodeState {
    Booting,
    /// It will never be ready, but is counted and billed until it is removed.
    SetupFailed,
    Ready,
    /// It takes no new task. With `keeps_data` it also waits until its tasks' data has expired.
    Draining {
        reason: Reason,
        keeps_data: bool,
    },
    Preempted,
    Deallocated,
}

impl NodeState {
    pub(super) fn is_up(self) -> bool {
        matches!(self, NodeState::Ready | NodeState::Draining { .. })
    }

    pub(super) fn counts_toward_target(self) -> bool {
        !matches!(self, NodeState::Draining { .. } | NodeState::Deallocated)
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Node<I> {
    /// What the fleet's owner calls it.
    pub(crate) id: I,
    pub(crate) kind: NodeKind,
    pub(crate) state: NodeState,
    pub(crate) used_slots: u64,
    /// Rises with each new node, so it tells the newer of two.
    pub(super) serial: u64,
    /// When it began to boot, last fell idle, or was deallocated.
    pub(super) since: Instant,
    /// When the data of the tasks that it ran expires.
    pub(super) data_until: Instant,
    pub(super) placements: Vec<PlacementKey>,
}

impl<I> Node<I> {
    #[inline]
    pub(crate) fn is_ready(&self) -> bool {
        matches!(self.state, NodeState::Ready)
    }
}
