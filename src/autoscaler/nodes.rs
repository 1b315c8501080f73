//! What a manager reports about nodes.

use chrono::{DateTime, Utc};

use super::fleet::{Node, State};
use super::{Autoscaler, AutoscalerError, Id};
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
            Adopted::Booting => State::Booting,
            Adopted::Ready => State::Ready,
            Adopted::Deallocated => State::Deallocated,
        };
        self.add_node(at, node, kind, state)?;
        if !self.has_decided && state.counts_toward_target() {
            let target = self.targets.of_mut(kind);
            *target = target.saturating_add(1);
        }
        Ok(())
    }

    /// A new node has been requested, and has this id.
    pub fn node_requested(&mut self, at: DateTime<Utc>, node: I, kind: NodeKind) -> Result<(), AutoscalerError> {
        self.add_node(at, node, kind, State::Booting)?;
        let waiting = &mut self.requests[kind as usize].waiting;
        *waiting = waiting.saturating_sub(1);
        Ok(())
    }

    /// This many of the nodes that were asked for will not come. The next evaluation asks again.
    pub fn request_refused(&mut self, at: DateTime<Utc>, kind: NodeKind, count: u32) -> Result<(), AutoscalerError> {
        self.require_events()?;
        let waiting =
            self.requests[kind as usize].waiting.checked_sub(count).ok_or(AutoscalerError::NotRequested(kind))?;
        self.advance(at);
        self.requests[kind as usize].waiting = waiting;
        Ok(())
    }

    /// A booting node can now run tasks.
    pub fn node_ready(&mut self, at: DateTime<Utc>, node: &I) -> Result<(), AutoscalerError> {
        self.change_state(
            at,
            node,
            State::Ready,
            |state| matches!(state, State::Booting | State::SetupFailed),
            "is not booting",
        )
    }

    /// A booting node has failed to start. It counts toward the target until it is removed.
    pub fn node_setup_failed(&mut self, at: DateTime<Utc>, node: &I) -> Result<(), AutoscalerError> {
        self.change_state(at, node, State::SetupFailed, |state| state == State::Booting, "is not booting")
    }

    /// A spot node has been taken away for now. Returns its tasks, which count as queued again.
    pub fn node_preempted(&mut self, at: DateTime<Utc>, node: &I) -> Result<Vec<I>, AutoscalerError> {
        let &Node { kind, state, .. } = self.node(node)?;
        match state {
            State::Preempted => return Err(AutoscalerError::Repeated(node.to_string())),
            _ if kind == NodeKind::Dedicated || state == State::Deallocated => {
                return Err(AutoscalerError::WrongState(node.to_string(), "is not a running spot node"));
            }
            _ => self.advance(at),
        }
        let tasks = self.requeue_tasks_of(node);
        match state {
            // It was on its way out, and with its tasks and data gone it has nothing to wait for.
            State::Draining { reason, .. } => {
                self.fleet.enter(node, State::Draining { reason, keeps_data: false }, self.clock)
            }
            _ => self.fleet.enter(node, State::Preempted, self.clock),
        }
        Ok(tasks)
    }

    /// A preempted node is back, and booting.
    pub fn node_restored(&mut self, at: DateTime<Utc>, node: &I) -> Result<(), AutoscalerError> {
        self.change_state(at, node, State::Booting, |state| state == State::Preempted, "is not preempted")
    }

    /// A node is gone for good without an order. Returns its tasks, which count as queued again.
    pub fn node_lost(&mut self, at: DateTime<Utc>, node: &I) -> Result<Vec<I>, AutoscalerError> {
        self.node(node)?;
        self.advance(at);
        let tasks = self.requeue_tasks_of(node);
        self.fleet.remove(node);
        Ok(tasks)
    }

    #[inline]
    pub(super) fn node(&self, node: &I) -> Result<&Node<I>, AutoscalerError> {
        self.require_events()?;
        self.fleet.get(node).ok_or_else(|| AutoscalerError::UnknownNode(node.to_string()))
    }

    /// Sorted, so that the order of actions does not depend on how the node came by its tasks.
    pub(super) fn tasks_of(&self, node: &I) -> Vec<I> {
        let mut tasks = self.fleet.get(node).map(|node| node.tasks.clone()).unwrap_or_default();
        tasks.sort_unstable();
        tasks
    }

    fn requeue_tasks_of(&mut self, node: &I) -> Vec<I> {
        let tasks = self.tasks_of(node);
        tasks.iter().for_each(|task| self.requeue(task, self.clock));
        tasks
    }

    fn add_node(&mut self, at: DateTime<Utc>, node: I, kind: NodeKind, state: State) -> Result<(), AutoscalerError> {
        self.require_events()?;
        if self.fleet.get(&node).is_some() {
            return Err(AutoscalerError::Repeated(node.to_string()));
        }
        self.advance(at);
        self.fleet.add(node, kind, state, self.clock);
        Ok(())
    }

    fn change_state(
        &mut self,
        at: DateTime<Utc>,
        node: &I,
        to: State,
        is_allowed: fn(State) -> bool,
        otherwise: &'static str,
    ) -> Result<(), AutoscalerError> {
        let &Node { state, since, .. } = self.node(node)?;
        if state == to {
            return Err(AutoscalerError::Repeated(node.to_string()));
        }
        if !is_allowed(state) {
            return Err(AutoscalerError::WrongState(node.to_string(), otherwise));
        }
        self.advance(at);
        // The boot timeout of a failed node still runs from its request.
        self.fleet.enter(node, to, if to == State::SetupFailed { since } else { self.clock });
        Ok(())
    }
}
