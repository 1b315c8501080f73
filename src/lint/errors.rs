//! The rules for errors, which the parser and the type check have already found.

use super::{Rule, Severity, Violation};
use crate::formula::diagnostic::{Problem, ProblemKind, Span};
use crate::formula::source::Source;
use crate::formula::types::Tree;

const fn error(
    name: &'static str,
    summary: &'static str,
    explanation: &'static str,
    examples: [&'static str; 2],
) -> Rule {
    Rule { name, severity: Severity::Error, summary, explanation, examples, check: |_| Vec::new() }
}

pub(super) static ALL: [Rule; 6] = [
    error(
        "syntax",
        "The text is not a formula.",
        "Besides a missing `;` or bracket, two causes are common: a shell has replaced each `$name` with nothing, or \
         escapes such as `\\\"` were left over from JSON. Keep the formula in a file, or in single quotes.",
        ["limit = 8\n$TargetDedicatedNodes = limit;", "limit = 8;\n$TargetDedicatedNodes = limit;"],
    ),
    error(
        "limit",
        "The formula is too long, or nests too deeply.",
        "Azure takes 8,192 bytes and 100 statements. poolcast also stops at 200 levels of brackets, unary operators \
         and `?:`. Drop comments and indentation, and write variables that are used once into their use.",
        ["", ""],
    ),
    error(
        "unknown-name",
        "A variable, function, method or member does not exist.",
        "Azure notices only when a run reaches the name, which may be weeks after deployment. Names are \
         case-sensitive, `$x` and `x` differ, and a variable does not last from one run to the next.",
        ["$TargetDedicatedNodes = min(8, $pendingTasks);", "$TargetDedicatedNodes = min(8, $PendingTasks);"],
    ),
    error(
        "type",
        "An operator, function or variable is given a value that it cannot take.",
        "Most often a vector of samples stands where one number is needed. Reduce it with `max`, `avg` or `val`.",
        [
            "$TargetDedicatedNodes = $PendingTasks.GetSample(1) > 0;",
            "$TargetDedicatedNodes = max(0, $PendingTasks.GetSample(1)) > 0;",
        ],
    ),
    error(
        "bad-time",
        "A string given to `time` is not a time that a formula accepts.",
        "Write a W3C-DTF or RFC 1123 time with its zone. Tools that print nanoseconds give 9 fractional digits, which \
         Azure refuses.",
        ["start = time(\"2026-03-02T09:00:00.123456789Z\");", "start = time(\"2026-03-02T09:00:00.123456Z\");"],
    ),
    error(
        "unexpanded-placeholder",
        "A `${name}` or `{{name}}` is still in the text.",
        "Give the template's variable a default, or pass `--set name=VALUE`. Bicep never fills a placeholder between \
         `'''`, so Azure would receive it as it is: wrap that string in `format()` or `replace()`.",
        ["$TargetDedicatedNodes = {{limit}};", "$TargetDedicatedNodes = 8;"],
    ),
];

/// A `#` comment, an `&amp;` and the block of an `if` hold `;`, and so break into several statements.
fn is_aftermath(text: &str, span: &Span, earlier: &[(&Rule, Violation)]) -> bool {
    earlier.iter().filter(|(rule, first)| rule.name == "syntax" && first.span.start < span.start).any(|(_, first)| {
        let between = &text[first.span.start..span.start];
        let is_in_block = between.contains('{')
            && (text[span.start..].starts_with(['{', '}']) || text[span.start..].starts_with("else"));
        is_in_block || (between.starts_with(['#', '&']) && !between.contains('\n'))
    })
}

pub(super) fn of(tree: &Tree, source: &Source) -> Vec<(&'static Rule, Violation)> {
    let mut found: Vec<(&Rule, Violation)> = Vec::new();
    let mut problems = tree.problems.clone();
    problems.sort_by_key(|problem| problem.span.start);
    for Problem { kind, span, message, mut help, .. } in problems {
        if is_aftermath(&tree.text, &span, &found) {
            continue;
        }
        let rule = &ALL[match kind {
            ProblemKind::Syntax => 0,
            ProblemKind::Limit => 1,
            ProblemKind::UnknownName => 2,
            ProblemKind::Type | ProblemKind::BadValue | ProblemKind::TooFewSamples => 3,
            ProblemKind::BadTime => 4,
            ProblemKind::Placeholder => 5,
        }];
        if kind == ProblemKind::Placeholder && source.is_sealed(&span) && source.text()[span.clone()].starts_with("${")
        {
            help = Some(
                "nothing fills it here, since it is escaped or stands in a Bicep `'''` string; use `format()` or \
                 `replace()`"
                    .to_owned(),
            );
        }
        // A name that is missing is one mistake, however often it is used.
        let is_about_a_name = matches!(kind, ProblemKind::UnknownName | ProblemKind::Placeholder);
        if !found.iter().any(|(_, earlier)| earlier.message == message && (is_about_a_name || earlier.span == span)) {
            found.push((rule, Violation { span, message, help, witnesses: Vec::new() }));
        }
    }
    found
}
