//! Several simulations side by side, with the differences from the first.

use serde_json::{Value as Json, json};

use super::table::ResultTable;
use super::wording::{format_seconds, wrapped};
use super::{setup, summary};
use crate::base::words::{amount, excerpt, grouped};
use crate::ops::compare::CompareResponse;
use crate::ops::{Floor, Run};
use crate::sim::Summary;

#[derive(Clone, Copy)]
enum Unit {
    Amount,
    Seconds,
    Count,
}

type Measure = (&'static str, Unit, fn(&Summary) -> Option<f64>);

const MEASURES: [Measure; 14] = [
    ("cost", Unit::Amount, |run| run.cost),
    ("node-hours", Unit::Amount, |run| Some(run.node_hours.total)),
    ("idle node-hours", Unit::Amount, |run| Some(run.node_hours.idle)),
    ("mean wait", Unit::Seconds, |run| Some(run.wait_seconds?.mean)),
    ("p95 wait", Unit::Seconds, |run| Some(run.wait_seconds?.p95)),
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

impl Unit {
    fn show(self, value: f64) -> String {
        match self {
            Unit::Amount => amount(value),
            Unit::Seconds => format_seconds(value),
            Unit::Count => grouped(value as u64),
        }
    }

    fn difference(self, value: f64, first: f64) -> String {
        if self.show(value) == self.show(first) {
            "same".to_owned()
        } else if matches!(self, Unit::Amount) && first > 0.0 {
            percent_change(value, first)
        } else {
            format!("{}{}", if value < first { '-' } else { '+' }, self.show((value - first).abs()))
        }
    }
}

pub(super) fn percent_change(value: f64, first: f64) -> String {
    format!("{:+.1}%", 100.0 * (value - first) / first)
}

/// A column for each run. Rows in which no run has anything are left out.
pub(super) fn table(runs: &[(&str, &Summary)]) -> ResultTable {
    let mut rows = Vec::new();
    for (label, unit, of) in MEASURES {
        let values: Vec<Option<f64>> = runs.iter().map(|(_, run)| of(run)).collect();
        if !values.iter().flatten().any(|&value| value > 0.0 || !matches!(unit, Unit::Count)) {
            continue;
        }
        let mut row = vec![label.to_owned()];
        for (index, &value) in values.iter().enumerate() {
            row.push(match (value, values[0]) {
                (Some(value), Some(first)) if index > 0 => {
                    format!("{} ({})", unit.show(value), unit.difference(value, first))
                }
                (Some(value), _) => unit.show(value),
                (None, _) => "none".to_owned(),
            });
        }
        rows.push(row);
    }
    ResultTable::new([String::new()].into_iter().chain(runs.iter().map(|(name, _)| excerpt(name))), rows)
        .with_figures_from(1)
}

pub(super) fn floor_sentence(floor: Floor) -> String {
    let cost = floor.cost.map(|cost| format!(" (cost {})", amount(cost))).unwrap_or_default();
    format!(
        "The floor is {} node-hours{cost}: the work itself, on full nodes that boot at once. No formula that does all \
         the work can beat it.",
        amount(floor.node_hours)
    )
}

pub(super) fn columns(runs: &[Run]) -> Vec<(&str, &Summary)> {
    runs.iter().map(|run| (run.name.as_str(), &run.summary)).collect()
}

pub fn text(CompareResponse { runs, floor, setup, .. }: &CompareResponse) -> String {
    let findings: String =
        runs.iter().map(|run| summary::findings(&run.summary, &format!("{}, ", excerpt(&run.name)))).collect();
    let floor = wrapped(&floor_sentence(*floor), "");
    format!("{}; {}\n\n{}\n{floor}{findings}", setup.origin, setup::line(setup), table(&columns(runs)).text())
}

pub fn to_json(CompareResponse { runs, floor, .. }: &CompareResponse) -> Json {
    let runs: Json = runs.iter().map(|run| json!({ "formula": run.name, "summary": run.summary })).collect();
    json!({ "runs": runs, "floor": { "node_hours": floor.node_hours, "cost": floor.cost } })
}

pub fn csv(CompareResponse { runs, .. }: &CompareResponse) -> String {
    summary::csv_rows(&["formula"], runs.iter().map(|run| (vec![run.name.clone()], &run.summary)))
}
