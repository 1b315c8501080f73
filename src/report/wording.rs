//! Lengths and paragraphs, as every report writes them.

use std::time::Duration;

use textwrap::{Options, WordSplitter};

use crate::base::time::Length;

const LINE_WIDTH: usize = 100;

pub(super) fn format_duration(duration: Duration) -> String {
    Length::from(duration).to_string()
}

/// From a second up, to a tenth of one.
pub(super) fn format_seconds(seconds: f64) -> String {
    let rounded = if seconds < 1.0 { seconds } else { (seconds * 10.0).round() / 10.0 };
    Length::from_seconds(rounded).to_string()
}

/// A paragraph broken into lines that each begin with `indent`. Words stay whole, since some are flags.
pub(super) fn wrapped(text: &str, indent: &str) -> String {
    let options = Options::new(LINE_WIDTH).initial_indent(indent).subsequent_indent(indent);
    let words: Vec<&str> = text.split_whitespace().collect();
    textwrap::fill(&words.join(" "), options.break_words(false).word_splitter(WordSplitter::NoHyphenation)) + "\n"
}
