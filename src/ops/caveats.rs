//! What a user must know before trusting a simulation's figures.

use std::collections::BTreeSet;

use super::context::Context;
use super::load::misfits;
use super::load::ready::ReadyDeployment;
use super::note::{ChanceEvent, Note, NoteKind};
use super::simulation_options::SimulationOptions;
use crate::formula::Formula;
use crate::formula::builtins::Function;
use crate::formula::types::Kind;
use crate::input::pools::Description;
use crate::input::sizes::Catalog;
use crate::metrics::Metric;
use crate::pool::Workload;
use crate::sim::{Condition, Figure, Summary};

pub(super) fn of_workload(workload: &Workload, has_links: bool, context: &mut Context<'_>) {
    if has_links && workload.tasks().iter().any(|task| task.follows().is_some()) {
        context.note(NoteKind::FollowsPrecedingJob);
    } else if has_links && workload.tasks().iter().all(|task| task.labels().process.is_none() && task.tag == 0) {
        context.note(NoteKind::ArrivalsFromTimesAlone);
    } else if !has_links && workload.tasks().iter().any(|task| task.labels().directives.is_some()) {
        let has_ends = workload.tasks().iter().any(|task| task.end().is_some());
        context.warn(NoteKind::RecordedArrivalsOfAPipeline { has_ends });
    }
}

pub(super) fn of_starts(options: &SimulationOptions, context: &mut Context<'_>) {
    let bounds_makespan = options.conditions.iter().any(|condition| condition.figure() == Figure::Makespan);
    if bounds_makespan && options.starts.iter().any(|&start| start != options.starts[0]) {
        context.warn(NoteKind::MakespanOfSeveralStarts);
    }
}

pub(super) fn of_model(workload: &Workload, ready: &ReadyDeployment, catalog: &Catalog, context: &mut Context<'_>) {
    let pools = &ready.setup.pools;
    if workload.tasks().iter().any(|task| task.needs.request.is_some()) {
        for description in pools {
            misfits::note_unjudged_resources(workload, &description.pool, context);
        }
    }
    for (formula, description) in ready.formulas.iter().zip(pools) {
        of_pool(formula, description, catalog, context);
    }
}

fn of_pool(formula: &Formula, description: &Description, catalog: &Catalog, context: &mut Context<'_>) {
    let pool = &description.pool;
    for &(metric, _) in formula.reads() {
        if metric != Metric::CpuPercent && metric.is(Metric::measures_resources) {
            context.warn(NoteKind::MetricNotSimulated { metric: metric.to_string() });
        }
    }
    if catalog.has_prices() && !pool.has_a_price() {
        context.warn(NoteKind::NoPrice { vm_size: pool.vm_size.clone() });
    }
}

/// What only a finished run shows.
pub(super) fn of_chance(summary: &Summary, ready: &ReadyDeployment, context: &mut Context<'_>) {
    let ReadyDeployment { setup, formulas, .. } = ready;
    let mut causes = BTreeSet::new();
    for (index, description) in setup.pools.iter().enumerate() {
        let pool = &description.pool;
        let hours = summary.pools.get(index).map_or(summary, |own| &own.summary).node_hours;
        if hours.low_priority > 0.0 && pool.preemption_rate > 0.0 {
            causes.insert(ChanceEvent::Preemptions);
        }
        if hours.total > 0.0 && pool.start_failure_share > 0.0 {
            causes.insert(ChanceEvent::FailedStarts);
        }
    }
    if formulas.iter().flat_map(|formula| &formula.tree().nodes).any(|node| node.kind == Kind::Call(Function::Rand)) {
        causes.insert(ChanceEvent::Rand);
    }
    if setup.runs == 1 && !causes.is_empty() {
        context.note(NoteKind::OneSeed { causes: Vec::from_iter(causes), seed: setup.seed });
    }
}

/// Whether a run that does less of its work meets this requirement more easily.
pub(super) fn is_eased_by_less_work(condition: &Condition) -> bool {
    condition.is_upper_bound() && condition.figure().falls_with_less_work()
}

/// Warns of each requirement that holds for a bad reason. `subject` names the run where there are several.
pub(super) fn of_requirements<'a>(
    conditions: impl Iterator<Item = &'a Condition>,
    summary: &Summary,
    baseline: Option<&Summary>,
    subject: Option<&str>,
    context: &mut Context<'_>,
) {
    let undone =
        |run: &Summary| run.tasks.unfinished + run.tasks.unschedulable + run.skipped_tasks + run.tasks.not_submitted;
    let undone = summary.runs().iter().map(undone).max().unwrap_or(0);
    for condition in conditions.filter(|condition| condition.breach(summary, baseline).is_none()) {
        let baseline = baseline.map(|baseline| baseline.if_counted.as_deref().unwrap_or(baseline));
        let on_azure = summary.if_counted.as_deref().and_then(|counted| condition.breach(counted, baseline));
        let condition_text = condition.to_string();
        let kind = if let Some(breach) = on_azure {
            let rounded = breach.value.map(|value| (value * 100.0).round() / 100.0);
            let value_on_azure = rounded.map_or("null".to_owned(), |value| value.to_string());
            NoteKind::HoldsWithoutMisfits { condition: condition_text, value_on_azure }
        } else if undone > 0 && is_eased_by_less_work(condition) {
            NoteKind::HoldsWithWorkUndone { condition: condition_text, tasks: undone }
        } else {
            continue;
        };
        context.add(subject.into_iter().fold(Note::warning(kind), Note::about));
    }
}
