//! What `test` prints.

use serde_json::{Value as Json, json};

use super::snippet;
use super::table::ResultTable;
use crate::base::words::{counted, excerpt, grouped};
use crate::ops::test::{CaseResult, Difference, TestResponse};

fn clause(Difference { what, expected, got }: &Difference) -> String {
    format!("{}: expected {}, got {}", excerpt(what), excerpt(expected), excerpt(got))
}

/// With colours, for a stream that strips them where they do not belong.
pub fn text(TestResponse { cases, .. }: &TestResponse) -> String {
    let mut text = String::new();
    for case @ CaseResult { file, line, name, differences, evaluation } in cases {
        if case.has_passed() {
            text += &format!("ok      {}\n", excerpt(name));
            continue;
        }
        text += &format!("FAILED  {} ({file}:{line})\n", excerpt(name));
        let mut detail: String = differences.iter().map(|difference| clause(difference) + "\n").collect();
        if let Some(explanation) = evaluation.explanation.as_ref().filter(|explanation| !explanation.is_empty()) {
            detail += &format!("\n{}", explanation.replace('\x1b', "\\u001b"));
        }
        if let Some(error) = &evaluation.error {
            detail += &format!("\n{}", snippet::of_error(&evaluation.formula, error));
        }
        text.extend(detail.lines().chain([""]).map(|line| format!("  {line}").trim_end().to_owned() + "\n"));
    }
    let failed = cases.iter().filter(|case| !case.has_passed()).count();
    text + &format!(
        "{}: {} passed, {} failed\n",
        counted(cases.len(), "case"),
        grouped(cases.len() - failed),
        grouped(failed)
    )
}

/// `None` for a case that passed.
fn message(case: &CaseResult) -> Option<String> {
    let mut clauses: Vec<String> = case.differences.iter().map(clause).collect();
    clauses.extend(case.evaluation.error.as_ref().map(ToString::to_string));
    (!case.has_passed()).then(|| clauses.join("; "))
}

pub fn to_json(TestResponse { cases, .. }: &TestResponse) -> Json {
    let of = |case: &CaseResult| json!({ "file": case.file, "name": case.name, "passed": case.has_passed(), "message": message(case) });
    json!({ "cases": cases.iter().map(of).collect::<Json>() })
}

pub fn csv(TestResponse { cases, .. }: &TestResponse) -> String {
    let row = |case: &CaseResult| {
        [case.file.clone(), case.name.clone(), case.has_passed().to_string(), message(case).unwrap_or_default()]
    };
    ResultTable::new(["file", "name", "passed", "message"], cases.iter().map(row)).csv()
}
