//! Sizes, booleans, and resources whose kind shows only in their spelling.

use super::ValueError::{Ambiguous, Invalid};
use super::{Reading, number};
use crate::pool::Quantity;

pub(crate) fn flag(text: &str) -> Reading<bool> {
    match text.trim().to_lowercase().as_str() {
        "true" | "yes" | "on" | "enabled" | "1" => Ok(true),
        "false" | "no" | "off" | "disabled" | "0" => Ok(false),
        _ => Err(Invalid("is neither true nor false")),
    }
}

/// Bytes, from a number with a unit. Units are powers of 1,024, as in PBS and Nextflow.
fn size(text: &str, number: impl Fn(&str) -> Reading<f64>) -> Option<Reading<u64>> {
    let (amount, unit) = text.split_at(text.find(char::is_alphabetic)?);
    let unit = unit.to_lowercase();
    // PBS also counts in words of 8 bytes.
    let (unit, bytes_each) = unit.strip_suffix('w').map_or((unit.as_str(), 1.0), |prefix| (prefix, 8.0));
    let prefix = unit.strip_suffix("ib").filter(|prefix| !prefix.is_empty()).or(unit.strip_suffix('b')).unwrap_or(unit);
    let power = ["", "k", "m", "g", "t", "p"].iter().position(|known| *known == prefix)?;
    match number(amount.trim_end()) {
        Ok(amount) if amount >= 0.0 => Some(Ok((amount * bytes_each * 1_024_f64.powi(power as i32)).round() as u64)),
        Err(cause @ Ambiguous(_)) => Some(Err(cause)),
        _ => None,
    }
}

pub(crate) fn memory(text: &str) -> Reading<u64> {
    memory_with(text, number)
}

/// A bare number is bytes, unless it is so small that a unit must have been forgotten.
pub(crate) fn memory_with(text: &str, number: impl Fn(&str) -> Reading<f64>) -> Reading<u64> {
    match number(text) {
        Ok(bytes) if bytes == 0.0 || bytes >= 1_048_576.0 => Ok(bytes as u64),
        Ok(_) => Err(Invalid("needs a unit, as in `16GB`")),
        Err(_) => size(text.trim(), number).unwrap_or(Err(Invalid("is not a size such as `16GB` or `512mb`"))),
    }
}

pub(crate) fn quantity(text: &str) -> Quantity {
    // CycleCloud writes the kind of a size before it.
    let text = text.trim().trim_start_matches("memory::").trim_start_matches("size::");
    match (number(text), size(text, number)) {
        (Ok(count), _) => Quantity::Count(count),
        (_, Some(Ok(bytes))) => Quantity::Size(bytes),
        _ => text.to_lowercase().parse().map_or_else(|_| Quantity::Text(text.to_owned()), Quantity::Flag),
    }
}
