//! How a run is watched. The CSV files, charts and progress bar are observers.

use super::engine::{Event, Snapshot};
use crate::audit::NodeEvent;
use crate::pool::Workload;

/// Watches one run.
#[allow(unused_variables)]
pub trait Observer {
    /// Whether `event` is to be called at all. A run that keeps no events is faster.
    fn wants_events(&self) -> bool {
        false
    }

    /// The ids of tasks are positions in `workload`.
    fn event(&mut self, event: &Event, workload: &Workload) {}

    /// Called after every instant in which something happened, and at the end of the run.
    fn snapshot(&mut self, snapshot: &Snapshot) {}
}

impl Observer for () {}

impl<T: Observer> Observer for Option<T> {
    fn wants_events(&self) -> bool {
        self.as_ref().is_some_and(T::wants_events)
    }

    #[inline]
    fn event(&mut self, event: &Event, workload: &Workload) {
        if let Some(inner) = self {
            inner.event(event, workload);
        }
    }

    #[inline]
    fn snapshot(&mut self, snapshot: &Snapshot) {
        if let Some(inner) = self {
            inner.snapshot(snapshot);
        }
    }
}

impl<A: Observer, B: Observer> Observer for (&mut A, &mut B) {
    fn wants_events(&self) -> bool {
        self.0.wants_events() || self.1.wants_events()
    }

    #[inline]
    fn event(&mut self, event: &Event, workload: &Workload) {
        self.0.event(event, workload);
        self.1.event(event, workload);
    }

    #[inline]
    fn snapshot(&mut self, snapshot: &Snapshot) {
        self.0.snapshot(snapshot);
        self.1.snapshot(snapshot);
    }
}

/// Hands each thing that happens to a node to a function.
pub(super) struct NodeEvents<F>(pub(super) F);

impl<F: FnMut(NodeEvent)> Observer for NodeEvents<F> {
    fn wants_events(&self) -> bool {
        true
    }

    fn event(&mut self, event: &Event, _: &Workload) {
        if let Some((node, kind)) = event.kind.on_node() {
            (self.0)(NodeEvent::new(event.time.date_time(), node.to_string(), kind));
        }
    }
}
