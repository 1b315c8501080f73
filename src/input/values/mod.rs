//! Single values as people and spreadsheets write them. An error is the rest of a sentence
//! that begins with the value, so that callers decide whether to quote it.

mod durations;
mod numbers;
mod quantities;
mod times;

pub(crate) use durations::{duration, duration_with};
pub(crate) use numbers::{Decimal, decimal_evidence, integer, number, number_with, whole, within_range};
pub(crate) use quantities::{flag, memory, memory_with, quantity};
pub(crate) use times::{DateOrder, compact_date, date_order_evidence, time, time_with};

pub(crate) type Reading<T> = Result<T, ValueError>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub(crate) enum ValueError {
    /// It has no reading.
    #[error("{0}")]
    Invalid(&'static str),
    /// It has several, and nothing tells which is meant.
    #[error("is ambiguous: {0}")]
    Ambiguous(&'static str),
}
