//! Changes to a task that make it fit. Each is applied and tested before it is offered.

use std::fmt;
use std::sync::Arc;

use super::closeness::by_closeness;
use super::fit::FitTest;
use super::needs::{CPUS, Chunk, NODE_ARRAY, Needs, Origin, Pbs, Quantity, Requirement, UNGROUPED};
use crate::base::words::excerpt;

const MOST_OFFERED: usize = 3;

/// A change that makes a task fit. It prints as an instruction.
#[derive(Clone, Debug)]
pub struct Change {
    steps: Vec<String>,
    needs: Needs,
}

impl Change {
    /// What the task needs after the change.
    pub fn needs(&self) -> &Needs {
        &self.needs
    }
}

impl fmt::Display for Change {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.steps.join(" and "))
    }
}

/// One change for each different way in which the closest shapes fail.
pub(super) fn changes(test: &FitTest, needs: &Needs, index: usize, chunk: &Chunk, ranked: &[usize]) -> Vec<Change> {
    let mut tried: Vec<Vec<usize>> = Vec::new();
    let mut offered: Vec<Change> = Vec::new();
    for &shape in ranked {
        let failed: Vec<usize> = test.failures(chunk, shape).collect();
        let is_bigger = tried.first().is_some_and(|closest| failed.len() > closest.len());
        if offered.len() == MOST_OFFERED || (is_bigger && !offered.is_empty()) {
            break;
        }
        if !tried.contains(&failed) {
            tried.push(failed);
            offered.extend(suit_every_chunk(test, needs, index, shape));
        }
    }
    offered
}

/// Suits one chunk to `shape`, and then each chunk that still fits nowhere to its closest shape.
fn suit_every_chunk(test: &FitTest, needs: &Needs, mut index: usize, mut shape: usize) -> Option<Change> {
    let mut change = Change { steps: Vec::new(), needs: needs.clone() };
    for _ in 0..=2 * needs.pbs().map_or(1, |pbs| pbs.chunks.len()) {
        // One edit can uncover a job-wide value that the chunk had overridden.
        for _ in 0..2 {
            let chunk = change.needs.chunks().into_iter().nth(index)?;
            for failed in test.failures(&chunk, shape) {
                let requirement = &chunk.requirements[failed];
                change.relax(index, requirement, test.shapes[shape].has(&requirement.resource));
            }
            index = index.min(change.needs.chunks().len() - 1);
        }
        let Some((next, chunk)) = test.first_misfit_chunk(&change.needs) else { return Some(change) };
        (index, shape) = (next, by_closeness(test, &chunk, &test.failures_by_shape(&chunk))[0]);
    }
    None
}

impl Change {
    /// Makes one requirement ask for what a shape offers, or drops it if the shape has none.
    fn relax(&mut self, index: usize, requirement: &Requirement, offered: Option<&Quantity>) {
        let replacement = offered.map(|value| Requirement { value: value.clone(), ..requirement.clone() });
        let step = match self.needs.pbs().cloned() {
            Some(pbs) => self.relax_pbs(pbs, index, requirement, replacement),
            None => self.relax_task(requirement, replacement),
        };
        if !self.steps.contains(&step) {
            self.steps.push(step);
        }
    }

    fn relax_task(&mut self, requirement: &Requirement, replacement: Option<Requirement>) -> String {
        if requirement.origin == Origin::Instances {
            self.needs.instances = 1;
            return "run it as a single instance".to_owned();
        }
        let name = excerpt(&requirement.resource);
        match replacement {
            Some(Requirement { resource, value, .. }) => {
                let step = match resource.as_str() {
                    NODE_ARRAY if self.needs.is_slurm() => format!("submit it to the partition {value}"),
                    _ if self.needs.is_slurm() => format!("ask for {name}={value} on each node"),
                    CPUS => format!("set requiredSlots to {value}"),
                    _ => format!("set {name} to {value}"),
                };
                self.needs = self.needs.clone().resource(&resource, value);
                step
            }
            None => {
                Arc::make_mut(self.needs.request.get_or_insert_default()).common.retain(|other| other != requirement);
                format!("drop its {name}")
            }
        }
    }

    fn relax_pbs(
        &mut self,
        mut pbs: Pbs,
        index: usize,
        requirement: &Requirement,
        replacement: Option<Requirement>,
    ) -> String {
        let mut common = self.needs.common().to_vec();
        let select =
            if pbs.chunks.len() > 1 { format!("chunk {} of the select", index + 1) } else { "the select".to_owned() };
        let replace = |list: &mut Vec<Requirement>, new: Option<Requirement>| {
            list.retain(|other| other.resource != requirement.resource);
            list.extend(new);
        };
        let step = match (&requirement.origin, replacement) {
            (Origin::Instances, _) => {
                pbs.chunks = vec![Chunk { count: 1, ..pbs.chunks.swap_remove(index) }];
                "ask for a single chunk".to_owned()
            }
            (Origin::JobWide { .. } | Origin::UngroupedAbsent, new) => {
                let step = new
                    .as_ref()
                    .map_or(format!("drop -l {}", requirement.setting()), |new| format!("add -l {}", new.setting()));
                replace(
                    &mut common,
                    new.map(|new| Requirement { origin: Origin::JobWide { queue: pbs.queue.clone() }, ..new }),
                );
                step
            }
            (origin, Some(new)) if new.resource != UNGROUPED => {
                let step = match origin {
                    Origin::Packed => format!("ask for {} in all", new.setting()),
                    _ => format!("ask for {} in {select}", new.setting()),
                };
                replace(&mut pbs.chunks[index].requirements, Some(Requirement { origin: Origin::Select, ..new }));
                step
            }
            _ => {
                replace(&mut pbs.chunks[index].requirements, None);
                format!("remove {} from {select}", requirement.setting())
            }
        };
        self.needs = Needs::from_pbs(common, pbs);
        step
    }
}
