//! Conditions on a summary's figures, such as `wait_seconds.p95<=600`.

use std::fmt;
use std::str::FromStr;

use super::Summary;
use crate::base::words::{excerpt, suggestion_or_list};
use crate::formula::syntax::Comparison;

type Figure = (&'static str, fn(&Summary) -> Option<f64>);

pub(crate) const FIGURES: &[Figure] = &[
    ("tasks.submitted", |run| Some(run.tasks.submitted as f64)),
    ("tasks.succeeded", |run| Some(run.tasks.succeeded as f64)),
    ("tasks.failed", |run| Some(run.tasks.failed as f64)),
    ("tasks.unschedulable", |run| Some(run.tasks.unschedulable as f64)),
    ("tasks.unfinished", |run| Some(run.tasks.unfinished as f64)),
    ("tasks.requeues", |run| Some(run.tasks.requeues as f64)),
    ("wait_seconds.mean", |run| Some(run.wait_seconds?.mean)),
    ("wait_seconds.p50", |run| Some(run.wait_seconds?.p50)),
    ("wait_seconds.p95", |run| Some(run.wait_seconds?.p95)),
    ("wait_seconds.max", |run| Some(run.wait_seconds?.max)),
    ("makespan_seconds", |run| run.makespan_seconds),
    ("node_hours.total", |run| Some(run.node_hours.total)),
    ("node_hours.dedicated", |run| Some(run.node_hours.dedicated)),
    ("node_hours.low_priority", |run| Some(run.node_hours.low_priority)),
    ("node_hours.idle", |run| Some(run.node_hours.idle)),
    ("cost", |run| run.cost),
    ("peak_nodes", |run| Some(run.peak_nodes.into())),
    ("final_nodes", |run| Some(run.final_nodes.into())),
    ("evaluations.total", |run| Some(run.evaluations.total as f64)),
    ("evaluations.failed", |run| Some(run.evaluations.failed as f64)),
    ("skipped_tasks", |run| Some(run.skipped_tasks as f64)),
];

const OPERATORS: [(&str, Comparison); 3] =
    [("<=", Comparison::LessOrEqual), (">=", Comparison::GreaterOrEqual), ("==", Comparison::Equal)];

/// A bound on one figure of a [`Summary`], parsed from `KEY<=N`, `KEY>=N` or `KEY==N`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Condition {
    figure: usize,
    operator: usize,
    bound: f64,
}

/// Why a text is no [`Condition`].
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct ConditionError(String);

impl Condition {
    /// Whether the run meets it. A figure that the run lacks meets nothing.
    pub fn holds(&self, summary: &Summary) -> bool {
        self.value(summary).is_some_and(|value| OPERATORS[self.operator].1.holds(value, self.bound))
    }

    pub(crate) fn key(&self) -> &'static str {
        FIGURES[self.figure].0
    }

    pub(crate) fn value(&self, summary: &Summary) -> Option<f64> {
        FIGURES[self.figure].1(summary)
    }

    /// By how much the run misses, relative to the bound; 0 if it does not.
    pub(crate) fn miss(&self, summary: &Summary) -> f64 {
        match self.value(summary) {
            _ if self.holds(summary) => 0.0,
            Some(value) => (value - self.bound).abs() / self.bound.abs().max(1.0),
            None => f64::INFINITY,
        }
    }
}

impl FromStr for Condition {
    type Err = ConditionError;

    fn from_str(text: &str) -> Result<Self, ConditionError> {
        let split =
            OPERATORS.iter().enumerate().find_map(|(operator, (symbol, _))| Some((operator, text.split_once(symbol)?)));
        let (operator, (key, bound)) =
            split.ok_or_else(|| ConditionError("write it as `KEY<=N`, `KEY>=N` or `KEY==N`, in quotes".to_owned()))?;
        let (key, keys) = (key.trim(), || FIGURES.iter().map(|figure| figure.0));
        let figure = keys().position(|known| known == key).ok_or_else(|| {
            let hint = suggestion_or_list(key, &keys().collect::<Vec<_>>(), "figures");
            ConditionError(format!("a summary has no figure `{}`{hint}", excerpt(key)))
        })?;
        let number = bound.trim().parse().ok().filter(|bound: &f64| bound.is_finite());
        let bound = number
            .ok_or_else(|| ConditionError(format!("`{}` is not a number; times are in seconds", excerpt(bound))))?;
        Ok(Condition { figure, operator, bound })
    }
}

impl fmt::Display for Condition {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}{}", self.key(), OPERATORS[self.operator].0, self.bound)
    }
}
