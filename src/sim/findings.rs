//! What went wrong in a run: when, what it cost, and what to change.

use super::ledger::Bill;
use super::observer::Observer;
use super::plan::{Plan, Role};
use super::tasks::Stage;
use super::world::World;
use super::{Finding, Simulation, Summary};
use crate::base::NodeKind;
use crate::base::time::{DAY, Instant, Length};
use crate::base::words::{amount, counted, excerpt, grouped};
use crate::formula::Formula;
use crate::pool::{Pool, Task, Unschedulable};

pub(super) fn of_run<O: Observer>(world: &mut World<'_, O>, formula: &Formula) -> Vec<Finding> {
    let is_work_to_come = world.next_arrival_time() != Instant::MAX;
    let found = [
        ("tasks-killed", tasks_killed(world)),
        ("evaluations-failed", evaluations_failed(world)),
        ("stalled", stalled(world)),
        ("nodes-left", nodes_left(world).filter(|_| !is_work_to_come)),
        ("quota-reached", quota_reached(world)),
        ("time-mismatch", time_mismatch(world.plan, formula)),
    ];
    found.into_iter().filter_map(|(rule, message)| Some(Finding { rule, message: message? })).collect()
}

fn node_hours(hours: f64, cost: Option<f64>) -> String {
    format!("{} node-hours{}", amount(hours), cost.map(|cost| format!(" (cost {})", amount(cost))).unwrap_or_default())
}

fn spent(bill: Bill, pool: &Pool) -> String {
    node_hours(bill.hours(), bill.cost(pool))
}

/// `other` is the same run in the other mode of counting.
pub(super) fn unschedulable(
    simulation: &Simulation<'_>,
    plan: &Plan,
    summary: &Summary,
    other: Option<&Summary>,
) -> Finding {
    let pool = &simulation.pool;
    let example = plan.with_role(simulation.workload.tasks(), Role::Unschedulable).next().and_then(|task| {
        let conflict = pool.fit(&task.needs).conflict?;
        Some(format!("The first is `{}`, at {}: {conflict}.", excerpt(task.id()), task.submit))
    });
    let total = |run: &Summary| node_hours(run.node_hours.total, run.cost);
    let effect = match (pool.unschedulable, other) {
        (_, None) => "Azure counts such tasks, and may keep nodes for them for ever.".to_owned(),
        (Unschedulable::Count, Some(other)) => {
            format!(
                "They are counted here, as on Azure: the run spends {}, against {} with them left out.",
                total(summary),
                total(other)
            )
        }
        (_, Some(other)) => {
            let difference = other.node_hours.total - summary.node_hours.total;
            let running_on = match other.final_nodes.saturating_sub(summary.final_nodes) {
                0 => String::new(),
                nodes => format!(", and keep {} for them after the run", counted(nodes, "node")),
            };
            format!(
                "They are left out here. Azure would count them, and spend {} in this run, {} {}{running_on}.",
                total(other),
                amount(difference.abs()),
                if difference < 0.0 { "fewer" } else { "more" }
            )
        }
    };
    let count = counted(summary.tasks.unschedulable, "task");
    let message = format!(
        "{count} can never run. {} {effect} Make them smaller, or send them to a pool that fits them.",
        example.unwrap_or_default()
    );
    Finding { rule: "unschedulable", message }
}

fn tasks_killed<O>(world: &World<'_, O>) -> Option<String> {
    let kills = &world.ledger.kills;
    Some(format!(
        "Shrinking killed running tasks {} ({} requeued, {} terminated), first at {}, and threw away {} of work. Set \
         `$NodeDeallocationOption = taskcompletion`.",
        counted(kills.requeued + kills.terminated, "time"),
        grouped(kills.requeued),
        grouped(kills.terminated),
        kills.first?,
        spent(kills.lost, world.pool)
    ))
}

fn evaluations_failed<O>(world: &World<'_, O>) -> Option<String> {
    let (ledger, stuck) = (&world.ledger, &world.ledger.stuck);
    let error = ledger.first_error.as_ref()?;
    Some(format!(
        "{} of {} failed, first at {}: {error}. The pool was stuck at its old targets for {} (at most {} at a time), \
         and billed {} meanwhile.{}",
        grouped(ledger.failed_evaluations),
        counted(ledger.evaluations, "evaluation"),
        stuck.first?,
        stuck.total,
        stuck.longest,
        spent(stuck.billed, world.pool),
        error.help().map(|help| format!(" To fix it, {help}")).unwrap_or_default()
    ))
}

fn stalled<O>(world: &World<'_, O>) -> Option<String> {
    let ledger = &world.ledger;
    let left = Some(world.queue.len() + ledger.state.running).filter(|&left| left > 0)?;
    let runnable = world
        .workload
        .tasks()
        .iter()
        .zip(&world.tasks)
        .zip(&world.plan.roles)
        .filter(|(_, role)| matches!(role, Role::Runs(_)));
    let mut waiting = runnable
        .filter(|((_, progress), _)| progress.stage == Stage::NeverStarted)
        .map(|((task, progress), _)| (task, progress.since));
    let (last_activity, bill_then) = ledger.last_activity;
    let gave_up = format!(
        "The run gave up after {} in which no task arrived or ended, and which billed {}.",
        (world.now - last_activity),
        spent(ledger.bill.since(bill_then), world.pool)
    );
    let Some((first, since)) = waiting.next() else {
        return (!world.has_fixed_duration).then(|| {
            format!(
                "{} started but never finished: each lost its node and had to begin again. {gave_up} Keep nodes until \
                 their tasks end.",
                counted(left, "task")
            )
        });
    };
    Some(format!(
        "{} that could run never started; `{}` waited from {} for {}. {} {}",
        counted(1 + waiting.count(), "task"),
        excerpt(first.id()),
        since,
        (world.now - since),
        if world.has_fixed_duration { "The run ended at its set duration." } else { &gave_up },
        cause_of_stall(world, first, since)
    ))
}

const CUT_SHORT: &str = "The formula had little or no time to react: give the run a longer duration.";

fn is_cut_short<O>(world: &World<'_, O>, since: Instant) -> bool {
    world.has_fixed_duration && world.now - since < Length::from(world.pool.interval) * 2
}

fn cause_of_stall<O>(world: &World<'_, O>, first: &Task, since: Instant) -> String {
    let ledger = &world.ledger;
    let (target, nodes) = (ledger.state.targets.total(), ledger.state.nodes.iter().sum::<u32>());
    if ledger.failed_evaluations == ledger.evaluations {
        "No evaluation succeeded: fix the formula's error.".to_owned()
    } else if world.pool.timers.boot_timeout.is_some_and(|timeout| timeout < world.pool.boot_time) {
        "The `boot_timeout` is shorter than the boot time, so every node is deleted before it is ready: raise it."
            .to_owned()
    } else if is_cut_short(world, since) {
        CUT_SHORT.to_owned()
    } else if target == 0 {
        "The target was 0 at the end: make the formula ask for a whole node whenever a task waits.".to_owned()
    } else if ledger.failed_nodes > 0 {
        format!(
            "{} failed to start and still counted toward the target: set a `boot_timeout`.",
            counted(ledger.failed_nodes, "node")
        )
    } else if first.needs.instances > nodes.max(1) {
        format!(
            "It needs {} nodes at once and the pool had {nodes}: raise the cap or the quota.",
            first.needs.instances
        )
    } else {
        format!("The target was {target} at the end: raise it or the quota, or let the run go on for longer.")
    }
}

fn nodes_left<O>(world: &World<'_, O>) -> Option<String> {
    let ledger = &world.ledger;
    let nodes: u32 = ledger.state.nodes.iter().sum();
    if nodes == 0 || world.queue.len() + ledger.state.running > 0 {
        return None;
    }
    let daily = Bill(ledger.state.nodes.map(|nodes| i128::from(nodes) * i128::from(DAY.ticks())));
    let advice = match ledger.state.targets.total() {
        0 if ledger.draining_nodes > 0 => {
            "They wait out `retaineddata`: shorten the tasks' retention time, or use `taskcompletion`."
        }
        0 => "The target is 0, so they only wait for their timers: shorten those.",
        _ if is_cut_short(world, ledger.last_activity.0) => CUT_SHORT,
        _ if ledger.unschedulable > 0 && world.pool.unschedulable == Unschedulable::Count => {
            "Delete the tasks that can never run."
        }
        _ => "Let the target fall to 0 when no task is pending.",
    };
    let (since, bill_then) = ledger.last_activity;
    Some(format!(
        "No work was left after {}, but {} remained {} later. That time billed {}, and each further day would bill \
         {}. {advice}",
        since,
        counted(nodes, "node"),
        (world.now - since),
        spent(ledger.bill.since(bill_then), world.pool),
        spent(daily, world.pool)
    ))
}

fn quota_reached<O>(world: &World<'_, O>) -> Option<String> {
    let (ledger, first) = (&world.ledger, world.ledger.over_quota.first?);
    let excess = |kind: NodeKind| {
        let (target, quota) = (ledger.highest_targets[kind as usize], world.pool.quota_of(kind));
        (target > quota)
            .then(|| format!("the {kind} target reached {} against a quota of {}", grouped(target), grouped(quota)))
    };
    Some(format!(
        "From {}, {}. The pool was held at its quota for {}, and billed {} meanwhile. Cap the target, or raise the \
         quota.",
        first,
        NodeKind::BOTH.into_iter().filter_map(excess).collect::<Vec<_>>().join(", and "),
        ledger.over_quota.total,
        spent(ledger.over_quota.billed, world.pool)
    ))
}

fn time_mismatch(plan: &Plan, formula: &Formula) -> Option<String> {
    let date = formula.fixed_dates().into_iter().find(|&date| date > plan.earliest_end || date < plan.start - DAY)?;
    let distance = if date < plan.start {
        format!("{} before", (plan.start - date))
    } else {
        format!("{} after", (date - plan.earliest_end))
    };
    Some(format!(
        "The formula's date {} lies {distance} the workload, which is submitted from {} to {}, so these figures may \
         not show what it does around that date. Move the workload there with `--start {}`.",
        date,
        plan.start,
        plan.last_submission,
        date.rfc3339()
    ))
}
