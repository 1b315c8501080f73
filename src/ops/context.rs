//! What a running command can ask of its front end, and tell it.

use std::fmt;
use std::path::{Path, PathBuf};

use crate::lint::Severity;

/// The files that a request does not hold, such as the rest of a Terraform module.
pub trait Files {
    /// The files in a directory, in any order.
    fn list(&self, directory: &Path) -> Vec<PathBuf>;

    /// A file's text, or why there is none.
    fn read(&self, path: &Path) -> Result<String, String>;
}

impl Files for () {
    fn list(&self, _: &Path) -> Vec<PathBuf> {
        Vec::new()
    }

    fn read(&self, _: &Path) -> Result<String, String> {
        Err("there are no files here".to_owned())
    }
}

/// Hears of a command's notes and progress as they come. Progress may come from several threads.
#[allow(unused_variables)]
pub trait Monitor: Sync {
    fn note(&self, note: &Note) {}

    fn progress(&self, progress: Progress) {}
}

impl Monitor for () {}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Progress {
    pub done: usize,
    pub total: usize,
    /// What is counted, in the plural.
    pub unit: &'static str,
}

/// What could not be read, was left out or had to be assumed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Note {
    pub severity: Severity,
    pub message: String,
}

impl Note {
    pub(super) fn new(message: impl Into<String>) -> Self {
        Self { severity: Severity::Note, message: message.into() }
    }
}

impl fmt::Display for Note {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.severity, self.message)
    }
}

/// By default there are no further files, and nobody listens.
pub struct Context<'a> {
    pub(super) files: &'a dyn Files,
    pub(super) monitor: &'a dyn Monitor,
    notes: Vec<Note>,
}

impl Default for Context<'_> {
    fn default() -> Self {
        Self::new(&(), &())
    }
}

impl<'a> Context<'a> {
    pub fn new(files: &'a dyn Files, monitor: &'a dyn Monitor) -> Self {
        Self { files, monitor, notes: Vec::new() }
    }

    /// The notes that no response has taken, which are those of a command that failed.
    pub fn take_notes(&mut self) -> Vec<Note> {
        std::mem::take(&mut self.notes)
    }

    pub(super) fn note(&mut self, message: impl Into<String>) {
        self.add(Severity::Note, message.into());
    }

    pub(super) fn warn(&mut self, message: impl Into<String>) {
        self.add(Severity::Warning, message.into());
    }

    /// Nothing is said twice, except an error: each of those is counted.
    pub(super) fn add(&mut self, severity: Severity, message: String) {
        if severity == Severity::Error || self.notes.iter().all(|earlier| earlier.message != message) {
            let note = Note { severity, message };
            self.monitor.note(&note);
            self.notes.push(note);
        }
    }
}
