//! The language as its manual states it, with no thought for speed.

use std::collections::BTreeMap;

use chrono::{Datelike, TimeDelta, Timelike};
use poolcast::ErrorCode;

use super::generate::{METRICS, Term};
use crate::support::start;
use Plain::{Double, Interval, Time, Vector};

const SECOND: i64 = 10_000_000;
const TARGET: &str = "$TargetDedicatedNodes";
const FAILS: Ending = Ending::Fails(ErrorCode::Evaluation);

/// Times are in 100 ns, counted from now.
#[derive(Clone, Debug)]
pub(super) enum Plain {
    Double(f64),
    Vector(Vec<f64>),
    Interval(i64),
    Time(i64),
}

#[derive(Debug)]
pub(super) enum Ending {
    Stops,
    Fails(ErrorCode),
}

pub(super) struct Walker<'a> {
    /// For each metric, seconds from now and value.
    samples: &'a [Vec<(i64, f64)>],
    variables: BTreeMap<String, Plain>,
}

impl<'a> Walker<'a> {
    pub(super) fn run(
        statements: &[(String, Term)],
        samples: &'a [Vec<(i64, f64)>],
        existing: u32,
    ) -> Result<(u32, BTreeMap<String, Plain>), Ending> {
        let mut walker = Self { samples, variables: [(TARGET.to_owned(), Double(existing.into()))].into() };
        for (name, term) in statements {
            match walker.value(term) {
                Ok(value) => walker.variables.insert(name.clone(), value),
                Err(Ending::Stops) => break,
                Err(failure) => return Err(failure),
            };
        }
        match walker.variables.remove(TARGET) {
            Some(Double(target)) if target.is_finite() && target.trunc() <= f64::from(i32::MAX) => {
                Ok((target.max(0.0) as u32, walker.variables))
            }
            _ => Err(FAILS),
        }
    }

    fn holds(&self, term: &Term) -> Result<bool, Ending> {
        Ok(!matches!(self.value(term)?, Double(0.0)))
    }

    fn value(&self, term: &Term) -> Result<Plain, Ending> {
        let values = |terms: &[Term]| terms.iter().map(|term| self.value(term)).collect::<Result<Vec<_>, _>>();
        Ok(match term {
            Term::Number(value) => Double(*value),
            Term::Name(name) => match (name.as_str(), METRICS.iter().position(|metric| metric == name)) {
                (_, Some(metric)) => Double(self.visible(metric).last().map_or(0.0, |sample| sample.1)),
                ("TimeInterval_Second", _) => Interval(SECOND),
                ("TimeInterval_Minute", _) => Interval(60 * SECOND),
                ("TimeInterval_Hour", _) => Interval(3_600 * SECOND),
                _ => self.variables.get(name).ok_or(FAILS)?.clone(),
            },
            Term::Prefix("!", operand) => Double((!self.holds(operand)?).into()),
            Term::Prefix(_, operand) => match self.value(operand)? {
                Double(value) => Double(-value),
                Interval(length) => Interval(-length),
                _ => return Err(FAILS),
            },
            Term::Infix(left, "&&", right) => Double((self.holds(left)? && self.holds(right)?).into()),
            Term::Infix(left, "||", right) => Double((self.holds(left)? || self.holds(right)?).into()),
            Term::Infix(left, operator, right) => {
                infix(self.value(left)?, operator, self.value(right)?).ok_or(FAILS)?
            }
            Term::Choice(parts, is_vector) => match self.value(&parts[if self.holds(&parts[0])? { 1 } else { 2 }])? {
                Double(value) if *is_vector => Vector(vec![value]),
                value => value,
            },
            Term::Call("stop", _) => return Err(Ending::Stops),
            Term::Call(name, arguments) => call(name, &values(arguments)?).ok_or(FAILS)?,
            Term::Method(metric, name, arguments) => self.method(*metric, name, &values(arguments)?)?,
            Term::Member(receiver, name) => {
                let Time(offset) = self.value(receiver)? else { return Err(FAILS) };
                let at = start() + TimeDelta::seconds(offset.div_euclid(SECOND));
                let members =
                    [("hour", at.hour()), ("minute", at.minute()), ("weekday", at.weekday().number_from_monday() % 7)];
                Double(members.into_iter().find(|member| member.0 == *name).unwrap().1.into())
            }
        })
    }

    fn visible(&self, metric: usize) -> Vec<(i64, f64)> {
        self.samples[metric].iter().filter(|sample| sample.0 <= 0).map(|&(at, value)| (at * SECOND, value)).collect()
    }

    fn method(&self, metric: usize, name: &str, arguments: &[Plain]) -> Result<Plain, Ending> {
        let samples = self.visible(metric);
        let (demand, bounds) = match (name, arguments) {
            ("Count", _) => return Ok(Double(samples.len() as f64)),
            ("HistoryBeginTime", _) => return Ok(Time(samples.first().map_or(0, |sample| sample.0))),
            (_, &[Double(count)]) if count >= 0.0 => {
                return Ok(Vector(
                    samples[samples.len().saturating_sub(count as usize)..].iter().map(|sample| sample.1).collect(),
                ));
            }
            (_, [Double(_)]) => return Err(FAILS),
            (_, [bounds @ .., Double(demand)]) => (*demand, bounds),
            (_, bounds) => (70.0, bounds),
        };
        let end = |index: usize| match bounds.get(index) {
            Some(Interval(age)) => -i128::from(*age),
            Some(Time(at)) => i128::from(*at),
            _ => 0,
        };
        let (older, newer) = (end(0).min(end(1)), end(0).max(end(1)));
        let inside: Vec<f64> = samples
            .iter()
            .filter(|sample| older < sample.0.into() && newer >= sample.0.into())
            .map(|sample| sample.1)
            .collect();
        let percent =
            (100.0 * inside.len() as f64 / ((newer - older) / i128::from(30 * SECOND)).max(1) as f64).min(100.0);
        match name {
            "GetSamplePercent" => Ok(Double(percent)),
            _ if percent < demand => Err(Ending::Fails(ErrorCode::InsufficientSampleData)),
            _ => Ok(Vector(inside)),
        }
    }
}

fn arithmetic(left: f64, operator: &str, right: f64) -> Option<f64> {
    ["+", "-", "*", "/"]
        .iter()
        .position(|known| *known == operator)
        .map(|index| [left + right, left - right, left * right, left / right][index])
}

fn compare<T: PartialOrd>(a: T, operator: &str, b: T) -> Option<Plain> {
    let index = ["<", "<=", "==", "!=", ">", ">="].iter().position(|known| *known == operator)?;
    Some(Double([a < b, a <= b, a == b, a != b, a > b, a >= b][index].into()))
}

fn infix(left: Plain, operator: &str, right: Plain) -> Option<Plain> {
    let scaled = |length: i64, factor: f64| {
        arithmetic(length as f64, operator, factor)
            .map(f64::round)
            .filter(|ticks| ticks.abs() < i64::MAX as f64)
            .map(|ticks| Interval(ticks as i64))
    };
    match (left, operator, right) {
        (Double(a), _, Double(b)) => arithmetic(a, operator, b).map(Double).or(compare(a, operator, b)),
        (Vector(a), _, Double(b)) => a.iter().map(|&a| arithmetic(a, operator, b)).collect::<Option<_>>().map(Vector),
        (Vector(a), _, Vector(b)) if a.len() == b.len() => {
            a.iter().zip(b).map(|(&a, b)| arithmetic(a, operator, b)).collect::<Option<_>>().map(Vector)
        }
        (Interval(length), "*" | "/", Double(factor)) | (Double(factor), "*", Interval(length)) => {
            scaled(length, factor)
        }
        (Interval(a), "+", Interval(b)) => a.checked_add(b).map(Interval),
        (Interval(a), "-", Interval(b)) | (Time(a), "-", Time(b)) => a.checked_sub(b).map(Interval),
        (Time(at), "+", Interval(length)) | (Interval(length), "+", Time(at)) => at
            .checked_add(length)
            .filter(|sum| (1..=9_999).contains(&(start() + TimeDelta::seconds(sum.div_euclid(SECOND))).year()))
            .map(Time),
        (Interval(a), _, Interval(b)) | (Time(a), _, Time(b)) => compare(a, operator, b),
        _ => None,
    }
}

fn call(name: &str, arguments: &[Plain]) -> Option<Plain> {
    let flatten = |argument: &Plain| match argument {
        Double(value) => vec![*value],
        Vector(values) => values.clone(),
        _ => Vec::new(),
    };
    let list: Vec<f64> = arguments.iter().flat_map(flatten).collect();
    let (count, has_nan) = (list.len() as f64, list.iter().any(|value| value.is_nan()));
    let sum = |term: &dyn Fn(f64) -> f64| list.iter().fold(0.0, |sum, &value| sum + term(value));
    let numbers = || list.iter().copied().filter(|value| !value.is_nan());
    let least = numbers().reduce(|best, next| if next < best { next } else { best }).unwrap_or(f64::NAN);
    let most = numbers().reduce(|best, next| if next > best { next } else { best }).unwrap_or(f64::NAN);
    let mean = sum(&|value| value) / count;
    Some(Double(match (name, arguments) {
        ("time", _) => return Some(Time(0)),
        ("vec", _) => return Some(Vector(list)),
        ("lg", [Vector(values)]) => return Some(Vector(values.iter().map(|value| value.log2()).collect())),
        ("lg", _) => list[0].log2(),
        ("ln", _) => list[0].ln(),
        ("log", _) => list[0].log10(),
        ("ceil", _) => list[0].ceil(),
        ("floor", _) => list[0].floor(),
        ("round", _) => list[0].round(),
        ("len", _) => count,
        ("sum", _) => sum(&|value| value),
        ("norm", _) => sum(&|value| value * value).sqrt(),
        ("avg", _) => mean,
        ("min", _) => least,
        ("max", _) => most,
        ("range" | "std", _) if has_nan || list.is_empty() => f64::NAN,
        ("range", _) => most - least,
        ("std", _) if list.len() == 1 => 0.0,
        ("std", _) => (sum(&|value| (value - mean) * (value - mean)) / (count - 1.0)).sqrt(),
        ("val", [Vector(values), Double(index)]) if values.is_empty() && index.trunc() == 0.0 => 0.0,
        ("val", [Vector(values), Double(index)]) if index.trunc() >= 0.0 => *values.get(*index as usize)?,
        ("percentile", [Vector(values), Double(percent)]) if (0.0..=100.0).contains(percent) => {
            let mut sorted = values.clone();
            sorted.sort_by(f64::total_cmp);
            let rank = ((percent * values.len() as f64 / 100.0).ceil() as usize).max(1);
            if has_nan || values.is_empty() { f64::NAN } else { sorted[rank - 1] }
        }
        _ => return None,
    }))
}
