//! Says what went wrong where a statement stopped parsing.

use super::{SHELL, Token, TokenKind as Kind};
use crate::base::words::excerpt;
use crate::formula::diagnostic::{Problem, ProblemKind, Span};

const CONDITIONAL: &str = "there is no `if`: write `condition ? a : b`";

fn problem(span: &Span, message: impl Into<String>) -> Problem {
    Problem::new(ProblemKind::Syntax, span.clone(), message)
}

pub(super) fn syntax_error(text: &str, tokens: &[Token], offset: usize) -> Problem {
    let index = tokens.partition_point(|token| token.span.end <= offset);
    let before = &tokens[..index];
    let previous = before.last();
    let spelling = |token: &Token| excerpt(&text[token.span.clone()]);
    let Some(found) = tokens.get(index) else { return unfinished(text, tokens) };
    let unexpected = problem(&found.span, format!("unexpected `{}`", spelling(found)));
    if before.iter().any(|token| spelling(token) == "if") {
        return unexpected.help(CONDITIONAL);
    }
    if found.kind == Kind::Stray {
        return stray(&text[found.span.clone()], &found.span);
    }
    let Some(previous) = previous.filter(|token| token.kind.ends_a_value()) else {
        let missing = match previous {
            Some(dot) if dot.kind == Kind::Dot => "a name",
            None if found.kind == Kind::Assign => "a name",
            _ => "a value",
        };
        let missing = problem(&found.span, format!("expected {missing} before `{}`", spelling(found)));
        return match found.kind {
            Kind::Assign if let Some(operator) = previous => missing
                .help(format!("there is no `{}=`: write the assignment or comparison in full", spelling(operator))),
            Kind::Operator if spelling(found) == "+" => missing.help("there is no unary `+` and no `++`"),
            _ => missing.help(SHELL),
        };
    };
    let starts_statement = tokens.get(index + 1).is_some_and(|next| next.kind == Kind::Assign)
        || text[previous.span.end..found.span.start].contains('\n');
    match (found.kind, innermost_open(before)) {
        (Kind::Assign, _) => {
            unexpected.help("compare with `==`; only a name at the start of a statement can be assigned")
        }
        (Kind::Close | Kind::Comma, Some(open)) if open.kind == Kind::Question => unfinished(text, before),
        (Kind::Close, _) => unexpected.help("it closes nothing: remove it, or add its `(`"),
        (Kind::Comma, _) => unexpected.help("statements end with `;`, and decimals are written with `.`"),
        (Kind::Colon, _) => unexpected.help("a `:` belongs to a `?`, as in `condition ? a : b`"),
        (Kind::Name, _) if matches!(spelling(found).to_lowercase().as_str(), "and" | "or") => {
            unexpected.help("write `&&` or `||`")
        }
        (Kind::Name, None) if starts_statement => {
            let end = previous.span.end;
            problem(&(end..end), format!("missing `;` after `{}`", spelling(previous)))
                .help("end each statement with `;`")
        }
        (Kind::Name, Some(_)) if tokens.get(index + 1).is_some_and(|next| next.kind == Kind::Assign) => {
            unfinished(text, before)
        }
        _ => unexpected.help(format!("an operator, `,` or `;` must follow `{}`", spelling(previous))),
    }
}

fn unfinished(text: &str, tokens: &[Token]) -> Problem {
    let last = &tokens[tokens.len() - 1];
    let lacks_operand = !last.kind.ends_a_value() && last.kind != Kind::Open;
    let open = if lacks_operand { None } else { innermost_open(tokens) };
    match open {
        Some(open) if open.kind == Kind::Open => problem(&open.span, "this `(` is never closed").help("add a `)`"),
        Some(open) => {
            problem(&open.span, "this `?` has no `:`").help("both branches are required: `condition ? a : b`")
        }
        None => {
            problem(&last.span, format!("the statement ends after `{}`", excerpt(&text[last.span.clone()]))).help(SHELL)
        }
    }
}

/// The last `(` or `?` that still waits for its `)` or `:`.
fn innermost_open(tokens: &[Token]) -> Option<&Token> {
    let mut open = Vec::new();
    for token in tokens {
        match token.kind {
            Kind::Open | Kind::Question => open.push(token),
            Kind::Close | Kind::Colon => drop(open.pop()),
            _ => {}
        }
    }
    open.pop()
}

fn stray(found: &str, span: &Span) -> Problem {
    if found.starts_with("/*") {
        return problem(&(span.start..span.start + 2), "this comment is never closed").help("end it with `*/`");
    }
    let help = match found {
        "\"" => return problem(span, "this string is never closed").help("end it with `\"` on the same line"),
        "#" => "comments start with `//`",
        "\\" => "escapes such as `\\\"` and `\\n` belong to JSON or a shell, not to the formula: remove the backslash",
        "%" => "there is no `%`: for a remainder write `a - b * floor(a / b)`",
        "^" => "there is no power operator: multiply instead",
        "&" | "|" => "write `&&` or `||`",
        "'" | "“" | "”" | "‘" | "’" => "strings take straight double quotes",
        "$" => "a name must follow `$` directly",
        "[" | "]" => "make a vector with `vec(1, 2)`, and index one with `val(v, 0)`",
        "{" | "}" => "there are no blocks; a placeholder is written `${name}` or `{{name}}`",
        _ => "remove it; names hold only ASCII letters, digits and `_`",
    };
    problem(span, format!("unexpected `{}`", excerpt(found))).help(help)
}
