//! What `eval` and `replay` print.

use serde_json::{Value as Json, json};

use super::table::csv_line;
use crate::base::time::{EARLIEST, Instant, LATEST};
use crate::base::words::{counted, excerpt, grouped, line_of};
use crate::formula::source::Source;
use crate::formula::{DeallocationOption, Detail, ExplainedStatement, FormulaError, Targets, Value};

/// A task that no node could run.
pub(crate) struct Misfit<'a> {
    pub(crate) id: &'a str,
    pub(crate) submit: Instant,
    pub(crate) reason: std::rc::Rc<str>,
}

pub(crate) fn misfits_json(misfits: &[Misfit<'_>]) -> Json {
    misfits.iter().map(|misfit| json!({ "id": misfit.id, "reason": &*misfit.reason })).collect()
}

pub(crate) fn error_json(error: &FormulaError) -> Json {
    let values = [json!({ "name": "Message", "value": error.to_string() })];
    json!({ "code": error.code().to_string(), "message": error.code().message(), "values": values })
}

/// The keys of Azure's own reply, and the tasks that can never run.
pub(crate) fn to_json(at: Instant, results: &str, error: Option<&FormulaError>, misfits: &[Misfit<'_>]) -> Json {
    let mut reply = json!({ "timestamp": at.rfc3339_millis(), "results": results });
    if let Some(error) = error {
        reply["error"] = error_json(error);
    }
    reply["unschedulable"] = misfits_json(misfits);
    reply
}

pub(crate) fn explanation(source: &Source, statements: &[ExplainedStatement], has_failed: bool) -> String {
    // JSON keeps a whole formula on one line, where only the formula's own lines tell statements apart.
    let is_flattened = source.locate(&(0..0)).0 == source.locate(&(source.text().len()..source.text().len())).0
        && source.text().trim_end().contains('\n');
    let line = |statement: &ExplainedStatement| {
        if is_flattened { line_of(source.text(), statement.span.start) } else { source.locate(&statement.span).0 }
    };
    let mut text = String::new();
    for statement in statements {
        text += &format!("line {}: {}\n", line(statement), statement.text);
        for detail in &statement.details {
            text += &format!("    {}\n", described(detail));
        }
        text += &match &statement.value {
            Some(value) if statement.is_overruled => {
                format!("    = {}, but the target's long name is assigned and wins\n", shortened(value))
            }
            Some(value) => format!("    = {}\n", shortened(value)),
            None => format!("    the run {} here\n", if has_failed { "fails" } else { "stops" }),
        };
    }
    text
}

fn described(detail: &Detail) -> String {
    match detail {
        Detail::Branch { condition, holds, taken } => {
            format!("`{}` is {holds}, so the branch taken is `{}`", excerpt(condition), excerpt(taken))
        }
        Detail::Window { call, after, through, present, expected } => {
            let [after, through] = [after, through].map(|&bound| bound.clamp(EARLIEST, LATEST).to_string());
            format!(
                "`{}`: {} of {} present, after {after} through {through}",
                excerpt(call),
                grouped(*present),
                counted(*expected, "expected sample")
            )
        }
        Detail::Newest { call, present, asked } => format!(
            "`{}`: {} present of the {} asked for",
            excerpt(call),
            counted(*present, "sample"),
            Value::Double(*asked)
        ),
    }
}

fn shortened(value: &Value) -> String {
    match value {
        Value::Vector(values) if values.len() > 24 => {
            let [first, last] =
                [&values[..6], &values[values.len() - 6..]].map(|part| Value::Vector(part.to_vec()).to_string());
            format!(
                "{},…,{} ({})",
                first.trim_end_matches(']'),
                last.trim_start_matches('['),
                counted(values.len(), "element")
            )
        }
        _ => value.to_string(),
    }
}

/// One evaluation of a replay.
pub(crate) struct Row {
    pub(crate) at: Instant,
    pub(crate) targets: Targets,
    pub(crate) ending: Result<DeallocationOption, FormulaError>,
}

pub(crate) const TEXT_HEADER: &str = "time                  dedicated   spot  result\n";
pub(crate) const CSV_HEADER: &str = "time,dedicated,low_priority,deallocation_option,error_code,error\n";

impl Row {
    pub(crate) fn text(&self) -> String {
        let result =
            self.ending.as_ref().map_or_else(|error| format!("failed: {error}"), DeallocationOption::to_string);
        format!("{}  {:>9}  {:>5}  {result}\n", self.at, self.targets.dedicated, self.targets.low_priority)
    }

    pub(crate) fn csv(&self) -> String {
        let [option, code, error] = match &self.ending {
            Ok(option) => [option.to_string(), String::new(), String::new()],
            Err(error) => [String::new(), error.code().to_string(), error.to_string()],
        };
        csv_line(&[
            self.at.rfc3339(),
            self.targets.dedicated.to_string(),
            self.targets.low_priority.to_string(),
            option,
            code,
            error,
        ])
    }
}

/// What a replay comes to.
#[derive(Default)]
pub(crate) struct Tally {
    pub(crate) evaluations: u64,
    pub(crate) failed: u64,
    pub(crate) first_failure: Option<(Instant, FormulaError)>,
    pub(crate) peak: u64,
    pub(crate) last: Targets,
}

impl Tally {
    pub(crate) fn add(&mut self, row: Row) {
        self.evaluations += 1;
        (self.peak, self.last) = (self.peak.max(row.targets.total()), row.targets);
        if let Err(error) = row.ending {
            self.failed += 1;
            self.first_failure.get_or_insert((row.at, error));
        }
    }

    pub(crate) fn line(&self) -> String {
        format!(
            "{}, {} failed; the target peaked at {} and ended at {}\n",
            counted(self.evaluations, "evaluation"),
            grouped(self.failed),
            counted(self.peak, "node"),
            grouped(self.last.total())
        )
    }
}
