//! Runs plans and the baseline side by side, on whatever days a step of a recommendation asks for.

use super::answer::Promise;
use super::effort::Effort;
use super::requests::{self, Request};
use crate::base::words::checksum;
use crate::formula::Formula;
use crate::input::pools::Description;
use crate::ops::error::Error;
use crate::ops::load::ready::ReadyDeployment;
use crate::ops::progress::Counter;
use crate::ops::runner::Runner;
use crate::sim::{Condition, RunTimes, Situation, Summary};
use crate::tune::Objective;
use crate::tune::plans::{Plan, PlannedPool};

/// Of the days on which a plan is chosen, one in so many has samples that are more alike. Of those of the search itself,
/// one in so many adds no scatter.
const EVENED_DAYS: usize = 2;
const CALM_DAYS: usize = 3;
/// The hexadecimal digits that set a new pool's name apart.
const NAME_DIGITS: usize = 4;
/// Batch allows 64 characters in all.
const LONGEST_STEM: usize = 50;

/// What all steps of a recommendation share.
#[derive(Clone, Copy)]
pub(super) struct Planner<'a> {
    /// Of the work as it was given.
    pub(super) runner: &'a Runner<'a>,
    pub(super) given: &'a ReadyDeployment,
    pub(super) has_baseline: bool,
    /// The requests that plans lower. The baseline always has today's.
    pub(super) lowered: &'a [Request],
    /// Nextflow never updates a pool, so one that changes needs a new name.
    pub(super) renames_pools: bool,
    pub(super) effort: Effort,
    pub(super) progress: &'a Counter<'a>,
}

/// Some runs, ready for plans, and what the baseline makes of them.
pub(super) struct Days<'a> {
    pub(super) runner: Runner<'a>,
    pub(super) baseline: Option<Summary>,
}

impl<'a> Planner<'a> {
    pub(super) fn with_baseline(&self, runner: Runner<'a>) -> Result<Days<'a>, Error> {
        let baseline = self.has_baseline.then(|| runner.figures(&runner.prepare_again("baseline", self.given)));
        Ok(Days { baseline: baseline.transpose()?, runner: self.for_plans(runner) })
    }

    fn for_plans(&self, mut runner: Runner<'a>) -> Runner<'a> {
        runner.workloads.iter_mut().for_each(|workload| requests::lower(workload, self.lowered));
        runner
    }

    /// Runs plans as `simulate` would.
    pub(super) fn as_given(&self) -> Result<Runner<'a>, Error> {
        Ok(self.for_plans(self.runner.on_part(Situation::AsGiven)?))
    }

    /// The work as it was given comes first.
    pub(super) fn search_days(&self) -> Result<Days<'a>, Error> {
        if self.effort.search_days == 0 {
            return self.with_baseline(self.runner.on_part(Situation::AsGiven)?);
        }
        let mut days = vec![Situation::AsGiven];
        days.extend(with_less_scatter(self.runner.other_days(0..self.effort.search_days)?, true));
        self.with_baseline(self.runner.in_situations(&days)?)
    }

    /// The days on which a search's leader is tried before it is taken. `None` without jitter.
    pub(super) fn proving_days(&self) -> Result<Option<Days<'a>>, Error> {
        let days = self.further_days(self.effort.search_days)?;
        self.unless_none(&with_less_scatter(days, false))
    }

    /// Those of the promise, which decide nothing. `None` without jitter.
    pub(super) fn unseen_days(&self) -> Result<Option<Days<'a>>, Error> {
        self.unless_none(&self.further_days(self.effort.search_days + self.effort.promise_days)?)
    }

    fn further_days(&self, first: usize) -> Result<Vec<Situation>, Error> {
        self.runner.other_days(first..first + self.effort.promise_days)
    }

    fn unless_none(&self, days: &[Situation]) -> Result<Option<Days<'a>>, Error> {
        (!days.is_empty()).then(|| self.with_baseline(self.runner.in_situations(days)?)).transpose()
    }

    /// Makes a plan ready to be shown, for the tasks of any runner.
    pub(super) fn prepare(&self, runner: &Runner<'_>, name: &str, plan: &Plan) -> Result<ReadyDeployment, Error> {
        self.prepare_with(PlannedPool::formula, runner, name, plan)
    }

    /// A plan's figures alone.
    pub(super) fn figures(&self, runner: &Runner<'_>, plan: &Plan) -> Result<Summary, Error> {
        runner.figures(&self.prepare_with(PlannedPool::bare_formula, runner, "plan", plan)?)
    }

    fn prepare_with(
        &self,
        text_of: fn(&PlannedPool) -> String,
        runner: &Runner<'_>,
        name: &str,
        plan: &Plan,
    ) -> Result<ReadyDeployment, Error> {
        let mut formulas = Vec::new();
        let mut descriptions = Vec::new();
        for planned in &plan.pools {
            let mut description = self.given.setup.pools[planned.origin].clone();
            let text = text_of(planned);
            if planned.cap().is_some() {
                description.replace_pool(planned.pool.clone());
                if self.renames_pools {
                    description.pool.names.insert(0, new_name(&description, &text, descriptions.len()));
                }
            }
            formulas.push(Formula::compile(&text).map_err(Error::relayed)?);
            descriptions.push(description);
        }
        Ok(runner.prepare(name, formulas, descriptions))
    }
}

/// Recorded run times already scatter. More scatter makes the slowest task of a stage slower than it really is, and it is
/// mostly the same sample's. Behind that task a small pool can hide that it is too small.
fn with_less_scatter(mut days: Vec<Situation>, has_calm_days: bool) -> Vec<Situation> {
    for (number, day) in (1..).zip(&mut days) {
        if let Situation::OtherDay(_, run_times) = day {
            let is_calm = has_calm_days && number % CALM_DAYS == 0;
            *run_times = RunTimes { are_evened: number % EVENED_DAYS == 0, are_varied: !is_calm };
        }
    }
    days
}

/// It follows from the settings, so that a later plan does not find this one's pool under its own name.
fn new_name(description: &Description, formula: &str, position: usize) -> String {
    let pool = &description.pool;
    let is_digits = |end: &str| end.len() == NAME_DIGITS && end.chars().all(|digit| digit.is_ascii_hexdigit());
    let stem = pool.name().rsplit_once('_').filter(|(_, end)| is_digits(end)).map_or(pool.name(), |(stem, _)| stem);
    let stem = if description.is_automatic() { "pool" } else { stem };
    let stem =
        String::from_iter(stem.chars().map(|c| if c.is_ascii_alphanumeric() { c } else { '_' }).take(LONGEST_STEM));
    let settings =
        format!("{position} {} {:?} {:?} {:?} {formula}", pool.name(), pool.vm_size, pool.interval, pool.fill);
    format!("{stem}_{}", &checksum(&settings)[..NAME_DIGITS])
}

pub(super) fn is_finished(run: &Summary) -> bool {
    run.runnable_left == 0 && run.tasks.not_submitted == 0
}

impl Days<'_> {
    /// On how many of these days the runs of a `summary` do all work and meet the conditions.
    pub(super) fn held(&self, summary: &Summary, conditions: &[Condition]) -> usize {
        let holds = |(day, run): &(usize, &Summary)| {
            let baseline = self.baseline.as_ref().map(|baseline| &baseline.runs()[*day]);
            is_finished(run) && conditions.iter().all(|condition| condition.breach(run, baseline).is_none())
        };
        summary.runs().iter().enumerate().filter(holds).count()
    }

    pub(super) fn promise(&self, summary: &Summary, conditions: &[Condition], objective: Objective) -> Promise {
        Promise {
            days: summary.runs().len(),
            held: self.held(summary, conditions),
            price: objective.of(summary),
            baseline_price: self.baseline.as_ref().map(|baseline| objective.of(baseline)),
        }
    }
}
