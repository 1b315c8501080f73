//! Holds the compiled program equal to a plain tree walk, on random formulas and histories.

mod generate;
mod walk;

use poolcast::{Formula, History, Metric, Pool, Targets, Value, lint};

use crate::support::{Dice, after, start};
use generate::{Generator, METRICS};
use walk::{Ending, Plain, Walker};

const HISTORIES: u32 = 200;

/// The same samples for the program, and for the tree walk.
type Both = (History, Vec<Vec<(i64, f64)>>);

fn histories() -> Vec<Both> {
    (0..HISTORIES).map(|seed| history(&mut Dice::new(seed.into()))).collect()
}

fn history(dice: &mut Dice) -> Both {
    let (mut history, mut plain) = (History::new(), Vec::new());
    for name in METRICS {
        let (count, has_gaps, has_fractions, shift) =
            (dice.pick(&[0, 1, 5, 40, 300]), dice.one_in(3), dice.one_in(3), dice.pick(&[0, 0, -7, 60]));
        let mut samples = Vec::new();
        for age in (0..count).rev() {
            let value =
                f64::from(dice.below(40)) * if has_fractions && dice.one_in(4) { dice.pick(&[0.1, 1e15]) } else { 1.0 };
            samples.extend((!has_gaps || dice.one_in(2)).then_some((shift - 30 * age, value)));
        }
        let mut shuffled = samples.clone();
        shuffled.rotate_left(dice.below(samples.len() as u32 + 1) as usize);
        shuffled
            .into_iter()
            .for_each(|(at, value)| history.record(Metric::from_name(name).unwrap(), after(at), value).unwrap());
        plain.push(samples);
    }
    (history, plain)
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
    let (histories, mut successes) = (histories(), 0);
    for seed in 0..3_000 {
        let mut dice = Dice::new(seed);
        let statements = Generator::new(&mut dice, true).statements();
        let text = generate::text(&statements);
        // One evaluator for several runs, so that nothing may leak from one to the next.
        let mut evaluator = Formula::compile(&text).unwrap_or_else(|error| panic!("{text}\n{error}")).evaluator();
        for _ in 0..3 {
            let ((history, samples), existing) = (&histories[dice.below(HISTORIES) as usize], dice.below(9));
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
                    successes += 1;
                }
                (Err(error), Err(Ending::Fails(code))) => assert_eq!(error.code(), code, "{text}"),
                (found, expected) => panic!("{text}\n{found:?}\n{expected:?}"),
            }
        }
    }
    assert!(successes > 3_000, "only {successes} runs succeeded");
}

#[test]
fn a_condition_called_constant_never_comes_out_the_other_way() {
    let (histories, mut claims) = (histories(), 0);
    for seed in 0..4_000 {
        let mut dice = Dice::new(seed);
        let condition = Generator::new(&mut dice, false).condition(3).to_string();
        // The rules that run the formula have no say here, and would only take time.
        let text = format!(
            "c = {condition} // poolcast: allow(unguarded-sample, empty-samples, kills-running-tasks, \
             fractional-target, never-zero)"
        );
        let diagnostics = lint::check(&text, &Pool::default());
        let Some(claim) = diagnostics.iter().find(|found| found.rule == "constant-condition" && found.column == 5)
        else {
            continue;
        };
        // A claim about the first part of a longer condition begins in the same column.
        let is_about_all = lint::check(&text.replacen(&condition, &format!("({condition})"), 1), &Pool::default())
            .iter()
            .any(|found| found.rule == claim.rule && found.column == 5);
        let (mut evaluator, expected) =
            (Formula::compile(&text).unwrap().evaluator(), f64::from(claim.message.contains("always")));
        for _ in 0..if is_about_all { 20 } else { 0 } {
            let (history, _) = &histories[dice.below(HISTORIES) as usize];
            if let Ok(outcome) = evaluator.evaluate(history, start(), Targets::new(dice.below(9), 0)) {
                assert_eq!(outcome.variable("c"), Some(Value::Double(expected)), "{text}");
                claims += 1;
            }
        }
    }
    assert!(claims > 1_000, "only {claims} claims were tried");
}
