//! Lengths of time: a number, `1h 5m`, `PT5M`, `01:05:00`, `2-01:05:00` or `7 days, 0:00:00`.

use super::ValueError::{self, Ambiguous, Invalid};
use super::{Reading, number};
use crate::base::time::{DAY, HOUR, Length, MINUTE, SECOND, YEAR};

const NOT_A_DURATION: ValueError = Invalid("is not a duration such as `90`, `1h 5m`, `PT5M` or `01:05:00`");
const NEGATIVE: ValueError = Invalid("is negative");

pub(crate) fn duration(text: &str) -> Reading<Length> {
    duration_with(text, SECOND, number)
}

/// A bare number counts in `unit`.
#[inline]
pub(crate) fn duration_with(text: &str, unit: Length, number: impl Fn(&str) -> Reading<f64>) -> Reading<Length> {
    let ticks = match number(text) {
        Ok(count) => count * unit.ticks() as f64,
        Err(cause) if !text.contains(|c: char| c == ':' || c.is_alphabetic()) => return Err(cause),
        Err(_) => spelled(&text.trim().to_lowercase(), &number)?,
    };
    // Azure writes "no limit" as 29,000 years, which must not overflow.
    if ticks < 0.0 { Err(NEGATIVE) } else { Ok(Length::from_ticks((ticks + 0.5) as i64).min(Length::LONGEST)) }
}

fn spelled(text: &str, number: &dyn Fn(&str) -> Reading<f64>) -> Reading<f64> {
    if text.starts_with('-') {
        return Err(NEGATIVE);
    }
    match text.matches(':').count() {
        0 => {}
        1 => return Err(Ambiguous("it may be hours and minutes, or minutes and seconds; write `HH:MM:SS`")),
        _ => return clock(text).ok_or(NOT_A_DURATION),
    }
    if let Some(rest) = text.strip_prefix('p') {
        return iso_8601(&rest.replace(',', ".")).ok_or(NOT_A_DURATION);
    }
    // The mark in `1,200 s` is read as it would be without the unit.
    let mut plain = String::new();
    for part in text.replace(", ", " ").split_inclusive(char::is_alphabetic) {
        let amount = part.trim_end_matches(char::is_alphabetic);
        if amount.contains([',', '.']) {
            let ambiguous = |cause| if matches!(cause, Ambiguous(_)) { cause } else { NOT_A_DURATION };
            plain += &format!(" {}{}", number(amount.trim()).map_err(ambiguous)?, &part[amount.len()..]);
        } else {
            plain += part;
        }
    }
    let length = humantime::parse_duration(&plain).map_err(|_| NOT_A_DURATION)?;
    Ok(Length::from(length).ticks() as f64)
}

fn amount(text: &str, unit: Length) -> Option<f64> {
    if !text.bytes().all(|byte| byte.is_ascii_digit() || byte == b'.') {
        return None;
    }
    Some(text.parse::<f64>().ok()? * unit.ticks() as f64)
}

fn clock(text: &str) -> Option<f64> {
    let [head, minutes, seconds] = text.split(':').collect::<Vec<_>>()[..] else { return None };
    let (days, hours) = [" days, ", " day, ", " days ", " day ", "-", "."]
        .iter()
        .find_map(|joint| head.split_once(joint))
        .unwrap_or(("0", head));
    let minutes = amount(minutes, MINUTE).filter(|&ticks| ticks < HOUR.ticks() as f64)?;
    let seconds = amount(&seconds.replace(',', "."), SECOND).filter(|&ticks| ticks < MINUTE.ticks() as f64)?;
    Some(amount(days, DAY)? + amount(hours, HOUR)? + minutes + seconds)
}

fn iso_8601(text: &str) -> Option<f64> {
    let (mut date, mut clock) = text.split_once('t').unwrap_or((text, ""));
    let take = |rest: &mut &str, (letter, unit): (char, Length)| {
        let Some((count, after)) = rest.split_once(letter) else { return Some(0.0) };
        *rest = after;
        amount(count, unit)
    };
    let days: f64 =
        [('y', YEAR), ('w', DAY * 7), ('d', DAY)].into_iter().map(|unit| take(&mut date, unit)).sum::<Option<_>>()?;
    let rest: f64 = [('h', HOUR), ('m', MINUTE), ('s', SECOND)]
        .into_iter()
        .map(|unit| take(&mut clock, unit))
        .sum::<Option<_>>()?;
    (date.is_empty() && clock.is_empty() && text.len() > 1).then_some(days + rest)
}
