//! The words of each refusal.

use super::audience::{
    ARRIVALS, AT, Audience, CUSTOM_METRIC, DURATION, EMBEDDED, EVENTS, HOLDOUT, INSTANCES, METRIC, Message, NO_JITTER,
    POOL, POOL_ID, PRICE, PRICES, RUNS, SAMPLES, SET, SKIP_BAD_ROWS, SLOTS, SPEED, SPOT_PRICE, START, TASKS,
    UserOption, VAR_FILE, VARY, VM_SIZE, WORKLOAD,
};
use crate::base::time::Length;
use crate::base::words::{counted, excerpt, grouped, listed, suggestion_or_list};
use crate::input::{self, Remedy};
use crate::lint;
use crate::ops::{Cause, Refusal};
use crate::sim::SimulationError;

pub(super) const NO_FORMULA: &str = "no pool in this file has an autoscale formula";

pub(super) fn text(refusal: &Refusal, audience: Audience) -> String {
    let place = |(file, line): &(String, Option<usize>)| match line {
        Some(line) => format!("{file}:{line}: "),
        None => format!("{file}: "),
    };
    let places: String = refusal.places.iter().map(place).collect();
    format!("{places}{}", message(&refusal.cause, audience))
}

fn message(cause: &Cause, to: Audience) -> Message {
    match cause {
        Cause::Relayed(text) => to.say(text),
        Cause::Unreadable { message, remedy } => with_remedy(to.say(message), *remedy),

        Cause::NoFormulaGiven if to == Audience::CommandLine => {
            to.say("give a formula: a file, `-` for standard input, or `-e TEXT`")
        }
        Cause::NoFormulaGiven => to.say("give a formula"),
        Cause::SeveralFormulas => {
            let one = to.say("this command takes one formula, and `compare` takes several");
            // A shell turns `--tasks *.csv` into one file of tasks and further formulas.
            if to == Audience::CommandLine { one.advise("each file of tasks needs its own `--tasks`") } else { one }
        }
        Cause::TableAsFormula => to
            .say("this is a table, not a formula")
            .advise_on(TASKS, |tasks| format!("if it lists tasks, give it to {tasks}")),
        Cause::OutputNamedAsTemplate => to
            .say("a plan's file is a formula or pool JSON, and under this name it would break the template's directory")
            .advise("name it `plan.formula`, and paste the lines that are printed into your template"),
        Cause::CompareTakesSeveral { most } => {
            to.say(format!("give from 2 to {most} formulas")).advise("`simulate` takes one")
        }
        Cause::NoFormulaInFile => to.say(NO_FORMULA),
        Cause::UnusedValue(complaint) => to.say(format!("{}: {complaint}", to.key(SET))),
        Cause::UnusedVarFile { file } => {
            to.say(format!("{}: no template with a pool declares a variable of {file}", to.key(VAR_FILE)))
        }
        Cause::UnknownRule { name } => {
            let names: Vec<&str> = lint::all_rules().map(|rule| rule.name).collect();
            to.say(format!("there is no rule `{}`{}", excerpt(name), suggestion_or_list(name, &names, "rules")))
        }
        Cause::NothingToCheck => to.say("no formula was found to check"),
        Cause::UnreadableFiles(count) => to.say(format!("{} could not be read", counted(*count, "file"))),

        Cause::SeveralPools { count, names } => choose_one(to.say(format!("there are {count} pools here: {names}"))),
        Cause::TooManyPools { most } => {
            choose_one(to.say(format!("it has more than {most} pools, which is the limit for one run")))
        }
        Cause::UnknownPool { id } => to.say(format!("no file describes a pool or node array called `{}`", excerpt(id))),
        Cause::BadSetting { key, value, cause } => {
            to.say(format!("{} {cause}", to.name(UserOption::for_key(key).with(&excerpt(value)))))
        }
        Cause::SeveralSizes => {
            to.say(format!("{} is given several times, and only `recommend` chooses among sizes", to.name(VM_SIZE)))
        }
        Cause::BadPrices(cause) => to.say(format!("{}: {cause}", to.key(PRICES))),
        Cause::UnknownSize { vm_size, slots_would_do: true } => unknown_size(vm_size, to).ask_for(&[SLOTS]),
        Cause::UnknownSize { vm_size, slots_would_do: false } => unknown_size(vm_size, to),
        Cause::UnsettledFixedSize { pool } => to
            .say(format!("the fixed size of `{}` is not settled", excerpt(pool)))
            .advise_on(SET, |set| format!("{set} fills a variable")),
        Cause::IntervalTooShort(interval) => interval_too_short(*interval, to),
        Cause::CoreQuotaNeedsASize => to
            .say("a quota of cores needs the cores of a node, which are not known".to_owned())
            .advise_on(VM_SIZE, |size| format!("give {size}")),
        Cause::NodeArraysDiffer { arrays } => to
            .say(format!(
                "the node arrays ({}) have nodes of different sizes, and a simulated pool has one size",
                listed(arrays, 5)
            ))
            .advise_on(POOL_ID, |pool_id| format!("choose an array with {pool_id}")),
        Cause::BucketsDiffer { vm_sizes } => to
            .say(format!("the node array has nodes of different sizes ({}), and a simulated pool has one size", listed(vm_sizes, 5)))
            .advise("leave only the buckets of one size in the list"),
        Cause::PipelineWithoutEnds => to
            .say("the trace has no end times, so nothing shows which tasks waited for which")
            .advise("add `complete` to `trace.fields`")
            .advise_on(ARRIVALS.with("recorded"), |recorded| format!("{recorded} submits each task at its recorded time")),
        Cause::DoubtfulSpotPrice { vm_size } => to
            .say(format!("{} lacks a page, which may hold the Spot price of `{}`", to.name(PRICES), excerpt(vm_size)))
            .advise("fetch each `NextPageLink` and give it too")
            .ask_for(&[SPOT_PRICE]),
        Cause::OnePriceForSeveralSizes => to
            .say("one price would stand for nodes of different sizes")
            .advise_on(PRICES, |prices| format!("give {prices} a CSV with `vm_size,price` instead")),
        Cause::CostNeedsAPrice => to
            .say("a requirement on `cost` needs a price")
            .ask_for(&[PRICE, PRICES])
            .advise("require `node_hours.total`"),

        Cause::NoTasksGiven => to.say(format!(
            "give tasks with {}, or try {}",
            to.name(TASKS.with("FILE")),
            to.name(WORKLOAD.with("burst"))
        )),
        Cause::TasksAndWorkload => to.say(format!("give either {} or {}, not both", to.name(TASKS), to.name(WORKLOAD))),
        Cause::NoTasks { origin } => to.say(format!("{origin}: there are no tasks to simulate")),
        Cause::NoRunTimes { origin } => to
            .say(format!("{origin}: {}", SimulationError::NoTasks))
            .advise("a task needs a `duration`, or a `start` and an `end`"),
        Cause::NoEndTimes { origin } => {
            to.say(format!("{origin}: arrivals are inferred from end times, and no task has one"))
        }
        Cause::StartsDoNotMatch => {
            let tasks = to.name(TASKS);
            let start = to.name(START);
            to.say(format!("give {start} once, once for each {tasks}, or once for each repeat of a lone {tasks}"))
        }
        Cause::LocalTimes { origin, first } => to
            .say(format!(
                "{origin}: the formula reads the clock, which is UTC, but the trace's times are local and name no zone"
            ))
            .advise_on(START, |start| {
                format!(
                    "give the first submission's time in UTC with {start}, which is {first} if they are UTC already"
                )
            }),
        Cause::SlotsNotStated { task, slots } => to
            .say(format!("task `{}` needs {slots} slots, and nothing says how many a node has", excerpt(task)))
            .ask_for(&[SLOTS.with("N"), VM_SIZE.with("NAME")])
            .advise_on(POOL, |pool| format!("a pool file with {pool}")),
        Cause::JobsOfSeveralPools { pools } => to
            .say(format!("the jobs are on several pools ({}), and nothing says which is meant", listed(pools, 5)))
            .advise_on(POOL, |pool| format!("give that pool's JSON with {pool}"))
            .advise("give only its jobs"),
        Cause::UnknownMetric { name, hint } => {
            let unknown = to.say(format!("{}: `{}` is no metric{hint}", to.key(METRIC), excerpt(name)));
            if hint.is_empty() {
                unknown.advise_on(CUSTOM_METRIC, |custom| format!("declare one of your own with {custom}"))
            } else {
                unknown
            }
        }
        Cause::RecordingTooLong(text) => {
            to.say(text).advise(format!("check {}", to.any_of(&[AT, DURATION]).unwrap_or_default()))
        }
        Cause::NoRecording => to.say("there is no recording to replay").advise(format!(
            "give {} or {}, or a {} for steady metrics",
            to.name(SAMPLES),
            to.name(TASKS),
            to.name(DURATION)
        )),
        Cause::NoLog => to.say(format!(
            "give a log with {}, or {} alone to judge its settings",
            to.name(EVENTS.with("FILE")),
            to.name(POOL.with("FILE"))
        )),

        Cause::RequestsUnknown { origin } => to
            .say(format!(
                "{origin}: the trace has neither `cpus` nor `%cpu`, so nothing says how many tasks share a node"
            ))
            .advise("add `cpus,memory` to `trace.fields`")
            .advise_on(POOL, |pool| format!("give {pool} a configuration that sets `cpus` for every process")),
        Cause::UnknownQueue { process, queue } => to
            .say(format!(
                "the configuration sends `{}` to the queue `{}`, and has no such pool",
                excerpt(process),
                excerpt(queue)
            ))
            .advise("describe that pool under `azure.batch.pools`"),
        Cause::UnsettledDirective { process, directive, is_by_label } => {
            let reason =
                if *is_by_label { "depends on its labels, which no trace has" } else { "is not a plain value" };
            let unsettled =
                to.say(format!("in the configuration, the `{directive}` of `{}` {reason}", excerpt(process)));
            let by_name = format!("set its `{directive}` to a plain value under `withName`");
            if *directive == "queue" {
                unsettled.advise("record a run on these pools with `queue` in `trace.fields`").advise(by_name)
            } else {
                unsettled.advise(by_name)
            }
        }
        Cause::BadDirective { process, directive, cause } => {
            to.say(format!("in the configuration, the `{directive}` of `{}` {cause}", excerpt(process)))
        }
        Cause::NoSizeFits { process, patterns } => to
            .say(format!(
                "no known VM size of `{}` has room for a task of `{}`, so Nextflow would stop",
                excerpt(patterns),
                excerpt(process)
            ))
            .advise("allow larger sizes with `machineType`")
            .advise_on(PRICES, |prices| format!("give further sizes to {prices} as `az vm list-sizes` prints them")),
        Cause::ResumedRun { origin, cached } => to
            .say(format!(
                "{origin}: this run was resumed, and {} cached, so the result would suit only the rest of the pipeline",
                counted(*cached, "task") + if *cached == 1 { " was" } else { " were" }
            ))
            .advise("give the trace of a run without `-resume`"),
        Cause::PlanForAutomaticPools => to.say("with `autoPoolMode` Nextflow chooses the pools itself, so only a plan that also routes the processes takes effect").advise("name the output `plan.config`"),
Cause::ConditionalPoolSetting { name } => to.say(format!("`{}` stands under a condition, so it cannot be carried over to a new pool", excerpt(name))).advise("give what `nextflow config -flat` prints as the baseline"),
Cause::AutomaticPoolsNeedRequests => to.say("the trace lacks `cpus` or `memory`, so nothing says which sizes `autoPoolMode` picks, and a plan's nodes could be too small").advise("add `cpus,memory` to `trace.fields`"),
Cause::NoPoolForNextflow => to.say("a Nextflow configuration needs one pool of a known VM size, with a slot for each core").advise("give your `nextflow.config` as the baseline").ask_for(&[VM_SIZE]),

Cause::RunsOutOfRange { most } => to.say(format!("{} must be from 1 to {}", to.name(RUNS), grouped(*most))),
        Cause::TooManyDays { most_tasks } => to
            .say(format!(
                "the jittered days have more than {} tasks together, which is the limit",
                grouped(*most_tasks)
            ))
            .advise(format!("lower {}", to.name(RUNS))).advise_on(NO_JITTER, |flag| format!("pass {flag}")),
        Cause::BudgetOutOfRange { most } => to.say(format!("the budget must be from 1 to {} plans", grouped(*most))),
        Cause::NeedsBaseline { condition, could_have_one: true } => {
            to.say(format!("`{condition}` needs a baseline")).advise("give today's formula or pool file")
        }
        Cause::NeedsBaseline { condition, could_have_one: false } => {
            to.say(format!("`{condition}` needs a baseline, which only `compare`, `tune` and `recommend` have"))
        }
        Cause::NeedsRecord { condition, origin } => {
            to.say(format!("`{condition}` needs a trace with starts and ends, and {origin} has none"))
        }
        Cause::TooManyKindsOfNode { most } => to
            .say(format!("sizes, slots and fills make more than {} kinds of node, which is the limit", grouped(*most))),
        Cause::SizesNeedPrices { vm_size: Some(size) } => to
            .say(format!("comparing VM sizes needs a price for each, and `{}` has none", excerpt(size)))
            .advise_on(PRICES, |prices| format!("give it one in {prices}")),
        Cause::SizesNeedPrices { vm_size: None } => to
            .say("comparing VM sizes needs a price for each, the baseline's too")
            .advise(format!("pass {} and {}", to.name(PRICES), to.name(VM_SIZE))),
        Cause::BadAxis { name } => {
            to.say(format!("`{}` is no setting that can take these values", excerpt(name))).advise(
                "a pool's settings are varied as in `@interval=5m,15m`, `@slots=1..8`, `@fill=spread,pack` and \
             `@vm_size=Standard_D4s_v5,Standard_D8s_v5`",
            )
        }
        Cause::BadAxisValue { key, value, cause } => {
            to.say(format!("{} {cause}", to.name(VARY.with(&format!("@{key}={}", excerpt(value))))))
        }
        Cause::SizeFollowsFromAxis => to
            .say("the VM size follows from what is varied")
            .advise_on(VARY.with("@vm_size=…"), |vary| format!("compare sizes with {vary}")),
        Cause::WithValues { values, refusal } => to.say(format!("with {}: {}", listed(values, 5), text(refusal, to))),
        Cause::TooFewToSplit { tasks } => to.say(format!(
            "{} cannot split {} so that both parts have some",
            to.name(HOLDOUT),
            counted(*tasks, "task")
        )),
        Cause::CannotWriteValues { file } => to
            .say(format!("the new values cannot be written into a copy of {file}"))
            .advise("name the output `….formula` to get the formula alone"),
        Cause::NoDedicatedQuota => {
            to.say("every plan needs a quota of dedicated nodes, at least to fall back on; `tune` does not")
        }
        Cause::DurationTooShort => to
            .say(format!("{} ends the run before any pool could do the work", to.name(DURATION)))
            .advise("raise it or leave it out"),
        Cause::NothingGetsDone => {
            to.say("no task gets done even on a pool that grows at once").advise("`simulate` says why")
        }

        Cause::ProbeOutOfRange => to.say(format!("{} must be from 30 seconds to 7 days", to.name(DURATION))),
        Cause::SpeedOutOfRange => to.say(format!("{} must be from 0.001 to 100,000", to.name(SPEED))),
        Cause::AutoscalingOff { pool } => {
            to.say(format!("pool {pool} has autoscaling off, and only one that has it on evaluates formulas"))
        }
    }
}

fn choose_one(message: Message) -> Message {
    message.advise_on(POOL_ID, |pool_id| format!("choose one with {pool_id}"))
}

fn with_remedy(message: Message, remedy: Option<Remedy>) -> Message {
    match remedy {
        None => message,
        Some(Remedy::GiveAsPool) => message.advise_on(POOL, |pool| format!("give it to {pool}")),
        Some(Remedy::GiveAsInstances) => message.advise_on(INSTANCES, |instances| format!("give it to {instances}")),
        Some(Remedy::SetVariable) => message.advise_on(SET, |set| format!("give it one with {set}")),
        Some(Remedy::MendRows) => {
            message.advise("mend them").advise_on(SKIP_BAD_ROWS, |skip| format!("go on without them with {skip}"))
        }
    }
}

/// Why `check` could not read a formula.
pub(super) fn unchecked_reason(reason: &str, needs_a_value: bool, to: Audience) -> String {
    with_remedy(to.say(reason), needs_a_value.then_some(Remedy::SetVariable)).to_string()
}

pub(super) fn unknown_size(vm_size: &str, to: Audience) -> Message {
    to.say(input::sizes::unknown(vm_size)).advise_on(PRICES, |prices| {
        format!("give `az vm list-sizes`, or a CSV with `vm_size,cores,memory`, to {prices}")
    })
}

fn interval_too_short(interval: Length, to: Audience) -> Message {
    to.say(format!(
        "the interval is {interval}, and Azure allows from 5 minutes to 168 hours; a bare number is seconds"
    ))
    .advise_on(EMBEDDED, |embedded| format!("pass {embedded} if the pool is run by the `Autoscaler`"))
}
