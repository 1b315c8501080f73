//! The saved form of an autoscaler.
//!
//! Users store this, so it changes only with a new `FORMAT` and a migration. It holds facts
//! alone: counts and deadlines are rebuilt, and so cannot disagree with them.

use std::collections::BTreeMap;

use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::fleet::State;
use super::resize::Requests;
use super::tasks::TaskState;
use super::{Autoscaler, Id, Role};
use crate::base::NodeKind;
use crate::base::time::{DAY, EARLIEST, Instant, LATEST, Length};
use crate::formula::{DeallocationOption, Formula, Targets};
use crate::metrics::{Metric, PERIOD, SavedSeries};
use crate::pool::{Phase, Pool, Weight};

const FORMAT: u32 = 1;

/// Times are in ticks of 100 ns since 1970.
#[derive(Serialize, Deserialize)]
struct Saved<I> {
    #[serde(deserialize_with = "known_format")]
    format: u32,
    formula: String,
    pool: Pool,
    takes_only_counts: bool,
    seed: u64,
    evaluations: u64,
    clock: Instant,
    next_evaluation: Instant,
    next_sample: Instant,
    is_sampling: bool,
    has_decided: bool,
    targets: Targets,
    deallocation_option: DeallocationOption,
    requests: [Requests; 2],
    /// The number of tasks, and the sum of their slots.
    succeeded: (u64, u64),
    failed: (u64, u64),
    /// Oldest first.
    nodes: Vec<SavedNode<I>>,
    tasks: Vec<SavedTask<I>>,
    /// Values are text for the reason that `SavedSeries` gives.
    levels: BTreeMap<String, String>,
    samples: BTreeMap<String, SavedSeries>,
}

#[derive(Serialize, Deserialize)]
struct SavedNode<I> {
    id: I,
    kind: NodeKind,
    state: State,
    since: Instant,
    data_until: Instant,
}

#[derive(Serialize, Deserialize)]
struct SavedTask<I> {
    id: I,
    slots: u32,
    instances: u32,
    fits: bool,
    nodes: Vec<I>,
}

fn known_format<'de, D: Deserializer<'de>>(deserializer: D) -> Result<u32, D::Error> {
    match u32::deserialize(deserializer)? {
        FORMAT => Ok(FORMAT),
        other => Err(D::Error::custom(format!(
            "the saved state has format {other}, and this version of poolcast reads format {FORMAT}"
        ))),
    }
}

impl<I: Id + Serialize> Serialize for Autoscaler<I> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.save().serialize(serializer)
    }
}

impl<'de, I: Id + Deserialize<'de>> Deserialize<'de> for Autoscaler<I> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Self::restore(Saved::deserialize(deserializer)?)
            .map_err(|cause| D::Error::custom(format!("the saved state is damaged: {cause}")))
    }
}

impl<I: Id> Autoscaler<I> {
    fn save(&self) -> Saved<&I> {
        let mut nodes: Vec<_> = self.fleet.iter().collect();
        nodes.sort_unstable_by_key(|(_, node)| node.serial);
        let nodes = nodes.into_iter().map(|(id, node)| SavedNode {
            id,
            kind: node.kind,
            state: node.state,
            since: node.since,
            data_until: node.data_until,
        });
        let mut tasks: Vec<_> = self.tasks.iter().collect();
        tasks.sort_unstable_by_key(|(id, _)| *id);
        let tasks = tasks.into_iter().map(|(id, TaskState { weight, placement })| SavedTask {
            id,
            slots: weight.slots,
            instances: weight.instances,
            fits: weight.fits,
            nodes: placement.nodes().iter().collect(),
        });
        let finished = |phase: Phase| (self.counts.tasks[phase], self.counts.slots[phase]);
        let level =
            |metric: &Metric| Some((metric.name().to_owned(), self.sampler.levels[*metric as usize]?.to_string()));
        let samples = |metric: &Metric| {
            let series = self.sampler.history.series(*metric);
            series.first_time().map(|_| (metric.name().to_owned(), series.save()))
        };
        let (seed, evaluations) = self.evaluator.chance();
        Saved {
            format: FORMAT,
            formula: self.evaluator.formula().text().to_owned(),
            pool: self.pool.clone(),
            takes_only_counts: self.role == Role::Counting,
            seed,
            evaluations,
            clock: self.clock,
            next_evaluation: self.next_evaluation,
            next_sample: self.sampler.next,
            is_sampling: self.sampler.is_on,
            has_decided: self.has_decided,
            targets: self.targets,
            deallocation_option: self.option,
            requests: self.requests,
            succeeded: finished(Phase::Succeeded),
            failed: finished(Phase::Failed),
            nodes: nodes.collect(),
            tasks: tasks.collect(),
            levels: Metric::ALL.iter().filter_map(level).collect(),
            samples: Metric::ALL.iter().filter_map(samples).collect(),
        }
    }

    fn restore(saved: Saved<I>) -> Result<Self, Box<dyn std::error::Error>> {
        let times =
            [saved.clock, saved.next_evaluation, saved.next_sample, saved.requests[0].since, saved.requests[1].since];
        let mut times = times.into_iter().chain(saved.nodes.iter().map(|node| node.since));
        if !times.all(|time| (EARLIEST..=LATEST + DAY * 8).contains(&time)) || saved.next_sample > saved.clock + PERIOD
        {
            return Err("a time is out of range".into());
        }
        let role = if saved.takes_only_counts { Role::Counting } else { Role::Manager };
        let mut this = Self::with_role(role, Formula::compile(&saved.formula)?, saved.pool, saved.clock)?;
        this.evaluator = this.evaluator.seed(saved.seed).after_runs(saved.evaluations);
        (this.next_evaluation, this.sampler.next, this.sampler.is_on) =
            (saved.next_evaluation, saved.next_sample, saved.is_sampling);
        (this.has_decided, this.targets, this.option, this.requests) =
            (saved.has_decided, saved.targets, saved.deallocation_option, saved.requests);
        for (phase, totals) in [(Phase::Succeeded, saved.succeeded), (Phase::Failed, saved.failed)] {
            (this.counts.tasks[phase], this.counts.slots[phase]) = totals;
        }
        for node in saved.nodes {
            if this.fleet.get(&node.id).is_some() {
                return Err(format!("node `{}` stands twice", node.id).into());
            }
            this.fleet.add(node.id.clone(), node.kind, node.state, node.since);
            this.fleet.update(&node.id, |restored| {
                restored.data_until = node.data_until.clamp(EARLIEST, LATEST + Length::LONGEST * 2)
            });
        }
        for task in saved.tasks {
            this.restore_task(task)?;
        }
        let metric = |name: &str| Metric::from_name(name).ok_or_else(|| format!("`{name}` is no metric"));
        for (name, value) in saved.levels {
            let value = value.parse().ok().filter(|value: &f64| value.is_finite());
            this.sampler.levels[metric(&name)? as usize] = Some(value.ok_or("a metric's value is no number")?);
        }
        for (name, series) in saved.samples {
            *this.sampler.history.series_mut(metric(&name)?) =
                series.restore(saved.next_sample).ok_or("samples are out of order or out of range")?;
        }
        Ok(this)
    }

    fn restore_task(&mut self, task: SavedTask<I>) -> Result<(), Box<dyn std::error::Error>> {
        let weight = Weight { slots: task.slots, instances: task.instances, fits: task.fits };
        if self.tasks.contains_key(&task.id) {
            return Err(format!("task `{}` stands twice", task.id).into());
        }
        self.enqueue(task.id.clone(), weight);
        if !task.nodes.is_empty() {
            self.check_start(&task.id, &task.nodes)?;
            self.place(&task.id, &task.nodes);
        }
        Ok(())
    }
}
