//! Reports as one HTML file that needs no network and runs no script.

mod chart;
mod front;
mod page;

use maud::{Markup, html};

use super::wording::format_seconds;
use super::{comparison, setup, summary, tuning};
use crate::base::words::{amount, counted, grouped};
use crate::ops::compare::CompareResponse;
use crate::ops::replay::ReplayResponse;
use crate::ops::simulate::SimulateResponse;
use crate::ops::tune::Search;
use crate::ops::{Note, Run, Setup};
use crate::sim::Summary;
use chart::Frame;
use page::{KeyFigure, Page, prose, table};

const LANGUAGE: &str =
    "Where Azure does not say how a formula behaves, the manual's language page lists what is assumed.";
const MODEL: [&str; 4] = [
    "This is a model, not a bill. Azure publishes only part of how a pool behaves, and the manual's simulation page \
     lists what is assumed.",
    "The pool starts empty at the first submission. A node is billed from its request until its removal, except while \
     preempted or deallocated.",
    "Tasks arrive when they were recorded and run as long as they did. A trace holds no dependencies, so a longer \
     wait does not delay later submissions.",
    "Shrinking is assumed to remove nodes that are not ready, then idle ones, then the least busy.",
];

fn figures(summary: &Summary, setup: &Setup) -> Vec<KeyFigure> {
    let idle = summary::idle_share(summary).map(|share| format!("{share} idle; ")).unwrap_or_default();
    let (p95, longest) = summary.wait_seconds.map_or(("none".to_owned(), "no task started".to_owned()), |waits| {
        (
            format_seconds(waits.p95),
            format!("mean {}, longest {}", format_seconds(waits.mean), format_seconds(waits.max)),
        )
    });
    let no_price = summary.cost.is_none().then(|| summary::cost(summary, setup));
    vec![
        (
            "Cost",
            summary.cost.map_or("no price".to_owned(), amount),
            no_price.into_iter().chain(summary::left_out(summary, setup)).collect::<Vec<_>>().join("; "),
        ),
        (
            "Node-hours",
            amount(summary.node_hours.total),
            format!("{idle}the work itself is {}", amount(summary.detail.work)),
        ),
        ("p95 wait", p95, longest),
        ("Tasks", grouped(summary.tasks.submitted), summary::fates(summary)),
        ("Peak nodes", grouped(summary.peak_nodes), format!("{} at the end", grouped(summary.final_nodes))),
        (
            "Makespan",
            summary.makespan_seconds.map_or("none".to_owned(), format_seconds),
            format!(
                "{}, {} failed",
                counted(summary.evaluations.total, "evaluation"),
                grouped(summary.evaluations.failed)
            ),
        ),
    ]
}

/// What every report on simulations has. All charts share their axes, so that they can be compared.
fn simulated<'a>(title: String, runs: &'a [Run], setup: &Setup, notes: &'a [Note]) -> Page<'a> {
    let end = runs.iter().map(|run| run.summary.detail.end).max().unwrap_or_default();
    let frame = Frame::around(runs[0].summary.detail.start, end, runs.iter().map(|run| &run.tracks));
    let named = |run: &Run, what: &str| if runs.len() > 1 { format!("{}: {what}", run.name) } else { what.to_owned() };
    let findings = runs.iter().flat_map(|run| {
        run.summary.findings.iter().map(move |finding| (named(run, finding.rule), finding.message.clone()))
    });
    let charts = html! {
        h2 { "Over time" }
        @for run in runs {
            @if runs.len() > 1 { h3 { (run.name) } }
            (chart::over_time(&run.tracks, &frame))
        }
        h2 { "How long tasks waited" }
        div.columns { @for run in runs { div { @if runs.len() > 1 { h3 { (run.name) } } (chart::waits(&run.summary)) } } }
    };
    Page {
        title,
        subtitle: format!("{}; {}", setup.origin, setup::line(setup)),
        figures: Vec::new(),
        headline: html! {},
        findings: findings.collect(),
        body: charts,
        formulas: runs.iter().map(|run| (run.name.as_str(), run.formula.as_str())).collect(),
        settings: setup::rows(setup, true),
        assumptions: notes.iter().map(|note| note.message.as_str()).chain(MODEL).collect(),
    }
}

pub fn simulation(SimulateResponse { run, setup, notes }: &SimulateResponse) -> String {
    Page {
        figures: figures(&run.summary, setup),
        ..simulated(format!("Simulation of {}", run.name), std::slice::from_ref(run), setup, notes)
    }
    .render()
}

pub fn comparison(CompareResponse { runs, floor, setup, notes }: &CompareResponse) -> String {
    // Whole paths would not fit on a phone, so the table has the files' stems where those differ.
    let mut columns = comparison::columns(runs);
    let stems: Vec<&str> = columns
        .iter()
        .map(|(name, _)| name.rsplit(['/', '\\']).next().unwrap_or(name).trim_end_matches(".formula"))
        .collect();
    if stems.iter().collect::<std::collections::BTreeSet<_>>().len() == stems.len() {
        for ((name, _), stem) in columns.iter_mut().zip(stems) {
            *name = stem;
        }
    }
    let headline = html! {
        (table(&comparison::table(&columns)))
        p { (comparison::floor_sentence(*floor)) }
    };
    Page { headline, ..simulated(format!("Comparison of {} formulas", runs.len()), runs, setup, notes) }.render()
}

/// The search must have been asked for tracks.
pub fn tuning(search: &Search) -> String {
    let page = simulated(format!("Tuning of {}", search.name), &search.runs, &search.setup, &search.notes);
    let headline = html! {
        @for (index, sentence) in tuning::verdict(search).iter().enumerate() { p.lead[index == 0] { (prose(sentence)) } }
        (table(&tuning::comparison_table(search)))
        p { (comparison::floor_sentence(search.floor)) }
        @if let Some((sentence, figures)) = search.holdout.as_ref().map(tuning::holdout) {
            h2 { "Held out" }
            p { (prose(&sentence)) }
            (table(&figures))
        }
    };
    let body: Markup = html! {
        (page.body)
        @if !search.tuning.front.is_empty() {
            h2 { "The front" }
            p { "No candidate beats these on both " (search.tuning.objective.name()) " and p95 wait." }
            (front::chart(search))
            (table(&tuning::front_table(search, 40)))
        }
    };
    Page { headline, body, ..page }.render()
}

pub fn replay(ReplayResponse { formula, span, tally, tracks, setup, notes, .. }: &ReplayResponse) -> String {
    let name = &formula.file;
    let failure = tally.first_failure.iter().map(|(at, error)| {
        let advice = error.help().map(|help| format!(" To fix it, {help}")).unwrap_or_default();
        (
            "evaluations-failed".to_owned(),
            format!(
                "{} of {} failed, first at {}: {error}.{advice}",
                grouped(tally.failed),
                grouped(tally.evaluations),
                at
            ),
        )
    });
    let last = format!("{} dedicated, {} spot", grouped(tally.last.dedicated), grouped(tally.last.low_priority));
    Page {
        title: format!("Replay of {name}"),
        subtitle: format!("{}; {} from {}", setup.origin, (span.1 - span.0), span.0),
        figures: vec![
            ("Evaluations", grouped(tally.evaluations), format!("{} failed", grouped(tally.failed))),
            ("Peak target", grouped(tally.peak), "nodes of both kinds".to_owned()),
            ("Last target", grouped(tally.last.total()), last),
        ],
        headline: html! {},
        findings: failure.collect(),
        body: html! {
            h2 { "Over time" }
            (chart::over_time(tracks, &Frame::around(span.0, span.1, [tracks].into_iter())))
        },
        formulas: vec![(name, formula.source.text())],
        settings: setup::rows(setup, false),
        assumptions: notes.iter().map(|note| note.message.as_str()).chain([LANGUAGE]).collect(),
    }
    .render()
}
