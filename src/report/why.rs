//! Where each queued task can go, or why nowhere.

use std::rc::Rc;

use rustc_hash::FxHashMap;
use serde_json::{Value as Json, json};

use super::table::Table;
use crate::base::words::{counted, grouped, listed, named};
use crate::pool::{Fit, FitTest, Needs, Pool, Requirement, Task};

const MOST_REASONS: usize = 50;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum Standing {
    Never,
    NoCapacity,
    Blocked,
    Ready,
}

/// What is said once for all the tasks that it holds for.
#[derive(PartialEq, Eq, Hash)]
struct Reason {
    standing: Standing,
    headline: String,
    details: String,
    /// The same in one sentence.
    sentence: String,
}

pub(crate) struct Answer<'a> {
    noun: &'static str,
    tasks: Vec<(&'a Task, Rc<Reason>)>,
    test: FitTest,
    nodes: Vec<u64>,
}

impl<'a> Answer<'a> {
    /// Each task comes with whether it still waits for a dependency.
    pub(crate) fn new(tasks: &[(&'a Task, bool)], pool: &Pool, noun: &'static str) -> Self {
        let test = FitTest::new(pool);
        let demand = pool.demand(tasks.iter().filter(|(_, is_blocked)| !is_blocked).map(|(task, _)| &task.needs));
        let mut placed = demand.is_placed.into_iter();
        let mut reasons: FxHashMap<(&Needs, Standing), Rc<Reason>> = FxHashMap::default();
        let judge = |&(task, is_blocked): &(&'a Task, bool)| {
            let standing = match () {
                _ if is_blocked => Standing::Blocked,
                _ if placed.next() == Some(true) => Standing::Ready,
                _ => Standing::NoCapacity,
            };
            (
                task,
                reasons
                    .entry((&task.needs, standing))
                    .or_insert_with(|| Rc::new(reason(&test, &test.explain(&task.needs), standing)))
                    .clone(),
            )
        };
        Self { noun, tasks: tasks.iter().map(judge).collect(), nodes: demand.nodes, test }
    }

    pub(crate) fn has_unschedulable(&self) -> bool {
        self.tasks.iter().any(|(_, reason)| reason.standing == Standing::Never)
    }

    pub(crate) fn text(&self) -> String {
        let mut positions: FxHashMap<(Standing, &str, &str), usize> = FxHashMap::default();
        let mut groups: Vec<(&Reason, Vec<&str>)> = Vec::new();
        for (task, reason) in &self.tasks {
            let position =
                *positions.entry((reason.standing, &reason.headline, &reason.details)).or_insert(groups.len());
            if position == groups.len() {
                groups.push((reason, Vec::new()));
            }
            groups[position].1.push(task.id());
        }
        groups.sort_by_key(|(reason, ids)| (reason.standing, std::cmp::Reverse(ids.len())));
        let mut text = String::new();
        for (reason, ids) in groups.iter().take(MOST_REASONS) {
            let headline = reason.headline.replacen(": it ", if ids.len() > 1 { ": each " } else { ": it " }, 1);
            text += &format!("{} {headline}\n{}\n", named(ids, self.noun), reason.details);
        }
        match groups.len() {
            0 => text += &format!("no {} is queued\n\n", self.noun),
            count if count > MOST_REASONS => {
                text += &format!(
                    "and {} more reasons; `--format csv` lists every {}\n\n",
                    grouped(count - MOST_REASONS),
                    self.noun
                )
            }
            _ => {}
        }
        let line = |(shape, nodes): (usize, u64)| match &self.test.shapes[shape] {
            shape if shape.is_bucket => format!("{} of {}", counted(nodes, "node"), shape.label()),
            _ => counted(nodes, "node"),
        };
        let demand: Vec<String> = self.demand().map(line).collect();
        text + &format!(
            "demand: {}\n",
            if demand.is_empty() { "no nodes".to_owned() } else { demand.join("\n        ") }
        )
    }

    fn demand(&self) -> impl Iterator<Item = (usize, u64)> {
        self.nodes.iter().copied().enumerate().filter(|&(_, nodes)| nodes > 0)
    }

    pub(crate) fn to_json(&self, pool_name: &str) -> Json {
        let task = |(task, reason): &(&Task, Rc<Reason>)| {
            json!({
                "id": task.id(),
                "schedulable": reason.standing != Standing::Never,
                "status": reason.standing.word(),
                "reason": reason.sentence,
            })
        };
        let shape = |(shape, nodes): (usize, u64)| match &self.test.shapes[shape] {
            shape if shape.is_bucket => {
                json!({
                    "pool": shape.bucket.node_array,
                    "nodes": nodes,
                    "vm_size": shape.bucket.vm_size,
                    "placement_group": shape.bucket.placement_group,
                })
            }
            _ => json!({ "pool": pool_name, "nodes": nodes }),
        };
        let mut answer = json!({ "tasks": [], "demand": self.demand().map(shape).collect::<Json>() });
        answer["tasks"] = self.tasks.iter().map(task).collect();
        answer
    }

    pub(crate) fn csv(&self) -> String {
        let row = |(task, reason): &(&Task, Rc<Reason>)| {
            [
                task.id(),
                if reason.standing == Standing::Never { "false" } else { "true" },
                reason.standing.word(),
                &reason.sentence,
            ]
            .map(str::to_owned)
        };
        Table::new(["id", "schedulable", "status", "reason"], self.tasks.iter().map(row)).csv()
    }
}

impl Standing {
    fn word(self) -> &'static str {
        match self {
            Standing::Never => "never",
            Standing::NoCapacity => "no_capacity",
            Standing::Blocked => "blocked",
            Standing::Ready => "ready",
        }
    }
}

fn reason(test: &FitTest, fit: &Fit, standing: Standing) -> Reason {
    let unjudged = (!fit.unjudged.is_empty()).then(|| {
        format!(
            "not judged, since the pool's description does not settle it: {}",
            listed(fit.unjudged.iter().map(Requirement::setting), 50)
        )
    });
    let (standing, headline, mut lines, sentence) = match &fit.conflict {
        Some(conflict) => {
            let requirements = Table::headless(
                conflict.requirements().iter().map(|requirement| [format!("  {requirement} "), requirement.origin()]),
            )
            .text();
            let changes: Vec<String> = conflict.changes().iter().map(ToString::to_string).collect();
            let advice = (!changes.is_empty())
                .then(|| format!("{}: {}", if changes.len() > 1 { "try one" } else { "try" }, changes.join(", or ")));
            let closest = conflict.closest.iter().map(|closest| format!("closest: {closest}"));
            let lines = requirements
                .lines()
                .map(str::to_owned)
                .chain(closest)
                .chain(conflict.others.iter().cloned())
                .chain(advice.clone())
                .collect();
            (
                Standing::Never,
                format!("can never start: {}", conflict.headline("it")),
                lines,
                conflict.to_string() + &advice.map(|advice| format!("; {advice}")).unwrap_or_default(),
            )
        }
        None => {
            let homes = if fit.buckets.is_empty() {
                test.shapes[0].label()
            } else {
                listed(fit.buckets.iter().map(|&shape| test.shapes[shape].label()), 2)
            };
            let headline = match standing {
                Standing::Ready => format!("can run on {homes}"),
                Standing::Blocked => {
                    format!("can run on {homes} once a dependency has succeeded or a hold is released")
                }
                _ => format!(
                    "cannot start now, no capacity left: it fits {homes}, but needs more nodes than the queue ahead leaves available"
                ),
            };
            (standing, headline.clone(), Vec::new(), headline)
        }
    };
    lines.extend(unjudged.clone());
    let sentence = sentence + &unjudged.map(|unjudged| format!("; {unjudged}")).unwrap_or_default();
    Reason { standing, headline, details: lines.into_iter().map(|line| line + "\n").collect(), sentence }
}
