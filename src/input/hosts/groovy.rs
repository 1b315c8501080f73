//! As much of Groovy as a Nextflow configuration needs: nested scopes, and assignments of plain values.

use std::mem::take;

use super::strings;
use super::template::{MAX_DEPTH, Term, too_deep};
use crate::base::words::line_of;
use crate::formula::diagnostic::Span;
use crate::formula::source::Mapped;
use crate::input::InputError;

/// `azure.batch { location = 'x' }` has the path `azure`, `batch`, `location`.
pub(super) struct Assignment {
    pub(super) path: Vec<String>,
    pub(super) value: Term,
    /// It stands under an `if`, an `else` or a `catch`, which are not worked out.
    pub(super) is_conditional: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    Word,
    /// With the length of its quotes.
    String(usize),
    Symbol(char),
}

#[derive(Clone)]
struct Token {
    kind: Kind,
    span: Span,
}

struct Scope {
    name: Vec<String>,
    start: usize,
    is_conditional: bool,
}

/// In order. Whatever is no assignment is passed over.
pub(super) fn assignments(text: &str) -> Result<Vec<Assignment>, InputError> {
    let tokens = tokenize(text)?;
    let (mut assignments, mut scopes, mut name) = (Vec::new(), Vec::<Scope>::new(), Vec::new());
    let (mut at, mut is_guarded) = (0, false);
    while let Some(token) = tokens.get(at) {
        at += 1;
        match token.kind {
            Kind::Word if name.is_empty() && ["if", "else", "try", "catch"].contains(&&text[token.span.clone()]) => {
                is_guarded = &text[token.span.clone()] != "try";
                at += length_of_brackets(&tokens[at..]);
            }
            Kind::Word => name.push(text[token.span.clone()].to_owned()),
            Kind::String(quotes) => name.push(text[token.span.start + quotes..token.span.end - quotes].to_owned()),
            Kind::Symbol('.') => {}
            Kind::Symbol('{') if scopes.len() == MAX_DEPTH => return Err(too_deep(text, token.span.start)),
            Kind::Symbol('{') => scopes.push(Scope {
                name: take(&mut name),
                start: token.span.start,
                is_conditional: take(&mut is_guarded),
            }),
            Kind::Symbol('=') => {
                at += tokens[at..].iter().take_while(|token| token.kind == Kind::Symbol('\n')).count();
                let written = &tokens[at..at + length_of_value(&tokens[at..])];
                let path = scopes.iter().flat_map(|scope| &scope.name).cloned().chain(name.drain(..)).collect();
                let is_conditional = take(&mut is_guarded) || scopes.iter().any(|scope| scope.is_conditional);
                assignments.push(Assignment { path, value: value(text, written, token.span.clone()), is_conditional });
                at += written.len();
            }
            // A scope may have its brace on the next line.
            Kind::Symbol('\n') if tokens.get(at).is_some_and(|next| next.kind == Kind::Symbol('{')) => {}
            Kind::Symbol(other) => {
                name.clear();
                if other == '}' {
                    scopes.pop();
                }
            }
        }
    }
    match scopes.last() {
        Some(scope) => Err(unclosed(text, scope.start, "a brace")),
        None => Ok(assignments),
    }
}

/// Of the round brackets that these tokens begin with, if any.
fn length_of_brackets(tokens: &[Token]) -> usize {
    let mut depth = 0;
    for (index, token) in tokens.iter().enumerate() {
        match token.kind {
            Kind::Symbol('(') => depth += 1,
            Kind::Symbol(')') if depth == 1 => return index + 1,
            Kind::Symbol(')') if depth > 1 => depth -= 1,
            _ if depth == 0 => return 0,
            _ => {}
        }
    }
    tokens.len()
}

fn unclosed(text: &str, start: usize, what: &str) -> InputError {
    InputError::at(
        line_of(text, start),
        format!("this is no valid Nextflow configuration: {what} opens here and is never closed"),
    )
}

fn tokenize(text: &str) -> Result<Vec<Token>, InputError> {
    let (mut tokens, mut at) = (Vec::<Token>::new(), 0);
    while let Some(first) = text[at..].chars().next() {
        let rest = &text[at..];
        let is_word = |c: char| c.is_alphanumeric() || c == '_';
        let (kind, length) = match first {
            '/' if rest.starts_with("//") => (None, rest.find('\n').unwrap_or(rest.len())),
            '/' if rest.starts_with("/*") => (None, rest.find("*/").map_or(rest.len(), |end| end + 2)),
            // Where nothing stands to be divided, a slash opens a string.
            '/' if tokens
                .last()
                .is_some_and(|last| matches!(last.kind, Kind::Symbol('(' | '[' | ',' | '=' | '~' | ':')))
                && let Some(length) = length_of_string(rest, 1) =>
            {
                (Some(Kind::String(1)), length)
            }
            '\'' | '"' => {
                let quotes = if rest.starts_with("'''") || rest.starts_with("\"\"\"") { 3 } else { 1 };
                let length = length_of_string(rest, quotes).ok_or_else(|| unclosed(text, at, "a string"))?;
                (Some(Kind::String(quotes)), length)
            }
            _ if is_word(first) => (Some(Kind::Word), rest.find(|c| !is_word(c)).unwrap_or(rest.len())),
            _ if first.is_whitespace() && first != '\n' => (None, first.len_utf8()),
            _ => (Some(Kind::Symbol(first)), first.len_utf8()),
        };
        tokens.extend(kind.map(|kind| Token { kind, span: at..at + length }));
        at += length;
    }
    Ok(tokens)
}

fn length_of_string(rest: &str, quotes: usize) -> Option<usize> {
    let (bytes, mut at, mut open_braces) = (rest.as_bytes(), quotes, 0_usize);
    while open_braces > 0 || !bytes.get(at..)?.starts_with(&bytes[..quotes]) {
        // What is interpolated may hold quotes of its own.
        match bytes.get(at..)? {
            [b'\\', ..] => at += 1,
            [b'$', b'{', ..] if bytes[0] == b'"' && open_braces == 0 => (open_braces, at) = (1, at + 1),
            [b'{', ..] if open_braces > 0 => open_braces += 1,
            [b'}', ..] if open_braces > 0 => open_braces -= 1,
            [] => return None,
            _ => {}
        }
        at += 1;
    }
    Some(at + quotes)
}

/// It ends with its line, unless a bracket is open or an operator joins the next.
fn length_of_value(tokens: &[Token]) -> usize {
    let mut depth = 0_usize;
    for (index, token) in tokens.iter().enumerate() {
        let is_joined = || {
            let is_operator = |token: &Token| matches!(token.kind, Kind::Symbol('+' | '?' | ':' | '.'));
            tokens[..index].last().is_some_and(is_operator) || tokens.get(index + 1).is_some_and(is_operator)
        };
        match token.kind {
            Kind::Symbol('(' | '[' | '{') => depth += 1,
            Kind::Symbol(')' | ']' | '}') if depth > 0 => depth -= 1,
            Kind::Symbol('}' | ';') if depth == 0 => return index,
            Kind::Symbol('\n') if depth == 0 && !is_joined() => return index,
            _ => {}
        }
    }
    tokens.len()
}

fn value(text: &str, tokens: &[Token], equals: Span) -> Term {
    let (Some(first), Some(last)) = (tokens.first(), tokens.last()) else { return Term::Unknown(equals) };
    let span = first.span.start..last.span.end;
    let is_dotted = tokens.iter().all(|token| matches!(token.kind, Kind::Word | Kind::Symbol('.')));
    match (tokens, &text[span.clone()]) {
        ([Token { kind: Kind::String(quotes), .. }], _) => string(text, span, *quotes),
        (_, "true" | "false") => Term::Text(Mapped::verbatim(text, span)),
        // `5.min` is a duration.
        ([number, _, unit], written)
            if is_dotted
                && written.starts_with(char::is_numeric)
                && text[unit.span.clone()].starts_with(char::is_alphabetic) =>
        {
            Term::Text(Mapped::standing_for(
                &format!("{} {}", &text[number.span.clone()], &text[unit.span.clone()]),
                span,
            ))
        }
        (_, written) if is_dotted && written.starts_with(char::is_numeric) => Term::Text(Mapped::verbatim(text, span)),
        (_, written) if is_dotted => Term::Reference(written.to_owned(), span),
        _ => Term::Unknown(span),
    }
}

/// Between double quotes, `$name` and `${…}` are filled in.
fn string(text: &str, span: Span, quotes: usize) -> Term {
    let (body, interpolates) = (span.start + quotes..span.end - quotes, text[span.clone()].starts_with('"'));
    let literal = |span: Span| Term::Text(strings::decoded(text, span, strings::backslash));
    let (mut parts, mut from, mut at) = (Vec::new(), body.start, body.start);
    while interpolates && let Some(found) = text[at..body.end].find(['\\', '$']) {
        let (start, rest) = (at + found, &text[at + found + 1..body.end]);
        if text[start..].starts_with('\\') {
            at = start + 1 + rest.chars().next().map_or(0, char::len_utf8);
            continue;
        }
        let is_name = |c: char| c.is_alphanumeric() || c == '_' || c == '.';
        let (name, length) = match rest.strip_prefix('{').and_then(|inner| inner.split_once('}')) {
            Some((inner, _)) => (inner.trim(), inner.len() + 2),
            None => {
                let name = rest[..rest.find(|c| !is_name(c)).unwrap_or(rest.len())].trim_end_matches('.');
                (name, name.len())
            }
        };
        at = start + 1 + length;
        parts.push(literal(from..start));
        parts.push(if name.chars().all(is_name) {
            Term::Reference(name.to_owned(), start..at)
        } else {
            Term::Unknown(start..at)
        });
        from = at;
    }
    if parts.is_empty() {
        return literal(body);
    }
    parts.push(literal(from..body.end));
    Term::call("concat", parts, span)
}
