//! The words of each note.

use super::audience::{
    ALL, Audience, METRIC, Message, NODE_MEMORY, PREEMPTION_RATE, PRICES, RUNS, SAMPLES, SET, SLOTS, START,
    UNSCHEDULABLE, VM_SIZE,
};
use super::refusals::{self, unchecked_reason, unknown_size};
use crate::base::words::{counted, excerpt, grouped, listed, named};
use crate::input::tasks::slots_ignore_memory;
use crate::metrics::Metric;
use crate::ops::{ChanceEvent, Note, NoteKind, TaskIds, VariableToSet};
use crate::pool::Unschedulable;

/// A note with its severity before it, as standard error shows it.
pub fn line(note: &Note, audience: Audience) -> String {
    format!("{}: {}", note.severity, text(note, audience))
}

pub fn text(note: &Note, audience: Audience) -> String {
    let subjects: String = note.subjects.iter().map(|subject| format!("{subject}: ")).collect();
    format!("{subjects}{}", message(&note.kind, audience))
}

fn message(kind: &NoteKind, to: Audience) -> Message {
    match kind {
        NoteKind::Relayed(text) => to.say(text),
        NoteKind::Refused(refusal) => to.say(refusals::text(refusal, to)),

        NoteKind::OutsideRepository { path } => to.say(format!(
            "{path} is not read, since it lies outside the repository, or outside the directory that was named"
        )),
        NoteKind::TooLargeToSearch { files, limit_mebibytes } => {
            let count = counted(files.len(), "file");
            to.say(format!("not searched, being over {limit_mebibytes} MiB: {count} ({})", listed(files, 3)))
        }
        NoteKind::NotChecked { file, line, reason, needs_a_value } => {
            to.say(format!("not checked: {file}:{line}: {}", unchecked_reason(reason, *needs_a_value, to)))
        }
        NoteKind::NoFormula { pool_id: Some(id) } => to.say(format!("no pool called `{}` has a formula", excerpt(id))),
        NoteKind::NoFormula { pool_id: None } => to.say(refusals::NO_FORMULA),
        NoteKind::OutputNotWritten { path } => to.say(format!("{path} was not written")),
        NoteKind::NoPlanToWrite => to.say("there is no plan to take, so the output was not written"),
        NoteKind::OutputIncomplete { path, variables, other_pools, settings } => {
            to.say(format!("{path} {}", what_output_lacks(variables, other_pools, settings)))
        }

        NoteKind::UnsettledSetting(text) => to.say(text).advise_on(SET, |set| format!("{set} fills a variable")),
        NoteKind::NotDeployed { pool } => {
            to.say(format!("`{}` is left out, as the file does not deploy it", excerpt(pool)))
        }
        NoteKind::UnsettledCount { pool } => to.say(format!(
            "`{}` has a count, loop or condition that is not settled, and is taken to be one pool",
            excerpt(pool)
        )),
        NoteKind::UnknownSize { vm_size } => unknown_size(vm_size, to),

        NoteKind::PricesLackAPage => to.say(format!(
            "{} links to a next page that is not given, so it holds only some of the prices",
            to.name(PRICES)
        )),
        NoteKind::NoPrice { vm_size: Some(size) } => {
            to.say(format!("{} has no price for `{}`", to.name(PRICES), excerpt(size)))
        }
        NoteKind::NoPrice { vm_size: None } => {
            to.say(format!("{} gives no price, since nothing names one VM size", to.name(PRICES))).ask_for(&[VM_SIZE])
        }
        NoteKind::NodeHoursOfDifferentSizes => to
            .say("node-hours of different VM sizes cannot be compared")
            .advise_on(PRICES, |prices| format!("{prices} takes a price for each size")),

        NoteKind::NoTasks => to.say("it holds no tasks"),
        NoteKind::SlotsIgnoreMemory => {
            to.say(slots_ignore_memory(&to.any_of(&[VM_SIZE, NODE_MEMORY]).unwrap_or_default()))
        }
        NoteKind::RepeatedTasks { ids } => {
            to.say(format!("{} given twice, with the same id and times, and counted once", named(&padded(ids), "task")))
        }
        NoteKind::TasksOfOtherPools { count, own_pool } => to.say(format!(
            "{} left out for naming another pool than `{}`; a dependency on one counts as met",
            counted(*count, "task"),
            excerpt(own_pool)
        )),
        NoteKind::UnknownDependency { count, task, dependency } => to.say(format!(
            "{} can never be released: `{}` depends on `{}`, which is not among the tasks of its job",
            counted(*count, "task"),
            excerpt(task),
            excerpt(dependency)
        )),
        NoteKind::SkippedTasks { ids } => to.say(format!(
            "{} left out, since each is held, has no run time, or ran on another executor: {}",
            counted(ids.count, "task"),
            listed(padded(ids), 3)
        )),
        NoteKind::UnjudgedResources(resources) => to.say(format!(
            "the pool's description does not say what its nodes have of {}, so those requirements are not judged and \
             keep no task out",
            listed(resources, 8)
        )),
        NoteKind::CanNeverRun { ids, reason } => to.say(format!("{} can never run: {reason}", named(&padded(ids), "task"))),
        NoteKind::MoreCanNeverRun { total } => to
            .say(format!("{} in all can never run", counted(*total, "task")))
            .advise("`poolcast why --all` gives every reason"),
        NoteKind::TreatmentOfMisfits(Unschedulable::Count) => {
            to.say("such tasks are counted here, as Azure counts them, and can keep nodes for ever")
        }
        NoteKind::TreatmentOfMisfits(Unschedulable::Ignore) => to.say(format!(
            "such tasks are left out of the task metrics; Azure itself would count them, as {} does",
            to.name(UNSCHEDULABLE.with("count"))
        )),
        NoteKind::LocalTimesTakenAsUtc => to
            .say("the formula reads the clock, which is UTC, and the trace's local times are taken as UTC too")
            .advise_on(START, |start| format!("if they are not, give the first submission's true time with {start}")),

        NoteKind::StatedMetricsWin => to.say(format!(
            "task metrics from {} or {} win over the task list, and are used as they are, with no task left out",
            to.name(METRIC),
            to.name(SAMPLES)
        )),
        NoteKind::UnstartedTasks { count } => to
            .say(format!(
                "a task without a `start` counts as queued for good, whatever its run time ({} here)",
                counted(*count, "such task")
            ))
            .advise("`simulate` runs them"),
        NoteKind::SlotsNotStated => to
            .say("the formula reads `$TaskSlotsPerNode`, which nothing states, so it is 1")
            .ask_for(&[SLOTS.with("N")]),
        NoteKind::NoSamples(metrics) => no_samples(metrics, to),
        NoteKind::CreatedLater(created) => {
            to.say(format!("the pool was created at {created}, and has no samples of its tasks before then"))
        }
        NoteKind::EmptyAggregate { call } => to
            .say(format!("`{}` had no samples, and is assumed to give NaN", excerpt(call)))
            .advise("`max(0, …)` turns that into 0"),
        NoteKind::MetricsStayAsRecorded => to
            .say("metrics stay as recorded, whatever the targets are")
            .advise("`simulate` lets the nodes work off the queue"),
        NoteKind::CaseNeedsATime { case } => {
            to.say(format!("the formula reads the clock, so give `{}` an `at`", excerpt(case)))
        }

        NoteKind::FollowsPrecedingJob => {
            to.say("a job that names a preceding one is submitted when that has ended, after its pause")
        }
        NoteKind::ArrivalsFromTimesAlone => {
            to.say("no task has a process or a tag, so arrivals are inferred from times alone, which is less exact")
        }
        NoteKind::RecordedArrivalsOfAPipeline { has_ends } => {
            let doubt = to.say(
                "with recorded arrivals a pipeline's makespan cannot be trusted: each step is submitted at its recorded \
                 time, however long the steps before it take here",
            );
            if *has_ends { doubt } else { doubt.advise("to have them inferred, add `complete` to `trace.fields`") }
        }
        NoteKind::MakespanOfSeveralStarts => to
            .say(
                "the makespan runs from the first start to the last end, so a bound on it lets each run take far \
                 longer",
            )
            .advise("bound `turnaround_seconds.max` instead, which is that of the slowest run"),
        NoteKind::MetricNotSimulated { metric } => {
            to.say(format!("the formula reads `{metric}`, of which a simulation has no samples"))
        }
        NoteKind::EqualSpeedOnEverySize => to.say("tasks are assumed to run equally long on every VM size"),
        NoteKind::SpotNotConsidered => to
            .say("spot nodes are not considered")
            .advise_on(PREEMPTION_RATE, |rate| format!("{rate} says how often they are taken away")),
        NoteKind::NothingToRightSize => to
            .say("no process is known to ask for far more than it uses")
            .advise("that takes `cpus,memory,%cpu,peak_rss` in `trace.fields`"),
        NoteKind::OutputLacksRouting => to
            .say("a formula or pool JSON cannot say where a process goes, so no plan moves any")
            .advise("name the output `plan.config` to get a Nextflow configuration"),
        NoteKind::OneSeed { causes, seed } => {
            let causes: Vec<&str> = causes.iter().copied().map(chance_event).collect();
            to.say(format!("chance ({}) decided this result, with seed {seed} alone", causes.join(", ")))
                .advise_on(RUNS.with("10"), |runs| format!("{runs} shows the range"))
        }
        NoteKind::HoldsWithoutMisfits { condition, value_on_azure } => to.say(format!(
            "`{condition}` holds only because tasks that can never run were left out; Azure counts them, and then it is \
             {value_on_azure}"
        )),
        NoteKind::HoldsWithWorkUndone { condition, tasks } => to.say(format!(
            "`{condition}` holds, but perhaps only because {} never ran or never finished",
            counted(*tasks, "task")
        )),
        NoteKind::FarFromRecord { simulated, recorded } => to
            .say(format!(
                "these tasks took {recorded} on the pool that they name, but {simulated} here, so the model may be \
                 missing something"
            ))
            .advise(
                "unless you have changed the pool since, check its boot time, its quota and its other work before you \
                 act on these figures",
            ),
        NoteKind::BaselineLeavesWork => {
            to.say("the baseline leaves work undone or cuts tasks down to fit its nodes, so its times are no measure for \
             the plan")
        }

        NoteKind::TraceJudgedAsQueue { noun } => {
            to.say(format!("this is a trace of a past run, so every {noun} is judged as if all were queued at once"))
        }
        NoteKind::NotQueued { noun, held, started } => to
            .say(format!(
                "{} not queued, and not judged: {} held, {} running or finished",
                counted(held + started, noun),
                grouped(*held),
                grouped(*started)
            ))
            .advise_on(ALL, |all| format!("{all} judges them too")),
        NoteKind::Held { noun, ids } => {
            let verb = if ids.count == 1 { "is" } else { "are" };
            to.say(format!("{} {verb} held, or not yet eligible, and so no demand", named(&padded(ids), noun)))
        }
        NoteKind::AzureKeepsIdleNode => to
            .say("Azure accepts a task that can never run, counts it as pending, and so may keep an idle node for ever"),
        NoteKind::FormulaNeedsSamples(metrics) => to
            .say(format!(
                "what the formula asks for is not known, since it reads {}, which a list of tasks does not give",
                listed(metrics.iter().map(|metric| format!("`${metric}`")), 5)
            ))
            .advise("`poolcast replay` evaluates it on the samples that `pull` saves"),

        NoteKind::SavedWithoutOverride => {
            to.say("the pool's formula is saved without the override that `poolcast guard` has added to it")
        }
        NoteKind::TasksSoFar(count) => to.say(format!("{} so far", counted(*count, "task"))),
        NoteKind::JobDeleted { job } => {
            to.say(format!("job {} was deleted while it was read, so tasks of it are missing", excerpt(job)))
        }
        NoteKind::NoNodeList { cause } => to.say(format!("the nodes could not be listed, so `why` will not know of any that failed: {cause}")),
        NoteKind::WorkNotListed { percent } => to
            .say(format!(
                "the task list lacks {percent}% of the work that the samples show, so a simulation of it would be too cheap; \
                 tasks or jobs have been deleted, as Nextflow does with those that succeed, or tasks ran more than once"
            ))
            .advise("simulate the engine's own trace instead; `replay` on the samples still gives the real cost"),
        NoteKind::NoLiveSamples { cause } => to.say(format!("there are no samples: {cause}")),
        NoteKind::Retrying { failure, pause } => to.say(format!("{failure}; trying again in {pause}")),
    }
}

/// An id for each task. Those that were not kept are empty, and are only counted.
fn padded(ids: &TaskIds) -> Vec<&str> {
    ids.first.iter().map(String::as_str).chain(std::iter::repeat("")).take(ids.count).collect()
}

fn chance_event(event: ChanceEvent) -> &'static str {
    match event {
        ChanceEvent::Rand => "`rand()`",
        ChanceEvent::FailedStarts => "failed starts",
        ChanceEvent::Preemptions => "preemptions",
    }
}

fn no_samples(metrics: &[String], to: Audience) -> Message {
    let names = listed(metrics.iter().map(|metric| format!("`${metric}`")), Metric::COUNT);
    let example = metrics.first().map_or("", String::as_str);
    let steady_value = match to {
        Audience::CommandLine => format!("state a steady value as in `--metric {example}=3`"),
        Audience::Python => format!("state a steady value as in `metrics={{\"{example}\": 3}}`"),
        Audience::TestFile => format!("state a steady value as in `metrics = {{ {example} = 3 }}`"),
        Audience::Playground => "give each a value in its field".to_owned(),
    };
    to.say(format!("there are no samples of {names}, which the formula reads"))
        .advise_on(SAMPLES, |samples| format!("give recorded ones with {samples}"))
        .advise(steady_value)
}

/// What follows the name of the file that `tune` wrote.
fn what_output_lacks(variables: &[VariableToSet], other_pools: &[String], settings: &[(&str, String)]) -> String {
    let mut clauses = Vec::new();
    if !variables.is_empty() {
        let change = |VariableToSet { name, value, place }: &VariableToSet| {
            let place = place.as_ref().map(|(file, line)| format!(", at {file}:{line}")).unwrap_or_default();
            format!("`{}` to {}{place}", excerpt(name), excerpt(value))
        };
        let changes: Vec<String> = variables.iter().map(change).collect();
        clauses.push(format!("keeps its variables; set {}", changes.join(", and ")));
    }
    if !other_pools.is_empty() {
        clauses.push(format!("also changes pools that were not simulated: {}", listed(other_pools, 5)));
    }
    if !settings.is_empty() {
        let keys: Vec<&str> = settings.iter().map(|(key, _)| *key).collect();
        let changes: Vec<String> = settings.iter().map(|(key, value)| format!("{key} to {value}")).collect();
        clauses.push(format!("does not hold the new {}; set the pool's {}", keys.join(" or "), changes.join(", and ")));
    }
    clauses.join(". It ")
}
