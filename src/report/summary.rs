//! One simulation, for a person to read in ten seconds.

use super::audience::{Audience, PRICE, PRICES, SPOT_PRICE};
use super::figures::{self, of_noun, shown};
use super::table::ResultTable;
use super::wording::{format_seconds, wrapped};
use super::{breakdown, setup};
use crate::base::words::{amount, counted, excerpt, grouped};
use crate::ops::backlog::{Backlog, WaitCause};
use crate::ops::simulate::SimulateResponse;
use crate::ops::tracks::{Track, highest};
use crate::ops::{Note, NoteKind, Run};
use crate::sim::{Assumption, Figure, NodeHoursByUse, Summary, Turnaround, Unit, WaitCauses};

const CHART_WIDTH: usize = 60;
const PROCESSES_SHOWN: usize = 5;

/// One block character for each of some equal parts of a track.
fn sparkline(track: &Track) -> String {
    let count = track.peaks.len();
    let top = track.peak().max(1.0);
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

/// The findings that say that the figures are not of this formula doing all of the work as it was given.
pub fn grave_findings(summary: &Summary) -> Vec<Note> {
    let grave = summary
        .findings
        .iter()
        .filter(|finding| ["unschedulable", "clamped", "evaluations-failed", "stalled"].contains(&finding.rule));
    grave.map(|finding| Note::warning(NoteKind::Relayed(finding.message.clone()))).collect()
}

pub(super) fn idle_share(summary: &Summary) -> Option<String> {
    (summary.node_hours.total > 0.0)
        .then(|| format!("{:.0}%", 100.0 * summary.node_hours.idle / summary.node_hours.total))
}

pub(super) fn fates(summary: &Summary) -> String {
    let mean = |figure: Figure| summary.mean(figure).unwrap_or_default();
    let mut fates = vec![format!("{} succeeded", shown(summary, Figure::SucceededTasks))];
    let others = [
        (mean(Figure::FailedTasks), "failed"),
        (mean(Figure::UnschedulableTasks), "unschedulable"),
        (mean(Figure::UnfinishedTasks), "unfinished"),
    ];
    for (tasks, fate) in others.into_iter().filter(|&(tasks, _)| tasks > 0.0) {
        fates.push(format!("{} {fate}", Unit::Count.show(tasks)));
    }
    let requeues = mean(Figure::Requeues);
    if requeues > 0.0 {
        fates.push(of_noun(requeues, "requeue"));
    }
    fates.join(", ")
}

/// The work that the cost does not cover, if there is any.
pub(super) fn left_out(summary: &Summary) -> Option<String> {
    let not_counted = |run: &Summary| if run.if_counted.is_some() { run.tasks.unschedulable } else { 0 };
    let parts = [
        (summary.mean_of(|run| Some(not_counted(run) as f64)), "that can never run"),
        (summary.mean(Figure::SkippedTasks), "held or without a run time"),
        (summary.mean(Figure::UnfinishedTasks), "still unfinished"),
        (summary.mean_of(|run| Some(run.tasks.not_submitted as f64)), "not yet submitted"),
    ];
    let parts = parts.into_iter().filter_map(|(tasks, why)| Some((tasks.filter(|&tasks| tasks > 0.0)?, why)));
    let parts: Vec<String> = parts.map(|(tasks, why)| format!("{} {why}", of_noun(tasks, "task"))).collect();
    (!parts.is_empty()).then(|| format!("left out: {}", parts.join(", ")))
}

pub(super) fn cost(Run { summary, setup, .. }: &Run, audience: Audience) -> String {
    let hours = summary.node_hours;
    let missing = match setup.pools[0].pool.price {
        _ if setup.pools.len() > 1 => format!("a price for each pool, from {}", audience.key(PRICES)),
        None if hours.dedicated > 0.0 || hours.low_priority == 0.0 => audience.key(PRICE),
        _ => audience.key(SPOT_PRICE),
    };
    figures::cost(summary).unwrap_or_else(|| format!("unknown without {missing}"))
}

/// How far the makespan depends on which links are seen in the trace.
pub(super) fn other_makespans(run: &Run) -> Option<String> {
    let [looser, stricter] = run.other_makespans?.map(format_seconds);
    Some(format!("{looser} under a looser inference, {stricter} under a stricter"))
}

pub(super) fn period(summary: &Summary) -> String {
    format!("{} from {}", (summary.end - summary.start), summary.start)
}

pub fn text(SimulateResponse { run, .. }: &SimulateResponse) -> String {
    let Run { name, summary, setup, .. } = run;
    let mut text = format!(
        "{name} on {}\n\n{}",
        setup.origin,
        ResultTable::headless([figure_rows(run), chart_rows(run)].concat()).text()
    );
    for table in [breakdown::pools(run), breakdown::processes(summary, PROCESSES_SHOWN)].into_iter().flatten() {
        text += &format!("\n{}", table.text());
    }
    text += &if summary.findings.is_empty() { "\nno findings\n".to_owned() } else { findings(summary, "") };
    text + &assumptions([summary])
}

fn figure_rows(run: &Run) -> Vec<[String; 2]> {
    let Run { summary, setup, .. } = run;
    let hours = summary.node_hours;
    let mut rows = Vec::new();
    let mut add = |label: &str, value: Option<String>| rows.extend(value.map(|value| [label.to_owned(), value]));
    let range = |figure: Figure| figures::range(summary, figure);
    add(if setup.pools.len() > 1 { "pools" } else { "pool" }, Some(setup::pool_line(setup)));
    add("runs", setup::runs(setup));
    add("tasks", Some(format!("{} submitted: {}", shown(summary, Figure::SubmittedTasks), fates(summary))));
    add("arrivals", Some(setup::arrivals(summary).to_owned()));
    add("waits", Some(summary.wait_seconds.map_or("no task started".to_owned(), figures::waits)));
    add("  by cause", wait_causes(summary));
    add("  range", range(Figure::P95Wait).map(|range| format!("p95 {range}")));
    add("  recorded", summary.recorded.map(|recorded| figures::waits(recorded.wait_seconds)));
    let makespan = summary.makespan_seconds.map_or("no task finished".to_owned(), format_seconds);
    add("makespan", Some(makespan + &other_makespans(run).map(|others| format!("; {others}")).unwrap_or_default()));
    add("  range", range(Figure::Makespan));
    add("  recorded", summary.recorded.map(|recorded| format_seconds(recorded.makespan_seconds)));

    add("turnaround", turnaround(summary));

    let mut node_hours = amount(hours.total);
    if hours.low_priority > 0.0 {
        node_hours += &format!(" ({} dedicated, {} spot)", amount(hours.dedicated), amount(hours.low_priority));
    }
    add("node-hours", Some(node_hours));
    add("  by use", (hours.total > 0.0).then(|| node_hours_by_use(summary)));
    add("  range", range(Figure::NodeHours));
    add(
        "core-hours",
        summary
            .core_hours
            .map(|hours| format!("{}, and at most {} cores at once", amount(hours), shown(summary, Figure::PeakCores))),
    );
    add(
        "cost",
        Some(
            cost(run, Audience::CommandLine) + &left_out(summary).map(|tasks| format!("; {tasks}")).unwrap_or_default(),
        ),
    );
    add("  range", range(Figure::Cost));
    let total = shown(summary, Figure::Evaluations);
    let failed = shown(summary, Figure::FailedEvaluations);
    add("evaluations", Some(format!("{total}, {failed} failed")));
    rows
}

/// Of the first run.
fn chart_rows(Run { summary, tracks, setup, .. }: &Run) -> Vec<[String; 2]> {
    let peak = grouped(summary.peak_nodes);
    let last = grouped(summary.final_nodes);
    let seed = if setup.runs > 1 { format!(", with seed {}", setup.seed) } else { String::new() };
    let rows = [
        ("", String::new()),
        ("queue", format!("{}  peak {}", sparkline(&tracks.queued), grouped(tracks.queued.peak() as u64))),
        ("nodes", format!("{}  peak {peak}, last {last}", sparkline(&tracks.nodes))),
        ("", period(summary) + &seed),
    ];
    rows.map(|(label, value)| [label.to_owned(), value]).into()
}

pub(super) fn findings(summary: &Summary, prefix: &str) -> String {
    summary
        .findings
        .iter()
        .map(|finding| format!("\n{prefix}{}:\n{}", finding.rule, wrapped(&finding.message, "  ")))
        .collect()
}

/// All that any of these runs has assumed, each under the name that its JSON has.
pub(super) fn assumptions<'a>(runs: impl IntoIterator<Item = &'a Summary>) -> String {
    let line = |Assumption { name, message }: Assumption| {
        wrapped(&format!("{name}: {message}"), "    ").replacen("    ", "  ", 1)
    };
    let lines: String = Assumption::of_all(runs).into_iter().map(line).collect();
    if lines.is_empty() { lines } else { format!("\nassumed:\n{lines}") }
}

/// Such as "275 ran tasks, 124 were empty slots on busy nodes, 9 were booting, and 30 were idle".
pub(super) fn node_hours_by_use(summary: &Summary) -> String {
    let NodeHoursByUse { work, empty_slots, booting, idle } = summary.node_hours_by_use;
    let [work, empty_slots, booting, idle] = [work, empty_slots, booting, idle].map(amount);
    format!("{work} ran tasks, {empty_slots} were empty slots on busy nodes, {booting} were booting and {idle} idle")
}

/// The causes that have at least half a percent, the largest first.
pub(super) fn wait_causes(summary: &Summary) -> Option<String> {
    let WaitCauses { evaluation, boot, formula, quota } = summary.wait_causes?;
    let mut causes = [
        (evaluation, "for the next evaluation"),
        (boot, "for nodes to boot"),
        (formula, "because too few nodes were asked for"),
        (quota, "for nodes that were not granted"),
    ];
    causes.sort_by(|(one, _), (other, _)| other.total_cmp(one));
    let shown = causes.iter().filter(|(share, _)| *share >= 0.005);
    Some(Vec::from_iter(shown.map(|(share, cause)| format!("{:.0}% {cause}", 100.0 * share))).join(", "))
}

/// When the queue was longest, and why.
pub(super) fn longest_queue(backlog: &Backlog, pool: Option<&str>) -> String {
    let cause = match (backlog.cause(), backlog.highest_target) {
        (WaitCause::Evaluation, _) => "for the formula's next evaluation".to_owned(),
        (WaitCause::Boot, _) => "for new nodes to boot".to_owned(),
        (WaitCause::Formula, 0) => "because the pool asked for no node".to_owned(),
        (WaitCause::Formula, target) => format!("because the pool asked for no more than {}", counted(target, "node")),
        (WaitCause::Quota, _) => "for nodes that a quota or a lack of capacity held back".to_owned(),
    };
    let when = backlog.peak_at.date_time().format("%a %-d %b at %H:%M");
    let place = pool.map(|pool| format!(" in the pool `{}`", excerpt(pool))).unwrap_or_default();
    format!(
        "The queue was longest{place} on {when}, with {}. That wait was mostly {cause}.",
        counted(backlog.peak, "task")
    )
}

/// `None` where it only repeats the makespan, as that of a single job does.
pub(super) fn turnaround(summary: &Summary) -> Option<String> {
    let Turnaround { mean, p95, max } =
        summary.turnaround_seconds.filter(|own| Some(own.mean) != summary.makespan_seconds)?;
    let [mean, p95, max] = [mean, p95, max].map(format_seconds);
    Some(format!("mean {mean}, p95 {p95}, longest {max}"))
}

pub(super) fn to_json(run: &Run) -> serde_json::Value {
    super::requirements::with_requirements(figures::summary_json(&run.summary), run, true)
}

pub fn csv(response: &SimulateResponse) -> String {
    csv_rows(&[], [(Vec::new(), &response.run.summary)])
}

/// A row for each summary: its own leading cells, then every figure under its JSON key.
pub(super) fn csv_rows<'a>(leading: &[&str], runs: impl IntoIterator<Item = (Vec<String>, &'a Summary)>) -> String {
    let header = leading.iter().copied().chain(Figure::ALL.map(Figure::key));
    let row = |(mut cells, summary): (Vec<String>, &Summary)| {
        cells.extend(Figure::ALL.map(|figure| summary.mean(figure).map(|value| value.to_string()).unwrap_or_default()));
        cells
    };
    ResultTable::new(header, runs.into_iter().map(row)).csv()
}
