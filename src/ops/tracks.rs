//! A run's figures over time, thinned to a few hundred points as they come. Peaks are kept.

use crate::base::time::{Instant, Length};
use crate::metrics::PERIOD;
use crate::sim::engine::{Event, Fate, PoolEvent, Snapshot};
use crate::sim::observer::{Names, Observer};

const MOST_POINTS: usize = 720;
const MOST_MARKS: usize = 200;

/// A value that holds until the next is noted. NaN is no value.
#[derive(Clone, Debug)]
pub(crate) struct Track {
    pub(crate) start: Instant,
    pub(crate) step: Length,
    /// The highest value within each step.
    pub(crate) peaks: Vec<f64>,
    current: f64,
    /// When the last step ends.
    end: Instant,
}

impl Default for Track {
    fn default() -> Self {
        Self { start: Instant::UNIX_EPOCH, step: PERIOD, peaks: Vec::new(), current: f64::NAN, end: Instant::MIN }
    }
}

impl Track {
    #[inline]
    pub(crate) fn note(&mut self, time: Instant, value: f64) {
        if time >= self.end || value > self.current || self.current.is_nan() {
            self.raise(time, value);
        }
        self.current = value;
    }

    fn raise(&mut self, time: Instant, value: f64) {
        if self.peaks.is_empty() {
            self.start = time;
        }
        while self.start + self.step * self.peaks.len() as i64 <= time {
            if self.peaks.len() == MOST_POINTS {
                self.peaks = self.peaks.chunks(2).map(highest).collect();
                self.step = self.step * 2;
            }
            let begins_now = self.start + self.step * self.peaks.len() as i64 == time;
            self.peaks.push(if begins_now { f64::NAN } else { self.current });
        }
        if let Some(peak) = self.peaks.last_mut() {
            *peak = peak.max(value);
        }
        self.end = self.start + self.step * self.peaks.len() as i64;
    }

    pub(crate) fn peak(&self) -> f64 {
        highest(&self.peaks).max(0.0)
    }
}

impl FromIterator<(Instant, f64)> for Track {
    fn from_iter<I: IntoIterator<Item = (Instant, f64)>>(values: I) -> Self {
        let mut track = Track::default();
        for (time, value) in values {
            track.note(time, value);
        }
        track
    }
}

/// NaN if there is no value.
pub(crate) fn highest(values: &[f64]) -> f64 {
    values.iter().copied().fold(f64::NAN, f64::max)
}

/// When something happened. Times too close to tell apart become one.
#[derive(Clone, Debug, Default)]
pub(crate) struct Marks {
    pub(crate) times: Vec<Instant>,
    spacing: Length,
}

impl Marks {
    pub(crate) fn note(&mut self, time: Instant) {
        if self.times.last().is_none_or(|&last| time - last > self.spacing) {
            self.times.push(time);
        }
        while self.times.len() > MOST_MARKS {
            self.spacing = (self.spacing * 2).max(PERIOD);
            self.times.dedup_by(|later, earlier| *later - *earlier <= self.spacing);
        }
    }
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Tracks {
    pub(crate) queued: Track,
    pub(crate) running: Track,
    /// For a recording that has only the sum.
    pub(crate) pending: Track,
    pub(crate) target: Track,
    pub(crate) nodes: Track,
    pub(crate) failures: Marks,
    pub(crate) kills: Marks,
}

impl Observer for Tracks {
    fn wants_events(&self) -> bool {
        true
    }

    #[inline]
    fn event(&mut self, event: &Event, _: Names<'_>) {
        match event.kind {
            PoolEvent::TaskStopped { fate: Fate::Requeued | Fate::Terminated, .. } => self.kills.note(event.time),
            PoolEvent::Evaluated { has_failed: true, .. } => self.failures.note(event.time),
            _ => {}
        }
    }

    #[inline]
    fn snapshot(&mut self, state: &Snapshot) {
        self.queued.note(state.time, state.queued.into());
        self.running.note(state.time, state.running.into());
        self.target.note(state.time, state.targets.total() as f64);
        self.nodes.note(state.time, state.total_nodes().into());
    }
}
