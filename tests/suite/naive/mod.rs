//! Holds the compiled program equal to a plain tree walk, on random formulas and histories.

mod dice;
mod generate;
mod walk;

use std::cell::Cell;

use poolcast::{Formula, History, Metric, Pool, Targets, Value, lint};

use proptest::prelude::*;
use proptest::sample::Index;

use crate::support::{after, for_all, one_of, start};
use dice::dice;
use generate::{Generator, METRICS};
use walk::{Ending, Plain, Walker};

/// For each metric, the seconds from now and the value of each sample, oldest first.
type Samples = Vec<Vec<(i64, f64)>>;

fn series() -> impl Strategy<Value = Vec<(i64, f64)>> {
    let style =
        (one_of(&[0, 1, 5, 40, 300]), one_of(&[0, 0, -7, 60]), prop::bool::weighted(0.3), prop::bool::weighted(0.3));
    // A few values in turn keep a long series cheap to draw.
    let values = prop::collection::vec((0..40, one_of(&[1.0, 1.0, 1.0, 1.0, 0.1, 1e15]), any::<bool>()), 1..14);
    (style, values).prop_map(|((count, shift, has_gaps, has_fractions), values)| {
        let mut samples = Vec::new();
        for (age, &(value, factor, is_missing)) in (0..count).rev().zip(values.iter().cycle()) {
            if !(has_gaps && is_missing) {
                samples.push((shift - 30 * age, f64::from(value) * if has_fractions { factor } else { 1.0 }));
            }
        }
        samples
    })
}

/// Samples, the one of each metric that is recorded first, and the existing target.
fn pools() -> impl Strategy<Value = (Samples, Index, u32)> {
    (prop::collection::vec(series(), METRICS.len()), any::<Index>(), 0..9_u32)
}

fn history(samples: &Samples, first: Index) -> History {
    let mut history = History::new();
    for (name, series) in METRICS.iter().zip(samples) {
        let (earlier, later) = series.split_at(first.index(series.len() + 1));
        for &(at, value) in later.iter().chain(earlier) {
            history.record(Metric::from_name(name).unwrap(), after(at), value).unwrap();
        }
    }
    history
}

fn is_same(found: &Value, expected: &Plain) -> bool {
    let same = |a: f64, b: f64| a == b || (a.is_nan() && b.is_nan());
    let ticks = |length: chrono::TimeDelta| length.num_seconds() * 10_000_000 + i64::from(length.subsec_nanos() / 100);
    match (found, expected) {
        (Value::Double(found), Plain::Double(expected)) => same(*found, *expected),
        (Value::Vector(found), Plain::Vector(expected)) => {
            found.len() == expected.len() && found.iter().zip(expected).all(|(a, b)| same(*a, *b))
        }
        (Value::Interval(found), Plain::Interval(expected)) => ticks(*found) == *expected,
        (Value::Timestamp(found), Plain::Time(expected)) => ticks(*found - start()) == *expected,
        _ => false,
    }
}

#[test]
fn the_compiled_program_agrees_with_a_tree_walk() {
    let successes = Cell::new(0);
    for_all(2_000, (dice(400), prop::collection::vec(pools(), 3)), |(mut dice, pools)| {
        let statements = Generator::new(&mut dice, true).statements();
        let text = generate::text(&statements);
        // One evaluator for several runs, so that nothing may leak from one to the next.
        let mut evaluator = Formula::compile(&text).unwrap_or_else(|error| panic!("{text}\n{error}")).evaluator();
        for (samples, first, existing) in pools {
            let (history, samples) = (&history(&samples, first), &samples);
            match (
                evaluator.evaluate(history, start(), Targets::new(existing, 0)),
                Walker::run(&statements, samples, existing),
            ) {
                (Ok(outcome), Ok((target, variables))) => {
                    assert_eq!(outcome.targets().dedicated, target, "{text}");
                    assert_eq!(outcome.to_string().split(';').count(), 3 + variables.len(), "{text}");
                    for (name, expected) in variables {
                        assert!(
                            is_same(&outcome.variable(&name).unwrap(), &expected),
                            "{text}\n{outcome}\n{name} should be {expected:?}"
                        );
                    }
                    successes.set(successes.get() + 1);
                }
                (Err(error), Err(Ending::Fails(code))) => assert_eq!(error.code(), code, "{text}"),
                (found, expected) => panic!("{text}\n{found:?}\n{expected:?}"),
            }
        }
    });
    assert!(successes.get() > 2_000, "only {successes:?} runs succeeded");
}

#[test]
fn a_condition_called_constant_never_comes_out_the_other_way() {
    let claims = Cell::new(0);
    for_all(4_000, (dice(150), prop::collection::vec(pools(), 6)), |(mut dice, pools)| {
        let condition = Generator::new(&mut dice, false).condition(3).to_string();
        // The rules that run the formula have no say here, and would only take time.
        let text = format!(
            "c = {condition} // poolcast: allow(unguarded-sample, empty-samples, kills-running-tasks, \
             fractional-target, never-zero)"
        );
        let diagnostics = lint::check(&text, &Pool::default());
        let Some(claim) = diagnostics.iter().find(|found| found.rule == "constant-condition" && found.column == 5)
        else {
            return;
        };
        // A claim about the first part of a longer condition begins in the same column.
        let is_about_all = lint::check(&text.replacen(&condition, &format!("({condition})"), 1), &Pool::default())
            .iter()
            .any(|found| found.rule == claim.rule && found.column == 5);
        if !is_about_all {
            return;
        }
        let (mut evaluator, expected) =
            (Formula::compile(&text).unwrap().evaluator(), f64::from(claim.message.contains("always")));
        for (samples, first, existing) in pools {
            if let Ok(outcome) = evaluator.evaluate(&history(&samples, first), start(), Targets::new(existing, 0)) {
                assert_eq!(outcome.variable("c"), Some(Value::Double(expected)), "{text}");
                claims.set(claims.get() + 1);
            }
        }
    });
    assert!(claims.get() > 1_000, "only {claims:?} claims were tried");
}
