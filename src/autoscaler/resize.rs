//! The node policy: from targets and timers to actions.

use std::cmp::Reverse;

use serde::{Deserialize, Serialize};

use super::fleet::{Node, State};
use super::{Action, Autoscaler, Id, Order, Reason};
use crate::base::NodeKind;
use crate::base::time::{Instant, Length, MINUTE};
use crate::formula::DeallocationOption;
use crate::pool::{Pool, TaskResult};

/// After this long a request that got no answer is taken to be lost, as it is after a crash.
const REQUEST_LAPSES_AFTER: Length = MINUTE.times(30);

/// Nodes of one kind that were asked for and have no id yet.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(super) struct Requests {
    pub(super) waiting: u32,
    pub(super) since: Instant,
}

impl Pool {
    pub(crate) fn quota_of(&self, kind: NodeKind) -> u32 {
        if kind == NodeKind::Dedicated { self.quota } else { self.spot_quota }
    }
}

/// Not ready, then longest idle, then fewest tasks; among equals, the newest.
fn removal_order<I>(node: &Node<I>) -> (u8, i64, Reverse<u64>) {
    let (class, rank) = match (node.state, node.tasks.len()) {
        (State::Ready, 0) => (1, node.since.ticks()),
        (State::Ready, tasks) => (2, tasks as i64),
        _ => (0, 0),
    };
    (class, rank, Reverse(node.serial))
}

impl<I: Id> Autoscaler<I> {
    pub(super) fn fire_timers(&mut self, actions: &mut Vec<Action<I>>) {
        while let Some((_, id)) = self.fleet.next_timer().filter(|(deadline, _)| *deadline <= self.clock) {
            let (id, timers) = (id.clone(), self.pool.timers);
            match self.fleet.get(&id).map(|node| node.state) {
                Some(State::Draining { reason, .. }) => self.stop(id, reason, actions),
                Some(State::Deallocated) => {
                    self.delete(id, Reason::Retention(timers.retention.unwrap_or_default()), actions)
                }
                _ => self.delete(id, Reason::BootTimeout(timers.boot_timeout.unwrap_or_default()), actions),
            }
        }
    }

    /// The pool is brought to its targets at each evaluation. Between them only an idle timeout acts.
    pub(super) fn resize(&mut self, has_evaluated: bool, actions: &mut Vec<Action<I>>) {
        for kind in NodeKind::BOTH {
            if has_evaluated {
                self.grow(kind, actions);
            }
            match self.pool.timers.idle_timeout {
                Some(timeout) => self.remove_idle(kind, Reason::IdleTimeout(timeout), actions),
                None if has_evaluated => self.shrink(kind, actions),
                None => {}
            }
        }
        // Killing a multi-instance task can leave a draining node with nothing to wait for.
        self.fire_timers(actions);
    }

    #[inline]
    pub(super) fn next_idle_expiry(&self, kind: NodeKind) -> Option<Instant> {
        self.fleet.longest_idle(kind).filter(|_| self.counted(kind) > self.targets.of(kind)).map(|(expiry, _)| expiry)
    }

    fn counted(&self, kind: NodeKind) -> u32 {
        self.fleet.census.counted[kind as usize] as u32
    }

    /// The first `count` nodes of a kind that `is_eligible`, by `key`.
    fn first_nodes<K: Ord>(
        &self,
        kind: NodeKind,
        count: u32,
        is_eligible: fn(State) -> bool,
        key: fn(&Node<I>) -> K,
    ) -> Vec<I> {
        let eligible = self.fleet.iter().filter(|(_, node)| node.kind == kind && is_eligible(node.state));
        let mut nodes: Vec<(K, &I)> = eligible.map(|(id, node)| (key(node), id)).collect();
        if nodes.len() > count as usize {
            nodes.select_nth_unstable(count as usize);
            nodes.truncate(count as usize);
        }
        nodes.sort_unstable();
        nodes.into_iter().map(|(_, id)| id.clone()).collect()
    }

    fn grow(&mut self, kind: NodeKind, actions: &mut Vec<Action<I>>) {
        let requests = &mut self.requests[kind as usize];
        if self.clock - requests.since >= REQUEST_LAPSES_AFTER {
            requests.waiting = 0;
        }
        let waiting = requests.waiting;
        let (target, nodes) = (self.targets.of(kind), self.counted(kind).saturating_add(waiting));
        // Draining nodes no longer count toward the target, but they still use quota.
        let room = self
            .pool
            .quota_of(kind)
            .saturating_sub(self.fleet.census.current[kind as usize] as u32)
            .saturating_sub(waiting);
        let mut missing = target.saturating_sub(nodes).min(room);
        let reason = Reason::ScaleUp { target, nodes };
        if missing > 0 && self.pool.timers.retention.is_some() {
            for id in self.first_nodes(
                kind,
                missing,
                |state| state == State::Deallocated,
                |node| (Reverse(node.since), node.serial),
            ) {
                self.fleet.enter(&id, State::Booting, self.clock);
                actions.push(Action { order: Order::RestartNode(id), reason });
                missing -= 1;
            }
        }
        if missing > 0 {
            self.requests[kind as usize] = Requests { waiting: waiting + missing, since: self.clock };
            actions.push(Action { order: Order::AddNodes(kind, missing), reason });
        }
    }

    fn shrink(&mut self, kind: NodeKind, actions: &mut Vec<Action<I>>) {
        let (target, nodes) = (self.targets.of(kind), self.counted(kind));
        if nodes > target {
            for id in self.first_nodes(kind, nodes - target, State::counts_toward_target, removal_order) {
                self.remove(id, Reason::ScaleDown { target, nodes, option: self.option }, actions);
            }
        }
    }

    fn remove_idle(&mut self, kind: NodeKind, reason: Reason, actions: &mut Vec<Action<I>>) {
        while self.next_idle_expiry(kind).is_some_and(|expiry| expiry <= self.clock)
            && let Some((_, id)) = self.fleet.longest_idle(kind)
        {
            self.remove(id.clone(), reason, actions);
        }
    }

    fn remove(&mut self, id: I, reason: Reason, actions: &mut Vec<Action<I>>) {
        let Some(node) = self.fleet.get(&id).filter(|node| node.state == State::Ready) else {
            return self.delete(id, reason, actions);
        };
        let keeps_data = self.option == DeallocationOption::RetainedData;
        if (!self.option.kills_tasks() && !node.tasks.is_empty()) || (keeps_data && node.data_until > self.clock) {
            self.fleet.update(&id, |node| node.state = State::Draining { reason, keeps_data });
            return actions.push(Action { order: Order::DrainNode(id), reason });
        }
        for task in self.tasks_of(&id) {
            let order = if self.option == DeallocationOption::Requeue {
                self.requeue(&task, self.clock);
                Order::RequeueTask(task)
            } else {
                self.forget(&task, Some(TaskResult::Failed), self.clock);
                Order::TerminateTask(task)
            };
            actions.push(Action { order, reason });
        }
        self.stop(id, reason, actions);
    }

    fn stop(&mut self, id: I, reason: Reason, actions: &mut Vec<Action<I>>) {
        if self.pool.timers.retention.is_none_or(|retention| retention.is_zero()) {
            return self.delete(id, reason, actions);
        }
        self.fleet.enter(&id, State::Deallocated, self.clock);
        actions.push(Action { order: Order::DeallocateNode(id), reason });
    }

    fn delete(&mut self, id: I, reason: Reason, actions: &mut Vec<Action<I>>) {
        self.fleet.remove(&id);
        actions.push(Action { order: Order::DeleteNode(id), reason });
    }
}
