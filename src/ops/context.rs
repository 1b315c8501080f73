//! What a running command can ask of its front end, and tell it.

use rustc_hash::FxHashSet;
use std::fmt;

use crate::input::workspace::{Files, Workspace};
use crate::lint::Severity;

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
    pub(crate) fn new(message: impl Into<String>) -> Self {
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
    pub(super) files: Workspace<'a>,
    pub(super) monitor: &'a dyn Monitor,
    notes: Vec<Note>,
    said: FxHashSet<String>,
}

impl Default for Context<'_> {
    fn default() -> Self {
        Self::new(&(), &())
    }
}

impl<'a> Context<'a> {
    pub fn new(files: &'a dyn Files, monitor: &'a dyn Monitor) -> Self {
        Self { files: Workspace::new(files), monitor, notes: Vec::new(), said: FxHashSet::default() }
    }

    /// Does some work again, without telling what was told the first time.
    pub(super) fn quietly<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> T {
        let told = (
            std::mem::replace(&mut self.monitor, &()),
            std::mem::take(&mut self.notes),
            std::mem::take(&mut self.said),
        );
        let result = work(self);
        (self.monitor, self.notes, self.said) = told;
        result
    }

    /// The notes that no response has taken, which are those of a command that failed.
    pub fn take_notes(&mut self) -> Vec<Note> {
        self.said.clear();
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
        if severity == Severity::Error || self.said.insert(message.clone()) {
            let note = Note { severity, message };
            self.monitor.note(&note);
            self.notes.push(note);
        }
    }
}
