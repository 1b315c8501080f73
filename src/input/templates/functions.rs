//! The operators of the three languages, and their functions of numbers, lists and objects. `None` is a call that
//! cannot be worked out.

use super::arm;
use super::value::{Members, Unknown, Value, is_error, object_of};
use crate::formula::diagnostic::Span;
use crate::input::spec::Host;
use crate::input::workspace::Workspace;

/// ARM's own limit. Terraform's is lower.
const LONGEST_RANGE: usize = 10_000;

/// Where a call stands.
pub(super) struct Call<'a> {
    pub(super) workspace: &'a Workspace<'a>,
    pub(super) host: Host,
    pub(super) span: &'a Span,
}

impl Call<'_> {
    pub(super) fn is_terraform(&self) -> bool {
        self.host == Host::Terraform
    }

    pub(super) fn index(&self, whole: &Value, key: &Value) -> Value {
        let Some(name) = key.as_str() else {
            return key.cause().map_or_else(|| Value::error(self.span), Value::Unknown);
        };
        let found = match whole {
            Value::Unknown(unknown) => Some(unknown.member(name, self.span)),
            Value::Object(object) => {
                let member = object.get(name, !self.is_terraform()).cloned();
                member.or_else(|| Some(object.rest.as_ref()?.member(name, self.span)))
            }
            Value::List(list) => key.as_index().and_then(|index| list.items.get(index)).cloned(),
            _ => None,
        };
        found.unwrap_or_else(|| Value::error(self.span))
    }

    pub(super) fn apply(&self, function: &str, arguments: &[Value]) -> Option<Value> {
        self.of_any(function, arguments)
            .or_else(|| self.of_numbers(function, arguments))
            .or_else(|| self.of_collections(function, arguments))
            .or_else(|| self.of_texts(function, arguments))
    }

    fn of_any(&self, function: &str, arguments: &[Value]) -> Option<Value> {
        Some(match (function, arguments) {
            ("true" | "false", []) => Value::Bool(function == "true", Some(self.span.start.to_string().into())),
            ("null", []) => Value::Null,
            ("equals", [one, other]) => Value::Bool(one.equals(other)?, None),
            ("bool" | "tobool", [Value::Number(_)]) => Value::Bool(arguments[0].as_number()? != 0.0, None),
            ("bool" | "tobool", [text @ Value::Text(_)]) => Value::Bool(text.as_bool()?, None),
            ("can", [value]) if is_error(value) || value.cause().is_none() => Value::Bool(!is_error(value), None),
            ("coalesce", _) => {
                let is_blank = |value: &Value| self.is_terraform() && value.as_str() == Some("");
                arguments
                    .iter()
                    .find(|value| !matches!(value, Value::Null) && !is_blank(value))
                    .unwrap_or(&Value::Null)
                    .clone()
            }
            ("json" | "jsondecode", [Value::Text(text)]) => arm::decode(text)?,
            // An object that is encoded for a provider still describes its pool.
            ("jsonencode" | "jsondecode" | "tomap" | "tostring", [value @ Value::Object(_)])
            | ("sensitive" | "nonsensitive" | "any" | "bool" | "tobool", [value]) => value.clone(),
            _ => return None,
        })
    }

    fn of_numbers(&self, function: &str, arguments: &[Value]) -> Option<Value> {
        let listed = match (function, arguments) {
            ("min" | "max" | "sum", [Value::List(list)]) => &list.items,
            ("int" | "float" | "tonumber", [Value::Number(text) | Value::Text(text)])
                if arguments[0].as_number().is_some() =>
            {
                return Some(Value::Number(text.clone()));
            }
            _ => arguments,
        };
        let numbers: Vec<f64> = listed.iter().map(Value::as_number).collect::<Option<_>>()?;
        let number = match (function, &numbers[..]) {
            ("less", [left, right]) => return Some(Value::Bool(left < right, None)),
            ("greater", [left, right]) => return Some(Value::Bool(left > right, None)),
            ("lessorequals", [left, right]) => return Some(Value::Bool(left <= right, None)),
            ("greaterorequals", [left, right]) => return Some(Value::Bool(left >= right, None)),
            ("range", _) => return self.range(&numbers),
            ("add", [left, right]) => left + right,
            ("sub", [left, right]) => left - right,
            ("sub", [only]) => -only,
            ("mul", [left, right]) => left * right,
            ("div", [left, right]) if self.is_terraform() => left / right,
            ("div", [left, right]) => (left / right).trunc(),
            ("mod", [left, right]) => left % right,
            ("pow", [base, exponent]) => base.powf(*exponent),
            ("abs", [only]) => only.abs(),
            ("ceil", [only]) => only.ceil(),
            ("floor", [only]) => only.floor(),
            ("min", _) => numbers.iter().copied().reduce(f64::min)?,
            ("max", _) => numbers.iter().copied().reduce(f64::max)?,
            ("sum", _) => numbers.iter().sum(),
            _ => return None,
        };
        Value::number(number, self.span)
    }

    /// Terraform's takes a limit, and ARM's a count.
    fn range(&self, numbers: &[f64]) -> Option<Value> {
        let (start, count, step) = match *numbers {
            [count] => (0.0, count, 1.0),
            [start, count] if !self.is_terraform() => (start, count, 1.0),
            [start, limit] => (start, (limit - start).abs(), (limit - start).signum()),
            [start, limit, step] => (start, (limit - start) / step, step),
            _ => return None,
        };
        if !(0.0..=LONGEST_RANGE as f64).contains(&count) {
            return None;
        }
        let items =
            (0..count.ceil() as usize).filter_map(|index| Value::number(start + index as f64 * step, self.span));
        Some(Value::list(items))
    }

    fn of_collections(&self, function: &str, arguments: &[Value]) -> Option<Value> {
        let is_list = |value: &Value| matches!(value, Value::List(_));
        let all_items = || Some(arguments.iter().map(Value::items).collect::<Option<Vec<_>>>()?.concat());
        Some(match (function, arguments) {
            ("createarray", _) => Value::list(arguments.to_vec()),
            ("createobject", _) => object_of(arguments, self.span),
            ("array", [value]) if is_list(value) => value.clone(),
            ("array", [value]) if value.cause().is_none() => Value::list([value.clone()]),
            ("concat", _) if arguments.iter().any(is_list) => Value::list(all_items()?),
            ("union" | "distinct", _) if arguments.iter().any(is_list) => Value::list(distinct(all_items()?)?),
            ("merge" | "union", _) => merged(arguments, function == "union")?,
            ("shallowmerge", [objects]) => merged(&objects.items()?, false)?,
            ("flatten", [list]) => Value::list(flattened(list, self.is_terraform())?),
            ("values" | "tolist", [collection]) => Value::list(collection.items()?),
            ("toset", [list]) => {
                let member = |item: Value| Some((item.as_str()?.to_owned(), item));
                Value::object(list.items()?.into_iter().map(member).collect::<Option<_>>()?, None)
            }
            ("compact", [list]) => {
                let is_blank = |item: &Value| matches!(item, Value::Null) || item.as_str() == Some("");
                Value::list(list.items()?.into_iter().filter(|item| !is_blank(item)))
            }
            ("keys" | "objectkeys", [object]) => {
                Value::list(object.entries()?.iter().map(|(key, _)| Value::word(key, self.span)))
            }
            ("items", [object]) => Value::list(object.entries()?.into_iter().map(|(key, value)| {
                let members = [("key".to_owned(), Value::word(&key, self.span)), ("value".to_owned(), value)];
                Value::object(members.into(), None)
            })),
            ("zipmap", [keys, values]) => {
                let pairs = keys.items()?.into_iter().zip(values.items()?);
                object_of(&pairs.flat_map(<[Value; 2]>::from).collect::<Vec<_>>(), self.span)
            }
            ("lookup", [whole, key]) => self.index(whole, key),
            ("lookup" | "tryget", [whole, key, default @ ..]) if !is_error(whole) => Some(self.index(whole, key))
                .filter(|found| !is_error(found))
                .or(default.first().cloned())
                .unwrap_or(Value::Null),
            ("element", [Value::List(list), index]) => {
                list.items[index.as_index()?.checked_rem(list.items.len())?].clone()
            }
            ("first" | "one", [list]) => list.items()?.first().cloned().unwrap_or(Value::Null),
            ("last", [list]) => list.items()?.pop().unwrap_or(Value::Null),
            ("length", [value]) => Value::number(length(value)? as f64, self.span)?,
            ("empty", [value]) => Value::Bool(matches!(value, Value::Null) || length(value)? == 0, None),
            ("contains", [Value::Object(object), key]) if object.rest.is_none() => {
                Value::Bool(object.get(key.as_str()?, !self.is_terraform()).is_some(), None)
            }
            ("contains", [Value::List(list), wanted]) => {
                let matches = list.items.iter().map(|item| item.equals(wanted)).collect::<Option<Vec<bool>>>()?;
                Value::Bool(matches.contains(&true), None)
            }
            _ => return None,
        })
    }
}

fn length(value: &Value) -> Option<usize> {
    match value {
        Value::List(list) => Some(list.items.len()),
        Value::Object(object) if object.rest.is_none() => Some(object.members.len()),
        _ => value.as_str().map(|text| text.chars().count()),
    }
}

fn distinct(items: Vec<Value>) -> Option<Vec<Value>> {
    // Each is held against all before it.
    if items.len() > 200 {
        return None;
    }
    let mut kept: Vec<Value> = Vec::new();
    for item in items {
        if !kept.iter().any(|earlier| earlier.equals(&item) == Some(true)) {
            kept.push(item);
        }
    }
    Some(kept)
}

/// Terraform's goes through every level, and ARM's through one.
fn flattened(list: &Value, is_deep: bool) -> Option<Vec<Value>> {
    let mut items = Vec::new();
    for item in list.items()? {
        match &item {
            Value::List(_) if is_deep => items.extend(flattened(&item, true)?),
            Value::List(inner) => items.extend_from_slice(&inner.items),
            Value::Unknown(_) => return None,
            _ => items.push(item),
        }
    }
    Some(items)
}

/// Later members win. ARM's `union` merges the objects within too.
pub(super) fn merged(objects: &[Value], is_deep: bool) -> Option<Value> {
    let (mut members, mut rest): (Members, Option<Unknown>) = Default::default();
    for value in objects {
        if let Some(unknown) = value.cause() {
            // It may hold any of the earlier members anew.
            for (key, member) in &mut members {
                *member = unknown.member(key, &unknown.span);
            }
            rest = Some(unknown);
        }
        let object = match value {
            Value::Object(object) => object,
            Value::Null | Value::Unknown(_) => continue,
            _ => return None,
        };
        for (key, later) in &object.members {
            let member = match (members.get(key), later) {
                (Some(earlier @ Value::Object(_)), Value::Object(_)) if is_deep => {
                    merged(&[earlier.clone(), later.clone()], true)?
                }
                _ => later.clone(),
            };
            members.insert(key.clone(), member);
        }
    }
    Some(Value::object(members, rest))
}
