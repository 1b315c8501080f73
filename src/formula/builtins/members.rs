//! What follows a dot: the methods of a metric, and the fields of a timestamp.

use chrono::{Datelike, Timelike};

use super::Builtin;
use super::ty::Type;
use crate::base::time::Instant;

/// The share of its samples that a window demands when the formula names none.
pub(crate) const DEFAULT_DEMAND: f64 = 70.0;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Method {
    /// The newest so many samples, or those of a window, which fails if too few are there.
    GetSample,
    /// How many of a window's samples are there, from 0 to 100.
    GetSamplePercent,
    /// How many samples were ever taken.
    Count,
    /// When the first was taken.
    HistoryBeginTime,
    /// The 30 seconds between two.
    GetSamplePeriod,
}

pub(crate) const METHODS: &[Builtin<Method>] = &[
    Builtin::new(
        "GetSample",
        Method::GetSample,
        "GetSample(count), or GetSample(TimeInterval_Minute * 5 [, other bound] [, percent])",
    ),
    Builtin::new(
        "GetSamplePercent",
        Method::GetSamplePercent,
        "GetSamplePercent(TimeInterval_Minute * 5 [, other bound])",
    ),
    Builtin::new("Count", Method::Count, "Count()"),
    Builtin::new("HistoryBeginTime", Method::HistoryBeginTime, "HistoryBeginTime()"),
    Builtin::new("GetSamplePeriod", Method::GetSamplePeriod, "GetSamplePeriod()"),
];

impl Method {
    /// What it gives for such arguments, if it takes them.
    pub(crate) fn result_type(self, arguments: &[Type]) -> Option<Type> {
        use Type::{Double, Interval, Timestamp, Vector};
        let bounds = arguments.iter().take_while(|ty| matches!(ty, Interval | Timestamp)).count();
        let shape = (bounds, &arguments[bounds..]);
        let (takes_them, result) = match self {
            Self::GetSample => (matches!(shape, (0, [Double]) | (1 | 2, [] | [Double])), Vector),
            Self::GetSamplePercent => (matches!(shape, (1 | 2, [])), Double),
            Self::Count => (arguments.is_empty(), Double),
            Self::HistoryBeginTime => (arguments.is_empty(), Timestamp),
            Self::GetSamplePeriod => (arguments.is_empty(), Interval),
        };
        takes_them.then_some(result)
    }
}

/// All are in UTC.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Field {
    Year,
    Month,
    Day,
    /// From 0 for Sunday.
    Weekday,
    Hour,
    Minute,
    Second,
}

pub(crate) const FIELDS: &[Builtin<Field>] = &[
    Builtin::new("year", Field::Year, "time().year"),
    Builtin::new("month", Field::Month, "time().month"),
    Builtin::new("day", Field::Day, "time().day"),
    Builtin::new("weekday", Field::Weekday, "time().weekday"),
    Builtin::new("hour", Field::Hour, "time().hour"),
    Builtin::new("minute", Field::Minute, "time().minute"),
    Builtin::new("second", Field::Second, "time().second"),
];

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
