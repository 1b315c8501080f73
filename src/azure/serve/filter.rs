//! `$filter`: comparisons and `startswith`, joined by `and`, `or` and parentheses.

use std::cmp::Ordering;

use serde_json::Value as Json;

use crate::base::time::Instant;
use crate::base::words::excerpt;
use crate::formula::builtins::dates;

const LONGEST: usize = 8_192;
const DEEPEST: usize = 32;

/// What a property holds, which decides how it can be compared.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    /// In any way, and with `startswith`.
    Id,
    Time,
    Number,
    /// These two with `eq` and `ne` alone.
    Word,
    Flag,
}

/// What a list can be filtered on.
pub(super) type Properties = &'static [(&'static str, Kind)];

#[derive(PartialEq, PartialOrd)]
pub(super) enum Operand {
    /// In lower case.
    Text(String),
    Time(Instant),
    Number(i64),
    Flag(bool),
}

pub(super) enum Filter {
    Any(Vec<Filter>),
    All(Vec<Filter>),
    /// `holds` is told how the property compares with the operand, if it is set.
    Compare {
        path: &'static str,
        holds: fn(Option<Ordering>) -> bool,
        operand: Operand,
    },
    StartsWith {
        path: &'static str,
        prefix: String,
    },
}

impl Filter {
    /// An error is a clause, to follow the parameter's name.
    pub(super) fn parse(text: &str, properties: Properties) -> Result<Filter, String> {
        if text.len() > LONGEST {
            return Err(format!("is longer than {LONGEST} bytes, which is the limit"));
        }
        let mut parser = Parser { rest: text.trim(), properties };
        let filter = parser.any(0)?;
        if parser.rest.is_empty() { Ok(filter) } else { Err(parser.expected("`and` or `or`")) }
    }

    pub(super) fn admits(&self, item: &Json) -> bool {
        let at = |path: &str| path.split('/').fold(item, |value, key| &value[key]);
        match self {
            Filter::Any(filters) => filters.iter().any(|filter| filter.admits(item)),
            Filter::All(filters) => filters.iter().all(|filter| filter.admits(item)),
            Filter::StartsWith { path, prefix } => {
                at(path).as_str().is_some_and(|text| text.to_lowercase().starts_with(prefix))
            }
            Filter::Compare { path, holds, operand } => {
                let own = match operand {
                    Operand::Text(_) => at(path).as_str().map(|text| Operand::Text(text.to_lowercase())),
                    Operand::Time(_) => at(path).as_str().and_then(dates::parse).map(Operand::Time),
                    Operand::Number(_) => at(path).as_i64().map(Operand::Number),
                    Operand::Flag(_) => at(path).as_bool().map(Operand::Flag),
                };
                holds(own.and_then(|own| own.partial_cmp(operand)))
            }
        }
    }
}

struct Parser<'a> {
    /// It never begins with a space.
    rest: &'a str,
    properties: Properties,
}

impl<'a> Parser<'a> {
    fn any(&mut self, depth: usize) -> Result<Filter, String> {
        let mut any = Vec::new();
        loop {
            let mut all = vec![self.condition(depth)?];
            while self.take_word("and") {
                all.push(self.condition(depth)?);
            }
            any.push(Filter::All(all));
            if !self.take_word("or") {
                return Ok(Filter::Any(any));
            }
        }
    }

    fn condition(&mut self, depth: usize) -> Result<Filter, String> {
        if self.mark('(').is_ok() {
            if depth == DEEPEST {
                return Err(format!("has more than {DEEPEST} levels of parentheses, which is the limit"));
            }
            let inner = self.any(depth + 1)?;
            return self.mark(')').map(|()| inner);
        }
        if self.take_word("startswith") {
            self.mark('(')?;
            let (path, kind) = self.property()?;
            if kind != Kind::Id {
                return Err(format!("cannot take `startswith` of `{path}`"));
            }
            self.mark(',')?;
            let prefix = self.quoted()?.to_lowercase();
            return self.mark(')').map(|()| Filter::StartsWith { path, prefix });
        }
        let (path, kind) = self.property()?;
        let is_ordered = !matches!(kind, Kind::Word | Kind::Flag);
        let holds: fn(Option<Ordering>) -> bool = match self.word() {
            "eq" => |order| order == Some(Ordering::Equal),
            "ne" => |order| order != Some(Ordering::Equal),
            "lt" if is_ordered => |order| order.is_some_and(Ordering::is_lt),
            "le" if is_ordered => |order| order.is_some_and(Ordering::is_le),
            "gt" if is_ordered => |order| order.is_some_and(Ordering::is_gt),
            "ge" if is_ordered => |order| order.is_some_and(Ordering::is_ge),
            other => return Err(format!("cannot compare `{path}` with `{}`", excerpt(other))),
        };
        Ok(Filter::Compare { path, holds, operand: self.operand(kind)? })
    }

    fn property(&mut self) -> Result<(&'static str, Kind), String> {
        let name = self.word();
        match self.properties.iter().find(|(known, _)| *known == name) {
            // Filters on tasks have a name of their own for it.
            Some(&("lastModifiedTime", kind)) => Ok(("lastModified", kind)),
            Some(&property) => Ok(property),
            None => {
                let names: Vec<&str> = self.properties.iter().map(|(known, _)| *known).collect();
                Err(format!("cannot use `{}`; this list can be filtered on {}", excerpt(name), names.join(", ")))
            }
        }
    }

    fn operand(&mut self, kind: Kind) -> Result<Operand, String> {
        let before = Parser { ..*self };
        match kind {
            Kind::Id | Kind::Word => Ok(Operand::Text(self.quoted()?.to_lowercase())),
            Kind::Number => self.word().parse().map(Operand::Number).map_err(|_| before.expected("a whole number")),
            Kind::Flag => {
                self.word().to_lowercase().parse().map(Operand::Flag).map_err(|_| before.expected("true or false"))
            }
            Kind::Time => {
                self.take_word("datetime");
                let time = self.quoted().ok().and_then(dates::parse);
                time.map(Operand::Time).ok_or_else(|| before.expected("a time such as DateTime'2026-03-02T09:00:00Z'"))
            }
        }
    }

    fn word(&mut self) -> &'a str {
        let is_end = |character: char| character.is_whitespace() || "(),'".contains(character);
        let (word, rest) = self.rest.split_at(self.rest.find(is_end).unwrap_or(self.rest.len()));
        self.rest = rest.trim_start();
        word
    }

    fn take_word(&mut self, word: &str) -> bool {
        let mut ahead = Parser { ..*self };
        let is_next = ahead.word().eq_ignore_ascii_case(word);
        if is_next {
            self.rest = ahead.rest;
        }
        is_next
    }

    fn mark(&mut self, mark: char) -> Result<(), String> {
        self.rest = self.rest.strip_prefix(mark).ok_or_else(|| self.expected(&format!("`{mark}`")))?.trim_start();
        Ok(())
    }

    fn quoted(&mut self) -> Result<&'a str, String> {
        let parts = self.rest.strip_prefix('\'').and_then(|rest| rest.split_once('\''));
        let (text, rest) = parts.ok_or_else(|| self.expected("a text in single quotes"))?;
        self.rest = rest.trim_start();
        Ok(text)
    }

    fn expected(&self, what: &str) -> String {
        if self.rest.is_empty() {
            return format!("ends where it needs {what}");
        }
        format!("needs {what} at `{}`", excerpt(self.rest))
    }
}
