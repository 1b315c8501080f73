//! Works out expressions, as far as that can be done offline. What cannot be is unknown, and says why.

use std::path::PathBuf;
use std::rc::Rc;

use indexmap::IndexMap;

use super::expr::{Comprehension, Expr, ExprKind, Loop, Makes, SPREAD};
use super::functions::Call;
use super::project::Project;
use super::scope::{Env, Reading};
use super::switches::Switches;
use super::value::{MAX_DEPTH, Unknown, Value, is_error, object_of};
use crate::formula::diagnostic::Span;
use crate::formula::mapped::Mapped;
use crate::input::InputError;
use crate::input::spec::Host;

/// The steps that one file may take, over all its branches.
const FUEL: usize = 3_000_000;
const LONGEST_TEXT: usize = 1 << 20;
const MOST_KEYS: usize = 12;
/// Through names, modules and files together.
const MOST_FRAMES: usize = 4 * MAX_DEPTH;

pub(in crate::input) struct Evaluator<'a> {
    pub(super) workspace: &'a Project<'a>,
    /// The values of `--set`.
    pub(super) given: &'a [(String, String)],
    /// The names of those that were taken.
    pub(in crate::input) used_values: Vec<String>,
    /// The definitions of the file's own module that were read.
    pub(super) readings: IndexMap<String, Reading>,
    pub(super) switches: Switches,
    pub(super) warnings: Vec<String>,
    /// An override file that was not read, in any Terraform directory so far.
    pub(super) unread_override: Option<PathBuf>,
    /// A limit was passed, or a file could not be read. Nothing that comes after is to be trusted.
    pub(in crate::input) failure: Option<InputError>,
    fuel: usize,
    frames: usize,
}

impl<'a> Evaluator<'a> {
    pub(in crate::input) fn new(workspace: &'a Project<'a>, given: &'a [(String, String)]) -> Self {
        Self {
            workspace,
            given,
            used_values: Vec::new(),
            readings: IndexMap::new(),
            switches: Switches::default(),
            warnings: Vec::new(),
            unread_override: None,
            failure: None,
            fuel: FUEL,
            frames: 0,
        }
    }

    pub(super) fn fail(&mut self, error: InputError) {
        self.failure.get_or_insert(error);
    }

    pub(super) fn warn(&mut self, warnings: &[String]) {
        for warning in warnings.iter().take(10) {
            if !self.warnings.contains(warning) {
                self.warnings.push(warning.clone());
            }
        }
    }

    /// Whether the work may go on.
    pub(super) fn spend(&mut self, steps: usize) -> bool {
        self.fuel = self.fuel.saturating_sub(steps);
        if self.fuel == 0 {
            self.fail(InputError::new("the template takes more than 3 million steps to work out, which is the limit"));
        }
        self.failure.is_none()
    }

    /// Does `work` one level down, unless a limit forbids it.
    pub(super) fn descend<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> Option<T> {
        if self.frames == MOST_FRAMES {
            self.fail(InputError::new(format!(
                "the template's names and modules nest more than {MOST_FRAMES} deep, which is the limit; does one refer \
                 to itself?"
            )));
        }
        if !self.spend(1) {
            return None;
        }
        self.frames += 1;
        let result = work(self);
        self.frames -= 1;
        Some(result)
    }

    pub(in crate::input) fn eval(&mut self, expr: &Expr, env: Env<'_>) -> Value {
        let value = self.descend(|this| this.eval_kind(expr, env));
        value.filter(|value| value.size().depth <= 2 * MAX_DEPTH).unwrap_or_else(|| Value::unknown(&expr.span))
    }

    fn eval_kind(&mut self, expr: &Expr, env: Env<'_>) -> Value {
        let span = &expr.span;
        match &expr.kind {
            ExprKind::Literal(value) => value.clone(),
            ExprKind::Name(name) => self.look_up(name, span, env),
            ExprKind::Index(parts) => {
                let whole = self.eval(&parts[0], env);
                let mut key = self.eval(&parts[1], env);
                if matches!(&parts[1].kind, ExprKind::Name(name) if env.bound_value(name).is_none()) {
                    key = self.chosen_key(&whole, key, span);
                }
                self.call_at(span, env).index(&whole, &key)
            }
            ExprKind::Joined(parts) => {
                let mut text = Mapped::default();
                for part in parts {
                    let value = self.eval(part, env);
                    if !self.spend(4 * value.size().weight) {
                        return Value::unknown(span);
                    }
                    text.push(&self.call_at(&part.span, env).text_of(&value));
                    if text.text().len() > LONGEST_TEXT {
                        self.fail(InputError::new("the template joins a text of more than 1 MiB, which is the limit"));
                    }
                }
                Value::text(text)
            }
            ExprKind::List(items) => Value::list(self.eval_all(items, env)),
            ExprKind::Object(parts) => object_of(&self.eval_all(parts, env), span),
            ExprKind::Call(function, arguments) => self.call(function, arguments, span, env),
            ExprKind::For(each) => self.comprehension(each, span, env),
            ExprKind::Lambda(..) => Value::unknown(span),
            ExprKind::Outputs(module) => self.outputs(module, env),
        }
    }

    fn eval_all(&mut self, parts: &[Expr], env: Env<'_>) -> Vec<Value> {
        parts.iter().map(|part| self.eval(part, env)).collect()
    }

    pub(super) fn call_at<'c>(&self, span: &'c Span, env: Env<'_>) -> Call<'c>
    where
        'a: 'c,
    {
        Call { workspace: self.workspace, host: env.scope.module.host, span }
    }

    /// Which way a condition goes, or what keeps that from being known.
    pub(super) fn truth(&mut self, condition: &Expr, env: Env<'_>) -> Result<bool, Unknown> {
        let value = self.eval(condition, env);
        let unknown = value.cause().unwrap_or(Unknown { name: None, span: condition.span.clone(), is_error: false });
        let switch = match &value {
            Value::Bool(_, switch) => switch.clone(),
            Value::Unknown(_) if matches!(condition.kind, ExprKind::Call(..)) => Some(self.switch_of(condition)),
            _ => unknown.name.clone().or_else(|| Some(self.switch_of(condition))),
        };
        self.switches.decide(switch, value.as_bool(), (condition.span.start, 0)).ok_or(unknown)
    }

    /// A variable that picks from a small table, as in `local.sizes[var.environment]`, is a condition on each key.
    fn chosen_key(&mut self, table: &Value, key: Value, span: &Span) -> Value {
        let Value::Object(table) = table else { return key };
        let own = key.as_str().map(str::to_owned).or_else(|| Some(key.cause()?.name?.to_string()));
        let Some(own) = own.filter(|_| table.members.len() <= MOST_KEYS) else { return key };
        for (index, other) in table.members.keys().enumerate().filter(|(_, other)| **other != own) {
            let is_equal = key.as_str().map(|_| false);
            if self.switches.decide(Some(format!("equals({own},{other})").into()), is_equal, (span.start, index + 1))
                == Some(true)
            {
                return Value::word(other, span);
            }
        }
        key
    }

    /// A test is the same switch wherever it is written alike.
    fn switch_of(&self, test: &Expr) -> Rc<str> {
        let written = |expr: &Expr| {
            let host = self.workspace.host_at(expr.span.start);
            let text = host.as_ref().and_then(|host| host.written_at(&expr.span)).filter(|text| text.len() < 200);
            text.map_or_else(|| expr.span.start.to_string(), |text| text.split_whitespace().collect())
        };
        match &test.kind {
            ExprKind::Call(function, operands) => {
                format!("{function}({})", operands.iter().map(written).collect::<Vec<_>>().join(",")).into()
            }
            _ => written(test).into(),
        }
    }

    /// The functions that decide which of their arguments are worked out are here, and the rest in `functions`.
    fn call(&mut self, function: &str, arguments: &[Expr], span: &Span, env: Env<'_>) -> Value {
        let decided =
            |truth: Result<bool, Unknown>| truth.map_or_else(Value::Unknown, |truth| Value::Bool(truth, None));
        match (function, arguments) {
            ("if", [condition, then, otherwise]) => match self.truth(condition, env) {
                Ok(truth) => self.eval(if truth { then } else { otherwise }, env),
                Err(unknown) => Value::Unknown(unknown),
            },
            ("not", [condition]) => decided(self.truth(condition, env).map(|truth| !truth)),
            ("and" | "or", _) => decided(self.any_is(function == "or", arguments, env)),
            ("try", _) => {
                let mut values = arguments.iter().map(|argument| self.eval(argument, env));
                values.find(|value| !is_error(value)).unwrap_or_else(|| Value::error(span))
            }
            ("map" | "filter", [list, Expr { kind: ExprKind::Lambda(names, body), .. }]) => {
                let list = self.eval(list, env);
                self.with_lambda(function == "filter", &list, names, body, env)
            }
            (SPREAD, [name, ..]) => {
                let mut values = self.eval_all(&arguments[1..], env);
                let rest = values.pop().unwrap_or(Value::Null);
                match name.as_literal().and_then(Value::as_str).zip(rest.items()) {
                    Some((function, rest)) => self.apply(function, &[values, rest].concat(), span, env),
                    None => unknown_from(&[rest], span),
                }
            }
            _ => {
                let values = self.eval_all(arguments, env);
                self.apply(function, &values, span, env)
            }
        }
    }

    /// `and` looks for a false operand, and `or` for a true one.
    fn any_is(&mut self, wanted: bool, operands: &[Expr], env: Env<'_>) -> Result<bool, Unknown> {
        let mut outcome = Ok(!wanted);
        for operand in operands {
            match self.truth(operand, env) {
                Ok(truth) if truth == wanted => return Ok(wanted),
                Ok(_) => {}
                Err(unknown) => outcome = Err(unknown),
            }
        }
        outcome
    }

    fn apply(&mut self, function: &str, values: &[Value], span: &Span, env: Env<'_>) -> Value {
        // These only pick from their arguments, however large those are.
        let only_picks = ["lookup", "tryget", "length", "coalesce"].contains(&function);
        let weight = values.iter().fold(0_usize, |sum, value| sum.saturating_add(value.size().weight));
        if !self.spend(if only_picks { 1 } else { weight / 4 }) {
            return Value::unknown(span);
        }
        let result = self
            .call_defined(function, values, env)
            .or_else(|| self.read_file(function, values, span, env))
            .or_else(|| self.call_at(span, env).apply(function, values));
        match result {
            Some(Value::Bool(truth, None)) => {
                let written = values.iter().map(|value| value.as_str().unwrap_or("…")).collect::<Vec<_>>().join(",");
                Value::Bool(truth, Some(format!("{function}({written})").into()))
            }
            Some(value) => {
                self.spend(if matches!(value, Value::Text(_)) || function == "range" {
                    4 * value.size().weight
                } else {
                    0
                });
                value
            }
            None => unknown_from(values, span),
        }
    }

    /// Bicep's `func`.
    fn call_defined(&mut self, function: &str, values: &[Value], env: Env<'_>) -> Option<Value> {
        let definition = env.scope.module.definitions.get(function)?;
        let ExprKind::Lambda(names, body) = &definition.value.as_ref()?.kind else { return None };
        let bound: Vec<_> = names.iter().map(String::as_str).zip(values.iter().cloned()).collect();
        Some(self.eval(body, env.scope.env().with(&bound)))
    }

    fn with_lambda(&mut self, filters: bool, list: &Value, names: &[String], body: &Expr, env: Env<'_>) -> Value {
        let Some(items) = list.items() else { return unknown_from(std::slice::from_ref(list), &body.span) };
        let mut results = Vec::new();
        for (index, item) in items.into_iter().enumerate() {
            let arguments = [item.clone()].into_iter().chain(Value::number(index as f64, &body.span));
            let bound: Vec<_> = names.iter().map(String::as_str).zip(arguments).collect();
            if !filters {
                results.push(self.eval(body, env.with(&bound)));
                continue;
            }
            match self.truth(body, env.with(&bound)) {
                Ok(is_kept) => results.extend(is_kept.then_some(item)),
                Err(unknown) => return Value::Unknown(unknown),
            }
        }
        Value::list(results)
    }

    /// The key and value of each turn. To `for_each` a list is a set, whose items are their own keys.
    pub(super) fn turns(&mut self, head: &Loop, is_for_each: bool, env: Env<'_>) -> Result<Vec<[Value; 2]>, Value> {
        let collection = self.eval(&head.collection, env);
        let span = &head.collection.span;
        let turns: Vec<[Value; 2]> = match &collection {
            Value::List(list) => {
                let turn = |(index, item): (usize, &Value)| match item {
                    Value::Text(_) if is_for_each => Some([item.clone(), item.clone()]),
                    _ => Some([Value::number(index as f64, span)?, item.clone()]),
                };
                list.items.iter().enumerate().filter_map(turn).collect()
            }
            _ if let Some(entries) = collection.entries() => {
                entries.into_iter().map(|(key, value)| [Value::word(&key, span), value]).collect()
            }
            _ => return Err(unknown_from(&[collection], span)),
        };
        if self.spend(turns.len()) { Ok(turns) } else { Err(Value::unknown(span)) }
    }

    fn comprehension(&mut self, each: &Comprehension, span: &Span, env: Env<'_>) -> Value {
        let Comprehension { head, filter, item, makes } = each;
        let turns = match self.turns(head, false, env) {
            Ok(turns) => turns,
            Err(_) if matches!(makes, Makes::Blocks) && self.switches.guess() => vec![head.unknown_turn()],
            Err(unknown) => return unknown,
        };
        let mut results = Vec::new();
        for turn in turns {
            let bound = head.bind(turn);
            match filter.as_ref().map_or(Ok(true), |filter| self.truth(filter, env.with(&bound))) {
                Ok(true) => {}
                Ok(false) => continue,
                Err(unknown) => return Value::Unknown(unknown),
            }
            if let Makes::Object(key) = makes {
                results.push(self.eval(key, env.with(&bound)));
            }
            results.push(self.eval(item, env.with(&bound)));
        }
        if matches!(makes, Makes::Object(_)) { object_of(&results, span) } else { Value::list(results) }
    }

    /// The text that a value makes in a string of that language.
    pub(in crate::input) fn text_of(&self, value: &Value, host: Host, span: &Span) -> Mapped {
        Call { workspace: self.workspace, host, span }.text_of(value)
    }
}

impl Loop {
    pub(super) fn bind(&self, [key, value]: [Value; 2]) -> [(&str, Value); 2] {
        [(&self.key, key), (&self.value, value)]
    }

    pub(super) fn unknown_turn(&self) -> [Value; 2] {
        [&self.key, &self.value].map(|name| Value::unsettled(name, &self.collection.span))
    }
}

/// What is made of an unknown value is settled by the same variable.
fn unknown_from(arguments: &[Value], span: &Span) -> Value {
    match arguments.iter().find_map(Value::cause) {
        Some(cause) if cause.name.is_some() || cause.is_error => Value::Unknown(cause),
        _ => Value::unknown(span),
    }
}
