//! One simulation, for a person to read in ten seconds.

use super::setup::Setup;
use super::table::Table;
use super::tracks::Tracks;
use super::{spoken_seconds, wrapped};
use crate::base::words::{amount, counted, grouped};
use crate::pool::Unschedulable;
use crate::sim::{FIGURES, Summary};

const CHART_WIDTH: usize = 60;

/// A formula and its simulation.
pub(crate) struct Run {
    pub(crate) name: String,
    pub(crate) formula: String,
    pub(crate) summary: Summary,
    pub(crate) tracks: Tracks,
}

pub(super) fn idle_share(summary: &Summary) -> Option<String> {
    (summary.node_hours.total > 0.0)
        .then(|| format!("{:.0}%", 100.0 * summary.node_hours.idle / summary.node_hours.total))
}

pub(super) fn fates(summary: &Summary) -> String {
    let tasks = summary.tasks;
    let others = [(tasks.failed, "failed"), (tasks.unschedulable, "unschedulable"), (tasks.unfinished, "unfinished")];
    let fates = [(tasks.succeeded, "succeeded")].into_iter().chain(others.into_iter().filter(|(count, _)| *count > 0));
    let requeues = (tasks.requeues > 0).then(|| counted(tasks.requeues, "requeue"));
    fates.map(|(count, fate)| format!("{} {fate}", grouped(count))).chain(requeues).collect::<Vec<_>>().join(", ")
}

/// The work that the cost does not cover, if there is any.
pub(super) fn left_out(summary: &Summary, setup: &Setup<'_>) -> Option<String> {
    let is_ignoring = setup.description.pool.unschedulable == Unschedulable::Ignore;
    let parts = [
        (if is_ignoring { summary.tasks.unschedulable } else { 0 }, "that can never run"),
        (summary.skipped_tasks, "held or without a run time"),
        (summary.tasks.unfinished, "still unfinished"),
    ];
    let parts: Vec<String> = parts
        .into_iter()
        .filter(|(count, _)| *count > 0)
        .map(|(count, why)| format!("{} {why}", counted(count, "task")))
        .collect();
    (!parts.is_empty()).then(|| format!("left out: {}", parts.join(", ")))
}

pub(super) fn cost(summary: &Summary, setup: &Setup<'_>) -> String {
    let pool = &setup.description.pool;
    let missing =
        if pool.price.is_none() && (summary.node_hours.dedicated > 0.0 || summary.node_hours.low_priority == 0.0) {
            "--price"
        } else {
            "--spot-price"
        };
    summary.cost.map_or_else(|| format!("unknown without {missing}"), amount)
}

pub(super) fn period(summary: &Summary) -> String {
    format!("{} from {}", (summary.detail.end - summary.detail.start), summary.detail.start)
}

pub(crate) fn text(Run { name, summary, tracks, .. }: &Run, setup: &Setup<'_>) -> String {
    let hours = summary.node_hours;
    let waits = summary.wait_seconds.map_or("no task started".to_owned(), |waits| {
        let [mean, p50, p95, max] = [waits.mean, waits.p50, waits.p95, waits.max].map(spoken_seconds);
        format!("mean {mean}, median {p50}, p95 {p95}, longest {max}")
    });
    let kinds = (hours.low_priority > 0.0)
        .then(|| format!(" ({} dedicated, {} spot)", amount(hours.dedicated), amount(hours.low_priority)));
    let idle = idle_share(summary).map(|share| format!(", {share} idle"));
    let rows = [
        ("pool", setup.line()),
        ("tasks", format!("{} submitted: {}", grouped(summary.tasks.submitted), fates(summary))),
        ("waits", waits),
        ("makespan", summary.makespan_seconds.map_or("no task finished".to_owned(), spoken_seconds)),
        (
            "node-hours",
            format!(
                "{}{}{}; the work itself is {}",
                amount(hours.total),
                kinds.unwrap_or_default(),
                idle.unwrap_or_default(),
                amount(summary.detail.work)
            ),
        ),
        (
            "cost",
            cost(summary, setup) + &left_out(summary, setup).map(|tasks| format!("; {tasks}")).unwrap_or_default(),
        ),
        (
            "evaluations",
            format!("{}, {} failed", grouped(summary.evaluations.total), grouped(summary.evaluations.failed)),
        ),
        ("", String::new()),
        ("queue", format!("{}  peak {}", tracks.queued.sparkline(CHART_WIDTH), grouped(tracks.queued.peak() as u64))),
        (
            "nodes",
            format!(
                "{}  peak {}, last {}",
                tracks.nodes.sparkline(CHART_WIDTH),
                grouped(summary.peak_nodes),
                grouped(summary.final_nodes)
            ),
        ),
        ("", period(summary)),
    ];
    let table = Table::headless(rows.map(|(label, value)| [label.to_owned(), value])).text();
    let findings = if summary.findings.is_empty() { "\nno findings\n".to_owned() } else { findings(summary, "") };
    format!("{name} on {}\n\n{table}{findings}", setup.origin)
}

pub(super) fn findings(summary: &Summary, prefix: &str) -> String {
    summary
        .findings
        .iter()
        .map(|finding| format!("\n{prefix}{}:\n{}", finding.rule, wrapped(&finding.message, "  ")))
        .collect()
}

/// A row for each summary: its own leading cells, then every figure under its JSON key.
pub(crate) fn csv<'a>(leading: &[&str], runs: impl IntoIterator<Item = (Vec<String>, &'a Summary)>) -> String {
    let header = leading.iter().copied().chain(FIGURES.iter().map(|figure| figure.0));
    let row = |(mut cells, summary): (Vec<String>, &Summary)| {
        cells.extend(FIGURES.iter().map(|figure| figure.1(summary).map(|value| value.to_string()).unwrap_or_default()));
        cells
    };
    Table::new(header, runs.into_iter().map(row)).csv()
}
