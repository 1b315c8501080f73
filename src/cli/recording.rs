//! What `eval` and `replay` see: stated values, samples, tasks and the pool's description.

use std::path::PathBuf;
use std::time::SystemTime;

use clap::Args;

use super::console::{Console, Failure};
use super::files::{self, DATA_LIMIT};
use super::formulas::Loaded;
use super::options::{parse_pair, parse_time};
use super::tasks::TaskOptions;
use crate::base::NodeKind;
use crate::base::time::Instant;
use crate::base::words::{counted, excerpt, folded, listed, suggestion};
use crate::formula::Evaluator;
use crate::input::pools::Description;
use crate::input::{samples, values};
use crate::metrics::{Given, Metric};
use crate::replay::{Recording, Replay};

#[derive(Clone)]
enum Stated {
    Metric(Metric, Given),
    Target(NodeKind, u32),
}

fn parse_metric(text: &str) -> Result<Stated, String> {
    let (name, value) = parse_pair(text)?;
    let number = |item: &str| values::number(item).map_err(|cause| format!("`{}` {cause}", excerpt(item)));
    let is_target = |kind: &NodeKind| {
        folded(kind.target_variable()).trim_end_matches("nodes") == folded(&name).trim_end_matches("nodes")
    };
    if let Some(kind) = NodeKind::BOTH.into_iter().find(is_target) {
        let nodes = values::whole::<i32>(number(&value)?).ok().and_then(|nodes| u32::try_from(nodes).ok());
        return Ok(Stated::Target(kind, nodes.ok_or("an existing target is a whole number of nodes")?));
    }
    let known = Metric::names().chain(NodeKind::BOTH.map(|kind| &kind.target_variable()[1..]));
    let metric = Metric::from_name(&name)
        .ok_or_else(|| format!("`{}` is no metric{}", excerpt(&name), suggestion(&name, known)))?;
    if !value.is_empty() && !value.contains(',') {
        return Ok(Stated::Metric(metric, Given::Steady(number(&value)?)));
    }
    let sample = |item: &str| (!item.trim().is_empty()).then(|| number(item)).transpose();
    Ok(Stated::Metric(metric, Given::Samples(value.split(',').map(sample).collect::<Result<_, _>>()?)))
}

#[derive(Args)]
#[command(next_help_heading = "Input")]
pub(super) struct RecordingOptions {
    /// Recorded metrics as CSV, or Azure's reply to the probe formula
    #[arg(long, value_name = "FILE")]
    samples: Option<PathBuf>,
    /// A steady value; V,V,V is exactly those samples, the last one now, and an empty item is missing
    #[arg(long = "metric", value_name = "NAME=V", value_parser = parse_metric)]
    metrics: Vec<Stated>,
    /// Move the recording so that it begins then
    #[arg(long, value_name = "TIME", value_parser = parse_time)]
    pub(super) start: Option<Instant>,
    #[command(flatten)]
    pub(super) tasks: TaskOptions,
}

/// The present, to the second.
pub(super) fn now() -> Instant {
    Instant::from_unix_seconds(SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs() as i64)
}

impl RecordingOptions {
    /// The recording, and what it came from. Stated targets and slots go into the description.
    pub(super) fn load(
        &self,
        description: &mut Description,
        console: &mut Console,
    ) -> Result<(Recording, String), Failure> {
        let (mut recording, mut origins) = (Recording::default(), Vec::new());
        for stated in &self.metrics {
            match stated {
                Stated::Target(kind, nodes) => *description.targets.of_mut(*kind) = *nodes,
                Stated::Metric(metric, given) => recording.given.extend([(*metric, given.clone())]),
            }
        }
        if let Some(Given::Steady(slots)) =
            recording.given.get(&Metric::TaskSlotsPerNode).filter(|_| !description.is_stated("slots"))
        {
            description
                .set("slots", &slots.to_string())
                .map_err(|cause| Failure::usage(format!("`TaskSlotsPerNode` {cause}")))?;
        }
        if let Some(path) = &self.samples {
            let name = files::name_of(path);
            let file =
                samples::read(&console.read(path, DATA_LIMIT)?).map_err(|error| Failure::input(&name, &error))?;
            file.notes.iter().for_each(|note| console.note(format!("{name}: {note}")));
            (recording.samples, recording.samples_span) = (file.history, Some(file.span));
            origins.push(name);
        }
        if let Some(tasks) = self.tasks.load(description, console)? {
            let unstarted =
                tasks.workload.tasks().iter().filter(|task| task.is_waiting() && task.run_length().is_some()).count();
            if unstarted > 0 {
                console.note(format!(
                    "a task without a `start` counts as queued for good, whatever its run time ({} here); `poolcast \
                     simulate` runs them",
                    counted(unstarted, "such task")
                ));
            }
            recording.tasks = Some(tasks.workload);
            origins.push(tasks.origin);
            if recording.overrides_tasks() {
                console.note(
                    "task metrics from `--metric` or `--samples` win over the task list, and are used as they are, \
                     with no task left out",
                );
            }
        }
        recording.described = description.node_counts.clone();
        recording.described.extend(
            description.is_stated("slots").then_some((Metric::TaskSlotsPerNode, description.pool.slots.into())),
        );
        (recording.created, recording.pool) = (description.created, description.pool.clone());
        if let Some((start, (oldest, _))) = self.start.zip(recording.span()) {
            recording.shift(start - oldest);
        }
        Ok((recording, if origins.is_empty() { "stated metrics".to_owned() } else { origins.join(" and ") }))
    }

    /// `first` is the time of the first evaluation, and `anchor` that of a list's last sample.
    pub(super) fn begin(
        &self,
        evaluator: Evaluator,
        recording: &Recording,
        first: Instant,
        anchor: Instant,
        console: &mut Console,
    ) -> Result<Replay, Failure> {
        let replay = Replay::new(evaluator.seed(self.tasks.seed), recording, first, anchor).map_err(Failure::usage)?;
        let (slots, others): (Vec<Metric>, Vec<Metric>) =
            replay.missing_metrics().into_iter().partition(|&metric| metric == Metric::TaskSlotsPerNode);
        if !slots.is_empty() {
            console.warn("the formula reads `$TaskSlotsPerNode`, which nothing states, so it is 1; pass `--slots N`");
        }
        if let Some(example) = others.first() {
            let names = listed(others.iter().map(|metric| format!("`{metric}`")), Metric::COUNT);
            console.warn(format!(
                "there are no samples of {names}, which the formula reads; give some with `--samples`, or as in \
                 `--metric {}=3`",
                example.name()
            ));
        }
        if let Some(created) = recording.created.filter(|&created| created > first && recording.tasks.is_some()) {
            console.warn(format!("the pool was created at {}, and has no samples of its tasks before then", created));
        }
        Ok(replay)
    }
}

/// The NaN that an aggregate of no samples gives is an assumption, so a run that meets one says so.
pub(super) fn warn_of_empty_aggregate(replay: &Replay, at: Instant, formula: &Loaded, console: &mut Console) {
    if let Some(span) = replay.last_run(at).and_then(|(evaluator, _)| evaluator.empty_aggregate()) {
        let ((line, column), call) = (formula.source.locate(&span), excerpt(&formula.source.text()[span.clone()]));
        console.warn(format!(
            "{}:{line}:{column}: `{call}` had no samples, and is assumed to give NaN; `max(0, …)` turns that into 0",
            formula.name()
        ));
    }
}
