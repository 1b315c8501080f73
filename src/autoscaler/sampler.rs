//! Takes a sample every 30 seconds, and forgets those that no formula can need.

use super::census::Census;
use crate::base::time::{DAY, Instant, Length, MAX_SPAN};
use crate::formula::Formula;
use crate::metrics::{History, Metric, PERIOD, PerMetric, Reach};

/// How much history a replacement formula can count on.
const RETENTION: Length = DAY;

/// Which samples a pool keeps.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Keep {
    /// A day of every metric, or more if the formula reads more, so that another formula can take over.
    Everything,
    /// Just what the formula reads, which is faster.
    #[cfg(feature = "engine")]
    WhatIsRead,
}

/// How much of one metric is kept.
#[derive(Clone, Copy, Debug)]
struct Kept {
    metric: Metric,
    /// Back from the newest sample, the delay included.
    span: Length,
    /// So many samples, however old.
    newest: usize,
}

#[derive(Clone, Debug)]
pub(super) struct Sampler {
    pub(super) history: History,
    pub(super) next: Instant,
    pub(super) is_on: bool,
    /// Values that the manager has set, which win over derived ones.
    pub(super) levels: PerMetric<Option<f64>>,
    slots_per_node: f64,
    keep: Keep,
    kept: Vec<Kept>,
}

impl Sampler {
    pub(super) fn new(now: Instant, slots_per_node: u32, keep: Keep) -> Self {
        Self {
            history: History::new(),
            next: now + PERIOD,
            is_on: true,
            levels: PerMetric::default(),
            slots_per_node: slots_per_node.into(),
            keep,
            kept: Vec::new(),
        }
    }

    pub(super) fn keep_for(&mut self, formula: &Formula, delay: Length) {
        self.forget_old_samples();
        let kept = |metric: Metric, reach: Reach| Kept { metric, span: reach.span() + delay, newest: reach.newest };
        self.kept = match self.keep {
            Keep::Everything => {
                let (mut back, mut newest) = (RETENTION, 1);
                for &(_, reach) in formula.reads() {
                    back = back.max(Reach { is_open: false, ..reach }.span()).min(MAX_SPAN);
                    newest = newest.max(reach.newest);
                }
                let reach = Reach { back, newest: newest.min((back / PERIOD) as usize), is_open: false };
                Metric::ALL.iter().map(|&metric| kept(metric, reach)).collect()
            }
            #[cfg(feature = "engine")]
            Keep::WhatIsRead => formula.reads().iter().map(|&(metric, reach)| kept(metric, reach)).collect(),
        };
    }

    /// Takes every sample that is due by `time`, all of the same state.
    #[inline]
    pub(super) fn sample_through(&mut self, time: Instant, census: Option<&Census>) {
        if self.next <= time {
            self.take_samples(time, census);
        }
    }

    #[inline(never)]
    fn take_samples(&mut self, time: Instant, census: Option<&Census>) {
        let last = time - (time - self.next) % PERIOD;
        for &Kept { metric, span, .. } in &self.kept {
            if self.is_on
                && let Some(value) = self.value(metric, census)
            {
                self.history.series_mut(metric).extend_grid(self.next, last, last - span, |_| value);
            }
        }
        self.next = last + PERIOD;
    }

    pub(super) fn forget_old_samples(&mut self) {
        for &Kept { metric, span, newest } in &self.kept {
            self.history.series_mut(metric).forget_through(self.next - PERIOD - span, newest);
        }
    }

    /// Node counts are read as they are now, not as last sampled.
    pub(super) fn note_present_values(&mut self, census: Option<&Census>) {
        for kept in self.kept.iter().filter(|kept| kept.metric.describes_nodes()) {
            self.history.series_mut(kept.metric).present = self.value(kept.metric, census);
        }
    }

    #[inline]
    fn value(&self, metric: Metric, census: Option<&Census>) -> Option<f64> {
        if let Some(level) = self.levels[metric] {
            return Some(level);
        }
        if metric == Metric::TaskSlotsPerNode {
            return Some(self.slots_per_node);
        }
        if let Some(census) = census {
            return census.value(metric);
        }
        let &(_, queued, running) = Metric::SUMS.iter().find(|sum| sum.0 == metric)?;
        Some(self.levels[queued]? + self.levels[running]?).filter(|sum| sum.is_finite())
    }
}
