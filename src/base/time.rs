//! Time as whole ticks of 100 ns, the resolution of the formula language.

use std::time::Duration;

use chrono::{DateTime, SecondsFormat, Utc};

/// A length of time, or an instant counted from 1970-01-01T00:00:00Z.
pub(crate) type Ticks = i64;

pub(crate) const MILLISECOND: Ticks = 10_000;
pub(crate) const SECOND: Ticks = 1_000 * MILLISECOND;
pub(crate) const MINUTE: Ticks = 60 * SECOND;
pub(crate) const HOUR: Ticks = 60 * MINUTE;
pub(crate) const DAY: Ticks = 24 * HOUR;
pub(crate) const YEAR: Ticks = 365 * DAY;

/// The years 1 to 9999.
pub(crate) const EARLIEST: Ticks = -62_135_596_800 * SECOND;
pub(crate) const LATEST: Ticks = 253_402_300_800 * SECOND - 1;

/// The longest recording or simulated run.
pub(crate) const MAX_SPAN: Ticks = 5 * YEAR;

#[inline]
pub(crate) fn instant(time: DateTime<Utc>) -> Ticks {
    let seconds = time.timestamp().clamp(EARLIEST / SECOND, LATEST / SECOND);
    seconds * SECOND + Ticks::from(time.timestamp_subsec_nanos() / 100)
}

pub(crate) fn date_time(instant: Ticks) -> DateTime<Utc> {
    let nanos = instant.rem_euclid(SECOND) as u32 * 100;
    DateTime::from_timestamp(instant.div_euclid(SECOND), nanos).unwrap_or_default()
}

/// Capped at 10,000 years, so that adding a length to an instant cannot overflow.
#[inline]
pub(crate) fn length(duration: Duration) -> Ticks {
    duration.as_secs().min((10_000 * YEAR / SECOND) as u64) as Ticks * SECOND
        + Ticks::from(duration.subsec_nanos() / 100)
}

pub(crate) fn duration(length: Ticks) -> Duration {
    let length = length.max(0);
    Duration::new((length / SECOND) as u64, (length % SECOND) as u32 * 100)
}

pub(crate) fn seconds(length: Ticks) -> f64 {
    length as f64 / SECOND as f64
}

/// RFC 3339, with a fraction only when there is one.
pub(crate) fn stamp(instant: Ticks) -> String {
    let text = date_time(instant).to_rfc3339_opts(SecondsFormat::Nanos, true);
    format!("{}Z", text.trim_end_matches(['Z', '0']).trim_end_matches('.'))
}

/// The same, cut to the second, for sentences.
pub(crate) fn moment(instant: Ticks) -> String {
    date_time(instant).to_rfc3339_opts(SecondsFormat::Secs, true)
}

/// With milliseconds, as Azure prints a timestamp.
pub(crate) fn azure_stamp(instant: Ticks) -> String {
    date_time(instant).to_rfc3339_opts(SecondsFormat::Millis, true)
}

/// A length for people, such as `1h 5m`, to the second once it reaches a minute.
pub(crate) fn spoken(length: Ticks) -> String {
    if length < MINUTE {
        return format!("{}s", (length / MILLISECOND) as f64 / 1_000.0);
    }
    let mut rest = length.saturating_add(SECOND / 2);
    let mut parts = Vec::new();
    for (unit, suffix) in [(DAY, 'd'), (HOUR, 'h'), (MINUTE, 'm'), (SECOND, 's')] {
        if rest >= unit {
            parts.push(format!("{}{suffix}", rest / unit));
        }
        rest %= unit;
    }
    parts.join(" ")
}
