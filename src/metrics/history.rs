//! The samples of every metric.

use chrono::{DateTime, Utc};

use super::{Metric, PerMetric, Series};
use crate::base::time::{Instant, Length};

/// The samples that a formula is evaluated against.
///
/// Formulas expect one sample every 30 seconds: a window with fewer counts as incomplete.
#[derive(Clone, Debug, Default)]
pub struct History {
    series: Box<PerMetric<Series>>,
}

/// Why a sample was refused. The history is unchanged.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum SampleError {
    /// The value is NaN or infinite.
    #[error("a sample of `{0}` must be a finite number")]
    NotFinite(Metric),
    /// The metric already has another value at that time.
    #[error("`{0}` already has another value at {1}")]
    Conflict(Metric, DateTime<Utc>),
}

impl History {
    /// A history without samples, as a new pool has.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a sample. Any order works, and oldest first is fastest.
    pub fn record(&mut self, metric: Metric, time: DateTime<Utc>, value: f64) -> Result<(), SampleError> {
        if !value.is_finite() {
            return Err(SampleError::NotFinite(metric));
        }
        if !self.series[metric].insert(time.into(), value) {
            return Err(SampleError::Conflict(metric, time));
        }
        Ok(())
    }

    /// Frees the samples older than `time`, keeping the newest of each metric.
    /// `Count()` and `HistoryBeginTime()` still include them.
    pub fn forget_before(&mut self, time: DateTime<Utc>) {
        for &metric in Metric::ALL {
            self.series[metric].forget_through(Instant::from(time) - Length::TICK, 1);
        }
    }

    #[inline]
    pub(crate) fn series(&self, metric: Metric) -> &Series {
        &self.series[metric]
    }

    pub(crate) fn series_mut(&mut self, metric: Metric) -> &mut Series {
        &mut self.series[metric]
    }
}
