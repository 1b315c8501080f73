//! Maps a manager's ids to a fleet's keys, and checks that each event can happen.

use std::fmt::Display;
use std::hash::Hash;

use rustc_hash::{FxHashMap, FxHashSet};

use super::action::Order;
use super::error::AutoscalerError;
use super::fleet::{Fleet, NodeKeys, Placement};
use super::node::{NodeKey, PlacementKey};
use crate::base::time::Instant;
use crate::pool::{Phase, Pool, Weight};

/// What can name a task or a node: `String`, an integer, or a type of your own.
pub trait Id: Clone + Ord + Hash + Display {}

impl<T: Clone + Ord + Hash + Display> Id for T {}

#[derive(Clone, Copy, Debug)]
pub(super) struct TrackedTask {
    pub(super) weight: Weight,
    /// `None` while it is queued.
    pub(super) placement: Option<PlacementKey>,
}

#[derive(Clone, Debug)]
pub(super) struct Tracker<I> {
    pub(super) fleet: Fleet<I>,
    pub(super) nodes: FxHashMap<I, NodeKey>,
    pub(super) tasks: FxHashMap<I, TrackedTask>,
}

impl<I: Id> Tracker<I> {
    pub(super) fn new(pool: &Pool) -> Self {
        Self { fleet: Fleet::new(pool), nodes: FxHashMap::default(), tasks: FxHashMap::default() }
    }

    pub(super) fn node(&self, id: &I) -> Result<NodeKey, AutoscalerError> {
        self.nodes.get(id).copied().ok_or_else(|| AutoscalerError::UnknownNode(id.to_string()))
    }

    pub(super) fn task(&self, id: &I) -> Result<TrackedTask, AutoscalerError> {
        self.tasks.get(id).copied().ok_or_else(|| AutoscalerError::UnknownTask(id.to_string()))
    }

    pub(super) fn queue(&mut self, task: I, weight: Weight) {
        self.fleet.queue_task(weight);
        self.tasks.insert(task, TrackedTask { weight, placement: None });
    }

    /// What `start` takes, if the task can start on these nodes.
    pub(super) fn check_start(&self, task: &I, nodes: &[I]) -> Result<(Weight, NodeKeys), AutoscalerError> {
        let TrackedTask { weight, placement: None } = self.task(task)? else {
            return Err(AutoscalerError::Repeated(task.to_string()));
        };
        let are_distinct = nodes.len() == 1 || nodes.iter().collect::<FxHashSet<_>>().len() == nodes.len();
        if nodes.is_empty() || nodes.len() != weight.instances as usize || !are_distinct {
            return Err(AutoscalerError::WrongState(task.to_string(), "needs one node for each of its instances"));
        }
        let first = self.node_that_is_up(&nodes[0])?;
        let others = nodes[1..].iter().map(|node| self.node_that_is_up(node)).collect::<Result<_, _>>()?;
        Ok((weight, NodeKeys { first, others }))
    }

    /// A draining node counts: the manager may have placed a task before the order came.
    fn node_that_is_up(&self, id: &I) -> Result<NodeKey, AutoscalerError> {
        let key = self.node(id)?;
        if !self.fleet.node(key).state.is_up() {
            return Err(AutoscalerError::WrongState(id.to_string(), "is not ready"));
        }
        Ok(key)
    }

    pub(super) fn start(&mut self, task: &I, weight: Weight, nodes: NodeKeys) {
        let placement = self.fleet.start_task(task.clone(), weight, nodes);
        self.tasks.insert(task.clone(), TrackedTask { weight, placement: Some(placement) });
    }

    /// As `Fleet::stop_task`. The id is forgotten unless the task is queued again.
    pub(super) fn stop(&mut self, key: PlacementKey, next: Option<Phase>, now: Instant, data_until: Instant) {
        let Placement { task, weight, .. } = self.fleet.stop_task(key, next, now, data_until);
        if next == Some(Phase::Queued) {
            self.tasks.insert(task, TrackedTask { weight, placement: None });
        } else {
            self.tasks.remove(&task);
        }
    }

    /// Follows tasks that the fleet has queued again, and returns their ids.
    pub(super) fn follow_requeued(&mut self, requeued: Vec<Placement<I>>) -> Vec<I> {
        let mut ids = Vec::new();
        for Placement { task, weight, .. } in requeued {
            self.tasks.insert(task.clone(), TrackedTask { weight, placement: None });
            ids.push(task);
        }
        ids
    }

    /// Follows an order that the policy has already applied to the fleet.
    pub(super) fn follow(&mut self, order: &Order<I>) {
        match order {
            Order::DeleteNode(node) => {
                self.nodes.remove(node);
            }
            Order::TerminateTask(task) => {
                self.tasks.remove(task);
            }
            Order::RequeueTask(task) => {
                if let Some(tracked) = self.tasks.get_mut(task) {
                    tracked.placement = None;
                }
            }
            Order::AddNodes(..) | Order::RestartNode(_) | Order::DrainNode(_) | Order::DeallocateNode(_) => {}
        }
    }
}
