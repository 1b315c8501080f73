//! Requirements in words: what one demands, and how a run misses it.

use serde_json::{Value as Json, json};

use super::wording::format_seconds;
use crate::base::words::counted;
use crate::ops::{Miss, MissCause, Run};
use crate::sim::{Condition, Figure, Unit};

/// What a figure is, as the subject of a sentence.
fn subject(figure: Figure) -> String {
    match figure {
        Figure::MeanTurnaround => "the mean time that a job takes".to_owned(),
        Figure::P95Turnaround => "the time in which 95% of jobs end".to_owned(),
        Figure::LongestTurnaround => "the time that the slowest job takes".to_owned(),
        Figure::Makespan => "the time to finish".to_owned(),
        Figure::P95Wait => "the time in which 95% of tasks start".to_owned(),
        Figure::PeakNodes => "the highest number of nodes".to_owned(),
        Figure::PeakCores => "the highest number of cores".to_owned(),
        Figure::FinalNodes => "the number of nodes at the end".to_owned(),
        _ if figure.key().starts_with("tasks.") && figure != Figure::Requeues => {
            format!("the number of {} tasks", figure.label())
        }
        _ if matches!(figure.unit(), Unit::Count | Unit::NodeHours) => format!("the number of {}", figure.label()),
        _ => format!("the {}", figure.label()),
    }
}

/// Such as "10m", or "5% above the baseline's".
fn bound(condition: &Condition) -> String {
    let number = condition.number();
    let reference = if condition.needs_baseline() {
        "the baseline's"
    } else if condition.needs_record() {
        "the recorded one"
    } else {
        return condition.figure().unit().show(number);
    };
    let percent = |share: f64| (share * 1e4).round() / 100.0;
    let slack = condition.least_slack().map(|seconds| format!(" or {}", format_seconds(seconds))).unwrap_or_default();
    if number > 1.0 {
        format!("{}%{slack} above {reference}", percent(number - 1.0))
    } else if number < 1.0 {
        format!("{}% of {reference}", percent(number))
    } else {
        reference.to_owned()
    }
}

/// A clause such as "95% of tasks must start within 10m".
pub(super) fn demand(condition: &Condition) -> String {
    let is_relative = condition.needs_baseline() || condition.needs_record();
    if condition.figure() == Figure::P95Wait && condition.is_upper_bound() && !is_relative {
        return format!("95% of tasks must start within {}", bound(condition));
    }
    let relation = match condition {
        _ if condition.is_upper_bound() => "at most ",
        _ if condition.is_lower_bound() => "at least ",
        _ => "",
    };
    format!("{} must be {relation}{}", subject(condition.figure()), bound(condition))
}

pub(super) fn miss_clause(Miss { condition, value, bound, cause }: &Miss) -> String {
    let unit = condition.figure().unit();
    let is_relative = condition.needs_baseline() || condition.needs_record();
    let limit = bound
        .filter(|_| is_relative)
        .map(|bound| format!(", so the limit is {}", unit.show(bound)))
        .unwrap_or_default();
    let outcome = match value {
        // Rounded, it might look as if it met its bound.
        Some(value) if bound.is_some_and(|bound| unit.show(bound) == unit.show(*value)) => {
            "it just misses that".to_owned()
        }
        Some(value) => format!("it is {}", unit.show(*value)),
        None => "the run has no such figure".to_owned(),
    };
    let outcome = match cause {
        MissCause::Figure => outcome,
        MissCause::OnAzure => format!("Azure counts the tasks that can never run, and then {outcome}"),
        MissCause::WorkUndone(tasks) => {
            format!("its figure leaves out {} that the formula left undone", counted(*tasks, "task"))
        }
    };
    format!("{}{limit}, but {outcome}", demand(condition))
}

/// Adds each requirement that applies to a run, with whether it holds. The baseline is not held against itself.
pub(super) fn with_requirements(mut members: Json, run: &Run, is_baseline: bool) -> Json {
    let of = |condition: &Condition| {
        let miss = run.misses.iter().find(|miss| miss.condition == *condition);
        json!({ "requirement": condition.to_string(), "holds": miss.is_none(), "message": miss.map(miss_clause) })
    };
    let applying = run.conditions.iter().filter(|condition| !(is_baseline && condition.needs_baseline()));
    if !run.conditions.is_empty() {
        members["requirements"] = applying.map(of).collect();
    }
    members
}

/// What follows a miss where there are several runs.
pub(super) fn in_which_run(run: &Run) -> &'static str {
    if run.setup.runs > 1 { " in the worst run" } else { "" }
}

/// A line for each requirement that a run misses.
pub(super) fn misses(run: &Run) -> String {
    let line = |miss: &Miss| {
        format!("{}: `{}` does not hold: {}{}\n", run.name, miss.condition, miss_clause(miss), in_which_run(run))
    };
    run.misses.iter().map(line).collect()
}
