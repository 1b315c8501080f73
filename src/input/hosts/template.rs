//! The tree that every host format is parsed into, and the part of its expressions that can be
//! worked out offline.

use rustc_hash::FxHashMap;

use crate::base::words::line_of;
use crate::formula::diagnostic::{Span, position};
use crate::formula::source::{Mapped, answers_to};
use crate::formula::syntax::MAX_BYTES;
use crate::input::InputError;
use crate::input::json::is_same_key;

/// Deeper than any real template, and shallow enough for a small stack.
pub(super) const MAX_DEPTH: usize = 48;

pub(super) fn too_deep(text: &str, offset: usize) -> InputError {
    InputError::at(line_of(text, offset), format!("the file nests more than {MAX_DEPTH} deep, which is the limit"))
}

/// Members that parsers add for a resource's own name, its type, and how often it is deployed. No file can spell them.
pub(super) const COPIES: &str = "\0copies";
pub(super) const LABEL: &str = "\0label";
pub(super) const KIND: &str = "\0kind";

/// Steps and bytes after which variables that multiply each other are given up on.
const FUEL: usize = 10_000;
const LONGEST_TEXT: usize = 16 * MAX_BYTES;

pub(super) enum Term {
    Text(Mapped),
    Object(Vec<(String, Term)>),
    List(Vec<Term>),
    /// A variable and its members, joined by dots.
    Reference(String, Span),
    /// Interpolation is a call of `concat`.
    Call {
        function: String,
        arguments: Vec<Term>,
        span: Span,
    },
    Unknown(Span),
}

impl Term {
    pub(super) fn call(function: &str, arguments: Vec<Term>, span: Span) -> Term {
        Term::Call { function: function.to_lowercase(), arguments, span }
    }

    pub(super) fn word(text: &str) -> Term {
        Term::Text(Mapped::standing_for(text, 0..0))
    }

    pub(super) fn member(&self, key: &str) -> Option<&Term> {
        let Term::Object(members) = self else { return None };
        members.iter().find(|(name, _)| is_same_key(name, key)).map(|(_, value)| value)
    }

    pub(super) fn literal(&self) -> Option<&str> {
        if let Term::Text(text) = self { Some(text.text()) } else { None }
    }

    fn span(&self) -> Span {
        match self {
            Term::Text(text) => text.origin(&(0..text.text().len())),
            Term::Reference(_, span) | Term::Call { span, .. } | Term::Unknown(span) => span.clone(),
            Term::Object(_) | Term::List(_) => 0..0,
        }
    }

    pub(super) fn offset(&self) -> usize {
        self.span().start
    }
}

pub(super) struct Template {
    pub(super) body: Term,
    pub(super) variables: FxHashMap<String, Term>,
    /// Those from other files, whose places mean nothing in this one.
    pub(super) foreign_variables: FxHashMap<String, Term>,
}

pub(super) struct Resolver<'a> {
    host: &'a str,
    template: &'a Template,
    values: &'a [(String, String)],
    pub(super) used_values: Vec<String>,
    fuel: usize,
    depth: usize,
}

impl<'a> Resolver<'a> {
    pub(super) fn new(host: &'a str, template: &'a Template, values: &'a [(String, String)]) -> Self {
        Self { host, template, values, used_values: Vec::new(), fuel: FUEL, depth: 0 }
    }

    /// A variable's value, and whether it stands in another file.
    fn definition(&self, name: &str) -> Option<(&'a Term, bool)> {
        let mut cuts = name.match_indices('.').map(|(dot, _)| dot).chain([name.len()]);
        cuts.find_map(|cut| {
            let own = self.template.variables.get(&name[..cut]);
            let root = own.or(self.template.foreign_variables.get(&name[..cut]))?;
            Some((name[cut..].split('.').skip(1).try_fold(root, Term::member)?, own.is_none()))
        })
    }

    /// The members of an object, or of each object that a condition chooses among. `None` if it is none of those.
    pub(super) fn members(&self, value: &'a Term) -> Option<Vec<&'a (String, Term)>> {
        match value {
            Term::Object(members) => Some(members.iter().collect()),
            Term::Reference(name, _) if let Some((Term::Object(members), false)) = self.definition(name) => {
                Some(members.iter().collect())
            }
            Term::Call { function, arguments, .. } if function == "if" || function == "union" => {
                arguments.iter().filter_map(|argument| self.members(argument)).reduce(|all, more| [all, more].concat())
            }
            Term::List(blocks) => Some(blocks.iter().filter_map(|block| self.members(block)).flatten().collect()),
            Term::Text(_) => Some(Vec::new()),
            _ => None,
        }
    }

    /// The text, with a placeholder for each part that cannot be worked out. `None` if that is all of it.
    pub(super) fn text(&mut self, value: &Term) -> Option<Mapped> {
        if self.fuel == 0 || self.depth >= MAX_DEPTH {
            return None;
        }
        self.fuel -= 1;
        self.depth += 1;
        let text = match value {
            Term::Text(text) => Some(text.clone()),
            Term::Reference(name, span) => self.reference(name, span),
            Term::Call { function, arguments, span } => self.call(function, arguments, span),
            Term::Object(_) | Term::List(_) | Term::Unknown(_) => None,
        };
        self.depth -= 1;
        text.filter(|text| text.text().len() <= LONGEST_TEXT || matches!(value, Term::Text(_)))
    }

    pub(super) fn known_text(&mut self, value: &Term) -> Option<String> {
        self.text(value).map(|text| text.text().to_owned()).filter(|text| !text.contains("${"))
    }

    fn reference(&mut self, name: &str, span: &Span) -> Option<Mapped> {
        if let Some((given, value)) = self.values.iter().rfind(|(given, _)| answers_to(name, given)) {
            self.used_values.push(given.clone());
            return Some(Mapped::standing_for(value, span.clone()));
        }
        let (definition, is_foreign) = self.definition(name)?;
        let text = self.text(definition);
        let text = text.map(|text| if is_foreign { Mapped::standing_for(text.text(), span.clone()) } else { text })?;
        // A variable that holds statements is a piece of the formula, not a value to set.
        Some(if text.text().contains([';', '=']) || text.text().contains("${") { text } else { text.named(name) })
    }

    fn part(&mut self, value: &Term) -> Mapped {
        self.text(value).unwrap_or_else(|| {
            let name = match value {
                Term::Reference(name, _) => name.clone(),
                Term::Call { arguments, .. } if let [Term::Reference(name, _)] = &arguments[..] => name.clone(),
                _ => {
                    let (line, column) = position(self.host, value.offset());
                    format!("expression-{line}-{column}")
                }
            };
            Mapped::standing_for(&format!("${{{name}}}"), value.span())
        })
    }

    fn call(&mut self, function: &str, arguments: &[Term], span: &Span) -> Option<Mapped> {
        match (function, arguments) {
            ("concat", parts) => self.joined(parts, None),
            ("join", [Term::List(parts), glue] | [glue, Term::List(parts)]) => {
                let glue = self.text(glue)?;
                self.joined(parts, Some(&glue))
            }
            ("string" | "tostring" | "int" | "tonumber" | "trim" | "trimspace" | "chomp", [only]) => self.text(only),
            ("format", [pattern, values @ ..]) => self.format(pattern, values),
            ("replace", [whole, old, new]) => {
                // To Terraform, a text between slashes is a regular expression.
                let is_plain_text = |old: &String| !(old.is_empty() || (old.starts_with('/') && old.ends_with('/')));
                let (whole, old, new) =
                    (self.text(whole)?, self.known_text(old).filter(is_plain_text)?, self.part(new));
                let places: Vec<usize> = whole.text().match_indices(&old).map(|(start, _)| start).collect();
                self.spliced(whole, places.into_iter().map(|start| (start..start + old.len(), new.clone())))
            }
            ("add" | "sub" | "mul" | "div" | "/", [left, right]) => {
                let [left, right]: [f64; 2] =
                    [self.known_text(left)?.parse().ok()?, self.known_text(right)?.parse().ok()?];
                let results = [
                    ("add", left + right),
                    ("sub", left - right),
                    ("mul", left * right),
                    ("div", (left / right).trunc()),
                    ("/", left / right),
                ];
                let (_, result) = results.into_iter().find(|(name, result)| *name == function && result.is_finite())?;
                Some(Mapped::standing_for(&result.to_string(), span.clone()))
            }
            _ => None,
        }
    }

    fn joined(&mut self, parts: &[Term], glue: Option<&Mapped>) -> Option<Mapped> {
        let mut text = Mapped::default();
        for (index, part) in parts.iter().enumerate() {
            if index > 0
                && let Some(glue) = glue
            {
                text.push(glue.clone());
            }
            text.push(self.part(part));
            if self.fuel == 0 || text.text().len() > LONGEST_TEXT {
                return None;
            }
        }
        Some(text)
    }

    /// ARM's `{0}`, and Terraform's `%d`, `%s`, `%v`, `%g` and `%f`. Other verbs cannot be followed.
    fn format(&mut self, pattern: &Term, values: &[Term]) -> Option<Mapped> {
        let pattern = self.text(pattern)?;
        let has_other_verb = pattern
            .text()
            .split('%')
            .skip(1)
            .any(|rest| rest.starts_with(|c: char| c.is_ascii_digit() || ".[q".contains(c)));
        if has_other_verb {
            return None;
        }
        let values: Vec<Mapped> = values.iter().map(|value| self.part(value)).collect();
        let mut in_turn = values.iter();
        let hole = |(start, _): (usize, &str)| {
            let rest = &pattern.text()[start..];
            if ["%d", "%s", "%v", "%g", "%f"].iter().any(|verb| rest.starts_with(verb)) {
                return Some((start..start + 2, in_turn.next()?.clone()));
            }
            let end = 1 + rest.strip_prefix('{')?.bytes().take(4).position(|byte| byte == b'}')?;
            Some((start..start + end + 1, values.get(rest[1..end].parse::<usize>().ok()?)?.clone()))
        };
        self.spliced(pattern.clone(), pattern.text().match_indices(['{', '%']).filter_map(hole))
    }

    /// `edits` are in order, and do not overlap.
    fn spliced(&mut self, mut text: Mapped, edits: impl Iterator<Item = (Span, Mapped)>) -> Option<Mapped> {
        let before = text.text().len();
        for (span, value) in edits {
            let now = text.text().len();
            if self.fuel == 0 || now > LONGEST_TEXT {
                return None;
            }
            self.fuel -= 1;
            text.splice(span.start + now - before..span.end + now - before, value);
        }
        Some(text)
    }
}
