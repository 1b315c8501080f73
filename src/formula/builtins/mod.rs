//! The names that the language provides, and what its operators and functions compute.

pub(crate) mod dates;
pub(crate) mod lists;
pub(crate) mod operators;

use chrono::{Datelike, Timelike};

use crate::base::time::{DAY, HOUR, Instant, Length, MILLISECOND, MINUTE, SECOND, YEAR};

/// The share of its samples that a window demands when the formula names none.
pub(crate) const DEFAULT_DEMAND: f64 = 70.0;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Aggregate {
    Avg,
    Min,
    Max,
    Sum,
    Len,
    Norm,
    Range,
    Std,
}

/// A function of one double.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Unary {
    Lg,
    Ln,
    Log,
    Ceil,
    Floor,
    Round,
}

impl Unary {
    #[inline]
    pub(crate) fn apply(self, value: f64) -> f64 {
        match self {
            Self::Lg => value.log2(),
            Self::Ln => value.ln(),
            Self::Log => value.log10(),
            Self::Ceil => value.ceil(),
            Self::Floor => value.floor(),
            Self::Round => value.round(),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Function {
    Aggregate(Aggregate),
    Logarithm(Unary),
    Rounding(Unary),
    Percentile,
    Val,
    Vec,
    Rand,
    Time,
    Stop,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Method {
    GetSample,
    GetSamplePercent,
    Count,
    HistoryBeginTime,
    GetSamplePeriod,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Field {
    Year,
    Month,
    Day,
    Weekday,
    Hour,
    Minute,
    Second,
}

impl Field {
    pub(crate) fn of(self, instant: Instant) -> f64 {
        let at = instant.date_time();
        match self {
            Self::Year => at.year().into(),
            Self::Month => at.month().into(),
            Self::Day => at.day().into(),
            Self::Weekday => at.weekday().num_days_from_sunday().into(),
            Self::Hour => at.hour().into(),
            Self::Minute => at.minute().into(),
            Self::Second => at.second().into(),
        }
    }
}

/// A name, what it stands for, and how it is used.
pub(crate) type Builtin<T> = (&'static str, T, &'static str);

pub(crate) const FUNCTIONS: &[Builtin<Function>] = &[
    ("avg", Function::Aggregate(Aggregate::Avg), "avg(doubles and vectors)"),
    ("min", Function::Aggregate(Aggregate::Min), "min(doubles and vectors)"),
    ("max", Function::Aggregate(Aggregate::Max), "max(doubles and vectors)"),
    ("sum", Function::Aggregate(Aggregate::Sum), "sum(doubles and vectors)"),
    ("len", Function::Aggregate(Aggregate::Len), "len(doubles and vectors)"),
    ("norm", Function::Aggregate(Aggregate::Norm), "norm(doubles and vectors)"),
    ("range", Function::Aggregate(Aggregate::Range), "range(doubles and vectors)"),
    ("std", Function::Aggregate(Aggregate::Std), "std(doubles and vectors)"),
    ("lg", Function::Logarithm(Unary::Lg), "lg(doubles and vectors)"),
    ("ln", Function::Logarithm(Unary::Ln), "ln(doubles and vectors)"),
    ("log", Function::Logarithm(Unary::Log), "log(doubles and vectors)"),
    ("ceil", Function::Rounding(Unary::Ceil), "ceil(double)"),
    ("floor", Function::Rounding(Unary::Floor), "floor(double)"),
    ("round", Function::Rounding(Unary::Round), "round(double)"),
    ("percentile", Function::Percentile, "percentile(vector, 0 to 100)"),
    ("val", Function::Val, "val(vector, index)"),
    ("vec", Function::Vec, "vec(doubles and vectors)"),
    ("rand", Function::Rand, "rand()"),
    ("time", Function::Time, "time() or time(\"2026-03-02T09:00:00Z\")"),
    ("stop", Function::Stop, "stop()"),
];

pub(crate) const METHODS: &[Builtin<Method>] = &[
    (
        "GetSample",
        Method::GetSample,
        "GetSample(count), or GetSample(TimeInterval_Minute * 5 [, other bound] [, percent])",
    ),
    ("GetSamplePercent", Method::GetSamplePercent, "GetSamplePercent(TimeInterval_Minute * 5 [, other bound])"),
    ("Count", Method::Count, "Count()"),
    ("HistoryBeginTime", Method::HistoryBeginTime, "HistoryBeginTime()"),
    ("GetSamplePeriod", Method::GetSamplePeriod, "GetSamplePeriod()"),
];

pub(crate) const FIELDS: &[Builtin<Field>] = &[
    ("year", Field::Year, "time().year"),
    ("month", Field::Month, "time().month"),
    ("day", Field::Day, "time().day"),
    ("weekday", Field::Weekday, "time().weekday"),
    ("hour", Field::Hour, "time().hour"),
    ("minute", Field::Minute, "time().minute"),
    ("second", Field::Second, "time().second"),
];

pub(crate) const INTERVALS: &[(&str, Length)] = &[
    ("TimeInterval_Zero", Length::ZERO),
    ("TimeInterval_100ns", Length::TICK),
    ("TimeInterval_Microsecond", Length::from_ticks(10)),
    ("TimeInterval_Millisecond", MILLISECOND),
    ("TimeInterval_Second", SECOND),
    ("TimeInterval_Minute", MINUTE),
    ("TimeInterval_Hour", HOUR),
    ("TimeInterval_Day", DAY),
    ("TimeInterval_Week", DAY.times(7)),
    ("TimeInterval_Year", YEAR),
];

pub(crate) fn find<T>(table: &'static [Builtin<T>], name: &str) -> Option<&'static Builtin<T>> {
    table.iter().find(|builtin| builtin.0 == name)
}

pub(crate) fn names<T>(table: &'static [Builtin<T>]) -> impl Iterator<Item = &'static str> {
    table.iter().map(|builtin| builtin.0)
}

/// A length as a formula would spell it, such as `TimeInterval_Minute * 5`.
pub(crate) fn interval_expression(length: Length) -> String {
    let units = INTERVALS[1..].iter().rev().filter(|(_, unit)| *unit <= HOUR);
    let (name, unit) = units.copied().find(|&(_, unit)| length % unit == Length::ZERO).unwrap_or(INTERVALS[1]);
    format!("{name} * {}", length / unit)
}
