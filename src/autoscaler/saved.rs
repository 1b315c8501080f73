//! The saved form of an autoscaler.
//!
//! Users store this, so it changes only with a new `FORMAT` and a migration. It holds facts
//! alone: counts and deadlines are rebuilt, and so cannot disagree with them.

use std::collections::BTreeMap;

use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::fleet::Requests;
use super::node::NodeState;
use super::tracker::Tracker;
use super::{Autoscaler, Id};
use crate::base::NodeKind;
use crate::base::PerKind;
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
    state: NodeState,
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
        let (scaler, sampler) = (&self.scaler, &self.scaler.sampler);
        // A counting autoscaler is saved as one without nodes or tasks.
        let fleet = self.tracker.as_ref().map(|tracker| &tracker.fleet);
        let finished = |phase: Phase| {
            fleet.map_or((0, 0), |fleet| (fleet.census.tasks.tasks[phase], fleet.census.tasks.slots[phase]))
        };
        let level =
            |metric: &Metric| Some((metric.name().to_owned(), sampler.levels().get(&(*metric).into())?.to_string()));
        let samples = |metric: &Metric| {
            let series = sampler.history.series(*metric);
            series.first_time().map(|_| (metric.name().to_owned(), series.save()))
        };
        let (seed, evaluations) = scaler.evaluator.chance();
        Saved {
            format: FORMAT,
            formula: scaler.evaluator.formula().text().to_owned(),
            pool: self.pool.clone(),
            takes_only_counts: self.tracker.is_none(),
            seed,
            evaluations,
            clock: scaler.clock,
            next_evaluation: scaler.next_evaluation,
            next_sample: sampler.next,
            is_sampling: sampler.is_on,
            has_decided: scaler.has_decided,
            targets: scaler.targets,
            deallocation_option: scaler.option,
            requests: fleet.map(|fleet| *fleet.requests.values()).unwrap_or_default(),
            succeeded: finished(Phase::Succeeded),
            failed: finished(Phase::Failed),
            nodes: self.tracker.as_ref().map(saved_nodes).unwrap_or_default(),
            tasks: self.tracker.as_ref().map(saved_tasks).unwrap_or_default(),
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
        let mut this = Self::starting(&Formula::compile(&saved.formula)?, saved.pool, saved.clock)?;
        let scaler = &mut this.scaler;
        scaler.evaluator = scaler.evaluator.clone().seed(saved.seed).after_runs(saved.evaluations);
        scaler.next_evaluation = saved.next_evaluation;
        scaler.has_decided = saved.has_decided;
        scaler.targets = saved.targets;
        scaler.option = saved.deallocation_option;

        let mut tracker = Tracker::new(&this.pool);
        tracker.fleet.requests = PerKind::new(saved.requests);
        let counts = &mut tracker.fleet.census.tasks;
        for (phase, totals) in [(Phase::Succeeded, saved.succeeded), (Phase::Failed, saved.failed)] {
            (counts.tasks[phase], counts.slots[phase]) = totals;
        }
        for node in saved.nodes {
            restore_node(&mut tracker, node)?;
        }
        for task in saved.tasks {
            restore_task(&mut tracker, task)?;
        }
        if !saved.takes_only_counts {
            this.tracker = Some(tracker);
        }

        let sampler = &mut this.scaler.sampler;
        sampler.next = saved.next_sample;
        sampler.is_on = saved.is_sampling;
        let metric = |name: &str| Metric::from_name(name).ok_or_else(|| format!("`{name}` is no metric"));
        for (name, value) in saved.levels {
            let value = value.parse().ok().filter(|value: &f64| value.is_finite());
            sampler.set_level(metric(&name)?.into(), value.ok_or("a metric's value is no number")?);
        }
        for (name, series) in saved.samples {
            *sampler.history.series_mut(metric(&name)?) =
                series.restore(saved.next_sample).ok_or("samples are out of order or out of range")?;
        }
        Ok(this)
    }
}

fn saved_nodes<I: Id>(tracker: &Tracker<I>) -> Vec<SavedNode<&I>> {
    let mut nodes: Vec<_> = tracker.fleet.nodes().map(|(_, node)| node).collect();
    nodes.sort_unstable_by_key(|node| node.serial);
    let saved = nodes.into_iter().map(|node| SavedNode {
        id: &node.id,
        kind: node.kind,
        state: node.state,
        since: node.since,
        data_until: node.data_until,
    });
    saved.collect()
}

fn saved_tasks<I: Id>(tracker: &Tracker<I>) -> Vec<SavedTask<&I>> {
    let mut tasks = Vec::new();
    for (id, task) in &tracker.tasks {
        let keys = task.placement.into_iter().flat_map(|placement| tracker.fleet.placement(placement).nodes.iter());
        let nodes = keys.map(|key| &tracker.fleet.node(key).id).collect();
        let Weight { slots, instances, fits } = task.weight;
        tasks.push(SavedTask { id, slots, instances, fits, nodes });
    }
    tasks.sort_unstable_by_key(|task| task.id);
    tasks
}

fn restore_node<I: Id>(tracker: &mut Tracker<I>, node: SavedNode<I>) -> Result<(), Box<dyn std::error::Error>> {
    if tracker.nodes.contains_key(&node.id) {
        return Err(format!("node `{}` stands twice", node.id).into());
    }
    let key = tracker.fleet.add_node(node.id.clone(), node.kind, node.state, node.since);
    let data_until = node.data_until.clamp(EARLIEST, LATEST + Length::LONGEST * 2);
    tracker.fleet.update(key, |restored| restored.data_until = data_until);
    tracker.nodes.insert(node.id, key);
    Ok(())
}

fn restore_task<I: Id>(tracker: &mut Tracker<I>, task: SavedTask<I>) -> Result<(), Box<dyn std::error::Error>> {
    if tracker.tasks.contains_key(&task.id) {
        return Err(format!("task `{}` stands twice", task.id).into());
    }
    tracker.queue(task.id.clone(), Weight { slots: task.slots, instances: task.instances, fits: task.fits });
    if !task.nodes.is_empty() {
        let (weight, keys) = tracker.check_start(&task.id, &task.nodes)?;
        tracker.start(&task.id, weight, keys);
    }
    Ok(())
}
