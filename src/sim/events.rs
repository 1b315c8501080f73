//! The things that are due to happen, in order.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use crate::base::time::Instant;

/// Within one instant, events happen in this order.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Happening {
    TaskEnds,
    NodeRestored,
    BootEnds,
    NodePreempted,
    GapBegins,
    GapEnds,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Event {
    pub(super) happening: Happening,
    /// The task or node.
    pub(super) subject: u32,
    /// The subject's epoch when this was scheduled. If that has moved on, the event is void.
    pub(super) epoch: Epoch,
}

/// Counts a task's starts or a node's changes, so that no event has to be found and removed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Epoch(u32);

impl Epoch {
    const MASK: u32 = (1 << 28) - 1;

    pub(super) fn advance(&mut self) -> Epoch {
        self.0 = (self.0 + 1) & Self::MASK;
        *self
    }
}

/// Each event is packed into one integer, which makes comparing two a single instruction.
#[derive(Default)]
pub(super) struct Events(BinaryHeap<Reverse<i128>>);

impl Events {
    #[inline]
    pub(super) fn schedule(&mut self, time: Instant, happening: Happening, subject: u32, epoch: Epoch) {
        let rest = (happening as u64) << 60 | u64::from(subject) << 28 | u64::from(epoch.0);
        self.0.push(Reverse(i128::from(time.ticks()) << 64 | i128::from(rest)));
    }

    #[inline]
    pub(super) fn next_time(&self) -> Instant {
        self.0.peek().map_or(Instant::MAX, |packed| Instant::from_ticks((packed.0 >> 64) as i64))
    }

    #[inline]
    pub(super) fn pop_due(&mut self, now: Instant) -> Option<Event> {
        use Happening::*;
        if self.next_time() > now {
            return None;
        }
        let rest = self.0.pop()?.0 as u64;
        let happening = [TaskEnds, NodeRestored, BootEnds, NodePreempted, GapBegins, GapEnds][(rest >> 60) as usize];
        Some(Event { happening, subject: (rest >> 28) as u32, epoch: Epoch(rest as u32 & Epoch::MASK) })
    }
}
