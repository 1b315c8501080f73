//! A search of a formula's constants, or without anything to vary, the list of them.

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use super::context::{Context, Note, Progress};
use super::error::Error;
use super::load::formulas::{self, FormulaInput, LoadedFormula};
use super::load::input::Input;
use super::load::pools::{PoolOptions, require_azure_interval};
use super::simulation::{Experiment, Floor, Miss, Run, Setup, SimulationOptions};
use super::vary;
use crate::base::words::counted;
use crate::formula::Formula;
use crate::input::pools;
use crate::pool::Workload;
use crate::sim::{Condition, Summary};
use crate::tune::{self, Candidate, Setting, Tuner, Tuning, Veto};

pub const DEFAULT_BUDGET: usize = tune::DEFAULT_BUDGET;

#[derive(Clone, Debug)]
pub struct TuneRequest {
    /// Exactly one.
    pub formulas: Vec<FormulaInput>,
    pub pool: PoolOptions,
    /// With `wants_tracks`, the response has the runs of the baseline and the leader.
    pub simulation: SimulationOptions,
    /// Each name with the values to try.
    pub axes: Vec<(String, Vec<Setting>)>,
    pub budget: usize,
    /// The share of the tasks, from the end, that the search is not to see.
    pub holdout: Option<f64>,
    pub output: Option<Destination>,
}

/// Where the tuned formula is to go.
#[derive(Clone, Debug)]
pub struct Destination {
    pub path: PathBuf,
    /// It is the file that the formula was read from.
    pub replaces_formula: bool,
}

#[derive(Debug)]
pub enum TuneResponse {
    Constants(Constants),
    Search(Box<Search>),
}

/// What could be varied.
#[derive(Debug)]
pub struct Constants {
    pub values: Vec<(String, Setting)>,
    /// A first search, each axis as a user would type it.
    pub suggested_axes: Vec<String>,
    pub has_tasks: bool,
    pub has_conditions: bool,
    pub notes: Vec<Note>,
}

#[derive(Debug)]
pub struct Search {
    pub name: String,
    pub tuning: Tuning,
    pub conditions: Vec<Condition>,
    pub varies_interval: bool,
    /// It can be, when its own values are not among those to try.
    pub is_baseline_cheaper: bool,
    /// Why the nearest miss is one.
    pub objections: Objections,
    pub holdout: Option<Holdout>,
    pub floor: Floor,
    pub runs: Vec<Run>,
    pub setup: Setup,
    pub notes: Vec<Note>,
    /// What to write to the destination, if anything.
    pub tuned_text: Result<Option<String>, Error>,
    /// To be said once that is done.
    pub closing_note: Option<Note>,
}

/// Why a run cannot win.
#[derive(Debug, Default)]
pub struct Objections {
    pub(crate) veto: Option<Veto>,
    pub misses: Vec<Miss>,
}

/// The runs on the tasks that the search did not see.
#[derive(Debug)]
pub struct Holdout {
    pub baseline: Summary,
    pub best: Summary,
    pub objections: Objections,
}

impl Objections {
    fn to(run: &Summary, baseline: &Summary, experiment: &Experiment) -> Self {
        Self { veto: Veto::of(run, baseline), misses: experiment.misses(run) }
    }

    pub fn is_empty(&self) -> bool {
        self.veto.is_none() && self.misses.is_empty()
    }
}

impl Search {
    pub fn meets_conditions(&self, candidate: &Candidate) -> bool {
        self.conditions.iter().all(|condition| condition.holds(&candidate.summary))
    }

    /// The baseline, and then the best or else the nearest miss, each with that word.
    pub fn contenders(&self) -> Vec<(&'static str, &Candidate)> {
        contenders(&self.tuning)
    }
}

fn contenders(tuning: &Tuning) -> Vec<(&'static str, &Candidate)> {
    let mut contenders = vec![("baseline", &tuning.baseline)];
    contenders.extend(tuning.best.as_ref().map(|best| ("best", best)));
    contenders.extend(tuning.nearest_miss.as_ref().map(|nearest| ("nearest miss", nearest)));
    contenders
}

pub fn run(mut request: TuneRequest, context: &mut Context<'_>) -> Result<TuneResponse, Error> {
    let (loaded, description) = formulas::load_one(&request.formulas, &request.pool, context)?;
    let formula = loaded.compile(&[])?;
    if request.axes.is_empty() {
        return Ok(TuneResponse::Constants(constants(&loaded, &request.simulation, context)));
    }
    let mut experiment = Experiment::load(std::mem::take(&mut request.simulation), &[formula], description, context)?;
    let parts = request.holdout.map(|share| split(&experiment.workload, share)).transpose()?;
    let mut seen = &experiment.workload;
    if let Some([earlier, _]) = &parts {
        seen = earlier;
        experiment.setup.origin =
            format!("the first {} of {}", counted(earlier.tasks().len(), "task"), experiment.setup.origin);
    }

    let (tuning, varies_interval) = search(&request, &loaded, &experiment, seen, context)?;
    let baseline = &tuning.baseline.summary;
    let mut holdout = None;
    if let Some(([_, later], best)) = parts.as_ref().zip(tuning.best.as_ref()) {
        let baseline = rerun(&experiment, later, "baseline", &tuning.baseline)?.summary;
        let best = rerun(&experiment, later, "best", best)?.summary;
        holdout = Some(Holdout { objections: Objections::to(&best, &baseline, &experiment), baseline, best });
    }
    let mut runs = Vec::new();
    if experiment.wants_tracks {
        for (name, candidate) in contenders(&tuning) {
            runs.push(rerun(&experiment, seen, name, candidate)?);
        }
    }
    let price = |summary: &Summary| tuning.objective.of(summary);
    let is_baseline_cheaper = tuning.best.as_ref().is_some_and(|best| price(baseline) < price(&best.summary))
        && Objections::to(baseline, baseline, &experiment).is_empty();
    let objections =
        tuning.nearest_miss.as_ref().map(|nearest| Objections::to(&nearest.summary, baseline, &experiment));

    let mut search = Search {
        name: loaded.name().to_owned(),
        floor: Floor::of(baseline, experiment.pool()),
        tuning,
        conditions: experiment.conditions,
        varies_interval,
        is_baseline_cheaper,
        objections: objections.unwrap_or_default(),
        holdout,
        runs,
        setup: experiment.setup,
        notes: context.take_notes(),
        tuned_text: Ok(None),
        closing_note: None,
    };
    if let Some(destination) = &request.output {
        hand_over(&mut search, destination, &request, &loaded, context);
    }
    Ok(TuneResponse::Search(Box::new(search)))
}

fn constants(loaded: &LoadedFormula, options: &SimulationOptions, context: &mut Context<'_>) -> Constants {
    let values = tune::constants(&loaded.source);
    let mut suggested_axes: Vec<String> =
        values.iter().take(3).map(|(name, value)| vary::suggestion(name, *value)).collect();
    if suggested_axes.is_empty() {
        suggested_axes.push("@interval=5m,10m,15m".to_owned());
    }
    let (has_tasks, has_conditions) = (options.tasks.is_some(), !options.conditions.is_empty());
    Constants { values, suggested_axes, has_tasks, has_conditions, notes: context.take_notes() }
}

fn split(workload: &Workload, share: f64) -> Result<[Workload; 2], Error> {
    let count = workload.tasks().len();
    let earlier = count.saturating_sub((count as f64 * share).round() as usize);
    if earlier == 0 || earlier == count {
        let tasks = counted(count, "task");
        return Err(Error::usage(format!("`--holdout` cannot split {tasks} so that both parts have some")));
    }
    workload.split_at(earlier).map_err(Error::usage)
}

/// What it found, and whether the interval was varied.
fn search(
    request: &TuneRequest,
    loaded: &LoadedFormula,
    experiment: &Experiment,
    workload: &Workload,
    context: &Context<'_>,
) -> Result<(Tuning, bool), Error> {
    let mut tuner = Tuner::of_source(experiment.simulation(workload), loaded.source.clone()).budget(request.budget);
    let mut intervals: Vec<Duration> = Vec::new();
    for (name, values) in &request.axes {
        if matches!(name.as_str(), "interval" | "@interval") && loaded.source.places_of(name).is_err() {
            intervals.extend(vary::intervals(values));
        } else {
            tuner = tuner.vary(name, values.iter().copied());
        }
    }
    for &interval in &intervals {
        require_azure_interval(interval.into())?;
    }
    let varies_interval = !intervals.is_empty();
    if varies_interval {
        tuner = tuner.vary_interval(intervals);
    }
    for &condition in &experiment.conditions {
        tuner = tuner.require(condition);
    }
    let (monitor, tried) = (context.monitor, AtomicUsize::new(0));
    let tuning = tuner.run_watched(&|total| {
        monitor.progress(Progress { done: tried.fetch_add(1, Ordering::Relaxed) + 1, total, unit: "candidates" });
    });
    Ok((tuning.map_err(Error::usage)?, varies_interval))
}

fn rerun(experiment: &Experiment, workload: &Workload, name: &str, candidate: &Candidate) -> Result<Run, Error> {
    let mut simulation = experiment.simulation(workload);
    simulation.pool.interval = candidate.interval;
    let formula = Formula::compile(&candidate.formula).map_err(Error::usage)?;
    experiment.run_planned(&simulation, &simulation.plan().map_err(Error::usage)?, name, &formula, &mut ())
}

fn hand_over(
    search: &mut Search,
    destination: &Destination,
    request: &TuneRequest,
    loaded: &LoadedFormula,
    context: &Context<'_>,
) {
    let path = destination.path.display();
    let would_lose_better = destination.replaces_formula && search.is_baseline_cheaper;
    let (Some(best), false) = (&search.tuning.best, would_lose_better) else {
        search.closing_note = Some(Note::new(format!("{path} was not written")));
        return;
    };
    search.tuned_text = written_form(best, &destination.path, request, loaded, context).map(Some);
    if best.interval != search.tuning.baseline.interval {
        search.closing_note = Some(Note::new(format!(
            "{path} does not hold the new interval; set it on the pool, or pass `--interval {}`",
            Setting::Interval(best.interval)
        )));
    }
}

/// The whole template if the output is named like it, and otherwise the formula alone.
fn written_form(
    best: &Candidate,
    output: &Path,
    request: &TuneRequest,
    loaded: &LoadedFormula,
    context: &Context<'_>,
) -> Result<String, Error> {
    let is_in_template = !loaded.host.spec.names.is_empty();
    let path = request.formulas[0].path();
    if !is_in_template || path.is_none_or(|path| path.extension() != output.extension()) {
        return Ok(best.formula.clone());
    }
    let edited = best.applied_to(&loaded.source).map_err(Error::Usage)?.edited_host();
    // An edit is trusted only if reading it back gives the tuned formula.
    let copy = Input { path: path.map(Path::to_owned), ..Input::new(loaded.name(), edited.as_str()) };
    let specs = request.pool.parse(&copy, context.files, pools::read_formulas);
    let reread = specs.and_then(|specs| request.pool.choose(loaded.name(), specs));
    if reread.is_ok_and(|spec| spec.formula.is_some_and(|source| source.text() == best.formula)) {
        return Ok(edited);
    }
    Err(Error::usage(format!(
        "the new values cannot be written into a copy of {}; name the output `….formula` to get the formula alone",
        loaded.name()
    )))
}
