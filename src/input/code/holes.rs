//! What a host does to a formula's text after it is put together: it fills patterns in, and a shell eats names.

use rustc_hash::FxHashSet;

use super::literal::variable_in;
use super::marks::{is_assigned, is_service_name};
use super::tokens::is_word;
use crate::formula::diagnostic::Span;
use crate::formula::mapped::{Mapped, Role};

/// A file with one of these, in lower case, may fill in a pattern anywhere.
const FORMATTERS: [&str; 12] =
    ["format", "printf", "replace", "subst", "glue", "render", "gsub", "sed ", "\" %", "' %", ") %", " -f "];

pub(super) fn fills_patterns(code: &str) -> bool {
    let code = code.to_ascii_lowercase();
    FORMATTERS.iter().any(|word| code.contains(word)) || code.contains(" % ")
}

enum Pattern<'a> {
    Named(&'a str),
    /// From 0.
    Numbered(usize),
    Next,
    /// `%%`.
    Percent,
}

/// The one that a text begins with, and its length. None of them is a formula's own syntax.
fn pattern(text: &str) -> Option<(Pattern<'_>, usize)> {
    let text = &text[..text.floor_char_boundary(120)];
    if let Some(rest) = text.strip_prefix('%') {
        if let Some((name, _)) = rest.strip_prefix('(').and_then(|rest| rest.split_once(')')) {
            return rest[name.len() + 2..]
                .starts_with(['s', 'd', 'i', 'f'])
                .then_some((Pattern::Named(name), name.len() + 4));
        }
        let layout = &rest[..rest.find(|c: char| !c.is_ascii_digit() && !"$.-".contains(c))?];
        let number = layout.split_once('$').and_then(|(number, _)| number.parse::<usize>().ok()?.checked_sub(1));
        return match rest.as_bytes()[layout.len()] {
            b'%' if layout.is_empty() => Some((Pattern::Percent, 2)),
            b's' | b'd' | b'i' | b'f' | b'g' => {
                Some((number.map_or(Pattern::Next, Pattern::Numbered), layout.len() + 2))
            }
            _ => None,
        };
    }
    let brackets = [("${{", "}}"), ("{{", "}}"), ("${", "}"), ("$(", ")"), ("{", "}")];
    let (open, close) = brackets.into_iter().find(|(open, _)| text.starts_with(open))?;
    let (inner, _) = text[open.len()..].split_once(close)?;
    let found = match variable_in(inner.trim_start_matches('-')) {
        Some(name) => name.parse().map_or(Pattern::Named(name), Pattern::Numbered),
        None if inner.is_empty() || inner.starts_with(':') => Pattern::Next,
        None if open == "{" || inner.contains('\n') => return None,
        None => Pattern::Named(""),
    };
    Some((found, open.len() + inner.len() + close.len()))
}

/// Makes a hole of each pattern, and of each word that the program replaces. `arguments` are the expressions that are
/// formatted into it, where those are known, and `unnamed` names a hole by its place.
pub(super) fn with_patterns(
    text: &Mapped,
    arguments: &[&str],
    replaced: &[&str],
    unnamed: impl Fn(usize) -> String,
) -> Mapped {
    let (written, mut found, mut at) = (text.text(), Vec::<(Span, Pattern<'_>)>::new(), 0);
    let mut holes = text.parts(Role::Hole).peekable();
    while let Some(next) = written[at..].chars().next() {
        let is_word_here = |word: &&&str| {
            let Some(after) = written[at..].strip_prefix(**word) else { return false };
            let is_glued = |left: &str, right: &str| left.ends_with(is_word) && right.starts_with(is_word);
            !is_glued(&written[..at], word) && !is_glued(word, after)
        };
        let word = replaced
            .iter()
            .find(is_word_here)
            .map(|word| (Pattern::Named(word.trim_matches(|c: char| !c.is_alphanumeric())), word.len()));
        if let Some((_, hole)) = holes.next_if(|(_, hole)| hole.start <= at) {
            at = at.max(hole.end);
        } else if let Some((pattern, length)) = word.or_else(|| pattern(&written[at..]))
            && holes.peek().is_none_or(|(_, hole)| hole.start >= at + length)
        {
            found.push((at..at + length, pattern));
            at += length;
        } else {
            at += next.len_utf8();
        }
    }
    let has_one_each = found.iter().filter(|(_, pattern)| matches!(pattern, Pattern::Next)).count() == arguments.len();
    let mut in_turn = arguments.iter().filter(|_| has_one_each);
    text.edited(found.into_iter().map(|(span, pattern)| {
        let origin = text.origin(&span);
        let name = match pattern {
            Pattern::Percent => return (span, Mapped::standing_for("%", origin)),
            Pattern::Named(name) => variable_in(name),
            Pattern::Numbered(index) => arguments.get(index).and_then(|argument| variable_in(argument)),
            Pattern::Next => in_turn.next().and_then(|argument| variable_in(argument)),
        };
        let value = match name {
            Some(number)
                if number.starts_with(|c: char| c.is_ascii_digit()) && !matches!(pattern, Pattern::Named(_)) =>
            {
                Mapped::standing_for(number, origin).marked(Role::Filled, "")
            }
            Some(name) => Mapped::hole(name, origin),
            None => Mapped::hole(&unnamed(origin.start), origin),
        };
        (span, value)
    }))
}

/// In a host that interpolates `$name`, takes out each such name that was meant for the formula, as the host will.
/// `is_declared` says whether the host has a variable of that name.
pub(in crate::input) fn without_eaten(text: &Mapped, is_declared: impl Fn(&str) -> bool) -> Mapped {
    let variable = |name: &'_ str| name.split('.').next().unwrap_or(name).to_owned();
    let mut eaten = FxHashSet::default();
    let mut is_eaten_here = Vec::new();
    for (name, hole) in text.parts(Role::Hole) {
        let (after, own) = (&text.text()[hole.end..], variable(name));
        // A name in capitals is the environment's.
        let is_formulas = is_service_name(&own) || (is_assigned(after) && own.contains(char::is_lowercase));
        if is_formulas && !is_declared(&own) && !name.starts_with("expression-") {
            eaten.insert(own.clone());
        }
        is_eaten_here.push(is_service_name(&own) && (is_assigned(after) || after.starts_with(".GetSample")));
    }
    let holes = text.parts(Role::Hole).zip(is_eaten_here);
    text.edited(holes.filter(|((name, _), is_here)| *is_here || eaten.contains(&variable(name))).map(
        |((name, hole), _)| {
            let nothing = Mapped::standing_for(" ", text.origin(&hole)).marked(Role::Eaten, &variable(name));
            (hole, nothing)
        },
    ))
}
