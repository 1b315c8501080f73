//! The comment that switches rules off for a formula: `// poolcast: allow(rule, rule)`.

use crate::formula::diagnostic::Span;
use crate::formula::syntax::{TokenKind, tokenize};

/// Each name that a comment allows, with that comment's place.
pub(super) fn allowed(text: &str) -> Vec<(&str, Span)> {
    let mut names = Vec::new();
    for comment in tokenize(text).into_iter().filter(|token| token.kind == TokenKind::Comment) {
        let after_tool = text[comment.span.clone()].split_once("poolcast:").map(|(_, rest)| rest.trim_start());
        let list =
            after_tool.and_then(|rest| rest.strip_prefix("allow")?.trim_start().strip_prefix('(')?.split_once(')'));
        names.extend(
            list.into_iter().flat_map(|(list, _)| list.split(',')).map(|name| (name.trim(), comment.span.clone())),
        );
    }
    names
}
