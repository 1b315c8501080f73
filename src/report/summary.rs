//! One simulation, for a person to read in ten seconds.

use super::setup;
use super::table::ResultTable;
use super::wording::{format_seconds, wrapped};
use crate::base::words::{amount, counted, grouped};
use crate::ops::simulate::SimulateResponse;
use crate::ops::tracks::{Track, highest};
use crate::ops::{Miss, Run, Setup};
use crate::pool::Unschedulable;
use crate::sim::{FIGURES, Summary};

const CHART_WIDTH: usize = 60;

/// One block character for each of some equal parts of a track.
fn sparkline(track: &Track) -> String {
    let (count, top) = (track.peaks.len(), track.peak().max(1.0));
    let width = CHART_WIDTH.min(count);
    let blocks = ['·', '▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'];
    let mut line = String::new();
    for part in 0..width {
        let peak = highest(&track.peaks[part * count / width..(part + 1) * count / width]);
        let height = (peak / top * 8.0).ceil() as usize;
        line.push(blocks[height]);
    }
    line
}

pub(super) fn miss_clause(Miss { condition, value }: &Miss) -> String {
    format!("`{condition}` does not hold: it is {}", value.map_or("null".to_owned(), |value| value.to_string()))
}

/// A line for each requirement that a run misses.
pub fn misses(run: &Run) -> String {
    run.misses.iter().map(|miss| format!("{}: the requirement {}\n", run.name, miss_clause(miss))).collect()
}

/// For formats that go to a program: the person at the terminal must still learn of it.
pub fn unschedulable_warning(summary: &Summary) -> String {
    match summary.findings.first() {
        Some(finding) if summary.tasks.unschedulable > 0 => format!("warning: {}\n", finding.message),
        _ => String::new(),
    }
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
pub(super) fn left_out(summary: &Summary, setup: &Setup) -> Option<String> {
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

pub(super) fn cost(summary: &Summary, setup: &Setup) -> String {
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

pub fn text(SimulateResponse { run, setup, .. }: &SimulateResponse) -> String {
    let Run { name, summary, tracks, .. } = run;
    let hours = summary.node_hours;
    let waits = summary.wait_seconds.map_or("no task started".to_owned(), |waits| {
        let [mean, p50, p95, max] = [waits.mean, waits.p50, waits.p95, waits.max].map(format_seconds);
        format!("mean {mean}, median {p50}, p95 {p95}, longest {max}")
    });
    let kinds = (hours.low_priority > 0.0)
        .then(|| format!(" ({} dedicated, {} spot)", amount(hours.dedicated), amount(hours.low_priority)));
    let idle = idle_share(summary).map(|share| format!(", {share} idle"));
    let rows = [
        ("pool", setup::line(setup)),
        ("tasks", format!("{} submitted: {}", grouped(summary.tasks.submitted), fates(summary))),
        ("waits", waits),
        ("makespan", summary.makespan_seconds.map_or("no task finished".to_owned(), format_seconds)),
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
        ("queue", format!("{}  peak {}", sparkline(&tracks.queued), grouped(tracks.queued.peak() as u64))),
        (
            "nodes",
            format!(
                "{}  peak {}, last {}",
                sparkline(&tracks.nodes),
                grouped(summary.peak_nodes),
                grouped(summary.final_nodes)
            ),
        ),
        ("", period(summary)),
    ];
    let table = ResultTable::headless(rows.map(|(label, value)| [label.to_owned(), value])).text();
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

pub fn csv(response: &SimulateResponse) -> String {
    csv_rows(&[], [(Vec::new(), &response.run.summary)])
}

/// A row for each summary: its own leading cells, then every figure under its JSON key.
pub(super) fn csv_rows<'a>(leading: &[&str], runs: impl IntoIterator<Item = (Vec<String>, &'a Summary)>) -> String {
    let header = leading.iter().copied().chain(FIGURES.iter().map(|figure| figure.0));
    let row = |(mut cells, summary): (Vec<String>, &Summary)| {
        cells.extend(FIGURES.iter().map(|figure| figure.1(summary).map(|value| value.to_string()).unwrap_or_default()));
        cells
    };
    ResultTable::new(header, runs.into_iter().map(row)).csv()
}
