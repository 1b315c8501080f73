//! JSON hosts: Batch pools as Azure prints them, and ARM templates with their `[expressions]`.

use rustc_hash::FxHashMap;

use super::strings;
use super::template::{COPIES, MAX_DEPTH, Template, Term, too_deep};
use crate::formula::source::Mapped;
use crate::input::InputError;
use crate::input::json::{Document, Json, Object};

pub(super) fn parse(text: &str) -> Result<Template, InputError> {
    let document = Document::new(text);
    let mut parser = ArmParser { host: text, variables: FxHashMap::default(), scopes: 0 };
    let body = document.roots()?.into_iter().map(|root| parser.template(root, None, 0)).collect::<Result<_, _>>()?;
    Ok(Template { body: Term::List(body), variables: parser.variables, foreign_variables: FxHashMap::default() })
}

/// The key of each parameter and variable of one template, by its function and lower-case name.
#[derive(Default)]
struct Scope(FxHashMap<(&'static str, String), String>);

struct ArmParser<'a> {
    host: &'a str,
    variables: FxHashMap<String, Term>,
    scopes: usize,
}

impl ArmParser<'_> {
    /// A nested template comes with the parameters that it is passed, and the scope that those are written in.
    fn template(
        &mut self,
        json: Json<'_>,
        passed: Option<(Object<'_>, &Scope)>,
        depth: usize,
    ) -> Result<Term, InputError> {
        let (template, mut scope) = (json.object().unwrap_or_default(), Scope::default());
        let (parameters, variables) = (template.inner("parameters"), template.inner("variables"));
        self.scopes += usize::from(passed.is_some());
        let prefix = if passed.is_some() { format!("nested{}:", self.scopes) } else { String::new() };
        for (name, _) in &parameters.0 {
            scope.0.insert(("parameters", name.to_lowercase()), format!("{prefix}{name}"));
        }
        for (name, _) in &variables.0 {
            let kind = if scope.0.contains_key(&("parameters", name.to_lowercase())) { "variable:" } else { "" };
            scope.0.insert(("variables", name.to_lowercase()), format!("{prefix}{kind}{name}"));
        }
        for (name, parameter) in &parameters.0 {
            let given = passed.as_ref().and_then(|(values, outer)| Some((values.get(name)?, *outer)));
            let definition = match given {
                Some((given, outer)) => given.object().and_then(|given| given.get("value")).map(|value| (value, outer)),
                None => {
                    parameter.object().and_then(|parameter| parameter.get("defaultValue")).map(|value| (value, &scope))
                }
            };
            if let Some((definition, written_in)) = definition {
                let value = self.value(definition, written_in, depth + 1)?;
                self.variables.insert(format!("{prefix}{name}"), value);
            }
        }
        for (name, definition) in variables.0 {
            let value = self.value(definition, &scope, depth + 1)?;
            self.variables.insert(scope.0[&("variables", name.to_lowercase())].clone(), value);
        }
        self.value(json, &scope, depth)
    }

    fn value(&mut self, json: Json<'_>, scope: &Scope, depth: usize) -> Result<Term, InputError> {
        let span = json.span();
        if depth > MAX_DEPTH {
            return Err(too_deep(self.host, span.start));
        }
        Ok(if let Some(object) = json.object() {
            let has_own_scope = object
                .inner("expressionEvaluationOptions")
                .text("scope")
                .is_some_and(|scope| scope.eq_ignore_ascii_case("inner"));
            let mut members = Vec::new();
            // These hold variables, or name their type, under keys that a pool has too.
            for (key, inner) in
                object.0.iter().filter(|(key, _)| !["parameters", "variables", "outputs"].contains(&&**key))
            {
                let value = if has_own_scope && key == "template" {
                    self.template(*inner, Some((object.inner("parameters"), scope)), depth + 1)?
                } else {
                    self.value(*inner, scope, depth + 1)?
                };
                // On a resource these say whether it is deployed, and how often.
                let is_gate = ["condition", "copy"].contains(&&**key) && object.get("type").is_some();
                members.push((if is_gate { COPIES.to_owned() } else { key.to_string() }, value));
            }
            Term::Object(members)
        } else if let Some(items) = json.array() {
            Term::List(items.into_iter().map(|item| self.value(item, scope, depth + 1)).collect::<Result<_, _>>()?)
        } else if json.is_string() {
            let text = strings::decoded(self.host, span.start + 1..span.end - 1, strings::backslash);
            if text.text().starts_with('[') && text.text().ends_with(']') {
                ExpressionParser { text: &text, at: 1, scope }.parse(0).unwrap_or(Term::Unknown(span))
            } else {
                Term::Text(text)
            }
        } else {
            Term::Text(Mapped::verbatim(self.host, span))
        })
    }
}

struct ExpressionParser<'a> {
    text: &'a Mapped,
    at: usize,
    scope: &'a Scope,
}

impl<'a> ExpressionParser<'a> {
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

    fn parse(&mut self, depth: usize) -> Option<Term> {
        if self.eat('\'') {
            return self.string();
        }
        let (start, word) = (self.at, self.word());
        if word.parse::<i64>().is_ok() {
            return Some(Term::Text(self.text.slice(start..self.at)));
        }
        if depth >= MAX_DEPTH || word.is_empty() || !self.eat('(') {
            return None;
        }
        let mut arguments = Vec::new();
        while !self.eat(')') {
            if !arguments.is_empty() && !self.eat(',') {
                return None;
            }
            arguments.push(self.parse(depth + 1)?);
        }
        let mut path = String::new();
        while self.eat('.') {
            path = format!("{path}.{}", self.word());
        }
        let is_indexed = self.eat('[');
        if is_indexed && (self.parse(depth + 1).is_none() || !self.eat(']')) {
            return None;
        }
        let span = self.text.origin(&(start..self.at));
        Some(match (word.to_lowercase().as_str(), &arguments[..]) {
            (function @ ("parameters" | "variables"), [Term::Text(name)]) if !is_indexed => {
                let function = if function == "variables" { "variables" } else { "parameters" };
                let key = self.scope.0.get(&(function, name.text().to_lowercase())).map_or(name.text(), String::as_str);
                Term::Reference(format!("{key}{path}"), span)
            }
            _ if is_indexed || !path.is_empty() => Term::Unknown(span),
            ("createarray", _) => Term::List(arguments),
            ("createobject", _) => {
                let mut items = arguments.into_iter();
                Term::Object(
                    std::iter::from_fn(|| Some((items.next()?.literal()?.to_owned(), items.next()?))).collect(),
                )
            }
            _ => Term::call(word, arguments, span),
        })
    }

    /// A quote inside a string is doubled.
    fn string(&mut self) -> Option<Term> {
        let mut content = Mapped::default();
        loop {
            let start = self.at;
            self.take_while(|c| c != '\'');
            let is_doubled = self.text.text()[self.at..].strip_prefix('\'')?.starts_with('\'');
            content.push(self.text.slice(start..self.at + usize::from(is_doubled)));
            self.at += 1 + usize::from(is_doubled);
            if !is_doubled {
                return Some(Term::Text(content));
            }
        }
    }
}
