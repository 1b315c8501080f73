//! JSON hosts: Batch pools as Azure prints them, and ARM templates with their `[expressions]`.

use rustc_hash::FxHashMap;

use super::template::{Template, Value};
use super::{MAX_DEPTH, strings, too_deep};
use crate::formula::source::Mapped;
use crate::input::InputError;
use crate::input::json::{Document, Json};

pub(super) fn parse(text: &str) -> Result<Template, InputError> {
    let document = Document::new(text);
    let (mut body, mut variables) = (Vec::new(), FxHashMap::default());
    for root in document.roots()? {
        let template = root.object().unwrap_or_default();
        let defaults = template
            .inner("parameters")
            .0
            .into_iter()
            .filter_map(|(name, parameter)| Some((name, parameter.object()?.get("defaultValue")?)));
        for (name, definition) in defaults.chain(template.inner("variables").0) {
            // A variable is often named after the parameter that it reads.
            variables.entry(name.into_owned()).or_insert(value(text, definition, 0)?);
        }
        body.push(value(text, root, 0)?);
    }
    Ok(Template { body: Value::List(body), variables, foreign_variables: FxHashMap::default() })
}

fn value(host: &str, json: Json<'_>, depth: usize) -> Result<Value, InputError> {
    let span = json.span();
    if depth > MAX_DEPTH {
        return Err(too_deep(host, span.start));
    }
    Ok(if let Some(object) = json.object() {
        // These hold variables, or name their type, under keys that a pool has too.
        let members = object.0.into_iter().filter(|(key, _)| !["parameters", "variables", "outputs"].contains(&&**key));
        Value::Object(
            members
                .map(|(key, inner)| Ok((key.into_owned(), value(host, inner, depth + 1)?)))
                .collect::<Result<_, _>>()?,
        )
    } else if let Some(items) = json.array() {
        Value::List(items.into_iter().map(|item| value(host, item, depth + 1)).collect::<Result<_, _>>()?)
    } else if json.is_string() {
        let text = strings::decoded(host, span.start + 1..span.end - 1, strings::backslash);
        match text.text().starts_with('[') && text.text().ends_with(']') {
            true => Expression { text: &text, at: 1 }.parse(0).unwrap_or(Value::Unknown(span)),
            false => Value::Text(text),
        }
    } else {
        Value::Text(Mapped::verbatim(host, span))
    })
}

struct Expression<'a> {
    text: &'a Mapped,
    at: usize,
}

impl<'a> Expression<'a> {
    fn take_while(&mut self, belongs: impl Fn(char) -> bool) -> &'a str {
        let rest = &self.text.text()[self.at..];
        let taken = &rest[..rest.find(|c| !belongs(c)).unwrap_or(rest.len())];
        self.at += taken.len();
        taken
    }

    fn eat(&mut self, symbol: char) -> bool {
        self.take_while(char::is_whitespace);
        let is_there = self.text.text()[self.at..].starts_with(symbol);
        self.at += usize::from(is_there);
        is_there
    }

    fn word(&mut self) -> &'a str {
        self.take_while(|c| c.is_ascii_alphanumeric() || c == '_' || c == '-')
    }

    fn parse(&mut self, depth: usize) -> Option<Value> {
        if self.eat('\'') {
            return self.string();
        }
        let (start, word) = (self.at, self.word());
        if word.parse::<i64>().is_ok() {
            return Some(Value::Text(self.text.slice(start..self.at)));
        }
        (depth < MAX_DEPTH && !word.is_empty() && self.eat('(')).then_some(())?;
        let mut arguments = Vec::new();
        while !self.eat(')') {
            (arguments.is_empty() || self.eat(',')).then_some(())?;
            arguments.push(self.parse(depth + 1)?);
        }
        let mut path = String::new();
        while self.eat('.') {
            path = format!("{path}.{}", self.word());
        }
        let is_indexed = self.eat('[');
        if is_indexed {
            self.parse(depth + 1).filter(|_| self.eat(']'))?;
        }
        let span = self.text.origin(&(start..self.at));
        Some(match (word.to_lowercase().as_str(), &arguments[..]) {
            ("parameters" | "variables", [Value::Text(name)]) if !is_indexed => {
                Value::Reference(format!("{}{path}", name.text()), span)
            }
            _ if is_indexed || !path.is_empty() => Value::Unknown(span),
            ("createarray", _) => Value::List(arguments),
            _ => Value::call(word, arguments, span),
        })
    }

    /// A quote inside a string is doubled.
    fn string(&mut self) -> Option<Value> {
        let mut content = Mapped::default();
        loop {
            let start = self.at;
            self.take_while(|c| c != '\'');
            let is_doubled = self.text.text()[self.at..].strip_prefix('\'')?.starts_with('\'');
            content.push(self.text.slice(start..self.at + usize::from(is_doubled)));
            self.at += 1 + usize::from(is_doubled);
            if !is_doubled {
                return Some(Value::Text(content));
            }
        }
    }
}
