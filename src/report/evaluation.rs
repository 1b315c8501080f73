//! What `eval` prints.

use serde_json::{Value as Json, json};

use crate::base::time::{EARLIEST, Instant, LATEST};
use crate::base::words::{counted, excerpt, grouped, line_of};
use crate::formula::source::Source;
use crate::formula::{Detail, ExplainedStatement, FormulaError, Value};
use crate::ops::Misfit;
use crate::ops::eval::EvalResponse;

pub fn text(response: &EvalResponse) -> String {
    match explanation(response) {
        Some(explanation) if !explanation.is_empty() => format!("{}\n\n{explanation}", response.results),
        _ => format!("{}\n", response.results),
    }
}

pub fn to_json(response: &EvalResponse) -> Json {
    let mut reply = azure_reply(response.at, &response.results, response.error.as_ref(), &response.misfits);
    if let Some(explanation) = explanation(response) {
        reply["explanation"] = explanation.lines().collect();
    }
    reply
}

/// For a command that stops because its formula does not compile.
pub fn failure_json(error: &FormulaError) -> Json {
    json!({ "error": error_json(error) })
}

pub(super) fn misfits_json(misfits: &[Misfit]) -> Json {
    misfits.iter().map(|misfit| json!({ "id": misfit.id.as_str(), "reason": &*misfit.reason })).collect()
}

fn error_json(error: &FormulaError) -> Json {
    let values = [json!({ "name": "Message", "value": error.to_string() })];
    json!({ "code": error.code().to_string(), "message": error.code().message(), "values": values })
}

/// The keys of Azure's own reply, and the tasks that can never run.
pub(super) fn azure_reply(at: Instant, results: &str, error: Option<&FormulaError>, misfits: &[Misfit]) -> Json {
    let mut reply = json!({ "timestamp": at.rfc3339_millis(), "results": results });
    if let Some(error) = error {
        reply["error"] = error_json(error);
    }
    reply["unschedulable"] = misfits_json(misfits);
    reply
}

fn explanation(response: &EvalResponse) -> Option<String> {
    Some(statement_lines(&response.formula.source, response.explanation.as_ref()?, response.error.is_some()))
}

fn statement_lines(source: &Source, statements: &[ExplainedStatement], has_failed: bool) -> String {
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
