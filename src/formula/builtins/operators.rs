//! Operators on single values, shared by constant folding and the evaluator.

use crate::base::time::{EARLIEST, LATEST, Ticks};
use crate::formula::syntax::{Arithmetic, Comparison};

impl Arithmetic {
    #[inline]
    pub(crate) fn apply(self, left: f64, right: f64) -> f64 {
        match self {
            Self::Add => left + right,
            Self::Subtract => left - right,
            Self::Multiply => left * right,
            Self::Divide => left / right,
        }
    }
}

impl Comparison {
    #[inline]
    pub(crate) fn holds<T: PartialOrd>(self, left: T, right: T) -> bool {
        match self {
            Self::Less => left < right,
            Self::LessOrEqual => left <= right,
            Self::Equal => left == right,
            Self::NotEqual => left != right,
            Self::GreaterOrEqual => left >= right,
            Self::Greater => left > right,
        }
    }

    /// The comparison that says the same with its operands swapped.
    pub(crate) fn mirrored(self) -> Self {
        match self {
            Self::Less => Self::Greater,
            Self::LessOrEqual => Self::GreaterOrEqual,
            Self::GreaterOrEqual => Self::LessOrEqual,
            Self::Greater => Self::Less,
            symmetric => symmetric,
        }
    }

    /// The opposite comparison, between numbers.
    pub(crate) fn negated(self) -> Self {
        match self {
            Self::Less => Self::GreaterOrEqual,
            Self::LessOrEqual => Self::Greater,
            Self::Equal => Self::NotEqual,
            Self::NotEqual => Self::Equal,
            Self::GreaterOrEqual => Self::Less,
            Self::Greater => Self::LessOrEqual,
        }
    }
}

#[inline]
pub(crate) fn truth(holds: bool) -> f64 {
    f64::from(u8::from(holds))
}

/// An interval times or over a double, to the nearest tick. `None` if that is out of range.
pub(crate) fn scale(operator: Arithmetic, length: Ticks, factor: f64) -> Option<Ticks> {
    let scaled = operator.apply(length as f64, factor).round();
    (scaled.abs() < Ticks::MAX as f64).then_some(scaled as Ticks)
}

/// The sum or difference of two times. `None` if that is out of range.
pub(crate) fn shift(operator: Arithmetic, left: Ticks, right: Ticks, gives_timestamp: bool) -> Option<Ticks> {
    let result = if operator == Arithmetic::Add { left.checked_add(right) } else { left.checked_sub(right) };
    // `MIN` is left out so that every interval can be negated.
    let range = if gives_timestamp { EARLIEST..=LATEST } else { -Ticks::MAX..=Ticks::MAX };
    result.filter(|ticks| range.contains(ticks))
}
