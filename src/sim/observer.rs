//! How a run is watched. The CSV files, charts and progress bar are observers.

use crate::autoscaler::Reason;
use crate::autoscaler::audit::{EventKind, NodeEvent};
use crate::base::NodeKind;
use crate::base::time::Instant;
use crate::formula::Targets;

/// The pool at the end of an instant.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Snapshot {
    pub(crate) time: Instant,
    /// Tasks that could run and wait for a node.
    pub(crate) queued: u32,
    pub(crate) running: u32,
    pub(crate) finished: u32,
    pub(crate) targets: Targets,
    /// Billed nodes, by kind.
    pub(crate) nodes: [u32; 2],
    pub(crate) busy_nodes: u32,
}

/// What an event is about, beyond its node.
#[derive(Clone, Copy, Debug)]
pub(crate) enum About<'a> {
    Nothing,
    Ordered(Reason),
    NewNode(NodeKind, Reason),
    /// A task's id, what became of it, and the order behind that.
    Task(&'a str, &'static str, Option<Reason>),
}

#[allow(unused_variables)]
pub(crate) trait Observer {
    fn node_event(&mut self, time: Instant, node: u32, kind: EventKind, about: About<'_>) {}
    fn evaluation_failed(&mut self, time: Instant) {}
    /// Called after every instant in which something happened, and at the end of the run.
    fn snapshot(&mut self, snapshot: &Snapshot) {}
}

impl Observer for () {}

impl<T: Observer> Observer for Option<T> {
    fn node_event(&mut self, time: Instant, node: u32, kind: EventKind, about: About<'_>) {
        self.iter_mut().for_each(|inner| inner.node_event(time, node, kind, about));
    }

    fn evaluation_failed(&mut self, time: Instant) {
        self.iter_mut().for_each(|inner| inner.evaluation_failed(time));
    }

    fn snapshot(&mut self, snapshot: &Snapshot) {
        self.iter_mut().for_each(|inner| inner.snapshot(snapshot));
    }
}

impl<A: Observer, B: Observer> Observer for (A, B) {
    fn node_event(&mut self, time: Instant, node: u32, kind: EventKind, about: About<'_>) {
        self.0.node_event(time, node, kind, about);
        self.1.node_event(time, node, kind, about);
    }

    fn evaluation_failed(&mut self, time: Instant) {
        self.0.evaluation_failed(time);
        self.1.evaluation_failed(time);
    }

    fn snapshot(&mut self, snapshot: &Snapshot) {
        self.0.snapshot(snapshot);
        self.1.snapshot(snapshot);
    }
}

pub(crate) fn node_name(node: u32) -> String {
    format!("node-{}", node + 1)
}

pub(super) struct EventLog<F>(pub(super) F);

impl<F: FnMut(NodeEvent)> Observer for EventLog<F> {
    fn node_event(&mut self, time: Instant, node: u32, kind: EventKind, _: About<'_>) {
        (self.0)(NodeEvent::new(time.date_time(), node_name(node), kind));
    }
}
