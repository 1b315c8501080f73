//! Text, JSON, CSV, SARIF and HTML from finished results.

use crate::base::time::Length;

pub(crate) mod audit;
pub(crate) mod check;
pub(crate) mod comparison;
pub(crate) mod evaluation;
pub(crate) mod html;
pub(crate) mod logs;
pub(crate) mod setup;
pub(crate) mod snippet;
pub(crate) mod summary;
mod table;
pub(crate) mod tracks;
pub(crate) mod tuning;
pub(crate) mod why;

const LINE_WIDTH: usize = 100;

pub(crate) fn json(value: &impl serde::Serialize) -> String {
    serde_json::to_string_pretty(value).unwrap_or_default() + "\n"
}

fn spoken_seconds(seconds: f64) -> String {
    let rounded = if seconds < 1.0 { seconds } else { (seconds * 10.0).round() / 10.0 };
    Length::from_seconds(rounded).to_string()
}

/// A paragraph broken into lines that each begin with `indent`.
fn wrapped(text: &str, indent: &str) -> String {
    let mut lines: Vec<String> = Vec::new();
    for word in text.split_whitespace() {
        match lines.last_mut().filter(|line| line.chars().count() + word.chars().count() < LINE_WIDTH) {
            Some(line) => *line += &format!(" {word}"),
            None => lines.push(format!("{indent}{word}")),
        }
    }
    lines.join("\n") + "\n"
}
