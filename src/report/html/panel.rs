//! Parts of the reports for the playground, whose page has the same style sheet.

use maud::{Markup, html};

use super::chart::{self, Frame};
use super::page::{self, prose, table};
use super::{breakdowns, inference, key_figures, simulated};
use crate::ops::recommend::Recommendation;
use crate::ops::simulate::SimulateResponse;
use crate::ops::{Note, Run};
use crate::report::comparison;

/// Both runs must have kept their tracks, and be of the same workload.
pub fn simulation(SimulateResponse { run, notes }: &SimulateResponse, pinned: Option<&Run>) -> String {
    let runs: Vec<&Run> = pinned.into_iter().chain([run]).collect();
    let end = runs.iter().map(|run| run.summary.detail.end).max().unwrap_or_default();
    let frame = Frame::around(run.summary.detail.start, end, runs.iter().map(|run| &run.tracks)).with_values();
    let report = simulated(String::new(), &[run], false, &[]);
    let panel = html! {
        p.quiet { (report.subtitle) }
        (page::key_figures(&key_figures(run)))
        (said(notes))
        (page::findings(&report.findings))
        (chart::over_time(&run.tracks, pinned.map(|pinned| &pinned.tracks), &frame))
        @if let Some(pinned) = pinned {
            h3 { "Against the pinned run" }
            (table(&comparison::table(&[("pinned", &pinned.summary), ("now", &run.summary)])))
        }
        h3 { "How long tasks waited" }
        (chart::waits(&run.summary))
        (breakdowns(&[run]))
        (inference(&[run]))
        details {
            summary { "Settings and assumptions" }
            (page::settings(&report.settings))
            ul { @for assumption in &report.assumptions { li { (prose(assumption)) } } }
        }
    };
    panel.into_string()
}

pub fn recommendation(answer: &Recommendation) -> String {
    let figures = page::key_figures(&super::recommendation::key_figures(answer));
    html! { (figures) (said(&answer.notes)) (super::recommendation::headline(answer)) }.into_string()
}

fn said(notes: &[Note]) -> Markup {
    html! { @for note in notes { p class=(note.severity) { (prose(&note.to_string())) } } }
}
