//! The one test of whether a task can ever run on a pool.

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;

use super::shape::Shape;
use super::{Chunk, Conflict, Needs, Origin, Pool, Quantity, Requirement};

/// Answers are forgotten past this many, so that a long-lived autoscaler stays small.
const REMEMBERED: usize = 4_096;

/// Whether a task can run on a pool, and if not, why.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Fit {
    /// Why no node could ever run it, or `None` if one could.
    pub conflict: Option<Conflict>,
    /// The buckets that can take some chunk of it, as positions in `Pool::buckets`.
    pub buckets: Vec<usize>,
    /// Requirements that the pool's description cannot settle. They do not count against the task.
    pub unjudged: Vec<Requirement>,
}

impl Pool {
    /// Holds a task's needs against every kind of node that this pool can make.
    pub fn fit(&self, needs: &Needs) -> Fit {
        FitTest::new(self).explain(needs)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Verdict {
    Met,
    Failed,
    Unknown,
}

#[derive(Clone, Debug)]
pub(crate) struct FitTest {
    pub(crate) shapes: Vec<Shape>,
    /// Resources that some shape describes. A shape that is silent on one of these lacks it.
    described: BTreeSet<String>,
    answers: FxHashMap<Needs, bool>,
    /// The most slots that a task with no other needs was found to get. Fewer fit too.
    slots_admitted: u32,
}

impl FitTest {
    pub(crate) fn new(pool: &Pool) -> Self {
        let shapes = Shape::all_of(pool);
        let described = shapes.iter().flat_map(|shape| shape.bucket.resources.keys().cloned()).collect();
        Self { shapes, described, answers: FxHashMap::default(), slots_admitted: 0 }
    }

    #[inline]
    pub(crate) fn admits(&mut self, needs: &Needs) -> bool {
        let is_plain = needs.request.is_none() && needs.instances == 1;
        (is_plain && needs.slots <= self.slots_admitted)
            || self.answers.get(needs).copied().unwrap_or_else(|| self.admits_anew(needs))
    }

    #[cold]
    fn admits_anew(&mut self, needs: &Needs) -> bool {
        if self.answers.len() >= REMEMBERED {
            self.answers.clear();
        }
        let answer = self.first_homeless_chunk(needs).is_none();
        self.answers.insert(needs.clone(), answer);
        if answer && *needs == Needs::slots(needs.slots) {
            self.slots_admitted = self.slots_admitted.max(needs.slots);
        }
        answer
    }

    pub(crate) fn explain(&self, needs: &Needs) -> Fit {
        if let Some((index, chunk)) = self.first_homeless_chunk(needs) {
            let unjudged = self.unjudged(needs, 0..self.shapes.len());
            return Fit { conflict: Some(Conflict::find(self, needs, index, &chunk)), buckets: Vec::new(), unjudged };
        }
        let homes: BTreeSet<usize> = needs.chunks().iter().flat_map(|chunk| self.homes(chunk)).collect();
        let unjudged = self.unjudged(needs, homes.iter().copied());
        Fit {
            conflict: None,
            buckets: homes.into_iter().filter(|&home| self.shapes[home].is_bucket).collect(),
            unjudged,
        }
    }

    fn unjudged(&self, needs: &Needs, shapes: impl Iterator<Item = usize> + Clone) -> Vec<Requirement> {
        let mut unjudged: Vec<Requirement> = Vec::new();
        for requirement in needs.chunks().into_iter().flat_map(|chunk| chunk.requirements) {
            let is_unknown =
                shapes.clone().any(|shape| self.verdict(&requirement, &self.shapes[shape]) == Verdict::Unknown);
            if is_unknown && !unjudged.contains(&requirement) {
                unjudged.push(requirement);
            }
        }
        unjudged
    }

    pub(super) fn first_homeless_chunk(&self, needs: &Needs) -> Option<(usize, Chunk)> {
        needs.chunks().into_iter().enumerate().find(|(_, chunk)| self.homes(chunk).next().is_none())
    }

    /// The shapes that fail none of a chunk's requirements.
    pub(super) fn homes(&self, chunk: &Chunk) -> impl Iterator<Item = usize> {
        (0..self.shapes.len()).filter(|&shape| self.failures(chunk, shape).next().is_none())
    }

    /// The positions of the requirements that a shape fails.
    pub(super) fn failures(&self, chunk: &Chunk, shape: usize) -> impl Iterator<Item = usize> {
        (0..chunk.requirements.len())
            .filter(move |&index| self.verdict(&chunk.requirements[index], &self.shapes[shape]) == Verdict::Failed)
    }

    pub(super) fn verdict(&self, requirement: &Requirement, shape: &Shape) -> Verdict {
        let holds = match (&requirement.value, shape.has(&requirement.resource)) {
            _ if requirement.origin == Origin::Instances => shape.single_node_only.is_none(),
            _ if !shape.is_bucket && requirement.is_grouping_rule() => true,
            (Quantity::Count(needed), Some(Quantity::Count(offered))) => needed <= offered,
            (Quantity::Size(needed), Some(Quantity::Size(offered))) => needed <= offered,
            // PBS reads a size without a unit as bytes.
            (Quantity::Count(needed), Some(Quantity::Size(offered))) => *needed <= *offered as f64,
            (Quantity::Flag(needed), Some(Quantity::Flag(offered))) => needed == offered,
            (Quantity::Text(needed), Some(Quantity::Text(offered))) => needed == offered,
            (needed, Some(Quantity::Text(offered))) => needed.to_string() == *offered,
            (needed, None) if needed.amount() == Some(0.0) => true,
            (needed, None) if self.described.contains(&requirement.resource) => *needed == Quantity::Flag(false),
            _ => return Verdict::Unknown,
        };
        if holds { Verdict::Met } else { Verdict::Failed }
    }
}
