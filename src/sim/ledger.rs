//! What a run has cost so far, and what has gone wrong in it.

use super::observer::Snapshot;
use crate::base::NodeKind;
use crate::base::time::{HOUR, Instant, Length};
use crate::formula::FormulaError;
use crate::pool::Pool;

impl Pool {
    pub(crate) fn price_of(&self, kind: NodeKind) -> Option<f64> {
        if kind == NodeKind::Dedicated { self.price } else { self.spot_price }
    }
}

/// Billed node time by kind, in exact ticks.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Bill(pub(super) [i128; 2]);

impl Bill {
    pub(super) fn since(self, earlier: Bill) -> Bill {
        Bill([self.0[0] - earlier.0[0], self.0[1] - earlier.0[1]])
    }

    pub(super) fn plus(self, other: Bill) -> Bill {
        Bill([self.0[0] + other.0[0], self.0[1] + other.0[1]])
    }

    pub(super) fn hours(self) -> f64 {
        hours(self.0[0] + self.0[1])
    }

    /// `None` without any price, or without one for a kind of node that was used.
    pub(super) fn cost(self, pool: &Pool) -> Option<f64> {
        pool.price.or(pool.spot_price)?;
        let of_kind = |kind: NodeKind| match self.0[kind as usize] {
            0 => Some(0.0),
            ticks => Some(hours(ticks) * pool.price_of(kind)?),
        };
        NodeKind::BOTH.into_iter().map(of_kind).sum()
    }
}

pub(super) fn hours(node_ticks: i128) -> f64 {
    node_ticks as f64 / HOUR.ticks() as f64
}

/// The stretches of a run in which something held.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Spells {
    pub(super) first: Option<Instant>,
    pub(super) total: Length,
    pub(super) longest: Length,
    pub(super) billed: Bill,
    open: Option<(Instant, Bill)>,
}

impl Spells {
    pub(super) fn note(&mut self, holds: bool, now: Instant, bill: Bill) {
        if holds {
            self.first.get_or_insert(now);
            self.open.get_or_insert((now, bill));
        } else if let Some((since, earlier)) = self.open.take() {
            self.total += now - since;
            self.longest = self.longest.max(now - since);
            self.billed = self.billed.plus(bill.since(earlier));
        }
    }
}

#[derive(Debug, Default)]
pub(super) struct Kills {
    pub(super) requeued: u64,
    pub(super) terminated: u64,
    pub(super) first: Option<Instant>,
    /// The progress that was thrown away, as its share of node time.
    pub(super) lost: Bill,
}

#[derive(Debug, Default)]
pub(super) struct Ledger {
    pub(super) state: Snapshot,
    pub(super) bill: Bill,
    pub(super) busy: i128,
    pub(super) peak_nodes: u32,
    pub(super) submitted: u64,
    pub(super) succeeded: u64,
    pub(super) failed: u64,
    pub(super) unschedulable: u64,
    pub(super) requeues: u64,
    pub(super) waits: Vec<Length>,
    pub(super) last_finish: Option<Instant>,
    /// When a task last arrived or ended, and the bill until then.
    pub(super) last_activity: (Instant, Bill),
    pub(super) evaluations: u64,
    pub(super) failed_evaluations: u64,
    pub(super) first_error: Option<FormulaError>,
    pub(super) stuck: Spells,
    pub(super) over_quota: Spells,
    pub(super) highest_targets: [u32; 2],
    pub(super) kills: Kills,
    pub(super) failed_nodes: u32,
    pub(super) draining_nodes: u32,
}

impl Ledger {
    /// Bills the time since the last instant.
    #[inline]
    pub(super) fn advance(&mut self, now: Instant) {
        let elapsed = i128::from((now - self.state.time).ticks());
        self.bill = self.bill.plus(Bill(self.state.nodes.map(|nodes| i128::from(nodes) * elapsed)));
        self.busy += i128::from(self.state.busy_nodes) * elapsed;
        self.state.time = now;
    }

    #[inline]
    pub(super) fn note_activity(&mut self) {
        self.last_activity = (self.state.time, self.bill);
    }
}
