//! Conditions on a summary's figures, such as `wait_seconds.p95<=600`.

use std::fmt;
use std::str::FromStr;

use super::{Recorded, Summary};
use crate::base::words::{excerpt, suggestion_or_list};
use crate::formula::syntax::Comparison;

/// Its key in a summary's JSON, and its value in one run.
pub(crate) type Figure = (&'static str, fn(&Summary) -> Option<f64>);

pub(crate) const FIGURES: &[Figure] = &[
    ("tasks.submitted", |run| Some(run.tasks.submitted as f64)),
    ("tasks.succeeded", |run| Some(run.tasks.succeeded as f64)),
    ("tasks.failed", |run| Some(run.tasks.failed as f64)),
    ("tasks.unschedulable", |run| Some(run.tasks.unschedulable as f64)),
    ("tasks.unfinished", |run| Some(run.tasks.unfinished as f64)),
    ("tasks.requeues", |run| Some(run.tasks.requeues as f64)),
    ("wait_seconds.mean", |run| Some(run.wait_seconds?.mean)),
    ("wait_seconds.p50", |run| Some(run.wait_seconds?.p50)),
    ("wait_seconds.p95", Summary::p95_wait),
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
///
/// For a figure in seconds, `N` may be a duration such as `3h`. It may also be `baseline` or `recorded`, with a
/// factor or without: `cost<=0.7*baseline` holds a tuner's candidates against the formula as it was given, and
/// `makespan_seconds<=recorded` a run against its trace.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Condition {
    figure: usize,
    operator: usize,
    /// The bound, or the factor that gives it.
    number: f64,
    reference: Option<Reference>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Reference {
    Baseline,
    Recorded,
}

/// A run's figure, and the bound that it fails to keep. Either may be missing.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Breach {
    pub(crate) value: Option<f64>,
    pub(crate) bound: Option<f64>,
}

/// Why a text is no [`Condition`].
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct ConditionError(String);

impl Condition {
    /// Whether the run meets it. A figure that the run lacks meets nothing, and neither does one that is held against
    /// a baseline, since there is none here.
    pub fn holds(&self, summary: &Summary) -> bool {
        self.breach(summary, None).is_none()
    }

    pub(crate) fn figure(&self) -> Figure {
        FIGURES[self.figure]
    }

    pub(crate) fn is_upper_bound(&self) -> bool {
        OPERATORS[self.operator].1 == Comparison::LessOrEqual
    }

    #[cfg(feature = "ops")]
    pub(crate) fn needs_baseline(&self) -> bool {
        self.reference == Some(Reference::Baseline)
    }

    #[cfg(feature = "ops")]
    pub(crate) fn needs_record(&self) -> bool {
        self.reference == Some(Reference::Recorded)
    }

    /// The worst breach among a summary's runs. Each is held against the baseline's run with the same seed.
    pub(crate) fn breach(&self, summary: &Summary, baseline: Option<&Summary>) -> Option<Breach> {
        let ((key, value_in), mut worst) = (self.figure(), None::<Breach>);
        for (number, run) in summary.runs().iter().enumerate() {
            let unit = match self.reference {
                None => Some(1.0),
                Some(Reference::Baseline) => baseline.and_then(|baseline| value_in(baseline.runs().get(number)?)),
                Some(Reference::Recorded) => run.recorded.and_then(|recorded| recorded_figure(key, recorded)),
            };
            let breach = Breach { value: value_in(run), bound: unit.map(|unit| unit * self.number) };
            let holds = breach
                .value
                .zip(breach.bound)
                .is_some_and(|(value, bound)| OPERATORS[self.operator].1.holds(value, bound));
            if !holds && worst.is_none_or(|worst| worst.size() < breach.size()) {
                worst = Some(breach);
            }
        }
        worst
    }
}

impl Breach {
    /// Relative to the bound.
    pub(crate) fn size(self) -> f64 {
        self.value.zip(self.bound).map_or(f64::INFINITY, |(value, bound)| (value - bound).abs() / bound.abs().max(1.0))
    }
}

fn recorded_figure(key: &str, Recorded { wait_seconds: waits, makespan_seconds }: Recorded) -> Option<f64> {
    Some(match key {
        "wait_seconds.mean" => waits.mean,
        "wait_seconds.p50" => waits.p50,
        "wait_seconds.p95" => waits.p95,
        "wait_seconds.max" => waits.max,
        "makespan_seconds" => makespan_seconds,
        _ => return None,
    })
}

/// What stands after the operator.
fn bound(key: &str, text: &str) -> Result<(f64, Option<Reference>), String> {
    let (text, is_time) = (text.trim(), key.contains("_seconds"));
    let number = |text: &str| text.trim().parse().ok().filter(|number: &f64| number.is_finite());
    if let Some(number) = number(text) {
        return Ok((number, None));
    }
    let lower = text.to_lowercase();
    for (word, reference) in [("baseline", Reference::Baseline), ("recorded", Reference::Recorded)] {
        let factor = match lower.split_once('*') {
            None if lower == word => Some(1.0),
            Some((factor, name) | (name, factor)) if name.trim() == word => number(factor),
            _ => continue,
        };
        if reference == Reference::Recorded && !is_time {
            return Err(format!("a trace records only waits and the makespan, and so no `{key}`"));
        }
        let factor = factor.ok_or_else(|| format!("the factor must be a number, as in `0.7*{word}`"))?;
        return Ok((factor, Some(reference)));
    }
    match humantime::parse_duration(&lower) {
        Ok(duration) if is_time => Ok((duration.as_secs_f64(), None)),
        Ok(_) => Err(format!("`{key}` is no time in seconds, so its bound takes no unit")),
        Err(_) => Err(format!(
            "`{}` is not a number, a duration such as `3h`, or `baseline` or `recorded`, as in `0.7*baseline`",
            excerpt(text)
        )),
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
        let (number, reference) = self::bound(key, bound).map_err(ConditionError)?;
        Ok(Condition { figure, operator, number, reference })
    }
}

impl fmt::Display for Condition {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", self.figure().0, OPERATORS[self.operator].0)?;
        let word = match self.reference {
            None => return write!(f, "{}", self.number),
            Some(Reference::Baseline) => "baseline",
            Some(Reference::Recorded) => "recorded",
        };
        if self.number == 1.0 { f.write_str(word) } else { write!(f, "{}*{word}", self.number) }
    }
}
