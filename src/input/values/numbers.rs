//! Numbers, with either decimal mark and with or without digit groups.

use super::Reading;
use super::ValueError::{Ambiguous, Invalid};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Decimal {
    Point,
    Comma,
}

/// A number outside a table, where a point is always the decimal mark.
pub(crate) fn number(text: &str) -> Reading<f64> {
    number_with(text, || (!text.contains(',')).then_some(Decimal::Point))
}

/// `settle` is asked for the decimal mark only if the two readings differ, as for `1,200`.
#[inline]
pub(crate) fn number_with(text: &str, settle: impl Fn() -> Option<Decimal>) -> Reading<f64> {
    let could_be_grouped = (5..=8).contains(&text.len()) && text.as_bytes()[text.len() - 4] == b'.';
    match text.parse::<f64>() {
        Ok(value) if value.is_finite() && (!could_be_grouped || settle() == Some(Decimal::Point)) => Ok(value),
        _ => either_reading(text.trim(), &settle),
    }
}

fn either_reading(text: &str, settle: &dyn Fn() -> Option<Decimal>) -> Reading<f64> {
    match (reading(text, Decimal::Point), reading(text, Decimal::Comma)) {
        (Some(point), Some(comma)) if point != comma => match settle() {
            Some(Decimal::Point) => Ok(point),
            Some(Decimal::Comma) => Ok(comma),
            None => Err(Ambiguous("its mark may start decimals or group thousands; write it without grouping")),
        },
        (point, comma) => point.or(comma).ok_or(Invalid("is not a number")),
    }
}

/// The decimal mark that a text proves, if only one makes it a number.
pub(crate) fn decimal_evidence(text: &str) -> Option<Decimal> {
    if !text.contains([',', '.']) {
        return None;
    }
    match (reading(text, Decimal::Point), reading(text, Decimal::Comma)) {
        (Some(_), None) => Some(Decimal::Point),
        (None, Some(_)) => Some(Decimal::Comma),
        _ => None,
    }
}

fn reading(text: &str, decimal: Decimal) -> Option<f64> {
    if !text.ends_with(|c: char| c.is_ascii_digit() || c == '.') {
        return None;
    }
    let (mark, group) = if decimal == Decimal::Point { ('.', ',') } else { (',', '.') };
    let (sign, digits) = text.strip_prefix(['-', '−']).map_or(("", text), |digits| ("-", digits));
    let (integer, fraction) = digits.split_once(mark).unwrap_or((digits, ""));
    let groups: Vec<&str> = integer.split([group, ' ', '\u{a0}', '\u{202f}', '\'', '’']).collect();
    let is_well_grouped = (1..=3).contains(&groups[0].len())
        && !groups[0].starts_with('0')
        && groups[1..].iter().all(|group| group.len() == 3 && group.bytes().all(|byte| byte.is_ascii_digit()));
    let point = if fraction.is_empty() { "" } else { "." };
    let value: f64 = format!("{sign}{}{point}{fraction}", groups.concat()).parse().ok()?;
    ((groups.len() == 1 || is_well_grouped) && value.is_finite()).then_some(value)
}

pub(crate) fn integer<T: TryFrom<i64>>(text: &str) -> Reading<T> {
    whole(number(text)?)
}

pub(crate) fn whole<T: TryFrom<i64>>(value: f64) -> Reading<T> {
    if value as i64 as f64 != value && value.abs() < 1e18 {
        return Err(Invalid("is not a whole number"));
    }
    within_range(value as i64)
}

#[inline]
pub(crate) fn within_range<T: TryFrom<i64>>(value: i64) -> Reading<T> {
    T::try_from(value).map_err(|_| Invalid(if value < 0 { "is negative or too small" } else { "is too large" }))
}
