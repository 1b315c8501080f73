//! Several simulations side by side, with the differences from the first.

use serde_json::{Value as Json, json};

use super::setup::Setup;
use super::spoken_seconds;
use super::summary::{self, Run};
use super::table::Table;
use crate::base::words::{amount, excerpt, grouped};
use crate::pool::Pool;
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
            Unit::Seconds => spoken_seconds(value),
            Unit::Count => grouped(value as u64),
        }
    }

    fn difference(self, value: f64, first: f64) -> String {
        match self {
            _ if self.show(value) == self.show(first) => "same".to_owned(),
            Unit::Amount if first > 0.0 => percent_change(value, first),
            _ => format!("{}{}", if value < first { '-' } else { '+' }, self.show((value - first).abs())),
        }
    }
}

pub(super) fn percent_change(value: f64, first: f64) -> String {
    format!("{:+.1}%", 100.0 * (value - first) / first)
}

/// A column for each run. Rows in which no run has anything are left out.
pub(super) fn table(runs: &[(&str, &Summary)]) -> Table {
    let row = |&(label, unit, of): &Measure| {
        let first = of(runs[0].1);
        let cell = |(index, (_, run)): (usize, &(&str, &Summary))| match (of(run), first) {
            (Some(value), Some(first)) if index > 0 => {
                format!("{} ({})", unit.show(value), unit.difference(value, first))
            }
            (value, _) => value.map_or("none".to_owned(), |value| unit.show(value)),
        };
        let is_worth_a_row =
            runs.iter().any(|(_, run)| of(run).is_some_and(|value| value > 0.0 || !matches!(unit, Unit::Count)));
        is_worth_a_row
            .then(|| [label.to_owned()].into_iter().chain(runs.iter().enumerate().map(cell)).collect::<Vec<_>>())
    };
    Table::new(
        [String::new()].into_iter().chain(runs.iter().map(|(name, _)| excerpt(name))),
        MEASURES.iter().filter_map(row),
    )
    .with_figures_from(1)
}

/// The work at the lowest price that there is.
fn floor_cost(summary: &Summary, pool: &Pool) -> Option<f64> {
    [pool.price, pool.spot_price].into_iter().flatten().reduce(f64::min).map(|price| price * summary.detail.work)
}

pub(super) fn floor(summary: &Summary, pool: &Pool) -> String {
    let cost = floor_cost(summary, pool).map(|cost| format!(" (cost {})", amount(cost))).unwrap_or_default();
    format!(
        "The floor is {} node-hours{cost}: the work itself, on full nodes that boot at once. No formula that does all \
         the work can beat it.",
        amount(summary.detail.work)
    )
}

pub(super) fn columns(runs: &[Run]) -> Vec<(&str, &Summary)> {
    runs.iter().map(|run| (run.name.as_str(), &run.summary)).collect()
}

pub(crate) fn text(runs: &[Run], setup: &Setup<'_>) -> String {
    let findings: String =
        runs.iter().map(|run| summary::findings(&run.summary, &format!("{}, ", excerpt(&run.name)))).collect();
    let floor = super::wrapped(&floor(&runs[0].summary, &setup.description.pool), "");
    format!("{}; {}\n\n{}\n{floor}{findings}", setup.origin, setup.line(), table(&columns(runs)).text())
}

pub(crate) fn to_json(runs: &[Run], pool: &Pool) -> Json {
    let first = &runs[0].summary;
    let runs: Json = runs.iter().map(|run| json!({ "formula": run.name, "summary": run.summary })).collect();
    json!({ "runs": runs, "floor": { "node_hours": first.detail.work, "cost": floor_cost(first, pool) } })
}

pub(crate) fn csv(runs: &[Run]) -> String {
    summary::csv(&["formula"], runs.iter().map(|run| (vec![run.name.clone()], &run.summary)))
}
