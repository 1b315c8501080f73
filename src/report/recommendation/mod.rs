//! What to deploy, what it saves, and what it risks.

pub(super) mod risks;
pub(super) mod verdict;

use serde_json::{Value as Json, json};
use verdict::Paragraphs;
pub use verdict::headline;

use super::figures::{self, summary_json};
use super::handover::{self, Change, Step};
use super::table::ResultTable;
use super::wording::{format_duration, wrapped};
use super::{breakdown, comparison, setup, summary, winner};
use crate::base::words::{amount, counted, excerpt, gigabytes, money};
use crate::ops::recommend::{HeldOut, Recommendation, Request, Verdict};
use crate::ops::{Holdout, Run};
use crate::pool::{Pool, Unschedulable};
use crate::sim::{Figure, Situation, Summary};
use crate::tune::Objective;

/// Of the processes that ask for too much, in a table.
const MOST_REQUESTS: usize = 10;

/// A setting of a pool, as a table shows it.
type Cell = fn(&Pool) -> Option<String>;

const SETTINGS: [(&str, Cell); 4] = [
    ("VM size", |pool| pool.vm_size.as_deref().map(|size| excerpt(size.trim_start_matches("Standard_")))),
    ("slots", |pool| Some(pool.slots.to_string())),
    ("interval", |pool| Some(format_duration(pool.interval))),
    ("fill", |pool| Some(pool.fill.name().to_owned())),
];

/// `12.50 USD`, or `12.50 node-hours`.
pub(super) fn price(answer: &Recommendation, value: f64, summary: &Summary) -> String {
    match answer.objective {
        Objective::Cost => money(value, summary.currency.as_deref()),
        Objective::NodeHours => format!("{} node-hours", amount(value)),
    }
}

fn pools(run: &Run) -> impl Iterator<Item = &Pool> {
    run.setup.pools.iter().map(|description| &description.pool)
}

/// The baseline, and the plans from the fastest to the cheapest.
pub(super) fn contenders(answer: &Recommendation) -> Vec<&Run> {
    let (fast, cheap): (Vec<&Run>, Vec<&Run>) = answer.alternatives.iter().partition(|run| run.name == "fast");
    answer.baseline.iter().chain(fast).chain(&answer.plan).chain(cheap).collect()
}

/// The contenders' settings above their figures. `None` if there are none.
pub(super) fn comparison_table(answer: &Recommendation) -> Option<ResultTable> {
    let runs = contenders(answer);
    let columns: Vec<_> = runs.iter().map(|run| (run.name.as_str(), &run.summary)).collect();
    let mut table = (!runs.is_empty()).then(|| comparison::table(&columns))?;
    let mut rows = Vec::new();
    // Several pools have a table of their own.
    let has_one_pool = runs.iter().all(|run| run.setup.pools.len() == 1);
    for (label, of) in SETTINGS.into_iter().filter(|_| has_one_pool) {
        let mut row = vec![label.to_owned()];
        row.extend(runs.iter().map(|run| pools(run).find_map(of).unwrap_or_default()));
        if row[1..].iter().any(|cell| !cell.is_empty()) {
            row.resize(table.rows[0].len(), String::new());
            rows.push(row);
        }
    }
    table.rows.splice(0..0, rows);
    Some(table)
}

/// A row for each pool of the plan. A setting has a column only if it changes. `None` unless the verdict is to change several.
pub(super) fn changes_table(answer: &Recommendation) -> Option<ResultTable> {
    let changes = handover::changes(answer);
    if changes.len() < 2 {
        return None;
    }
    let names = changes
        .iter()
        .map(|change| [excerpt(change.after.name()), change.planned.cap().unwrap_or_default().to_string()]);
    let mut table = ResultTable::new(["pool with a new formula", "most nodes"], names).with_figures_from(1);
    let mut add_column = |label: &str, cells: Vec<String>| {
        table.header.push(label.to_owned());
        table.rows.iter_mut().zip(cells).for_each(|(row, cell)| row.push(cell));
    };
    for (label, of) in SETTINGS {
        let cell =
            |change: &Change<'_>| match [&change.before.pool, change.after].map(|pool| of(pool).unwrap_or_default()) {
                [old, new] if old == new => new,
                [old, new] => format!("{new} (before: {old})"),
            };
        if changes.iter().any(|change| of(&change.before.pool) != of(change.after)) {
            add_column(label, changes.iter().map(cell).collect());
        }
    }
    let spent = if answer.objective == Objective::Cost { Figure::Cost } else { Figure::NodeHours };
    for figure in [spent, Figure::P95Wait] {
        let cell = |change: &Change<'_>| change.runs.map(|(before, after)| winner::change(before, after, figure));
        if let Some(cells) = changes.iter().map(cell).collect() {
            add_column(figure.label(), cells);
        }
    }
    Some(table)
}

pub(super) fn held_out_table(
    HeldOut { check: Holdout { baseline, leader: unseen, .. }, plan }: &HeldOut,
) -> ResultTable {
    let baseline = baseline.as_ref().map(|baseline| ("baseline", baseline));
    comparison::table(&Vec::from_iter(baseline.into_iter().chain([("plan", plan), ("found without them", unseen)])))
}

/// The last two parts of a qualified name, since one module may be used in several workflows.
fn end_of_name(process: &str) -> String {
    process.rmatch_indices(':').nth(1).map_or(excerpt(process), |(start, _)| format!("…{}", excerpt(&process[start..])))
}

/// Where the work is repeated, the makespan would span all of its runs.
pub(super) fn length_of_a_run(answer: &Recommendation) -> Figure {
    if answer.repeats > 1 { Figure::LongestTurnaround } else { Figure::Makespan }
}

/// What the table of the contenders shows.
pub(super) fn given_work(answer: &Recommendation) -> String {
    let runs = if answer.repeats > 1 { format!(", with all {} runs", answer.repeats) } else { String::new() };
    format!("On the work as it was given{runs}")
}

/// `None` if no process asks for too much.
pub(super) fn requests_table(answer: &Recommendation) -> Option<ResultTable> {
    let row = |request: &Request| {
        let lowered =
            |now: String, lower: Option<String>| lower.map_or(now.clone(), |lower| format!("{now} to {lower}"));
        let memory = |bytes: u64| if bytes == 0 { "none".to_owned() } else { gigabytes(bytes as f64) };
        [
            end_of_name(&request.process),
            lowered(request.cpus.to_string(), request.lower_cpus().map(|cpus| cpus.to_string())),
            lowered(memory(request.memory), request.lower_memory().map(memory)),
        ]
    };
    let mut rows = Vec::from_iter(answer.requests.iter().take(MOST_REQUESTS).map(row));
    let others = answer.requests.len() - rows.len();
    rows.extend((others > 0).then(|| [format!("and {others} more"), String::new(), String::new()]));
    (!rows.is_empty()).then(|| ResultTable::new(["asks for too much", "cpus", "memory"], rows).with_figures_from(1))
}

pub(super) fn effort(answer: &Recommendation) -> String {
    let days = if answer.search_days > 0 {
        format!(", on up to {} other days each", answer.search_days)
    } else {
        String::new()
    };
    let hint = if answer.has_small_budget { " The default budget is larger, and may find a better plan." } else { "" };
    let typed = Vec::from_iter(answer.conditions.iter().map(|condition| format!("`{condition}`"))).join(" and ");
    format!("Tried {} against {typed}{days}.{hint}", counted(answer.tried, "plan"))
}

/// The options that a `simulate` of what is handed over needs, to give the figures of the work as it was given.
fn reproduction(answer: &Recommendation, plan: &Run) -> String {
    // The file of a plan has only pools, and a configuration also says where each task goes.
    if !answer.is_configuration && (plan.setup.pools[0].processes.is_some() || answer.is_right_sized) {
        return "`simulate` gives the same figures for your configuration with these lines.".to_owned();
    }
    let pool = &plan.setup.pools[0].pool;
    let mut flags = Vec::new();
    if plan.formulas.len() == 1 && !answer.is_configuration {
        flags.extend(pool.vm_size.as_deref().map(|size| format!("--vm-size {}", super::shell::quoted(size))));
        flags.push(format!(
            "--slots {} --interval {} --fill {}",
            pool.slots,
            format_duration(pool.interval).replace(' ', ""),
            pool.fill.name()
        ));
    }
    if pool.unschedulable == Unschedulable::Count && plan.summary.tasks.unschedulable > 0 {
        flags.push("--unschedulable count".to_owned());
    }
    if plan.setup.runs > 1 {
        flags.push(format!("--runs {}", plan.setup.runs));
    }
    let flags = if flags.is_empty() { String::new() } else { format!(", but `{}`", flags.join(" ")) };
    format!(
        "`simulate` gives the figures of the given work for what `--output` writes, with the same inputs and options{flags}."
    )
}

pub fn text(answer: &Recommendation) -> String {
    let mut text = String::new();
    if let Some(first) = contenders(answer).first() {
        text += &wrapped(&setup::line_without_pools(&answer.setup, &first.summary), "");
    }
    let Paragraphs { promise, cautions, changes, as_given, risks, further } = verdict::paragraphs(answer);
    let opening = format!("{} {}", headline(answer), promise.unwrap_or_default());
    for paragraph in [opening].into_iter().chain(cautions).chain(changes).chain(as_given).chain(risks).chain(further) {
        text += &format!("\n{}", wrapped(&paragraph, ""));
    }
    let leader = answer.best().or(answer.plan.as_ref());
    let heading = format!("{}:\n", given_work(answer));
    let tables = [
        ("", changes_table(answer)),
        (heading.as_str(), comparison_table(answer)),
        ("", leader.and_then(breakdown::pools)),
        ("", risks::table(answer)),
        ("On the held-out tasks:\n", answer.held_out.as_ref().map(held_out_table)),
        ("", requests_table(answer)),
    ];
    text.extend(tables.into_iter().filter_map(|(heading, table)| Some(format!("\n{heading}{}", table?.text()))));
    let baseline = answer.baseline.as_ref().filter(|_| answer.verdict != Verdict::Keep);
    text.extend(
        baseline.into_iter().chain(leader).map(|run| summary::findings(&run.summary, &format!("{}, ", run.name))),
    );
    let Some(leader) = leader else { return text };
    text += &summary::assumptions(contenders(answer).into_iter().map(|run| &run.summary));

    let mut closing = effort(answer);
    if answer.verdict == Verdict::Change {
        text += "\nWhat to do:\n";
        for (Step { text: step, lines }, number) in handover::steps(answer).into_iter().zip(1..) {
            text += &format!("\n{}", wrapped(&format!("{number}. {step}"), ""));
            text.extend(lines.map(|lines| format!("\n{lines}")));
        }
        closing += &format!(" {}", reproduction(answer, leader));
    }
    format!("{text}\n{}", wrapped(&closing, ""))
}

/// With several pools the settings stand under `pools`, and are null beside the summary.
fn plan_json(run: &Run) -> Json {
    let of_pool = |(formula, pool): (&String, &Pool)| {
        let size = &pool.vm_size;
        let seconds = pool.interval.as_secs();
        json!({ "formula": formula, "vm_size": size, "slots": pool.slots, "interval_seconds": seconds, "fill": pool.fill.name() })
    };
    let mut each: Vec<Json> = run.formulas.iter().zip(pools(run)).map(of_pool).collect();
    let mut plan = each[0].clone();
    if each.len() > 1 {
        plan.as_object_mut().into_iter().flat_map(|members| members.values_mut()).for_each(|value| *value = Json::Null);
        each.iter_mut().zip(pools(run)).for_each(|(own, pool)| own["id"] = json!(pool.name()));
        plan["pools"] = json!(each);
    }
    plan["summary"] = summary_json(&run.summary);
    plan
}

pub fn to_json(answer: &Recommendation) -> Json {
    let alternative = |name: &str| answer.alternatives.iter().find(|run| run.name == name).map(plan_json);
    let promise = answer.promise.filter(|_| answer.verdict != Verdict::Miss);
    let step = |Step { text, lines }| lines.map_or(text.clone(), |lines| format!("{text}\n\n{lines}"));
    let held_out = answer.held_out.as_ref().map(|HeldOut { check: Holdout { baseline, leader: unseen, .. }, plan }| {
        json!({ "baseline": baseline.as_ref().map(summary_json), "best": summary_json(plan), "unseen": summary_json(unseen) })
    });
    json!({
        "best": answer.best().map(plan_json),
        "baseline": answer.baseline.as_ref().map(plan_json),
        "nearest_miss": answer.plan.as_ref().filter(|_| answer.verdict == Verdict::Miss).map(plan_json),
        "keep": answer.verdict == Verdict::Keep,
        "fast": alternative("fast"),
        "cheap": alternative("cheap"),
        "front": answer.front.iter().map(plan_json).collect::<Json>(),
        "promise": promise.map(|promise| json!({ "saving": promise.saving(), "days": promise.days, "held": promise.held })),
        "risks": risks::to_json(answer),
        "requests": answer.requests,
        "saving_if_right_sized": answer.saving_if_right_sized,
        "steps": Vec::from_iter(handover::steps(answer).into_iter().map(step)),
        "double_load": answer.risk(Situation::TwoRuns).map(|risk| summary_json(&risk.summary)),
        "holdout": held_out,
    })
}

pub fn csv(answer: &Recommendation) -> String {
    fn row(run: &Run) -> (Vec<String>, &Summary) {
        let each = |of: fn(&Pool) -> String| Vec::from_iter(pools(run).map(of)).join(" ");
        let cells = vec![
            run.name.clone(),
            each(|pool| pool.vm_size.clone().unwrap_or_default()),
            each(|pool| pool.slots.to_string()),
            each(|pool| pool.interval.as_secs().to_string()),
            each(|pool| pool.fill.name().to_owned()),
        ];
        (cells, &run.summary)
    }
    summary::csv_rows(
        &["role", "vm_size", "slots", "interval_seconds", "fill"],
        contenders(answer).into_iter().chain(&answer.front).map(row),
    )
}

/// The plans that no other beats on both price and the front's figure.
pub(super) fn front_table(answer: &Recommendation) -> ResultTable {
    let row = |run: &Run| {
        let nodes =
            Vec::from_iter(pools(run).map(|pool| pool.vm_size.as_deref().map_or(counted(pool.slots, "slot"), excerpt)));
        [
            nodes.join(", "),
            amount(answer.objective.of(&run.summary)),
            figures::shown(&run.summary, answer.front_figure),
            figures::shown(&run.summary, Figure::PeakNodes),
        ]
    };
    ResultTable::new(
        ["nodes", answer.objective.name(), answer.front_figure.label(), "peak nodes"],
        answer.front.iter().map(row),
    )
    .with_figures_from(1)
}
