//! Maps a manager's ids to a fleet's keys, and remembers enough of the recent past to make sense of late news.

mod nodes;
mod sync;
mod tasks;

use std::fmt::Display;
use std::hash::Hash;

use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap};

pub(super) use nodes::Departure;
pub(super) use tasks::{TaskStage, TrackedTask};

use super::action::{Action, Order};
use super::fleet::Fleet;
use super::node::{NodeKey, NodePhase};
use super::policy::REPEAT_AFTER;
use crate::base::NodeKind;
use crate::base::time::{DAY, HOUR, Instant, Length};
use crate::pool::Pool;

/// How long an event or order about a node is remembered.
const NODE_MEMORY: Length = HOUR;
/// After this long without a snapshot, or two intervals, no more are expected.
const SNAPSHOT_MEMORY: Length = DAY;

/// What can name a task or a node: `String`, an integer, or a type of your own.
pub trait Id: Clone + Ord + Hash + Display {}

impl<T: Clone + Ord + Hash + Display> Id for T {}

#[derive(Clone, Debug)]
pub(super) struct Tracker<I> {
    pub(super) fleet: Fleet<I>,
    pub(super) nodes: FxHashMap<I, (NodeKey, NodeKind)>,
    /// When an event or order last concerned a node, until a snapshot shows the outcome.
    pub(super) node_news: FxHashMap<I, Instant>,
    /// Nodes whose removal was taken for granted, and may yet turn out to have raced or failed.
    pub(super) departures: FxHashMap<I, Departure<I>>,
    /// Ended tasks stay only while snapshots come, which may still list them.
    pub(super) tasks: IndexMap<I, TrackedTask, FxBuildHasher>,
    pub(super) last_snapshot: Option<Instant>,
}

impl<I: Id> Tracker<I> {
    pub(super) fn new(pool: &Pool) -> Self {
        Self {
            fleet: Fleet::new(pool),
            nodes: FxHashMap::default(),
            node_news: FxHashMap::default(),
            departures: FxHashMap::default(),
            tasks: IndexMap::default(),
            last_snapshot: None,
        }
    }

    /// Follows an order that the policy has already applied to the fleet.
    pub(super) fn follow(&mut self, Action { order, reason }: &Action<I>, now: Instant) {
        match order {
            Order::AddNodes(..) => {}
            Order::DrainNode(node) => self.hear_of_node(node, now),
            Order::RestartNode(node) => {
                self.departures.remove(node);
                self.hear_of_node(node, now);
            }
            Order::DeallocateNode(node) => self.follow_removal(node, *reason, false, now),
            Order::DeleteNode(node) => self.follow_removal(node, *reason, true, now),
            Order::RequeueTask(task) => self.follow_stop(task, TaskStage::Queued, now),
            Order::TerminateTask(task) => self.follow_stop(task, TaskStage::Terminated, now),
        }
    }

    /// Keeps memory bounded.
    pub(super) fn forget_old_news(&mut self, now: Instant, interval: Length) {
        self.node_news.retain(|_, &mut time| now - time < NODE_MEMORY);
        self.departures.retain(|_, departure| now - departure.time < NODE_MEMORY);
        if self.last_snapshot.take_if(|time| now - *time > SNAPSHOT_MEMORY.max(interval * 2)).is_some() {
            self.tasks.retain(|_, task| !task.stage.has_ended());
        }
    }

    /// Makes all that is dated after `now` date from `now`.
    pub(super) fn rewind(&mut self, now: Instant) {
        for &(key, _) in self.nodes.values() {
            self.fleet.update(key, |node| {
                let ahead = (node.since - now).max(Length::ZERO);
                (node.since, node.data_until) = (node.since - ahead, node.data_until - ahead);
                if let NodePhase::Closing { due, .. } | NodePhase::Removing { due, .. } = &mut node.phase {
                    *due = (*due).min(now + REPEAT_AFTER);
                }
            });
        }
        for kind in NodeKind::BOTH {
            self.fleet.requests[kind].rewind(now);
        }
        let times = (self.node_news.values_mut().chain(&mut self.last_snapshot))
            .chain(self.departures.values_mut().map(|departure| &mut departure.time))
            .chain(self.tasks.values_mut().filter_map(|task| task.news.as_mut()));
        for time in times {
            *time = now.min(*time);
        }
    }
}
