//! A formula's text with its map into the file that holds it, and the one way to edit it.

use std::sync::Arc;

use super::diagnostic::{Span, position};
use super::syntax::{MAX_BYTES, Token, TokenKind, placeholders, tokenize};
use crate::base::words::{excerpt, suggestion};

/// Text past this size is far over the language's limit, and is not searched for names.
const LARGEST_EDITABLE: usize = 8 * MAX_BYTES;

/// Text in which each byte knows where in a host file it came from.
#[derive(Clone, Debug, Default)]
pub(crate) struct Mapped {
    text: String,
    origins: Vec<(u32, u32)>,
    /// Values that were put in for a name, and can be set again.
    filled: Vec<(String, Span)>,
    /// Parts of the host in which its own tool fills no placeholder.
    sealed: Vec<Span>,
}

impl Mapped {
    /// A part of the host, byte for byte.
    pub(crate) fn verbatim(host: &str, span: Span) -> Self {
        let origins = span.clone().map(|offset| (offset as u32, offset as u32 + 1)).collect();
        Self { text: host[span].to_owned(), origins, ..Self::default() }
    }

    /// Text that stands for a part of the host, such as a decoded escape.
    pub(crate) fn standing_for(text: &str, origin: Span) -> Self {
        Self {
            text: text.to_owned(),
            origins: vec![(origin.start as u32, origin.end as u32); text.len()],
            ..Self::default()
        }
    }

    pub(crate) fn text(&self) -> &str {
        &self.text
    }

    /// Marks the whole text as the value of `name`.
    pub(crate) fn named(mut self, name: &str) -> Self {
        self.filled.push((name.to_owned(), 0..self.text.len()));
        self
    }

    /// The same text, standing for this part of the host.
    pub(crate) fn moved_to(mut self, origin: Span) -> Self {
        self.origins.fill((origin.start as u32, origin.end as u32));
        self
    }

    pub(crate) fn sealed(mut self) -> Self {
        self.sealed.push(self.origin(&(0..self.text.len())));
        self
    }

    pub(crate) fn slice(&self, span: Span) -> Self {
        Self {
            text: self.text[span.clone()].to_owned(),
            origins: self.origins[span].to_vec(),
            filled: Vec::new(),
            sealed: self.sealed.clone(),
        }
    }

    pub(crate) fn push(&mut self, more: Mapped) {
        let shift = self.text.len();
        self.filled.extend(more.filled.into_iter().map(|(name, span)| (name, span.start + shift..span.end + shift)));
        self.text.push_str(&more.text);
        self.origins.extend(more.origins);
        self.sealed.extend(more.sealed);
    }

    /// The part of the host behind a span of the text.
    pub(crate) fn origin(&self, span: &Span) -> Span {
        let end_before =
            |offset: usize| offset.checked_sub(1).and_then(|last| self.origins.get(last)).map(|origin| origin.1);
        let start_of = |offset: usize| self.origins.get(offset).map(|origin| origin.0);
        let start =
            if span.is_empty() { end_before(span.start).or(start_of(0)) } else { start_of(span.start) }.unwrap_or(0);
        start as usize..end_before(span.end).unwrap_or(0).max(start) as usize
    }

    /// The one edit: puts `value` in place of a span, keeping the map and the named values right.
    pub(crate) fn splice(&mut self, span: Span, value: Mapped) {
        let moved = |offset: usize| offset - span.len() + value.text.len();
        self.filled.retain_mut(|(_, filled)| {
            let is_after = filled.start >= span.end && *filled != span;
            if is_after {
                *filled = moved(filled.start)..moved(filled.end);
            }
            is_after || (filled.end <= span.start && *filled != span)
        });
        self.filled.extend(
            value.filled.into_iter().map(|(name, inner)| (name, span.start + inner.start..span.start + inner.end)),
        );
        self.text.replace_range(span.clone(), &value.text);
        self.origins.splice(span, value.origins);
    }
}

/// A formula and the file that it lives in.
#[derive(Clone, Debug)]
pub(crate) struct Source {
    host: Arc<str>,
    formula: Mapped,
    /// What `set` has changed, as edits of the host.
    host_edits: Vec<(Span, String)>,
}

/// Terraform's `var.limit` and Nextflow's `params.limit` also answer to `limit`.
pub(crate) fn answers_to(written: &str, name: &str) -> bool {
    written == name || ["var.", "local.", "params."].iter().any(|prefix| written.strip_prefix(prefix) == Some(name))
}

impl Source {
    pub(crate) fn plain(text: &str) -> Self {
        Self::within(text.into(), Mapped::verbatim(text, 0..text.len()))
    }

    pub(crate) fn within(host: Arc<str>, formula: Mapped) -> Self {
        Self { host, formula, host_edits: Vec::new() }
    }

    pub(crate) fn text(&self) -> &str {
        &self.formula.text
    }

    /// The line and column in the host at which a span of the formula begins.
    pub(crate) fn locate(&self, span: &Span) -> (usize, usize) {
        position(&self.host, self.formula.origin(span).start)
    }

    /// The line by which a statement is best known: that of its file, unless the file keeps the whole formula on one
    /// line, as JSON does.
    pub(crate) fn line_of_statement(&self, span: &Span) -> usize {
        let (text, end) = (self.text(), self.text().len());
        let is_flattened = self.locate(&(0..0)).0 == self.locate(&(end..end)).0 && text.trim_end().contains('\n');
        if is_flattened { position(text, span.start).0 } else { self.locate(span).0 }
    }

    pub(crate) fn is_sealed(&self, span: &Span) -> bool {
        let start = self.formula.origin(span).start;
        self.formula.sealed.iter().any(|sealed| sealed.contains(&start))
    }

    /// Each value that was put in for a name.
    pub(crate) fn filled(&self) -> &[(String, Span)] {
        &self.formula.filled
    }

    /// Fills the placeholders called `name`, or else replaces that variable's first value.
    pub(crate) fn set(&mut self, name: &str, value: &str) -> Result<(), String> {
        for span in self.places_of(name)?.into_iter().rev() {
            if self.is_sealed(&span) && self.text()[span.clone()].starts_with("${") {
                continue;
            }
            let origin = self.formula.origin(&span);
            self.host_edits.retain(|(edited, _)| edited.end <= origin.start || origin.end <= edited.start);
            self.host_edits.push((origin.clone(), value.to_owned()));
            self.formula.splice(span, Mapped::standing_for(value, origin).named(name));
        }
        Ok(())
    }

    /// The spans that `set` would replace, in order.
    pub(crate) fn places_of(&self, name: &str) -> Result<Vec<Span>, String> {
        let text = self.text();
        if text.len() > LARGEST_EDITABLE {
            return Ok(Vec::new());
        }
        let mut tokens = tokenize(text);
        tokens.retain(|token| token.kind != TokenKind::Comment);
        let mut holes = placeholders(text, &tokens);
        holes.extend(self.filled().iter().map(|(name, span)| (name.as_str(), span.clone())));
        let mut spans: Vec<Span> =
            holes.iter().filter(|(hole, _)| answers_to(hole, name)).map(|(_, span)| span.clone()).collect();
        spans.sort_by_key(|span| span.start);
        spans.dedup_by(|later, earlier| later.start < earlier.end);
        if !spans.is_empty() {
            return Ok(spans);
        }
        let assignments: Vec<(&str, Span)> = tokens
            .split(|token| token.kind == TokenKind::Semicolon)
            .filter_map(|statement| assignment(text, statement))
            .collect();
        // A shell eats `$`, so `limit` also finds `$limit`.
        let exact = assignments.iter().find(|(assigned, _)| *assigned == name);
        match exact.or_else(|| assignments.iter().find(|(assigned, _)| assigned.strip_prefix('$') == Some(name))) {
            Some((_, value)) => Ok(vec![value.clone()]),
            None => {
                let hint = suggestion(name, holes.iter().chain(&assignments).map(|(name, _)| *name));
                Err(format!("the formula has no variable or placeholder `{}`{hint}", excerpt(name)))
            }
        }
    }

    /// The whole host file, with what `set` has changed.
    pub(crate) fn edited_host(&self) -> String {
        let mut edits = self.host_edits.clone();
        edits.sort_by_key(|(span, _)| std::cmp::Reverse(span.start));
        let mut host = self.host.to_string();
        for (span, value) in edits {
            host.replace_range(span, &value);
        }
        host
    }
}

fn assignment<'a>(text: &'a str, statement: &[Token]) -> Option<(&'a str, Span)> {
    let [name, equals, value @ ..] = statement else { return None };
    let value = value.first()?.span.start..value.last()?.span.end;
    (name.kind == TokenKind::Name && equals.kind == TokenKind::Assign).then(|| (&text[name.span.clone()], value))
}
