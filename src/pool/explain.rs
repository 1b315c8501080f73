//! The whole answer on one task: where it fits, or why nowhere.

use std::collections::BTreeSet;

use super::conflict::Conflict;
use super::fit::{FitTest, Judgement};
use super::needs::{Needs, Requirement};
use super::settings::Pool;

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

impl FitTest {
    pub(crate) fn explain(&self, needs: &Needs) -> Fit {
        let unjudged = self.unjudged(needs);
        if let Some((index, chunk)) = self.first_misfit_chunk(needs) {
            return Fit { conflict: Some(Conflict::find(self, needs, index, &chunk)), buckets: Vec::new(), unjudged };
        }
        let shapes: BTreeSet<usize> = needs.chunks().iter().flat_map(|chunk| self.fitting_shapes(chunk)).collect();
        let buckets = shapes.into_iter().filter(|&shape| self.shapes[shape].is_bucket).collect();
        Fit { conflict: None, buckets, unjudged }
    }

    /// What cannot be settled on the shapes that would take the task, or on any shape if it fits nowhere.
    pub(crate) fn unjudged(&self, needs: &Needs) -> Vec<Requirement> {
        let chunks = needs.chunks();
        let mut shapes: Vec<usize> = Vec::new();
        for chunk in &chunks {
            let before = shapes.len();
            shapes.extend(self.fitting_shapes(chunk));
            if shapes.len() == before {
                shapes = (0..self.shapes.len()).collect();
                break;
            }
        }
        shapes.sort_unstable();
        shapes.dedup();
        let mut unjudged: Vec<Requirement> = Vec::new();
        for requirement in chunks.into_iter().flat_map(|chunk| chunk.requirements) {
            let is_unknown =
                shapes.iter().any(|&shape| self.judge(&requirement, &self.shapes[shape]) == Judgement::Unknown);
            if is_unknown && !unjudged.contains(&requirement) {
                unjudged.push(requirement);
            }
        }
        unjudged
    }
}
