//! From the searches to a verdict, and from that to what is promised.

use super::answer::{OversizedTask, Recommendation, Verdict};
use super::planner::{Planner, is_finished};
use super::search::Searcher;
use super::{goals, risks, what_ifs};
use crate::ops::context::Context;
use crate::ops::error::{Cause, Error};
use crate::ops::{caveats, requirements};
use crate::sim::parallel;
use crate::tune::plans::{Layout, Plan, Refusal};
use crate::tune::{Veto, unbeaten};

/// Fills in the plans and the verdict. Returns the leader of the search, which may be only the nearest miss.
pub(super) fn decide(
    planner: &Planner<'_>,
    layouts: &[Layout],
    answer: &mut Recommendation,
    context: &mut Context<'_>,
) -> Result<Option<Plan>, Error> {
    let days = planner.search_days()?;
    let as_given = planner.as_given()?;
    let mut searcher = match Searcher::new(*planner, &days, layouts, None) {
        Ok(searcher) => searcher,
        Err(Refusal::Simulation(error)) => return Err(Error::relayed(error)),
        Err(Refusal::Misfit(task, pool)) => {
            answer.oversized = Some(OversizedTask::new(as_given.workloads[0].task(task), &pool));
            return Ok(None);
        }
    };
    let eager = searcher.recommender.eager.clone();
    if as_given.options.duration.is_some() && !eager.runs().iter().all(is_finished) {
        return Err(Cause::DurationTooShort.into());
    }
    let mut goals = goals::of(planner.runner, days.baseline.as_ref(), &eager, context)?;
    let budget = (planner.effort.budget / goals.len()).max(1);
    let Some(goal) = goals.pop() else { return Ok(None) };
    for other in &goals {
        let proposal = searcher.find(other, budget)?;
        answer.tried += proposal.found.tried;
        if let Some(plan) = proposal.winner() {
            answer.alternatives.push(as_given.run(&planner.prepare(&as_given, other.name, plan)?, &mut ())?);
        }
    }
    let proposal = searcher.find_best(&goal, budget)?;
    let found = &proposal.found;
    let front =
        parallel::map(&found.front, |plan| as_given.run_for_figures(&planner.prepare(&as_given, "front", plan)?));

    answer.front_figure = found.front_figure;
    answer.tried += found.tried;
    answer.objective = searcher.recommender.objective;
    // The search ranked these by their means over many days, but they are shown with the figures of the given work.
    answer.front = unbeaten(
        front.into_iter().collect::<Result<_, _>>()?,
        |run| answer.objective.of(&run.summary),
        |run| answer.front_figure.of(&run.summary).unwrap_or(0.0),
    );
    answer.verdict = searcher.verdict(proposal.winner(), &goal.conditions)?;
    answer.conditions = goal.conditions;

    let Some(plan) = &found.leader else { return Ok(None) };
    let name = match answer.verdict {
        Verdict::Change => goal.name,
        Verdict::Keep => "rejected plan",
        Verdict::Miss => "nearest miss",
    };
    let ready = planner.prepare(&as_given, name, plan)?;
    let mut run = as_given.run(&ready, &mut ())?;
    let baseline = answer.baseline.as_ref().map(|run| &run.summary);
    run.misses = requirements::misses(&answer.conditions, &run.summary, baseline);
    answer.veto = Veto::of(&run.summary.runs()[0], &eager.runs()[0], true).filter(|_| !found.wins);
    if answer.verdict == Verdict::Change {
        caveats::of_requirements(answer.conditions.iter(), &run.summary, baseline, None, context);
    }
    if planner.effort.search_days == 0 {
        baseline.inspect(|summary| caveats::of_chance(summary, planner.given, context));
        caveats::of_chance(&run.summary, &ready, context);
    }
    if found.wins || answer.verdict == Verdict::Miss {
        answer.plan = Some(run);
        answer.planned_pools.clone_from(&plan.pools);
    }
    let leader = plan.clone();
    answer.risks = match answer.verdict {
        Verdict::Change => proposal.risks,
        Verdict::Keep => risks::of(&Planner { lowered: &[], ..*planner }, None, &answer.conditions, answer.objective),
        Verdict::Miss => Vec::new(),
    };
    Ok(Some(leader))
}

/// Fills in what is measured once the verdict stands.
pub(super) fn look_further(
    planner: &Planner<'_>,
    leader: &Plan,
    layouts: &[Layout],
    answer: &mut Recommendation,
) -> Result<(), Error> {
    let conditions = &answer.conditions;
    if let Some(days) = planner.unseen_days()? {
        let runs = match days.baseline.as_ref().filter(|_| answer.verdict == Verdict::Keep) {
            Some(baseline) => baseline.clone(),
            None => planner.figures(&days.runner, leader)?,
        };
        answer.promise = Some(days.promise(&runs, conditions, answer.objective));
    }
    let layout = &layouts[leader.layout];
    match (answer.verdict, &answer.plan) {
        (Verdict::Change, Some(run)) => {
            answer.higher_caps = what_ifs::doubled_caps(planner, leader, &run.summary, conditions)?;
            answer.held_out = what_ifs::held_out(planner, leader, layout, conditions)?;
        }
        (Verdict::Miss, _) => answer.higher_caps = what_ifs::lifted_caps(planner, layout, conditions)?,
        _ => {}
    }
    Ok(())
}
