//! What an autoscaler knows, and why it does no more than it does.

use std::fmt;

use chrono::{DateTime, Utc};
use serde::Serialize;

use super::fleet::Fleet;
use super::node::{NodePhase, NodeState};
use super::tracker::{TaskStage, Tracker};
use super::{Autoscaler, Evaluation, Id, policy};
use crate::base::NodeKind;
use crate::base::words::counted;
use crate::formula::Targets;

/// A pool as its autoscaler sees it. One that takes counts has no nodes, tasks or requests.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Status<I = String> {
    /// The latest time that the autoscaler has been given.
    pub time: DateTime<Utc>,
    /// The targets that stand.
    pub targets: Targets,
    /// Oldest first.
    pub nodes: Vec<NodeStatus<I>>,
    /// The number of tasks that wait and could run.
    pub queued_tasks: usize,
    /// The number of tasks that run.
    pub running_tasks: usize,
    /// The tasks that wait although no node of the pool could run them, by id. [`Autoscaler::vet`] says why.
    pub unschedulable_tasks: Vec<I>,
    /// Nodes that were asked for and have not shown up.
    pub requests: Vec<OpenRequest>,
    /// The last evaluation.
    pub evaluation: Option<Evaluation>,
    /// What keeps the pool from the size that its work calls for.
    pub obstacles: Vec<Obstacle>,
}

/// One node of a [`Status`].
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct NodeStatus<I = String> {
    /// Its id.
    pub id: I,
    /// Its kind.
    pub kind: NodeKind,
    /// What it is doing, or has been ordered to.
    pub state: NodeState,
    /// What its timers run from: when it began to boot, became ready, last ended a task, or was stopped.
    pub since: DateTime<Utc>,
    /// The tasks that it runs, by id.
    pub tasks: Vec<I>,
}

/// What is left of an [`Order::AddNodes`](super::Order::AddNodes).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct OpenRequest {
    /// The kind of node.
    pub kind: NodeKind,
    /// How many have yet to come.
    pub count: u32,
    /// When it was ordered.
    pub since: DateTime<Utc>,
}

/// Why a pool does not have the nodes that it should. It prints as a sentence for a log.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Obstacle {
    /// The target for this kind is out of reach under this quota.
    Quota(NodeKind, u32),
    /// Requests for this kind were refused, and none is made before this time.
    BackOff(NodeKind, DateTime<Utc>),
    /// The last evaluation failed, so the targets are those from before it.
    FailedEvaluation,
    /// Evaluations were missed and none has succeeded since. Until one does, the pool is not resized.
    StaleTargets,
    /// So many nodes failed to start, and still count toward the target.
    FailedNodes(usize),
    /// So many nodes are out of service. They use quota, and do not count toward the target.
    OutOfService(usize),
    /// So many nodes wait for their drain or removal to be confirmed, and use quota until then.
    Unconfirmed(usize),
    /// Sampling is off, so the formula sees only older samples.
    SamplingOff,
    /// The formula reads this metric, and nothing has given it a value.
    NoValue(String),
}

impl fmt::Display for Obstacle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let nodes = |count: &usize| counted(*count, "node");
        match self {
            Obstacle::Quota(kind, quota) => write!(f, "the quota of {quota} allows too few {kind} nodes"),
            Obstacle::BackOff(kind, until) => {
                write!(f, "requests for {kind} nodes were refused, and the next waits until {until}")
            }
            Obstacle::FailedEvaluation => f.write_str("the last evaluation failed, so the targets stand"),
            Obstacle::StaleTargets => {
                f.write_str("evaluations were missed, so the pool is not resized until one succeeds")
            }
            Obstacle::FailedNodes(count) => {
                write!(f, "the target is partly filled by {} that failed to start", nodes(count))
            }
            Obstacle::OutOfService(count) => write!(f, "quota is used by {} out of service", nodes(count)),
            Obstacle::Unconfirmed(count) => write!(f, "the drain or removal of {} is not yet confirmed", nodes(count)),
            Obstacle::SamplingOff => f.write_str("sampling is off, so the formula sees only older samples"),
            Obstacle::NoValue(metric) => write!(f, "the formula reads `{metric}`, which has been given no value"),
        }
    }
}

impl<I: Id> Autoscaler<I> {
    /// What it knows now. This goes over every node and task.
    pub fn status(&self) -> Status<I> {
        let mut status = Status {
            time: self.scaler.clock.date_time(),
            targets: self.scaler.targets,
            nodes: Vec::new(),
            queued_tasks: 0,
            running_tasks: 0,
            unschedulable_tasks: Vec::new(),
            requests: Vec::new(),
            evaluation: self.last_evaluation.clone(),
            obstacles: self.obstacles_to_evaluating(),
        };
        if let Some(tracker) = &self.tracker {
            status.add_nodes(&tracker.fleet);
            status.add_tasks(tracker);
            status.add_requests(&tracker.fleet);
        }
        status
    }

    fn obstacles_to_evaluating(&self) -> Vec<Obstacle> {
        let mut obstacles = Vec::new();
        if self.last_evaluation.as_ref().is_some_and(|evaluation| evaluation.error.is_some()) {
            obstacles.push(Obstacle::FailedEvaluation);
        }
        if self.scaler.is_stale {
            obstacles.push(Obstacle::StaleTargets);
        }
        if !self.scaler.sampler.is_on {
            obstacles.push(Obstacle::SamplingOff);
        }
        let census = self.tracker.as_ref().map(|tracker| &tracker.fleet.census);
        for &(metric, _) in self.scaler.evaluator.formula().reads() {
            if self.scaler.sampler.value(metric, census).is_none() {
                obstacles.push(Obstacle::NoValue(metric.to_string()));
            }
        }
        obstacles
    }
}

impl<I: Id> Status<I> {
    fn add_nodes(&mut self, fleet: &Fleet<I>) {
        let (mut failed, mut out_of_service, mut unconfirmed) = (0, 0, 0);
        for (key, node) in fleet.nodes_by_age() {
            let tasks = fleet.placements_on(key).into_iter().map(|key| fleet.placement(key).task.clone()).collect();
            let (state, since) = (node.phase.state(), node.since.date_time());
            self.nodes.push(NodeStatus { id: node.id.clone(), kind: node.kind, state, since, tasks });
            failed += usize::from(node.phase == NodePhase::SetupFailed);
            out_of_service += usize::from(matches!(node.phase, NodePhase::OutOfService(_)));
            unconfirmed += usize::from(matches!(node.phase, NodePhase::Closing { .. } | NodePhase::Removing { .. }));
        }
        self.obstacles.extend((failed > 0).then_some(Obstacle::FailedNodes(failed)));
        self.obstacles.extend((out_of_service > 0).then_some(Obstacle::OutOfService(out_of_service)));
        self.obstacles.extend((unconfirmed > 0).then_some(Obstacle::Unconfirmed(unconfirmed)));
    }

    fn add_tasks(&mut self, tracker: &Tracker<I>) {
        for (id, task) in &tracker.tasks {
            match task.stage {
                TaskStage::Queued if task.weight.fits => self.queued_tasks += 1,
                TaskStage::Queued => self.unschedulable_tasks.push(id.clone()),
                TaskStage::Placed(_) | TaskStage::Adrift => self.running_tasks += 1,
                TaskStage::Finished | TaskStage::Terminated | TaskStage::Withdrawn => {}
            }
        }
        self.unschedulable_tasks.sort_unstable();
    }

    fn add_requests(&mut self, fleet: &Fleet<I>) {
        for kind in NodeKind::BOTH {
            let requests = &fleet.requests[kind];
            for request in requests.list.iter().filter(|request| request.open > 0) {
                self.requests.push(OpenRequest { kind, count: request.open, since: request.since.date_time() });
            }
            let missing =
                self.targets.of(kind).saturating_sub(fleet.census.counted[kind]).saturating_sub(requests.open());
            if missing > policy::room(fleet, kind) {
                self.obstacles.push(Obstacle::Quota(kind, fleet.rules.quota[kind]));
            }
            if let Some(until) = requests.paused_until
                && missing > 0
            {
                self.obstacles.push(Obstacle::BackOff(kind, until.date_time()));
            }
        }
    }
}
