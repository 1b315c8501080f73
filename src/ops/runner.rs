//! Makes deployments ready and runs them, for `simulate`, `compare`, `tune` and `recommend`.

use std::ops::Range;
use std::sync::Arc;

use super::context::Context;
use super::error::{Cause, Error};
use super::load::auto_pools;
use super::load::pools::Deployment;
use super::load::ready::ReadyDeployment;
use super::load::tasks::{self, TaskInput};
use super::note::{NoteKind, TaskIds};
use super::run::{Run, Setup};
use super::simulation_options::{Detail, SimulationOptions};
use super::tracks::Tracks;
use super::{caveats, model_limits};
use crate::base::time::{Instant, Length};
use crate::formula::Formula;
use crate::input::pools::Description;
use crate::input::sizes::Catalog;
use crate::input::spec::Found;
use crate::input::tasks::CpusUsed;
use crate::pool::{Pool, Workload};
use crate::sim::observer::Observer;
use crate::sim::{
    self, Arrivals, Cancellation, Figure, Links, RunTimes, Simulation, SimulationError, Situation, Strictness, Summary,
    parallel,
};

const MOST_RUNS: usize = 1_000;
/// Of all days together, since they are all kept in memory.
const MOST_JITTERED_TASKS: usize = 10_000_000;
/// The share of a run's tasks that may be missing from a search, being cached.
const MOST_CACHED: f64 = 0.05;
/// The factor between a simulated makespan and the recorded one from which the model is in doubt.
const FAR_FROM_RECORD: f64 = 1.25;

/// What the files of tasks say of the run that they record.
#[derive(Clone, Default)]
struct Record {
    cached: usize,
    most_cpus_used: CpusUsed,
    ran_on_these_pools: bool,
}

/// Runs any pools and formulas on one workload, always in the same way.
pub(super) struct Runner<'a> {
    /// A built-in workload differs with the seed, as any does with the situation, and then there is one for each run.
    pub(super) workloads: Vec<Workload>,
    /// What the tasks came from.
    pub(super) origin: String,
    record: Record,
    /// For each workload.
    links: Arc<[Option<Arc<Links>>]>,
    /// For each run, unless they differ only by their seeds.
    situations: Arc<[Situation]>,
    stated: Arc<[&'static str]>,
    /// Without their tasks.
    pub(super) options: SimulationOptions,
    cancellation: Cancellation<'a>,
}

impl<'a> Runner<'a> {
    /// Loads the workload, makes each deployment ready, and tells the user what the model cannot take into account.
    pub(super) fn load(
        options: SimulationOptions,
        deployments: &mut [Deployment],
        catalog: &Catalog,
        context: &mut Context<'a>,
    ) -> Result<(Self, Vec<ReadyDeployment>), Error> {
        let runner = Self::load_workloads(options, deployments, catalog, context)?;
        model_limits::of_workload(&runner.workloads[0], runner.options.arrivals)?;
        caveats::of_workload(&runner.workloads[0], runner.links[0].is_some(), context);
        caveats::of_starts(&runner.options, context);

        let mut all_ready = Vec::new();
        for deployment in deployments {
            for pool in &mut deployment.pools {
                pool.date_formula(runner.start());
            }
            let ready = runner.prepare(deployment.formula().name(), compile(deployment)?, deployment.descriptions());
            runner.check_routing(&ready, context)?;
            model_limits::of_model(&ready, catalog)?;
            caveats::of_model(&runner.workloads[0], &ready, catalog, context);
            all_ready.push(ready);
        }
        Ok((runner, all_ready))
    }

    fn load_workloads(
        mut options: SimulationOptions,
        deployments: &mut [Deployment],
        catalog: &Catalog,
        context: &mut Context<'a>,
    ) -> Result<Self, Error> {
        let formulas = deployments.iter().map(compile).collect::<Result<Vec<_>, _>>()?.concat();
        let pools: Vec<Description> = deployments.iter().flat_map(Deployment::descriptions).collect();
        check_options(&options, &pools)?;
        let input = tasks::require(options.tasks.take())?;
        let built_in = matches!(input, TaskInput::BuiltIn(_)).then(|| input.clone());
        let loaded = input.load(options.seed, &options.starts, &pools, context)?;
        for formula in &formulas {
            loaded.judge_local_times(formula, context)?;
        }
        loaded.require_requests(&pools)?;
        let record = Record {
            cached: loaded.cached,
            most_cpus_used: loaded.most_cpus_used,
            ran_on_these_pools: loaded.ran_on_these_pools,
        };
        let origin = loaded.origin;
        if loaded.workload.tasks().is_empty() {
            return Err(Cause::NoTasks { origin }.into());
        }

        let mut workloads = vec![loaded.workload];
        if let Some(input) = built_in {
            for run in 1..options.runs.unwrap_or(1) as u64 {
                let seed = options.seed.wrapping_add(run);
                workloads.push(input.clone().load(seed, &options.starts, &pools, context)?.workload);
            }
        }
        if let Some(sizes) = auto_pools::route(&deployments[0], &mut workloads, catalog)? {
            auto_pools::make(&mut deployments[0], &sizes, catalog)?;
        }
        let runner = Self {
            links: sim::infer_each(&workloads, options.arrivals, Strictness::Usual),
            situations: Arc::default(),
            stated: stated_for_all(&pools).into(),
            cancellation: context.cancellation(),
            workloads,
            origin,
            record,
            options,
        };
        if runner.links[0].is_none() && runner.options.arrivals == Some(Arrivals::Inferred) {
            return Err(Cause::NoEndTimes { origin: runner.origin }.into());
        }
        if runner.options.jitter != Some(true) {
            return Ok(runner);
        }
        runner.in_situations(&runner.other_days(0..runner.runs())?)
    }

    pub(super) fn runs(&self) -> usize {
        if self.situations.is_empty() { self.options.runs.unwrap_or(1) } else { self.situations.len() }
    }

    /// The days of these numbers, which count from the seed.
    pub(super) fn other_days(&self, numbers: Range<usize>) -> Result<Vec<Situation>, Error> {
        if numbers.len() * self.workloads[0].tasks().len() > MOST_JITTERED_TASKS {
            return Err(Cause::TooManyDays { most_tasks: MOST_JITTERED_TASKS }.into());
        }
        let day = |number: usize| Situation::OtherDay(self.options.seed.wrapping_add(number as u64), RunTimes::VARIED);
        Ok(numbers.map(day).collect())
    }

    /// A runner of the same work that has one run for each situation.
    pub(super) fn in_situations(&self, situations: &[Situation]) -> Result<Self, Error> {
        // No run is then the recorded one, so none can be held against the record.
        let record = Record { ran_on_these_pools: false, ..self.record.clone() };
        Ok(Self { situations: situations.into(), record, ..self.with_work_of(situations)? })
    }

    /// A runner with the same runs, each on the tasks of this situation.
    pub(super) fn on_part(&self, part: Situation) -> Result<Self, Error> {
        self.with_work_of(&vec![part; self.workloads.len()])
    }

    fn with_work_of(&self, situations: &[Situation]) -> Result<Self, Error> {
        let originals = Vec::from_iter(situations.iter().zip(self.workloads.iter().zip(&*self.links).cycle()));
        let work = parallel::map(&originals, |(situation, (workload, links))| {
            situation.work(workload, links.as_ref(), self.options.arrivals)
        });
        let (workloads, links): (_, Vec<_>) = work.into_iter().collect::<Result<_, _>>().map_err(Error::relayed)?;
        Ok(Self {
            workloads,
            origin: self.origin.clone(),
            record: self.record.clone(),
            links: links.into(),
            situations: self.situations.clone(),
            stated: self.stated.clone(),
            options: self.options.clone(),
            cancellation: self.cancellation,
        })
    }

    pub(super) fn most_cpus_used(&self) -> &CpusUsed {
        &self.record.most_cpus_used
    }

    /// Whether some tasks wait for others by links, and not by their own dependencies.
    pub(super) fn has_links(&self) -> bool {
        self.links[0].is_some()
    }

    /// A search fits the work that it sees, so that must not be what was left of a pipeline.
    pub(super) fn require_whole_run(&self) -> Result<(), Error> {
        let cached = self.record.cached;
        if cached as f64 > MOST_CACHED * (cached + self.workloads[0].tasks().len()) as f64 {
            return Err(Cause::ResumedRun { origin: self.origin.clone(), cached }.into());
        }
        Ok(())
    }

    /// Warns if a deployment may be the one that the tasks ran on, and its run is unlike theirs.
    pub(super) fn hold_against_record(&self, summary: &Summary, deployment: &Deployment, context: &mut Context<'_>) {
        let is_as_recorded = self.record.ran_on_these_pools && deployment.formula().host.spec.found == Found::Pool;
        if let (Some(simulated), Some(recorded), true) = (summary.makespan_seconds, summary.recorded, is_as_recorded)
            && summary.runnable_left == 0
            && summary.tasks.not_submitted == 0
            && simulated.max(recorded.makespan_seconds) > FAR_FROM_RECORD * simulated.min(recorded.makespan_seconds)
        {
            let [simulated, recorded] =
                [simulated, recorded.makespan_seconds].map(|seconds| Length::from_seconds(seconds.round()));
            context.warn(NoteKind::FarFromRecord { simulated, recorded });
        }
    }

    /// When the first task is submitted.
    pub(super) fn start(&self) -> Instant {
        self.workloads[0].tasks()[0].submit
    }

    pub(super) fn simulation(&self, pools: Vec<Pool>) -> Simulation<'_> {
        Simulation {
            workloads: &self.workloads,
            links: self.links.clone(),
            situations: self.situations.clone(),
            pools,
            seed: self.options.seed,
            runs: self.runs(),
            duration: self.options.duration.map(Length::duration),
            stated: self.stated.clone(),
            cancellation: self.cancellation,
        }
    }

    pub(super) fn prepare(&self, name: &str, formulas: Vec<Formula>, pools: Vec<Description>) -> ReadyDeployment {
        let setup = Setup {
            pools,
            origin: self.origin.clone(),
            seed: self.options.seed,
            runs: self.runs(),
            is_jittered: self.options.jitter == Some(true),
        };
        let routings = self.simulation(setup.settings()).routings();
        ReadyDeployment { name: name.to_owned(), formulas, setup, routings }
    }

    /// Makes a deployment ready for this runner's tasks, under a new name.
    pub(super) fn prepare_again(&self, name: &str, other: &ReadyDeployment) -> ReadyDeployment {
        self.prepare(name, other.formulas.clone(), other.setup.pools.clone())
    }

    /// Makes ready what a search has found: other formulas and nodes for the pools of `baseline`.
    pub(super) fn prepare_candidate(
        &self,
        name: &str,
        formulas: &[String],
        pools: &[Pool],
        baseline: &Setup,
    ) -> Result<ReadyDeployment, Error> {
        let compile = |text: &String| Formula::compile(text).map_err(Error::relayed);
        let mut descriptions = baseline.pools.clone();
        for (description, pool) in descriptions.iter_mut().zip(pools) {
            description.replace_pool(pool.clone());
        }
        Ok(self.prepare(name, formulas.iter().map(compile).collect::<Result<_, _>>()?, descriptions))
    }

    fn check_routing(&self, ready: &ReadyDeployment, context: &mut Context<'_>) -> Result<(), Error> {
        let origin = self.origin.clone();
        let routing = match &ready.routings {
            Ok(routings) => &routings.first,
            Err(SimulationError::NoTasks) => return Err(Cause::NoRunTimes { origin }.into()),
            // A search may still find pools on which it can be run.
            Err(_) => return Ok(()),
        };
        if !routing.skipped.is_empty() {
            let ids: Vec<&str> = routing.skipped.iter().map(|&id| self.workloads[0].task(id).id()).collect();
            context.warn(NoteKind::SkippedTasks { ids: TaskIds::of(&ids) });
        }
        match self.options.conditions.iter().find(|condition| condition.needs_record()) {
            Some(condition) if routing.recorded.is_none() => {
                Err(Cause::NeedsRecord { condition: condition.to_string(), origin }.into())
            }
            _ => Ok(()),
        }
    }

    /// Runs a deployment in the detail that was asked for. Its misses are for the caller to add.
    pub(super) fn run(&self, ready: &ReadyDeployment, observer: &mut impl Observer) -> Result<Run, Error> {
        let mut tracks = (self.options.detail >= Detail::Charts).then(Tracks::default);
        let mut run = self.run_observed(ready, &mut (&mut tracks, observer))?;
        run.tracks = tracks.unwrap_or_default();
        // Runs that stop at different points cannot be compared.
        if self.options.detail == Detail::Everything && run.summary.runnable_left == 0 {
            run.other_makespans = self.other_makespans(ready);
        }
        Ok(run)
    }

    /// Runs a deployment of which only the figures are shown.
    pub(super) fn run_for_figures(&self, ready: &ReadyDeployment) -> Result<Run, Error> {
        self.run_observed(ready, &mut ())
    }

    /// The figures of each run, without findings.
    pub(super) fn figures(&self, ready: &ReadyDeployment) -> Result<Summary, Error> {
        let routings = ready.routings.as_ref().map_err(Error::relayed)?;
        self.simulation(ready.setup.settings()).figures(routings, &ready.formulas).map_err(Error::relayed)
    }

    fn run_observed(&self, ready: &ReadyDeployment, observer: &mut impl Observer) -> Result<Run, Error> {
        let routings = ready.routings.as_ref().map_err(Error::relayed)?;
        let simulation = self.simulation(ready.setup.settings());
        Ok(Run {
            name: ready.name.clone(),
            formulas: ready.formulas.iter().map(|formula| formula.text().to_owned()).collect(),
            setup: ready.setup.clone(),
            summary: simulation.run_routed(routings, &ready.formulas, observer).map_err(Error::relayed)?,
            conditions: self.options.conditions.clone(),
            misses: Vec::new(),
            other_makespans: None,
            tracks: Tracks::default(),
        })
    }

    /// `None` unless the arrivals were inferred.
    fn other_makespans(&self, ready: &ReadyDeployment) -> Option<[f64; 2]> {
        let workload = &self.workloads[0];
        let are_stated =
            self.options.arrivals.is_none() && workload.tasks().iter().all(|task| task.labels().directives.is_none());
        if self.links[0].is_none() || are_stated || !self.situations.is_empty() {
            return None;
        }
        let makespan = |strictness| {
            let links = sim::infer_each(&self.workloads, self.options.arrivals, strictness);
            let other = Simulation { links, ..self.simulation(ready.setup.settings()) };
            other.figures(&other.routings().ok()?, &ready.formulas).ok()?.makespan_seconds
        };
        Some([makespan(Strictness::Loose)?, makespan(Strictness::Strict)?])
    }
}

fn stated_for_all(pools: &[Description]) -> Vec<&'static str> {
    pools[0].stated_keys().filter(|key| pools.iter().all(|pool| pool.is_stated(key))).collect()
}

fn compile(deployment: &Deployment) -> Result<Vec<Formula>, Error> {
    deployment.pools.iter().map(|pool| pool.formula.compile(&[])).collect()
}

fn check_options(options: &SimulationOptions, pools: &[Description]) -> Result<(), Error> {
    if options.runs.is_some_and(|runs| !(1..=MOST_RUNS).contains(&runs)) {
        return Err(Cause::RunsOutOfRange { most: MOST_RUNS }.into());
    }
    let bounds_cost = options.conditions.iter().any(|condition| condition.figure() == Figure::Cost);
    if bounds_cost && pools.iter().any(|description| !description.pool.has_a_price()) {
        return Err(Cause::CostNeedsAPrice.into());
    }
    Ok(())
}
