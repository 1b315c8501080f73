//! Which points of a space to try. Every choice is made between batches, from the seed and the
//! scores so far, so the number of threads cannot change the answer.

use std::collections::BTreeSet;

use super::ranking::{Score, Scores, front, ranked};
use super::space::Point;
use crate::base::chance::Chance;

const BATCH: usize = 32;
/// How many of the best points get their surroundings searched, besides the front.
const LEADERS: usize = 4;
const STREAM: u64 = u64::MAX / 4;

/// With more axes than this, a step moves along only some of them, since one along all is seldom better.
const FEW_AXES: usize = 4;

/// Tries the whole space if the budget allows. Otherwise it begins with `starts`, or without any spends a third on a
/// random spread, and the rest around the best points, in steps that shrink as the budget runs out.
pub(super) fn search(
    lengths: &[usize],
    starts: Vec<Point>,
    budget: usize,
    seed: u64,
    mut score: impl FnMut(&[Point]) -> Vec<Score>,
) -> Scores {
    let mut scored = |points: Vec<Point>| {
        let scores = score(&points);
        points.into_iter().zip(scores)
    };
    let size = lengths.iter().copied().fold(1, usize::saturating_mul);
    if size <= budget {
        return scored((0..size).map(|number| nth_point(lengths, number)).collect()).collect();
    }
    let mut chance = Chance::new(seed, STREAM);
    let mut scores: Scores = scored(starts).collect();
    while scores.len() < budget {
        let wanted =
            if scores.is_empty() { budget.div_ceil(3) } else { BATCH.max(budget / 50).min(budget - scores.len()) };
        let centres: Vec<&Point> = centres(&scores, &mut chance);
        let reach = 0.3 * (1.0 - scores.len() as f64 / budget as f64);
        let mut batch = BTreeSet::new();
        for attempt in 0.. {
            if batch.len() == wanted {
                break;
            }
            // Once the surroundings are used up, the rest of the space gets a turn.
            let point = if !centres.is_empty() && attempt < 20 * wanted {
                near(centres[attempt % centres.len()], lengths, reach, &mut chance)
            } else {
                lengths.iter().map(|&length| chance.below(length)).collect()
            };
            if !scores.contains_key(&point) {
                batch.insert(point);
            }
        }
        scores.extend(scored(batch.into_iter().collect()));
    }
    scores
}

fn nth_point(lengths: &[usize], mut number: usize) -> Point {
    let digit = |length: &usize| {
        let position = number % length;
        number /= length;
        position
    };
    lengths.iter().map(digit).collect()
}

/// The leaders, the best of them twice, and one point of the front.
fn centres<'a>(scores: &'a Scores, chance: &mut Chance) -> Vec<&'a Point> {
    let (ranked, front) = (ranked(scores), front(scores));
    let on_front = front.get(chance.below(front.len().max(1)));
    ranked.iter().take(LEADERS).chain(ranked.first()).chain(on_front).map(|(point, _)| *point).collect()
}

fn near(centre: &Point, lengths: &[usize], reach: f64, chance: &mut Chance) -> Point {
    let axes = lengths.iter().filter(|&&length| length > 1).count();
    let step = |(&position, &length): (&usize, &usize)| {
        if axes > FEW_AXES && chance.below(axes) >= FEW_AXES {
            return position;
        }
        // Cubing favours short steps.
        let radius = 1 + (reach * length as f64 * chance.unit().powi(3)) as usize;
        (position + chance.below(2 * radius + 1)).saturating_sub(radius).min(length - 1)
    };
    centre.iter().zip(lengths).map(step).collect()
}
