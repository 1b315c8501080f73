//! Where one metric's samples come from.

use crate::base::time::{Instant, Length};
use crate::metrics::{PERIOD, Series};

/// A value that changes in steps, and can be sampled at any time after `origin`.
#[derive(Clone, Debug)]
pub(super) struct Steps {
    pub(super) origin: Instant,
    /// Each new value and when it begins. Before the first the value is 0.
    pub(super) changes: Vec<(Instant, f64)>,
}

impl Steps {
    pub(super) fn steady(origin: Instant, value: f64) -> Self {
        Self { origin, changes: vec![(origin, value)] }
    }

    fn value_at(&self, time: Instant) -> f64 {
        self.changes[..self.changes.partition_point(|change| change.0 <= time)].last().map_or(0.0, |change| change.1)
    }
}

#[derive(Clone, Debug)]
pub(super) enum Feed {
    Steps(Steps),
    Samples(Series),
}

impl Feed {
    /// Adds to `series` what came after `filled`, through `now`.
    pub(super) fn fill(&self, series: &mut Series, filled: Option<Instant>, now: Instant, needed_from: Instant) {
        match self {
            Feed::Samples(recorded) => {
                for (time, value) in recorded.samples_between(filled.unwrap_or(Instant::MIN), now) {
                    series.push(time, value);
                }
            }
            Feed::Steps(steps) => {
                let after = filled.map_or(steps.origin, |filled| filled.max(steps.origin));
                if after < now {
                    let first = now - PERIOD * ((now - after - Length::TICK) / PERIOD);
                    series.extend_grid(first, now, needed_from, |time| steps.value_at(time));
                }
            }
        }
    }

    fn value_at(&self, time: Instant) -> Option<f64> {
        match self {
            Feed::Steps(steps) => (time > steps.origin).then(|| steps.value_at(time)),
            Feed::Samples(series) => series.value_at(time),
        }
    }

    /// The sum of two feeds, wherever both have a value.
    pub(super) fn plus(&self, other: &Feed) -> Feed {
        match (self, other) {
            (Feed::Samples(recorded), other) | (other, Feed::Samples(recorded)) => {
                let mut sum = Series::default();
                for (time, value) in recorded.samples() {
                    if let Some(total) = other.value_at(time).map(|part| value + part).filter(|total| total.is_finite())
                    {
                        sum.push(time, total);
                    }
                }
                Feed::Samples(sum)
            }
            (Feed::Steps(first), Feed::Steps(second)) => {
                let mut times: Vec<Instant> =
                    first.changes.iter().chain(&second.changes).map(|change| change.0).collect();
                times.sort_unstable();
                let changes =
                    times.into_iter().map(|time| (time, first.value_at(time) + second.value_at(time))).collect();
                Feed::Steps(Steps { origin: first.origin.max(second.origin), changes })
            }
        }
    }
}
