//! Which kinds of node come nearest to fitting a chunk.

use super::fit::FitTest;
use super::needs::{Chunk, Quantity, Requirement, UNGROUPED};
use super::shape::Shape;
use crate::base::words::{excerpt, nearest};

/// Shapes by how few requirements they fail, then by how narrowly, then in the pool's order.
pub(super) fn by_closeness(test: &FitTest, chunk: &Chunk, failures: &[Vec<usize>]) -> Vec<usize> {
    let mut distances: Vec<f64> = Vec::new();
    for (shape, failed) in test.shapes.iter().zip(failures) {
        distances.push(failed.iter().map(|&index| shortfall(shape, &chunk.requirements[index])).sum());
    }
    let mut shapes: Vec<usize> = (0..failures.len()).collect();
    shapes.sort_by(|&a, &b| failures[a].len().cmp(&failures[b].len()).then(distances[a].total_cmp(&distances[b])));
    shapes
}

/// By how much a shape fails a requirement, from 0 to 1.
fn shortfall(shape: &Shape, requirement: &Requirement) -> f64 {
    let offered = shape.has(&requirement.resource);
    if let Some((needed, offered)) = requirement.value.amount().zip(offered.and_then(Quantity::amount)) {
        return 1.0 - offered / needed;
    }
    // Another kind of node is a bigger change than joining or leaving a placement group.
    if requirement.resource == UNGROUPED {
        return 0.0;
    }
    if let (Quantity::Text(needed), Some(Quantity::Text(offered))) = (&requirement.value, offered)
        && nearest(needed, [offered.as_str()]).is_some()
    {
        let [needed, offered] = [needed, offered].map(|text| excerpt(text).to_lowercase());
        return 1.0 - 0.9 * strsim::normalized_levenshtein(&needed, &offered);
    }
    1.0
}
