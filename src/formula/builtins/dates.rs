//! The two spellings of a time that `time("…")` accepts.

use chrono::{DateTime, Datelike};

use crate::base::time::Instant;
use crate::base::words::excerpt;
use crate::formula::diagnostic::{Problem, ProblemKind, Span};

const MAX_FRACTION_DIGITS: usize = 7;

/// A W3C-DTF or RFC 1123 time.
pub(crate) fn parse(text: &str) -> Option<Instant> {
    if fraction_digits(text) > MAX_FRACTION_DIGITS {
        return None;
    }
    // W3C-DTF is RFC 3339 in which trailing parts may be left out.
    let complete = match (text.len(), text.split_at_checked(16)) {
        (4, _) => format!("{text}-01-01T00:00:00Z"),
        (7, _) => format!("{text}-01T00:00:00Z"),
        (10, _) => format!("{text}T00:00:00Z"),
        (_, Some((minutes, zone))) if !zone.starts_with(':') => format!("{minutes}:00{zone}"),
        _ => text.to_owned(),
    };
    let parsed = match DateTime::parse_from_rfc3339(&complete) {
        Ok(w3c) if complete.contains('T') => w3c.to_utc(),
        _ => DateTime::parse_from_rfc2822(text).ok()?.to_utc(),
    };
    (1..=9_999).contains(&parsed.year()).then(|| Instant::from(parsed))
}

fn fraction_digits(text: &str) -> usize {
    text.split_once('.').map_or(0, |(_, fraction)| fraction.bytes().take_while(u8::is_ascii_digit).count())
}

pub(crate) fn bad_time(text: &str, span: Span) -> Problem {
    let help = if fraction_digits(text) > MAX_FRACTION_DIGITS {
        "cut the fraction of a second to 6 digits; Azure is known to refuse 9"
    } else if parse(&format!("{text}Z")).is_some() {
        "add a zone, such as `Z`"
    } else {
        "write it like `2026-03-02T09:00:00Z` or `Mon, 02 Mar 2026 09:00:00 GMT`"
    };
    Problem::new(ProblemKind::BadTime, span, format!("`{}` is not a time that a formula accepts", excerpt(text)))
        .help(help)
}
