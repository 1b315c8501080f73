//! The node policy: from targets and timers to actions. `Autoscaler` and the simulator both call it.

use std::cmp::Reverse;

use super::action::{Action, Order, Reason};
use super::fleet::{Fleet, Requests};
use super::node::{Node, NodeKey, NodeState};
use super::scaler::Scaler;
use crate::base::NodeKind;
use crate::base::time::{Instant, Length, MINUTE};
use crate::formula::{DeallocationOption, FormulaError, Outcome, Targets};
use crate::pool::Phase;

/// After this long a request that got no answer is taken to be lost, as it is after a crash.
const REQUEST_LAPSES_AFTER: Length = MINUTE.times(30);

/// An action, which the fleet already counts as done.
pub(crate) struct Decision<I> {
    pub(crate) action: Action<I>,
    /// The nodes that a killed task ran on. Some may be gone from the fleet.
    #[cfg(feature = "engine")]
    pub(crate) vacated: Vec<I>,
}

/// Does what is due at the scaler's clock: timers, the sample, the evaluation and the resize, in that order.
///
/// `describe` turns an evaluation into whatever the caller keeps of it.
pub(crate) fn poll<I: Clone + Ord, E>(
    scaler: &mut Scaler,
    fleet: &mut Fleet<I>,
    describe: impl FnOnce(Result<Outcome<'_>, FormulaError>) -> E,
) -> (Option<E>, Vec<Decision<I>>) {
    let mut policy = Policy { fleet, now: scaler.clock, decisions: Vec::new() };
    policy.fire_timers();
    let evaluation = scaler.poll(Some(&policy.fleet.census)).map(describe);
    // The pool is brought to its targets at each evaluation. Between them only an idle timeout acts.
    for kind in NodeKind::BOTH {
        if evaluation.is_some() {
            policy.grow(kind, scaler.targets.of(kind));
        }
        if let Some(timeout) = policy.fleet.rules.timers.idle_timeout {
            policy.remove_idle(kind, scaler.targets, Reason::IdleTimeout(timeout), scaler.option);
        } else if evaluation.is_some() {
            policy.shrink(kind, scaler.targets.of(kind), scaler.option);
        }
    }
    // Killing a multi-instance task can leave a draining node with nothing to wait for.
    policy.fire_timers();
    (evaluation, policy.decisions)
}

/// When `poll` next has something to do.
#[inline]
pub(crate) fn next_deadline<I: Ord>(scaler: &Scaler, fleet: &Fleet<I>) -> Instant {
    let mut next = scaler.next_evaluation;
    if let Some((deadline, _)) = fleet.deadlines.next_timer() {
        next = next.min(deadline);
    }
    if fleet.rules.timers.idle_timeout.is_some() {
        for kind in NodeKind::BOTH {
            if let Some((expiry, _)) = spare_idle_node(fleet, kind, scaler.targets) {
                next = next.min(expiry);
            }
        }
    }
    next.max(scaler.clock)
}

/// If the pool is above its target: the node that has been idle longest, and when its idle timeout ends.
#[inline]
fn spare_idle_node<I>(fleet: &Fleet<I>, kind: NodeKind, targets: Targets) -> Option<(Instant, NodeKey)> {
    if fleet.census.counted[kind] <= targets.of(kind) {
        return None;
    }
    fleet.deadlines.longest_idle(kind)
}

/// Which nodes go first when a pool shrinks.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Dispensable {
    NotReady,
    IdleSince(Instant),
    RunningTasks(usize),
}

/// Among equals, the newest.
fn removal_order<I>(node: &Node<I>) -> (Dispensable, Reverse<u64>) {
    let class = match node.placements.len() {
        _ if !node.is_ready() => Dispensable::NotReady,
        0 => Dispensable::IdleSince(node.since),
        tasks => Dispensable::RunningTasks(tasks),
    };
    (class, Reverse(node.serial))
}

struct Policy<'a, I> {
    fleet: &'a mut Fleet<I>,
    now: Instant,
    decisions: Vec<Decision<I>>,
}

impl<I: Clone + Ord> Policy<'_, I> {
    fn order(&mut self, order: Order<I>, reason: Reason) {
        self.decisions.push(Decision {
            action: Action { order, reason },
            #[cfg(feature = "engine")]
            vacated: Vec::new(),
        });
    }

    fn id(&self, key: NodeKey) -> I {
        self.fleet.node(key).id.clone()
    }

    fn fire_timers(&mut self) {
        let timers = self.fleet.rules.timers;
        while let Some((deadline, key)) = self.fleet.deadlines.next_timer()
            && deadline <= self.now
        {
            match self.fleet.node(key).state {
                NodeState::Draining { reason, .. } => self.stop(key, reason),
                NodeState::Deallocated => self.delete(key, Reason::Retention(timers.retention.unwrap_or_default())),
                _ => self.delete(key, Reason::BootTimeout(timers.boot_timeout.unwrap_or_default())),
            }
        }
    }

    /// The first `count` nodes of a kind that are eligible, by `rank`.
    fn first_nodes<R: Ord>(
        &self,
        kind: NodeKind,
        count: u32,
        is_eligible: impl Fn(NodeState) -> bool,
        rank: impl Fn(&Node<I>) -> R,
    ) -> Vec<NodeKey> {
        let eligible = self.fleet.nodes().filter(|(_, node)| node.kind == kind && is_eligible(node.state));
        let mut nodes: Vec<(R, NodeKey)> = eligible.map(|(key, node)| (rank(node), key)).collect();
        if nodes.len() > count as usize {
            nodes.select_nth_unstable(count as usize);
            nodes.truncate(count as usize);
        }
        nodes.sort_unstable();
        nodes.into_iter().map(|(_, key)| key).collect()
    }

    fn grow(&mut self, kind: NodeKind, target: u32) {
        let requests = &mut self.fleet.requests[kind];
        if self.now - requests.since >= REQUEST_LAPSES_AFTER {
            requests.waiting = 0;
        }
        let waiting = requests.waiting;
        let nodes = self.fleet.census.counted[kind].saturating_add(waiting);
        // Draining nodes no longer count toward the target, but they still use quota.
        let room = self.fleet.rules.quota[kind].saturating_sub(self.fleet.census.current[kind]).saturating_sub(waiting);
        let mut missing = target.saturating_sub(nodes).min(room);
        let reason = Reason::ScaleUp { target, nodes };
        if missing > 0 && self.fleet.rules.timers.retention.is_some() {
            let last_stopped_first = |node: &Node<I>| (Reverse(node.since), node.serial);
            for key in self.first_nodes(kind, missing, |state| state == NodeState::Deallocated, last_stopped_first) {
                self.fleet.enter(key, NodeState::Booting, self.now);
                self.order(Order::RestartNode(self.id(key)), reason);
                missing -= 1;
            }
        }
        if missing > 0 {
            self.fleet.requests[kind] = Requests { waiting: waiting + missing, since: self.now };
            self.order(Order::AddNodes(kind, missing), reason);
        }
    }

    fn shrink(&mut self, kind: NodeKind, target: u32, option: DeallocationOption) {
        let nodes = self.fleet.census.counted[kind];
        if nodes > target {
            for key in self.first_nodes(kind, nodes - target, NodeState::counts_toward_target, removal_order) {
                self.remove(key, Reason::ScaleDown { target, nodes, option }, option);
            }
        }
    }

    fn remove_idle(&mut self, kind: NodeKind, targets: Targets, reason: Reason, option: DeallocationOption) {
        while let Some((expiry, key)) = spare_idle_node(self.fleet, kind, targets)
            && expiry <= self.now
        {
            self.remove(key, reason, option);
        }
    }

    fn remove(&mut self, key: NodeKey, reason: Reason, option: DeallocationOption) {
        let node = self.fleet.node(key);
        if !node.is_ready() {
            return self.delete(key, reason);
        }
        let keeps_data = option == DeallocationOption::RetainedData;
        if (!option.kills_tasks() && !node.placements.is_empty()) || (keeps_data && node.data_until > self.now) {
            self.fleet.update(key, |node| node.state = NodeState::Draining { reason, keeps_data });
            return self.order(Order::DrainNode(self.id(key)), reason);
        }
        let requeues = option == DeallocationOption::Requeue;
        for placement in self.fleet.placements_on(key) {
            let next = if requeues { Phase::Queued } else { Phase::Failed };
            let killed = self.fleet.stop_task(placement, Some(next), self.now, self.now);
            let order = if requeues { Order::RequeueTask(killed.task) } else { Order::TerminateTask(killed.task) };
            self.decisions.push(Decision {
                action: Action { order, reason },
                #[cfg(feature = "engine")]
                vacated: killed.nodes.iter().map(|node| self.id(node)).collect(),
            });
        }
        self.stop(key, reason);
    }

    fn stop(&mut self, key: NodeKey, reason: Reason) {
        if self.fleet.rules.timers.retention.is_none_or(|retention| retention.is_zero()) {
            return self.delete(key, reason);
        }
        self.fleet.enter(key, NodeState::Deallocated, self.now);
        self.order(Order::DeallocateNode(self.id(key)), reason);
    }

    fn delete(&mut self, key: NodeKey, reason: Reason) {
        let id = self.fleet.remove_node(key);
        self.order(Order::DeleteNode(id), reason);
    }
}
