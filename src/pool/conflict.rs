//! Why a task fits nowhere: the fewest of its requirements that no node meets together.

use std::collections::BTreeSet;
use std::fmt;

use super::change::changes;
use super::{Change, Chunk, FitTest, Needs, Origin, Quantity, Requirement, UNGROUPED};
use crate::base::words::{counted, excerpt, listed, nearest};

/// Steps of the search for a smallest conflict, after which a minimal one has to do.
const SEARCH_STEPS: usize = 100_000;

/// Why no node of a pool could ever run a task. It prints as one sentence.
#[derive(Clone, Debug)]
pub struct Conflict {
    requirements: Vec<Requirement>,
    changes: Vec<Change>,
    pub(crate) headline: String,
    /// The bucket that comes nearest, and what it fails.
    pub(crate) closest: Option<String>,
    /// Why the buckets that fail something else are no use either.
    pub(crate) others: Vec<String>,
}

impl Conflict {
    /// Requirements that no node meets together, although one does if any of them is dropped.
    pub fn requirements(&self) -> &[Requirement] {
        &self.requirements
    }

    /// Changes to the task, each of which was tested to make it fit.
    pub fn changes(&self) -> &[Change] {
        &self.changes
    }

    pub(super) fn find(test: &FitTest, needs: &Needs, index: usize, chunk: &Chunk) -> Conflict {
        let failures: Vec<Vec<usize>> =
            (0..test.shapes.len()).map(|shape| test.failures(chunk, shape).collect()).collect();
        let members = smallest_hitting_set(&failures);
        let requirements: Vec<Requirement> = members.iter().map(|&member| chunk.requirements[member].clone()).collect();
        let ranked = by_closeness(test, chunk, &failures);
        let closest = test.shapes[ranked[0]].is_bucket.then(|| {
            format!("{} {}", test.shapes[ranked[0]].label(), what_fails(chunk, &failures[ranked[0]], &members))
        });
        Conflict {
            headline: headline(test, &requirements),
            others: other_buckets(chunk, &failures, &members, ranked[0]),
            changes: changes(test, needs, index, chunk, &ranked),
            closest,
            requirements,
        }
    }
}

impl fmt::Display for Conflict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.headline)?;
        for (index, requirement) in self.requirements.iter().enumerate().filter(|_| self.requirements.len() > 1) {
            write!(f, "{} {requirement} ({})", if index == 0 { ": it" } else { ", and" }, requirement.origin())?;
        }
        Ok(())
    }
}

impl std::error::Error for Conflict {}

/// The fewest requirements among which every shape fails at least one.
fn smallest_hitting_set(failures: &[Vec<usize>]) -> Vec<usize> {
    let distinct: BTreeSet<&[usize]> = failures.iter().map(Vec::as_slice).collect();
    let mut minimal: Vec<usize> =
        distinct.iter().copied().flatten().copied().collect::<BTreeSet<_>>().into_iter().collect();
    for position in (0..minimal.len()).rev() {
        let dropped = minimal.remove(position);
        if first_missed(&distinct, &minimal).is_some() {
            minimal.insert(position, dropped);
        }
    }
    let mut steps = SEARCH_STEPS;
    let smaller = (1..minimal.len()).find_map(|size| {
        let mut chosen = Vec::new();
        extend_to_hit(&distinct, &mut chosen, size, &mut steps).then_some(chosen)
    });
    let mut members = smaller.unwrap_or(minimal);
    members.sort_unstable();
    members
}

fn first_missed<'a>(failures: &BTreeSet<&'a [usize]>, chosen: &[usize]) -> Option<&'a [usize]> {
    failures.iter().copied().find(|failed| !failed.iter().any(|member| chosen.contains(member)))
}

fn extend_to_hit(failures: &BTreeSet<&[usize]>, chosen: &mut Vec<usize>, size: usize, steps: &mut usize) -> bool {
    let Some(missed) = first_missed(failures, chosen) else { return true };
    if chosen.len() == size || *steps == 0 {
        return false;
    }
    *steps -= 1;
    for &member in missed {
        chosen.push(member);
        if extend_to_hit(failures, chosen, size, steps) {
            return true;
        }
        chosen.pop();
    }
    false
}

/// Shapes by how few requirements they fail, then by how narrowly, then in the pool's order.
pub(super) fn by_closeness(test: &FitTest, chunk: &Chunk, failures: &[Vec<usize>]) -> Vec<usize> {
    let shortfall = |shape: usize, requirement: &Requirement| {
        let offered = test.shapes[shape].has(&requirement.resource);
        // Another kind of node is a bigger change than joining or leaving a placement group.
        let mismatch = match (&requirement.value, offered) {
            _ if requirement.resource == UNGROUPED => 0.0,
            (Quantity::Text(needed), Some(Quantity::Text(offered)))
                if nearest(needed, [offered.as_str()]).is_some() =>
            {
                1.0 - 0.9
                    * strsim::normalized_levenshtein(&excerpt(needed).to_lowercase(), &excerpt(offered).to_lowercase())
            }
            _ => 1.0,
        };
        requirement
            .value
            .amount()
            .zip(offered.and_then(Quantity::amount))
            .map_or(mismatch, |(needed, offered)| 1.0 - offered / needed)
    };
    let distances: Vec<f64> = failures
        .iter()
        .enumerate()
        .map(|(shape, failed)| failed.iter().map(|&index| shortfall(shape, &chunk.requirements[index])).sum())
        .collect();
    let mut shapes: Vec<usize> = (0..failures.len()).collect();
    shapes.sort_by(|&a, &b| failures[a].len().cmp(&failures[b].len()).then(distances[a].total_cmp(&distances[b])));
    shapes
}

fn headline(test: &FitTest, requirements: &[Requirement]) -> String {
    let only = match requirements {
        [only] => only,
        [first, second] if first.resource == second.resource => {
            return "two of its requirements contradict each other".to_owned();
        }
        _ => return format!("no bucket meets {} of its requirements together", requirements.len()),
    };
    let offers: Vec<&Quantity> = test.shapes.iter().filter_map(|shape| shape.has(&only.resource)).collect();
    let most = offers.iter().filter_map(|offer| Some((offer.amount()?, offer))).max_by(|a, b| a.0.total_cmp(&b.0));
    let choices = || listed(offers.iter().map(|offer| offer.to_string()).collect::<BTreeSet<_>>(), 6);
    let but = match (&test.shapes[0], most) {
        (shape, _) if only.origin == Origin::Instances => shape.single_node_only.clone().unwrap_or_default(),
        _ if only.resource == UNGROUPED => "no bucket is like that".to_owned(),
        (shape, Some((_, most))) if shape.is_bucket => format!("no bucket has more than {most}"),
        (_, Some((_, most))) => format!("a node has {most}"),
        (shape, None) if shape.is_bucket => format!("the buckets have {}", choices()),
        (_, None) => format!("the nodes have {}", choices()),
    };
    format!("it {only}, but {but}")
}

fn what_fails(chunk: &Chunk, failed: &[usize], members: &[usize]) -> String {
    match (failed, members.iter().position(|member| failed == [*member])) {
        (_, Some(_)) if members.len() == 1 => "fails only that".to_owned(),
        (_, Some(position)) if let Some(ordinal) = ["first", "second", "third", "fourth"].get(position) => {
            format!("fails only the {ordinal}")
        }
        _ => format!("fails {}", listed(failed.iter().map(|&index| chunk.requirements[index].setting()), 6)),
    }
}

fn other_buckets(chunk: &Chunk, failures: &[Vec<usize>], members: &[usize], closest: usize) -> Vec<String> {
    let mut counts = vec![0_usize; chunk.requirements.len()];
    for (_, failed) in failures.iter().enumerate().filter(|(shape, _)| *shape != closest) {
        let mut outside = failed.iter().filter(|index| !members.contains(index));
        if let Some(&index) =
            outside.clone().find(|&&index| chunk.requirements[index].resource != UNGROUPED).or(outside.next())
        {
            counts[index] += 1;
        }
    }
    let line = |(requirement, count): (&Requirement, usize)| {
        let (name, value) = (excerpt(&requirement.resource), &requirement.value);
        let fault = match value {
            Quantity::Flag(true) if name == UNGROUPED => "in a placement group".to_owned(),
            Quantity::Flag(false) if name == UNGROUPED => "not in a placement group".to_owned(),
            Quantity::Count(_) | Quantity::Size(_) => format!("{name} is below {value}"),
            _ => format!("{name} is not {value}"),
        };
        format!("{}: {fault}", counted(count, "other bucket"))
    };
    chunk.requirements.iter().zip(counts).filter(|(_, count)| *count > 0).map(line).collect()
}
