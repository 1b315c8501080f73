//! The life of a simulated node: the autoscaler's orders, booting, and faults.

use super::events::{Epoch, Happening};
use super::observer::{About, Observer};
use super::world::{Outcome, World};
use super::{MAX_BOOTS, SimulationError};
use crate::autoscaler::audit::EventKind;
use crate::autoscaler::{Action, Order};
use crate::base::NodeKind;
use crate::base::time::{HOUR, Length, MAX_SPAN};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum State {
    Booting,
    Failed,
    Ready,
    Draining,
    /// Preempted, deallocated or deleted: not billed.
    Off,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Node {
    pub(super) kind: NodeKind,
    pub(super) epoch: Epoch,
    state: State,
    used_slots: u32,
}

impl<O: Observer> World<'_, O> {
    pub(super) fn carry_out(&mut self, Action { order, reason }: Action<u32>) -> Outcome {
        match order {
            Order::AddNodes(kind, count) => {
                for _ in 0..count {
                    let node = self.nodes.len() as u32;
                    self.nodes.push(Node { kind, epoch: Epoch::default(), state: State::Off, used_slots: 0 });
                    self.autoscaler.node_requested(self.at(), node, kind)?;
                    self.boot(node, EventKind::Requested, About::NewNode(kind, reason))?;
                }
            }
            Order::RestartNode(node) => self.boot(node, EventKind::Restarted, About::Ordered(reason))?,
            Order::DrainNode(node) => self.enter(node, State::Draining, EventKind::Draining, About::Ordered(reason)),
            Order::DeallocateNode(node) => self.enter(node, State::Off, EventKind::Deallocated, About::Ordered(reason)),
            Order::DeleteNode(node) => self.enter(node, State::Off, EventKind::Deleted, About::Ordered(reason)),
            Order::RequeueTask(task) => self.requeue(task, Some(reason)),
            Order::TerminateTask(task) => self.terminate(task, reason),
        }
        Ok(())
    }

    /// The only way to change a node's state, which keeps the bill and the free index true.
    fn enter(&mut self, index: u32, state: State, event: EventKind, about: About<'_>) {
        let (node, ledger) = (&mut self.nodes[index as usize], &mut self.ledger);
        let free = self.pool.slots - node.used_slots;
        if node.state == State::Ready {
            self.free.remove(index, free);
        }
        if state == State::Ready {
            self.free.insert(index, free);
        }
        let recount = |count: &mut u32, holds: fn(State) -> bool| {
            *count = *count + u32::from(holds(state)) - u32::from(holds(node.state))
        };
        recount(&mut ledger.state.nodes[node.kind as usize], |state| state != State::Off);
        recount(&mut ledger.failed_nodes, |state| state == State::Failed);
        recount(&mut ledger.draining_nodes, |state| state == State::Draining);
        // A draining node can still be preempted, so its pending event stays valid.
        if state != State::Draining {
            node.epoch.advance();
        }
        node.state = state;
        self.observer.node_event(self.now, index, event, about);
    }

    #[inline]
    pub(super) fn change_load(&mut self, index: u32, change: impl FnOnce(u32) -> u32) {
        let node = &mut self.nodes[index as usize];
        let (before, after) = (node.used_slots, change(node.used_slots));
        node.used_slots = after;
        let busy = &mut self.ledger.state.busy_nodes;
        *busy = *busy + u32::from(after > 0) - u32::from(before > 0);
        if node.state == State::Ready {
            self.free.remove(index, self.pool.slots - before);
            self.free.insert(index, self.pool.slots - after);
        }
    }

    fn schedule(&mut self, node: u32, after: Length, happening: Happening) {
        self.events.schedule(self.now + after, happening, node, self.nodes[node as usize].epoch);
    }

    fn boot(&mut self, node: u32, event: EventKind, about: About<'_>) -> Outcome {
        self.boots += 1;
        if self.boots > MAX_BOOTS {
            return Err(SimulationError::TooManyBoots);
        }
        self.enter(node, State::Booting, event, about);
        self.schedule(node, Length::from(self.pool.boot_time), Happening::BootEnds);
        Ok(())
    }

    pub(super) fn end_boot(&mut self, node: u32) -> Outcome {
        if self.boot_chance.unit() < self.pool.start_failure_share {
            self.enter(node, State::Failed, EventKind::SetupFailed, About::Nothing);
            return Ok(self.autoscaler.node_setup_failed(self.at(), &node)?);
        }
        self.enter(node, State::Ready, EventKind::Ready, About::Nothing);
        if self.nodes[node as usize].kind == NodeKind::LowPriority && self.pool.preemption_rate > 0.0 {
            let lifetime = self.preemption_chance.exponential(HOUR.ticks() as f64 / self.pool.preemption_rate) as i64;
            self.schedule(
                node,
                Length::from_ticks(lifetime).clamp(Length::TICK, MAX_SPAN * 2),
                Happening::NodePreempted,
            );
        }
        Ok(self.autoscaler.node_ready(self.at(), &node)?)
    }

    pub(super) fn preempt(&mut self, node: u32) -> Outcome {
        for task in self.autoscaler.node_preempted(self.at(), &node)? {
            self.requeue(task, None);
        }
        // A draining node is not restored: the autoscaler goes on to remove it.
        let comes_back = self.nodes[node as usize].state == State::Ready;
        self.enter(node, State::Off, EventKind::Preempted, About::Nothing);
        if comes_back {
            self.schedule(node, Length::from(self.pool.restore_time), Happening::NodeRestored);
        }
        Ok(())
    }

    pub(super) fn restore(&mut self, node: u32) -> Outcome {
        self.autoscaler.node_restored(self.at(), &node)?;
        self.boot(node, EventKind::Restarted, About::Nothing)
    }
}
