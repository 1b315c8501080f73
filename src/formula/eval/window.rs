//! Finds the samples of a span of time.

use std::ops::Range;

use super::registers::Registers;
use crate::base::time::Instant;
use crate::formula::program::{Bound, Extent, NOW};
use crate::metrics::{PERIOD, Series};

/// A span of time, open at its older end, and the samples that it holds.
pub(super) struct Sampled {
    pub(super) after: Instant,
    pub(super) through: Instant,
    pub(super) samples: Range<usize>,
    pub(super) expected: u64,
}

impl Sampled {
    /// Samples after `visible` have not arrived yet.
    #[inline(always)]
    pub(super) fn new(registers: Registers<'_>, visible: Instant, series: &Series, extent: Extent) -> Self {
        let now = registers.instant(NOW);
        let (after, through, expected) = match extent {
            Extent::Trailing { length, expected } => (now - registers.length(length), now, expected.into()),
            Extent::Between(bounds) => between(registers, bounds),
        };
        Self { after, through, samples: series.between(after, through.min(visible)), expected }
    }

    #[inline]
    pub(super) fn percent(&self) -> f64 {
        let present = self.samples.len() as u64;
        if present >= self.expected { 100.0 } else { 100.0 * present as f64 / self.expected as f64 }
    }
}

#[inline(never)]
fn between(registers: Registers<'_>, bounds: [Bound; 2]) -> (Instant, Instant, u64) {
    let [first, second] = bounds.map(|Bound { register, is_age }| {
        if is_age {
            registers.instant(NOW).saturating_sub(registers.length(register))
        } else {
            registers.instant(register)
        }
    });
    let expected = first.ticks().abs_diff(second.ticks()) / PERIOD.ticks() as u64;
    (first.min(second), first.max(second), expected.max(1))
}
