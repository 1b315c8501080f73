//! Finds the samples of a span of time.

use std::ops::Range;

use super::registers::Registers;
use crate::base::time::Instant;
use crate::formula::program::{Bound, Extent, NOW};
use crate::metrics::{PERIOD, Series};

/// A span of time, open at its older end.
pub(super) struct Interval {
    pub(super) after: Instant,
    pub(super) through: Instant,
}

impl Interval {
    pub(super) fn new(registers: &Registers, extent: Extent) -> Self {
        let [first, second] = extent.map(|Bound { register, is_age }| {
            if is_age {
                registers.instant(NOW).saturating_sub(registers.length(register))
            } else {
                registers.instant(register)
            }
        });
        Self { after: first.min(second), through: first.max(second) }
    }

    /// The number of samples that it should hold.
    pub(super) fn expected(&self) -> u64 {
        (self.after.ticks().abs_diff(self.through.ticks()) / PERIOD.ticks() as u64).max(1)
    }

    /// Samples after `visible` have not arrived yet.
    pub(super) fn samples(&self, series: &Series, visible: Instant) -> Range<usize> {
        series.between(self.after, self.through.min(visible))
    }
}

/// The samples of a window whose bounds are in registers, and their percentage of those expected.
#[inline(never)]
pub(super) fn locate(registers: &Registers, extent: Extent, series: &Series, visible: Instant) -> (Range<usize>, f64) {
    let interval = Interval::new(registers, extent);
    let samples = interval.samples(series, visible);
    let percent = percent(samples.len() as u64, interval.expected());
    (samples, percent)
}

#[inline]
pub(super) fn percent(present: u64, expected: u64) -> f64 {
    if present >= expected { 100.0 } else { 100.0 * present as f64 / expected as f64 }
}
