//! The registers of a run. Each holds 64 bits, whose type the compiler knows.

use std::ops::Range;

use crate::base::time::{Instant, Length};
use crate::formula::program::{Register, SeriesId};

/// Where a vector lies: 12 bits of source, 24 of length, 28 of start.
#[derive(Clone, Copy)]
pub(super) struct Vector(u64);

impl Vector {
    /// A formula is too short to read this many metrics.
    const COMPUTED: u64 = 0xfff;
    const LONGEST: usize = 0xff_ffff;

    #[inline]
    pub(super) fn of_samples(metric: SeriesId, range: Range<usize>) -> Self {
        Self::new(metric.0.into(), range)
    }

    pub(super) fn computed(range: Range<usize>) -> Self {
        Self::new(Self::COMPUTED, range)
    }

    #[inline]
    fn new(source: u64, range: Range<usize>) -> Self {
        // A vector of the longest length is past the limit on elements, so no run gets to read it.
        let length = (range.end - range.start).min(Self::LONGEST) as u64;
        Self(source << 52 | length << 28 | range.start as u64)
    }

    /// `None` for a computed vector.
    #[inline]
    pub(super) fn metric(self) -> Option<SeriesId> {
        let source = self.0 >> 52;
        (source != Self::COMPUTED).then_some(SeriesId(source as u16))
    }

    #[inline]
    pub(super) fn len(self) -> usize {
        (self.0 >> 28) as usize & Self::LONGEST
    }

    #[inline]
    pub(super) fn range(self) -> Range<usize> {
        let start = (self.0 & 0xfff_ffff) as usize;
        start..start + self.len()
    }
}

#[derive(Clone, Debug)]
pub(super) struct Registers(Box<[u64]>);

impl Registers {
    pub(super) fn new(initial: &[u64]) -> Self {
        Self(initial.into())
    }

    #[inline]
    fn bits(&self, register: Register) -> u64 {
        self.0[usize::from(register)]
    }

    #[inline]
    fn set_bits(&mut self, register: Register, bits: u64) {
        self.0[usize::from(register)] = bits;
    }

    #[inline]
    pub(super) fn copy(&mut self, to: Register, from: Register) {
        self.set_bits(to, self.bits(from));
    }

    #[inline]
    pub(super) fn double(&self, register: Register) -> f64 {
        f64::from_bits(self.bits(register))
    }

    #[inline]
    pub(super) fn set_double(&mut self, register: Register, value: f64) {
        self.set_bits(register, value.to_bits());
    }

    /// An instant or a length.
    #[inline]
    pub(super) fn ticks(&self, register: Register) -> i64 {
        self.bits(register) as i64
    }

    #[inline]
    pub(super) fn set_ticks(&mut self, register: Register, ticks: i64) {
        self.set_bits(register, ticks as u64);
    }

    #[inline]
    pub(super) fn instant(&self, register: Register) -> Instant {
        Instant::from_ticks(self.ticks(register))
    }

    #[inline]
    pub(super) fn length(&self, register: Register) -> Length {
        Length::from_ticks(self.ticks(register))
    }

    #[inline]
    pub(super) fn vector(&self, register: Register) -> Vector {
        Vector(self.bits(register))
    }

    #[inline]
    pub(super) fn set_vector(&mut self, register: Register, vector: Vector) {
        self.set_bits(register, vector.0);
    }

    /// A string, as its position among the program's words.
    pub(super) fn word(&self, register: Register) -> usize {
        self.bits(register) as usize
    }
}
