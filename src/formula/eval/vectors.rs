//! Vector instructions. A window of samples is read where it lies; only computed vectors are stored.

use std::ops::Range;

use super::fault::Fault;
use super::machine::{Machine, Scratch};
use crate::formula::builtins::lists::{self, greater, lesser};
use crate::formula::builtins::{Aggregate, Unary};
use crate::formula::program::{Argument, Register};
use crate::formula::syntax::Arithmetic;
use crate::metrics::{History, Metric};

pub(super) const MAX_ELEMENTS_MADE: usize = 10_000_000;
/// Without this a short formula could go over one huge vector thousands of times.
pub(super) const MAX_ELEMENTS_READ: usize = 200_000_000;

/// Where a vector lies, packed into a register: 8 bits of source, 24 of length, 32 of start.
#[derive(Clone, Copy)]
pub(super) struct Vector(pub(super) u64);

impl Vector {
    const COMPUTED: u8 = u8::MAX;

    #[inline]
    pub(super) fn new(source: u8, range: Range<usize>) -> Self {
        Self(u64::from(source) << 56 | (range.len() as u64) << 32 | range.start as u64)
    }

    #[inline]
    pub(super) fn metric(self) -> Option<Metric> {
        Metric::ALL.get((self.0 >> 56) as usize).copied()
    }

    #[inline]
    pub(super) fn len(self) -> usize {
        (self.0 >> 32 & 0xff_ffff) as usize
    }

    #[inline]
    pub(super) fn range(self) -> Range<usize> {
        let start = self.0 as u32 as usize;
        start..start + self.len()
    }

    #[inline]
    pub(super) fn values<'a>(self, scratch: &'a Scratch, history: &'a History) -> &'a [f64] {
        &self.metric().map_or(&scratch.elements[..], |metric| history.series(metric).values())[self.range()]
    }
}

impl Machine<'_> {
    #[inline]
    fn count_made(&mut self, count: usize) -> Result<(), Fault> {
        self.scratch.elements_made += count;
        if self.scratch.elements_made > MAX_ELEMENTS_MADE { Err(Fault::TooManyElements) } else { Ok(()) }
    }

    #[inline]
    fn count_read(&mut self, count: usize) -> Result<(), Fault> {
        self.scratch.elements_read += count;
        if self.scratch.elements_read > MAX_ELEMENTS_READ { Err(Fault::TooManyElements) } else { Ok(()) }
    }

    fn length(&self, list: &[Argument]) -> usize {
        list.iter()
            .map(|argument| if argument.is_vector { self.scratch.vector(argument.register).len() } else { 1 })
            .sum()
    }

    fn aggregate_of_nothing(&mut self) -> f64 {
        self.scratch.first_empty.get_or_insert(self.address);
        self.scratch.empty_value
    }

    #[inline(never)]
    pub(super) fn aggregate(&mut self, function: Aggregate, list: &[Argument]) -> Result<f64, Fault> {
        let count = self.length(list);
        self.count_read(count)?;
        if count == 0 && function.is_undefined_when_empty() {
            return Ok(self.aggregate_of_nothing());
        }
        let (scratch, history) = (&*self.scratch, self.history);
        let values = list.iter().flat_map(|argument| {
            let vector =
                if argument.is_vector { scratch.vector(argument.register).values(scratch, history) } else { &[] };
            vector.iter().copied().chain((!argument.is_vector).then(|| scratch.double(argument.register)))
        });
        Ok(function.of(values, count))
    }

    pub(super) fn aggregate_vector(&mut self, function: Aggregate, register: Register) -> Result<f64, Fault> {
        self.aggregate(function, &[Argument { register, is_vector: true }])
    }

    #[inline]
    pub(super) fn extend(&mut self, is_max: bool, first: Register, vector: Register) -> Result<f64, Fault> {
        let first = self.scratch.double(first);
        Ok(match (self.scratch.vector(vector).len(), is_max) {
            (0, _) => first,
            (_, true) => greater(first, self.aggregate_vector(Aggregate::Max, vector)?),
            (_, false) => lesser(first, self.aggregate_vector(Aggregate::Min, vector)?),
        })
    }

    /// Copies a list to the end of the computed elements.
    fn append(&mut self, list: &[Argument]) -> Range<usize> {
        let start = self.scratch.elements.len();
        for argument in list {
            let (vector, double) = (self.scratch.vector(argument.register), self.scratch.double(argument.register));
            match vector.metric() {
                _ if !argument.is_vector => self.scratch.elements.push(double),
                Some(metric) => {
                    self.scratch.elements.extend_from_slice(&self.history.series(metric).values()[vector.range()])
                }
                None => self.scratch.elements.extend_from_within(vector.range()),
            }
        }
        start..self.scratch.elements.len()
    }

    #[inline(never)]
    pub(super) fn collect(&mut self, function: Option<Unary>, list: &[Argument]) -> Result<Vector, Fault> {
        self.count_made(self.length(list))?;
        let range = self.append(list);
        if let Some(function) = function {
            self.scratch.elements[range.clone()].iter_mut().for_each(|value| *value = function.apply(*value));
        }
        Ok(Vector::new(Vector::COMPUTED, range))
    }

    pub(super) fn wrap(&mut self, register: Register) -> Result<Vector, Fault> {
        self.collect(None, &[Argument { register, is_vector: false }])
    }

    #[inline(never)]
    pub(super) fn elementwise(
        &mut self,
        operator: Arithmetic,
        left: Register,
        right: Argument,
    ) -> Result<Vector, Fault> {
        let (left_length, others) = (self.scratch.vector(left).len(), self.scratch.vector(right.register));
        if right.is_vector && others.len() != left_length {
            return Err(Fault::UnequalLengths(left_length, others.len()));
        }
        let result = self.collect(None, &[Argument { register: left, is_vector: true }])?;
        for (index, position) in result.range().enumerate() {
            let other = if right.is_vector {
                others.values(self.scratch, self.history)[index]
            } else {
                self.scratch.double(right.register)
            };
            self.scratch.elements[position] = operator.apply(self.scratch.elements[position], other);
        }
        Ok(result)
    }

    #[inline(never)]
    pub(super) fn percentile(&mut self, register: Register, percent: f64) -> Result<f64, Fault> {
        if !(0.0..=100.0).contains(&percent) {
            return Err(Fault::BadPercentile(percent));
        }
        self.count_read(self.scratch.vector(register).len())?;
        let copy = self.append(&[Argument { register, is_vector: true }]);
        let value = if copy.is_empty() {
            self.aggregate_of_nothing()
        } else {
            lists::percentile(&mut self.scratch.elements[copy.clone()], percent)
        };
        self.scratch.elements.truncate(copy.start);
        Ok(value)
    }

    pub(super) fn element(&self, register: Register, index: f64) -> Result<f64, Fault> {
        let values = self.scratch.vector(register).values(self.scratch, self.history);
        match values.get(index as usize) {
            Some(&value) if index > -1.0 => Ok(value),
            None if index.abs() < 1.0 => Ok(0.0),
            _ => Err(Fault::BadIndex(index, values.len())),
        }
    }
}
