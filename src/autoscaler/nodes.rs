//! What a manager reports about nodes.

use chrono::{DateTime, Utc};

use super::error::AutoscalerError;
use super::node::NodeState;
use super::{Autoscaler, Id};
use crate::base::NodeKind;

/// The state of a node that existed before its autoscaler did.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Adopted {
    /// Requested, and not yet ready.
    Booting,
    /// Able to run tasks.
    Ready,
    /// Stopped, and able to be restarted.
    Deallocated,
}

impl<I: Id> Autoscaler<I> {
    /// Takes over an existing node. Its timers start now.
    ///
    /// Until an evaluation succeeds the targets include adopted nodes, so none is removed for
    /// lack of samples. Adopt existing tasks with `task_queued` and `task_started`.
    pub fn adopt_node(
        &mut self,
        at: DateTime<Utc>,
        node: I,
        kind: NodeKind,
        state: Adopted,
    ) -> Result<(), AutoscalerError> {
        let state = match state {
            Adopted::Booting => NodeState::Booting,
            Adopted::Ready => NodeState::Ready,
            Adopted::Deallocated => NodeState::Deallocated,
        };
        self.refuse_known_node(&node)?;
        let (tracker, now) = self.advance_tracker(at)?;
        let key = tracker.fleet.add_node(node.clone(), kind, state, now);
        tracker.nodes.insert(node, key);
        if !self.scaler.has_decided && state.counts_toward_target() {
            let target = self.scaler.targets.of_mut(kind);
            *target = target.saturating_add(1);
        }
        Ok(())
    }

    /// A new node has been requested, and has this id.
    pub fn node_requested(&mut self, at: DateTime<Utc>, node: I, kind: NodeKind) -> Result<(), AutoscalerError> {
        self.refuse_known_node(&node)?;
        let (tracker, now) = self.advance_tracker(at)?;
        let key = tracker.fleet.add_requested_node(node.clone(), kind, now);
        tracker.nodes.insert(node, key);
        Ok(())
    }

    /// This many of the nodes that were asked for will not come. The next evaluation asks again.
    pub fn request_refused(&mut self, at: DateTime<Utc>, kind: NodeKind, count: u32) -> Result<(), AutoscalerError> {
        if count > self.tracker()?.fleet.requests[kind].waiting {
            return Err(AutoscalerError::NotRequested(kind));
        }
        let (tracker, _) = self.advance_tracker(at)?;
        tracker.fleet.requests[kind].waiting -= count;
        Ok(())
    }

    /// A booting node can now run tasks.
    pub fn node_ready(&mut self, at: DateTime<Utc>, node: &I) -> Result<(), AutoscalerError> {
        self.change_state(at, node, &[NodeState::Booting, NodeState::SetupFailed], NodeState::Ready, "is not booting")
    }

    /// A booting node has failed to start. It counts toward the target until it is removed.
    pub fn node_setup_failed(&mut self, at: DateTime<Utc>, node: &I) -> Result<(), AutoscalerError> {
        self.change_state(at, node, &[NodeState::Booting], NodeState::SetupFailed, "is not booting")
    }

    /// A spot node has been taken away for now. Returns its tasks, which count as queued again.
    pub fn node_preempted(&mut self, at: DateTime<Utc>, node: &I) -> Result<Vec<I>, AutoscalerError> {
        let key = self.tracker()?.node(node)?;
        let known = self.tracker()?.fleet.node(key);
        if known.state == NodeState::Preempted {
            return Err(AutoscalerError::Repeated(node.to_string()));
        }
        if known.kind == NodeKind::Dedicated || known.state == NodeState::Deallocated {
            return Err(AutoscalerError::WrongState(node.to_string(), "is not a running spot node"));
        }
        let (tracker, now) = self.advance_tracker(at)?;
        let requeued = tracker.fleet.preempt(key, now);
        Ok(tracker.follow_requeued(requeued))
    }

    /// A preempted node is back, and booting.
    pub fn node_restored(&mut self, at: DateTime<Utc>, node: &I) -> Result<(), AutoscalerError> {
        self.change_state(at, node, &[NodeState::Preempted], NodeState::Booting, "is not preempted")
    }

    /// A node is gone for good without an order. Returns its tasks, which count as queued again.
    pub fn node_lost(&mut self, at: DateTime<Utc>, node: &I) -> Result<Vec<I>, AutoscalerError> {
        let key = self.tracker()?.node(node)?;
        let (tracker, now) = self.advance_tracker(at)?;
        let requeued = tracker.fleet.requeue_tasks_on(key, now);
        tracker.fleet.remove_node(key);
        tracker.nodes.remove(node);
        Ok(tracker.follow_requeued(requeued))
    }

    fn refuse_known_node(&self, node: &I) -> Result<(), AutoscalerError> {
        if self.tracker()?.nodes.contains_key(node) {
            return Err(AutoscalerError::Repeated(node.to_string()));
        }
        Ok(())
    }

    fn change_state(
        &mut self,
        at: DateTime<Utc>,
        node: &I,
        from: &[NodeState],
        to: NodeState,
        otherwise: &'static str,
    ) -> Result<(), AutoscalerError> {
        let key = self.tracker()?.node(node)?;
        let state = self.tracker()?.fleet.node(key).state;
        if state == to {
            return Err(AutoscalerError::Repeated(node.to_string()));
        }
        if !from.contains(&state) {
            return Err(AutoscalerError::WrongState(node.to_string(), otherwise));
        }
        let (tracker, now) = self.advance_tracker(at)?;
        tracker.fleet.enter(key, to, now);
        Ok(())
    }
}
