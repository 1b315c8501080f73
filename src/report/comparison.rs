//! Several simulations side by side, with the differences from the first.

use serde_json::{Value as Json, json};

use super::figures::{self, Unit, summary_json};
use super::table::ResultTable;
use super::wording::{format_seconds, wrapped};
use super::{setup, summary};
use crate::base::words::{amount, excerpt, money};
use crate::ops::compare::CompareResponse;
use crate::ops::{Floor, Run};
use crate::sim::{Recorded, Summary};

type Measure = (&'static str, Unit, fn(&Summary) -> Option<f64>);

const MEASURES: [Measure; 14] = [
    ("cost", Unit::Money, |run| run.cost),
    ("node-hours", Unit::Amount, |run| Some(run.node_hours.total)),
    ("idle node-hours", Unit::Amount, |run| Some(run.node_hours.idle)),
    ("mean wait", Unit::Seconds, |run| Some(run.wait_seconds?.mean)),
    ("p95 wait", Unit::Seconds, Summary::p95_wait),
    ("makespan", Unit::Seconds, |run| run.makespan_seconds),
    ("peak nodes", Unit::Count, |run| Some(run.peak_nodes.into())),
    ("final nodes", Unit::Count, |run| Some(run.final_nodes.into())),
    ("succeeded", Unit::Count, |run| Some(run.tasks.succeeded as f64)),
    ("failed", Unit::Count, |run| Some(run.tasks.failed as f64)),
    ("unfinished", Unit::Count, |run| Some(run.tasks.unfinished as f64)),
    ("unschedulable", Unit::Count, |run| Some(run.tasks.unschedulable as f64)),
    ("requeues", Unit::Count, |run| Some(run.tasks.requeues as f64)),
    ("failed evaluations", Unit::Count, |run| Some(run.evaluations.failed as f64)),
];

/// The measures whose range over several runs is shown.
const RANGED: [&str; 4] = ["cost", "node-hours", "p95 wait", "makespan"];

fn difference(unit: Unit, value: f64, first: f64) -> String {
    if unit.show(value) == unit.show(first) {
        "same".to_owned()
    } else if matches!(unit, Unit::Money | Unit::Amount) && first > 0.0 {
        percent_change(value, first)
    } else {
        format!("{}{}", if value < first { '-' } else { '+' }, unit.show((value - first).abs()))
    }
}

fn recorded_cell(label: &str, recorded: Recorded) -> String {
    match label {
        "mean wait" => format_seconds(recorded.wait_seconds.mean),
        "p95 wait" => format_seconds(recorded.wait_seconds.p95),
        "makespan" => format_seconds(recorded.makespan_seconds),
        _ => String::new(),
    }
}

pub(super) fn percent_change(value: f64, first: f64) -> String {
    format!("{:+.1}%", 100.0 * (value - first) / first)
}

/// A column for each run, and one for the record if there is any. Rows in which no run has anything are left out.
pub(super) fn table(runs: &[(&str, &Summary)]) -> ResultTable {
    table_beside(runs, runs[0].1.recorded)
}

/// The same for work that never happened so.
pub(super) fn simulated_table(runs: &[(&str, &Summary)]) -> ResultTable {
    table_beside(runs, None)
}

fn table_beside(runs: &[(&str, &Summary)], recorded: Option<Recorded>) -> ResultTable {
    let (mut rows, baseline) = (Vec::new(), runs[0].1);
    for (label, unit, of) in MEASURES {
        let values: Vec<Option<f64>> = runs.iter().map(|(_, run)| run.mean(of)).collect();
        if !values.iter().flatten().any(|&value| value > 0.0 || unit != Unit::Count) {
            continue;
        }
        let currency = baseline.currency.as_ref().filter(|_| unit == Unit::Money);
        let mut row = vec![currency.map_or(label.to_owned(), |currency| format!("{label} ({currency})"))];
        for (index, &value) in values.iter().enumerate() {
            row.push(match (value, values[0]) {
                (Some(value), Some(first)) if index > 0 => {
                    format!("{} ({})", unit.show(value), difference(unit, value, first))
                }
                (Some(value), _) => unit.show(value),
                (None, _) => "none".to_owned(),
            });
        }
        row.extend(recorded.map(|recorded| recorded_cell(label, recorded)));
        rows.push(row);
        if RANGED.contains(&label)
            && runs.iter().any(|(_, all)| all.runs().iter().any(|run| of(run) != of(&all.runs()[0])))
        {
            let ranges = runs.iter().map(|(_, run)| {
                figures::range(run, unit, of).filter(|range| range.contains(" to ")).unwrap_or_default()
            });
            rows.push(["  range".to_owned()].into_iter().chain(ranges).collect());
        }
    }
    let names = runs.iter().map(|(name, _)| excerpt(name)).chain(recorded.map(|_| "recorded".to_owned()));
    ResultTable::new([String::new()].into_iter().chain(names), rows).with_figures_from(1)
}

/// `are_pools_alike` is whether every run has the baseline's nodes.
pub(super) fn floor_sentence(floor: Floor, baseline: &Summary, are_pools_alike: bool) -> String {
    let kind = if baseline.detail.dedicated_work_cost != floor.cost { " at the spot price" } else { "" };
    let cost = floor
        .cost
        .map(|cost| format!(" (cost {}{kind})", money(cost, baseline.currency.as_deref())))
        .unwrap_or_default();
    format!(
        "The floor{} is {} node-hours{cost}: the work itself, on full nodes that boot at once. No formula that does all \
         the work can beat it.",
        if are_pools_alike { "" } else { " on the baseline's nodes" },
        amount(floor.node_hours)
    )
}

pub(super) fn columns(runs: &[Run]) -> Vec<(&str, &Summary)> {
    runs.iter().map(|run| (run.name.as_str(), &run.summary)).collect()
}

pub fn text(CompareResponse { runs, floor, own_pools, .. }: &CompareResponse) -> String {
    let findings: String =
        runs.iter().map(|run| summary::findings(&run.summary, &format!("{}, ", excerpt(&run.name)))).collect();
    let Run { setup, summary, .. } = &runs[0];
    let floor = wrapped(&floor_sentence(*floor, summary, !own_pools), "");
    let mut text = wrapped(&setup::line(setup, summary, *own_pools), "");
    for run in runs.iter().filter(|_| *own_pools) {
        text += &format!("{}: {}\n", excerpt(&run.name), setup::pool_line(&run.setup));
    }
    format!("{text}\n{}\n{floor}{findings}", table(&columns(runs)).text())
}

pub fn to_json(CompareResponse { runs, floor, .. }: &CompareResponse) -> Json {
    let runs: Json =
        runs.iter().map(|run| json!({ "formula": run.name, "summary": summary_json(&run.summary) })).collect();
    json!({ "runs": runs, "floor": { "node_hours": floor.node_hours, "cost": floor.cost } })
}

pub fn csv(CompareResponse { runs, .. }: &CompareResponse) -> String {
    summary::csv_rows(&["formula"], runs.iter().map(|run| (vec![run.name.clone()], &run.summary)))
}
