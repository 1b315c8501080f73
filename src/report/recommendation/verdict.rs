//! The verdict in sentences: the headline, and then what a manager would ask next.

use super::{pools, price, risks};
use crate::base::words::{counted, excerpt, grouped, listed};
use crate::ops::recommend::{
    HeldOut, HigherCaps, OversizedTask, Promise, Recommendation, Verdict, is_much_slower, minded_time,
};
use crate::ops::{Holdout, Run};
use crate::pool::MOST_COMMUNICATING_NODES;
use crate::report::figures::shown;
use crate::report::handover::{self, Change};
use crate::report::requirements::{demand, miss_clause};
use crate::report::winner;
use crate::report::wording::format_duration;
use crate::sim::{Figure, Situation, Summary};
use crate::tune::Objective;

const HOURS_A_DAY: f64 = 24.0;

/// The verdict's paragraphs below its headline, by the question that they answer.
#[derive(Default)]
pub(in crate::report) struct Paragraphs {
    pub(in crate::report) promise: Option<String>,
    /// What must be known before the saving is believed.
    pub(in crate::report) cautions: Vec<String>,
    pub(in crate::report) changes: Option<String>,
    pub(in crate::report) as_given: Option<String>,
    pub(in crate::report) risks: Vec<String>,
    /// What else could be done.
    pub(in crate::report) further: Vec<String>,
}

pub(in crate::report) fn paragraphs(answer: &Recommendation) -> Paragraphs {
    let Some(best) = answer.best() else {
        return Paragraphs { further: Vec::from_iter(higher_caps(answer)), ..Paragraphs::default() };
    };
    let before = answer.baseline.as_ref().filter(|_| answer.verdict == Verdict::Change);
    Paragraphs {
        promise: Some(promise(answer)),
        cautions: [misfits(best), guessed_requests(best), standing_nodes(answer, best), spot(answer, best)]
            .into_iter()
            .flatten()
            .collect(),
        changes: before.map(|baseline| what_changes(answer, baseline, best)).filter(|text| !text.is_empty()),
        as_given: Some(as_given(answer, best, before)),
        risks: slower_pools(answer)
            .into_iter()
            .chain(risks::sentence(answer))
            .chain(answer.held_out.as_ref().map(held_out))
            .collect(),
        further: higher_caps(answer).into_iter().chain(requests(answer)).collect(),
    }
}

/// The verdict in a sentence or two.
pub fn headline(answer: &Recommendation) -> String {
    let Some((best, (spent, before))) = answer.best().zip(answer.prices()) else { return no_plan(answer) };
    let price = |value: f64| price(answer, value, &best.summary);
    match (answer.verdict, before, answer.saving()) {
        (Verdict::Keep, ..) => format!(
            "None of {} both meets the requirements and saves 1%, so keep what you have. A run comes to {}.",
            counted(answer.tried, "plan"),
            price(spent)
        ),
        (_, Some(before), Some((saved, share))) if saved > 0.0 => {
            format!(
                "Save {} per run, which is {:.0}%: from {} to {}.",
                price(saved),
                100.0 * share,
                price(before),
                price(spent)
            )
        }
        (_, Some(before), _) => {
            format!(
                "The baseline falls short, and a plan that does not is dearer: {} a run, against {}.",
                price(spent),
                price(before)
            )
        }
        _ => format!(
            "Take the {}, at {} a run.",
            if answer.alternatives.is_empty() { "plan" } else { "balanced plan" },
            price(spent)
        ),
    }
}

fn no_plan(answer: &Recommendation) -> String {
    let Some(nearest) = &answer.plan else {
        let reason = answer.oversized.as_ref().map_or("None could be simulated.".to_owned(), oversized);
        return format!("There is no plan. {reason}");
    };
    let veto = answer.veto.map(|veto| format!("it {}", veto.phrase()));
    let mut clauses = Vec::from_iter(veto.into_iter().chain(nearest.misses.iter().map(miss_clause)));
    if let (Some(Promise { held, days, .. }), true) = (answer.promise, clauses.is_empty()) {
        clauses.push(format!("they hold on the work as it was given, but on only {held} of {days} other days"));
    }
    let nearest =
        if clauses.is_empty() { String::new() } else { format!(" For the nearest miss, {}.", clauses.join("; ")) };
    format!("No plan meets the requirements.{nearest}")
}

fn oversized(OversizedTask { id, vm_size, conflict }: &OversizedTask) -> String {
    let cause = match conflict {
        Some(conflict) => format!("could never run, since {conflict}"),
        None => "asks for more than a node has, and Nextflow would cut it down".to_owned(),
    };
    let nodes = match vm_size {
        Some(size) => format!("{}, the largest size on offer", excerpt(size)),
        None => "these nodes".to_owned(),
    };
    format!(
        "On {nodes}, task `{}` {cause}. Offer a larger VM size or more slots, or make the task smaller.",
        excerpt(id)
    )
}

fn requirements(answer: &Recommendation) -> String {
    Vec::from_iter(answer.conditions.iter().map(demand)).join(", and ")
}

/// A sentence that ties the mean to what `simulate` prints.
fn price_as_given(answer: &Recommendation) -> Option<String> {
    let of = |run: &Run| price(answer, answer.objective.of(&run.summary) / answer.repeats as f64, &run.summary);
    let before = answer.baseline.as_ref().filter(|_| answer.verdict == Verdict::Change);
    let before = before.map(|baseline| format!(" (before: {})", of(baseline))).unwrap_or_default();
    Some(format!(" Exactly as you gave it, the work comes to {}{before}.", of(answer.best()?)))
}

fn promise(answer: &Recommendation) -> String {
    match answer.promise {
        Some(Promise { days, held, .. }) => format!(
            "A run is all the work that you gave. Its price is the mean of {days} variations of that work, which had no part in choosing \
             the plan.{} On {held} of the variations the requirement held: {}.",
            price_as_given(answer).unwrap_or_default(),
            requirements(answer)
        ),
        None => {
            format!(
                "That is for exactly this work, without jitter. Other days may well miss the requirement: {}.",
                requirements(answer)
            )
        }
    }
}

fn misfits(best: &Run) -> Option<String> {
    let tasks = best.summary.tasks.unschedulable;
    (tasks > 0).then(|| {
        format!(
            "{} can never run on these nodes, and no formula changes that. Azure keeps a node for such a task until you delete it, \
             so delete it or make it smaller first.",
            counted(tasks, "task")
        )
    })
}

/// A requirement is on all pools together, so one of them may get much slower within it.
fn slower_pools(answer: &Recommendation) -> Option<String> {
    let clause = |change: &Change<'_>| {
        let (before, after) = change.runs?;
        let is_much_slower = is_much_slower(before.mean(Figure::P95Wait)?, after.mean(Figure::P95Wait)?);
        let waits = winner::change(before, after, Figure::P95Wait);
        is_much_slower
            .then(|| format!("In the pool `{}`, 95% of tasks start within {waits}.", excerpt(change.after.name())))
    };
    let sentences = Vec::from_iter(handover::changes(answer).iter().filter_map(clause));
    (!sentences.is_empty()).then(|| format!("Some tasks wait much longer than today. {}", sentences.join(" ")))
}

fn guessed_requests(best: &Run) -> Option<String> {
    let sentence = "The trace lacks `cpus` or `memory`, so all of this takes tasks to ask for only what they used. If they ask for \
                    more, the saving is smaller and the plan is slower. Add `cpus,memory` to `trace.fields` before you act on it.";
    best.summary.assumptions.iter().any(|assumption| assumption.name == "requests").then(|| sentence.to_owned())
}

fn standing_nodes(answer: &Recommendation, best: &Run) -> Option<String> {
    let nodes: u32 = handover::changes(answer).iter().map(|change| change.planned.standing_nodes()).sum();
    let daily = |run: &Run| price(answer, HOURS_A_DAY * answer.objective.hourly_at_the_end(&run.summary), &run.summary);
    let before = answer.baseline.as_ref().filter(|run| run.summary.final_nodes > 0);
    (nodes > 0).then(|| {
        format!(
            "Only nodes that are always on meet the requirements. The plan keeps {}, which come to {} a day even without work{}. \
             The price of a run counts them only until two hours after its end.",
            counted(nodes, "node"),
            daily(best),
            before.map(|run| format!(" (before: {})", daily(run))).unwrap_or_default()
        )
    })
}

fn spot(answer: &Recommendation, best: &Run) -> Option<String> {
    let uses_spot = |run: &Run| run.summary.node_hours.low_priority > 0.0;
    if answer.verdict != Verdict::Change || !uses_spot(best) {
        let is_untried = !answer.has_tried_spot && answer.baseline.as_ref().is_some_and(uses_spot);
        return is_untried
            .then(|| "The baseline uses spot nodes and no plan does, since that needs both prices.".to_owned());
    }
    let without = answer.risk(Situation::NoSpot)?;
    let saving = answer.saving().map(|(_, share)| share).filter(|&share| share > 0.0);
    let source = match saving.zip(without.saving) {
        Some((saving, left)) if left < saving / 2.0 => "The saving comes mostly from spot nodes.",
        _ => "The plan uses spot nodes.",
    };
    let spent = price(answer, answer.objective.of(&without.summary) / answer.repeats as f64, &best.summary);
    Some(format!("{source} If none is granted, dedicated nodes stand in, and a run comes to {spent}."))
}

fn what_changes(answer: &Recommendation, baseline: &Run, plan: &Run) -> String {
    let changes = handover::changes(answer);
    let mut sentences = Vec::new();
    let used_today = answer.setup.pools.len() - (answer.planned_pools.len() - changes.len());
    if changes.len() != used_today {
        sentences.push(format!("The work goes to {} in place of {used_today}.", counted(changes.len(), "pool")));
    }
    // Several pools have a table.
    if let [only] = &changes[..] {
        sentences.push(change_of_pool(only, answer.setup.pools.len() == 1));
    }

    if baseline.summary.final_nodes > plan.summary.final_nodes {
        sentences.push(format!(
            "Without work, the plan keeps {} in place of {}. A task that comes then may have to wait for a node to boot.",
            counted(plan.summary.final_nodes, "node"),
            grouped(baseline.summary.final_nodes)
        ));
    }

    let kept = answer.planned_pools.iter().filter(|own| own.cap().is_none());
    let kept = Vec::from_iter(kept.map(|own| format!("`{}`", excerpt(own.pool.name()))));
    if !kept.is_empty() {
        let verb = if kept.len() == 1 { "is" } else { "are" };
        sentences.push(format!("No task goes to {}, which {verb} left alone.", listed(&kept, 8)));
    }
    let shares = |run: &Run| Vec::from_iter(run.summary.pools.iter().map(|own| own.summary.tasks.submitted));
    if shares(baseline) != shares(plan) && pools(plan).all(|pool| pool.processes.is_empty()) {
        sentences.push("Tasks move between pools: you must send each to the smallest node that fits it.".to_owned());
    }
    sentences.join(" ")
}

fn change_of_pool(Change { before, after, planned, .. }: &Change<'_>, is_alone: bool) -> String {
    let before = &before.pool;
    let mut changes =
        vec![format!("a new formula with a cap of {}", counted(planned.cap().unwrap_or_default(), "node"))];
    if let Some((old, new)) = before.vm_size.as_ref().zip(after.vm_size.as_ref()).filter(|(old, new)| old != new) {
        changes.push(format!("{} nodes in place of {}", excerpt(new), excerpt(old)));
    }
    if before.interval != after.interval {
        changes.push(format!(
            "an evaluation every {} in place of {}",
            format_duration(after.interval),
            format_duration(before.interval)
        ));
    }
    if before.fill != after.fill {
        changes.push(format!("the fill type `{}` in place of `{}`", after.fill.name(), before.fill.name()));
    }
    let subject = if is_alone { "The pool".to_owned() } else { format!("The pool `{}`", excerpt(after.name())) };
    format!("{subject} gets {}.", changes.join(", and "))
}

fn as_given(answer: &Recommendation, best: &Run, before: Option<&Run>) -> String {
    let summary = &best.summary;
    let of = |figure: Figure| {
        before.map_or(shown(summary, figure), |before| winner::change(&before.summary, summary, figure))
    };
    let length = super::length_of_a_run(answer);
    let floor = distance_to_floor(answer, summary).unwrap_or_default();
    format!(
        "On the work as it was given, a run takes {}, and 95% of tasks start within {}.{floor}",
        of(length),
        of(Figure::P95Wait)
    )
}

fn distance_to_floor(answer: &Recommendation, summary: &Summary) -> Option<String> {
    // The floor at the spot price is out of reach for a plan that may not use spot nodes.
    let floor = match answer.objective {
        Objective::NodeHours => summary.work,
        Objective::Cost if summary.node_hours.low_priority > 0.0 => summary.work_cost?,
        Objective::Cost => summary.dedicated_work_cost?,
    };
    let above = 100.0 * (answer.objective.of(summary) / floor - 1.0);
    let floor = price(answer, floor / answer.repeats as f64, summary);
    above.is_finite().then(|| {
        format!(
            " Its price is {above:.0}% above the floor of {floor}: the work itself, on full nodes that boot at once."
        )
    })
}

fn higher_caps(answer: &Recommendation) -> Option<String> {
    let HigherCaps { summary, communicating_pools } = answer.higher_caps.as_ref()?;
    let time = minded_time(&answer.conditions);
    let changes = handover::changes(answer);
    let beyond_cap = |pool: &str, nodes: u32| {
        let cap = changes.iter().find(|change| change.after.name() == pool)?.planned.cap()?;
        (nodes > cap).then(|| format!("{} in `{}`", counted(nodes, "node"), excerpt(pool)))
    };
    let raised = Vec::from_iter(summary.pools.iter().filter_map(|own| beyond_cap(&own.id, own.summary.peak_nodes)));
    let room = match summary.peak_cores {
        _ if !raised.is_empty() => listed(raised, 8),
        Some(cores) if summary.pools.is_empty() => {
            format!("{} cores, which is {}", grouped(cores), counted(summary.peak_nodes, "node"))
        }
        Some(cores) => counted(cores, "core"),
        None => counted(summary.peak_nodes, "node"),
    };
    let spent = price(answer, answer.objective.of(summary) / answer.repeats as f64, summary);
    let outcome = match (answer.verdict, &answer.plan) {
        (Verdict::Change, Some(plan)) => {
            format!("the {} would be {} in place of {}", time.label(), shown(summary, time), shown(&plan.summary, time))
        }
        _ => "a plan would meet the requirements".to_owned(),
    };
    let mut text = format!(
        "Plans stay within your present caps and quotas. With room for {room}, {outcome} on the work as it was given, at {spent} a run."
    );
    if !communicating_pools.is_empty() {
        text += &format!(
            " For that, also turn inter-node communication off in {}: with it a pool stops at {MOST_COMMUNICATING_NODES} nodes, \
             and Terraform turns it on unless `inter_node_communication = \"Disabled\"`.",
            listed(communicating_pools.iter().map(|name| format!("`{}`", excerpt(name))), 8)
        );
    }
    Some(text)
}

fn held_out(HeldOut { check: Holdout { leader: unseen, misses, .. }, .. }: &HeldOut) -> String {
    let outcome = match &misses[..] {
        [] => "meets the requirements on them too".to_owned(),
        misses => {
            let clauses = Vec::from_iter(misses.iter().map(miss_clause)).join("; ");
            format!("does not meet the requirements on them ({clauses}), so this one may be overfitted too")
        }
    };
    let tasks = counted(unseen.tasks.submitted + unseen.skipped_tasks, "task");
    format!("With the last {tasks} held out, the search finds a plan that {outcome}.")
}

fn requests(answer: &Recommendation) -> Option<String> {
    let count = answer.requests.len();
    let subject = if count == 1 {
        "One process asks for far more than it uses".to_owned()
    } else {
        format!("{count} processes ask for far more than they use")
    };
    let saving = answer.saving_if_right_sized.filter(|&share| share > answer.saving().map_or(0.0, |(_, now)| now));
    (count > 0).then(|| match saving {
        _ if answer.is_right_sized => format!("{subject}. The plan lowers those requests, and takes run times to stay as they are."),
        Some(share) => format!(
            "{subject}. With lower requests the saving would be {:.0}%. That can change run times, so take it as a second step, \
             with `--right-size`.",
            100.0 * share
        ),
        None => format!("{subject}. `--right-size` tries a plan with lower requests."),
    })
}
