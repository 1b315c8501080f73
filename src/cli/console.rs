//! Results go to standard output; notes, warnings, errors and progress to standard error.

use std::fmt::Display;
use std::io::{self, BufWriter, Stdout, Write};
use std::process::ExitCode;

use anstream::{AutoStream, ColorChoice};
use indicatif::{ProgressBar, ProgressStyle};

use super::Ending;
use crate::input::InputError;

/// Why a command stopped early.
pub(super) enum Failure {
    /// Bad usage or unreadable input.
    Usage(String),
    /// The formula does not compile. The text is ready to print.
    Formula(String),
}

impl Failure {
    pub(super) fn usage(message: impl Display) -> Self {
        Failure::Usage(message.to_string())
    }

    pub(super) fn input(file: &str, error: &InputError) -> Self {
        Failure::Usage(format!(
            "{file}{}: {}",
            error.line().map(|line| format!(":{line}")).unwrap_or_default(),
            error.message
        ))
    }
}

pub(super) struct Console {
    out: BufWriter<Stdout>,
    /// The first failure to write. Nothing is written after it.
    written: io::Result<()>,
    /// Every note and warning so far, for reports.
    pub(super) remarks: Vec<String>,
    /// Every file that was read, so that none is overwritten by mistake.
    pub(super) inputs: Vec<std::path::PathBuf>,
}

impl Console {
    pub(super) fn new() -> Self {
        Self { out: BufWriter::new(io::stdout()), written: Ok(()), remarks: Vec::new(), inputs: Vec::new() }
    }

    pub(super) fn print(&mut self, text: &str) {
        if self.written.is_ok() {
            self.written = self.out.write_all(text.as_bytes());
        }
    }

    pub(super) fn print_styled(&mut self, text: &str) {
        match AutoStream::choice(&io::stdout()) {
            ColorChoice::Never => self.print(&anstream::adapter::strip_str(text).to_string()),
            _ => self.print(text),
        }
    }

    /// Writes to standard error, after whatever results came before.
    pub(super) fn tell(&mut self, text: &str) {
        self.flush();
        // With standard error gone there is nowhere left to complain.
        anstream::stderr().write_all(text.as_bytes()).ok();
    }

    pub(super) fn note(&mut self, note: impl Into<String>) {
        self.remark("note", note.into());
    }

    pub(super) fn warn(&mut self, warning: impl Into<String>) {
        self.remark("warning", warning.into());
    }

    fn remark(&mut self, kind: &str, remark: String) {
        if !self.remarks.contains(&remark) {
            self.tell(&format!("{kind}: {remark}\n"));
            self.remarks.push(remark);
        }
    }

    /// Says what went wrong, and returns the exit status for it.
    pub(super) fn fail(&mut self, failure: Failure) -> u8 {
        let (text, status) = match failure {
            Failure::Usage(message) => (format!("error: {message}\n"), 2),
            Failure::Formula(text) => (text, 1),
        };
        self.tell(&text);
        status
    }

    fn flush(&mut self) {
        if self.written.is_ok() {
            self.written = self.out.flush();
        }
    }

    pub(super) fn finish(mut self, ending: Ending) -> ExitCode {
        self.flush();
        let ending = match &self.written {
            Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
                Err(Failure::usage(format!("cannot write to standard output: {error}")))
            }
            _ => ending,
        };
        ending.map_or_else(|failure| self.fail(failure), |has_held| u8::from(!has_held)).into()
    }
}

/// Drawn only on a terminal, and cleared when it is dropped.
pub(super) fn progress_bar(length: usize, unit: &str) -> ProgressBar {
    let style = ProgressStyle::with_template(&format!("{{bar:40}} {{human_pos}}/{{human_len}} {unit}, {{eta}} left"));
    ProgressBar::new(length as u64).with_style(style.unwrap_or_else(|_| ProgressStyle::default_bar()))
}
