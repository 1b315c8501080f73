//! Takes a sample every 30 seconds, and forgets those that no formula can need.

use crate::base::time::{DAY, Instant, Length, MAX_SPAN};
use crate::formula::Formula;
use crate::metrics::{History, Metric, PERIOD, Reach};

/// How much history a replacement formula can count on.
const RETENTION: Length = DAY;

#[derive(Clone, Debug)]
pub(super) struct Sampler {
    pub(super) history: History,
    pub(super) next: Instant,
    pub(super) is_on: bool,
    /// Values that the manager has set, which win over derived ones.
    pub(super) levels: [Option<f64>; Metric::COUNT],
    kept: Vec<(Metric, Reach)>,
    delay: Length,
}

impl Sampler {
    pub(super) fn new(now: Instant, delay: Length) -> Self {
        Self {
            history: History::new(),
            next: now + PERIOD,
            is_on: true,
            levels: [None; Metric::COUNT],
            kept: Vec::new(),
            delay,
        }
    }

    pub(super) fn keep_for(&mut self, formula: &Formula, only_what_it_reads: bool) {
        if only_what_it_reads {
            self.kept = formula.reads().to_vec();
            return;
        }
        let longest = formula
            .reads()
            .iter()
            .map(|&(_, reach)| Reach { is_open: false, ..reach }.span())
            .fold(RETENTION, Length::max)
            .min(MAX_SPAN);
        let most =
            formula.reads().iter().map(|(_, reach)| reach.newest).fold(1, usize::max).min((longest / PERIOD) as usize);
        self.kept =
            Metric::ALL.iter().map(|&metric| (metric, Reach { back: longest, newest: most, is_open: false })).collect();
    }

    /// Takes every sample that is due by `time`, all of the same state.
    pub(super) fn sample_through(&mut self, time: Instant, derived: impl Fn(Metric) -> Option<f64>) {
        let last = time - (time - self.next) % PERIOD;
        for &(metric, reach) in &self.kept {
            let value = self.value(metric, &derived).filter(|_| self.is_on);
            let series = self.history.series_mut(metric);
            let needed_from = last - self.delay - reach.span();
            if let Some(value) = value {
                series.extend_grid(self.next, last, needed_from, |_| value);
            }
            series.forget_through(needed_from, reach.newest);
        }
        self.next = last + PERIOD;
    }

    /// Node counts are read as they are now, not as last sampled.
    pub(super) fn note_present_values(&mut self, derived: impl Fn(Metric) -> Option<f64>) {
        for &(metric, _) in self.kept.iter().filter(|(metric, _)| metric.describes_nodes()) {
            self.history.series_mut(metric).present = self.value(metric, &derived);
        }
    }

    fn value(&self, metric: Metric, derived: &impl Fn(Metric) -> Option<f64>) -> Option<f64> {
        let level = |metric: Metric| self.levels[metric as usize];
        level(metric).or_else(|| derived(metric)).or_else(|| {
            let &(_, queued, running) = Metric::SUMS.iter().find(|sum| sum.0 == metric)?;
            Some(level(queued)? + level(running)?).filter(|sum| sum.is_finite())
        })
    }
}
