//! The metrics that a formula reads, and their sample history.

mod given;
mod history;
mod metric;
mod series;

pub(crate) use given::{FULL_HISTORY, Given};
pub use history::{History, SampleError};
pub use metric::Metric;
pub(crate) use series::{Reach, SavedSeries, Series};

use crate::base::time::{SECOND, Ticks};

/// Azure takes one sample of each metric this often.
pub(crate) const PERIOD: Ticks = 30 * SECOND;
