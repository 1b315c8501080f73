//! Several simulations side by side, with the differences from the first.

use serde_json::{Value as Json, json};

use super::figures::{self, summary_json};
use super::table::ResultTable;
use super::wording::wrapped;
use super::{setup, summary, winner};
use crate::base::words::{amount, excerpt, money};
use crate::ops::compare::CompareResponse;
use crate::ops::{Floor, Run};
use crate::sim::{Figure, Summary, Unit};

/// The rows of a comparison.
const ROWS: [Figure; 16] = [
    Figure::Cost,
    Figure::CoreHours,
    Figure::NodeHours,
    Figure::IdleNodeHours,
    Figure::MeanWait,
    Figure::P95Wait,
    Figure::Makespan,
    Figure::PeakNodes,
    Figure::PeakCores,
    Figure::FinalNodes,
    Figure::SucceededTasks,
    Figure::FailedTasks,
    Figure::UnfinishedTasks,
    Figure::UnschedulableTasks,
    Figure::Requeues,
    Figure::FailedEvaluations,
];

/// The figures whose range over several runs is shown.
const RANGED: [Figure; 5] = [Figure::Cost, Figure::CoreHours, Figure::NodeHours, Figure::P95Wait, Figure::Makespan];

fn difference(unit: Unit, value: f64, first: f64) -> String {
    if unit.show(value) == unit.show(first) {
        "same".to_owned()
    } else if matches!(unit, Unit::Money | Unit::NodeHours) && first > 0.0 {
        percent_change(value, first)
    } else {
        format!("{}{}", if value < first { '-' } else { '+' }, unit.show((value - first).abs()))
    }
}

pub(super) fn percent_change(value: f64, first: f64) -> String {
    format!("{:+.1}%", 100.0 * (value - first) / first)
}

/// A column for each run, and one for the record if there is any. Rows in which no run has anything are left out.
pub(super) fn table(runs: &[(&str, &Summary)]) -> ResultTable {
    let recorded = runs[0].1.recorded;
    let mut rows = Vec::new();
    let baseline = runs[0].1;
    let hidden = if winner::differ_in_size(runs.iter().map(|(_, run)| *run)) {
        [Figure::NodeHours, Figure::IdleNodeHours]
    } else {
        [Figure::CoreHours, Figure::PeakCores]
    };
    for figure in ROWS.into_iter().filter(|figure| !hidden.contains(figure)) {
        let label = figure.label();
        let unit = figure.unit();
        let values: Vec<Option<f64>> = runs.iter().map(|(_, run)| run.mean(figure)).collect();
        if !values.iter().flatten().any(|&value| value > 0.0 || unit != Unit::Count) {
            continue;
        }
        let currency = baseline.currency.as_ref().filter(|_| unit == Unit::Money);
        let mut row = vec![currency.map_or(label.to_owned(), |currency| format!("{label} ({currency})"))];
        for (index, &value) in values.iter().enumerate() {
            row.push(match (value, values[0]) {
                (Some(value), _)
                    if figure.falls_with_less_work() && winner::undone(runs[index].1) > winner::undone(baseline) =>
                {
                    format!("{} (work undone)", unit.show(value))
                }
                (Some(value), Some(first)) if index > 0 => {
                    format!("{} ({})", unit.show(value), difference(unit, value, first))
                }
                (Some(value), _) => unit.show(value),
                (None, _) => "none".to_owned(),
            });
        }
        row.extend(
            recorded.map(|recorded| figure.of_record(recorded).map(|value| unit.show(value)).unwrap_or_default()),
        );
        rows.push(row);
        let varies =
            |summary: &Summary| summary.runs().iter().any(|run| figure.of(run) != figure.of(&summary.runs()[0]));
        if RANGED.contains(&figure) && runs.iter().any(|(_, summary)| varies(summary)) {
            let ranges = runs
                .iter()
                .map(|(_, run)| figures::range(run, figure).filter(|range| range.contains(" to ")).unwrap_or_default());
            rows.push(["  range".to_owned()].into_iter().chain(ranges).collect());
        }
    }
    let names = runs.iter().map(|(name, _)| excerpt(name)).chain(recorded.map(|_| "recorded".to_owned()));
    ResultTable::new([String::new()].into_iter().chain(names), rows).with_figures_from(1)
}

/// `are_pools_alike` is whether every run has the baseline's nodes.
pub(super) fn floor_sentence(floor: Floor, baseline: &Summary, are_pools_alike: bool) -> String {
    let kind = if baseline.dedicated_work_cost != floor.cost { " at the spot price" } else { "" };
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
    let assumptions = summary::assumptions(runs.iter().map(|run| &run.summary));
    let answer = wrapped(&winner::of_comparison(runs).join(" "), "");
    format!("{text}\n{answer}\n{}\n{floor}{findings}{assumptions}", table(&columns(runs)).text())
}

pub fn to_json(CompareResponse { runs, floor, .. }: &CompareResponse) -> Json {
    let of_run = |(index, run): (usize, &Run)| {
        let members = json!({ "formula": run.name, "summary": summary_json(&run.summary) });
        super::requirements::with_requirements(members, run, index == 0)
    };
    let runs: Json = runs.iter().enumerate().map(of_run).collect();
    json!({ "runs": runs, "floor": { "node_hours": floor.node_hours, "cost": floor.cost } })
}

pub fn csv(CompareResponse { runs, .. }: &CompareResponse) -> String {
    summary::csv_rows(&["formula"], runs.iter().map(|run| (vec![run.name.clone()], &run.summary)))
}
