//! Searches over many simulations for the cheapest run that is good enough. [`Tuner`] varies a formula's constants.
//!
//! ```
//! use poolcast::Pool;
//! use poolcast::sim::{BuiltIn, Simulation};
//! use poolcast::tune::{Setting, Tuner};
//!
//! let formula = "cap = 200; $TargetDedicatedNodes = min(cap, $PendingTasks);
//!                $NodeDeallocationOption = taskcompletion";
//! let workload = BuiltIn::Burst.workload(0);
//! let tuning = Tuner::new(Simulation::new(&workload, Pool::default()), formula)
//!     .vary("cap", [25.0, 50.0, 100.0].map(Setting::Number))
//!     .require("wait_seconds.p95<=7200".parse()?)
//!     .run()?;
//! let best = tuning.best.expect("some cap is good enough");
//! assert!(best.summary.node_hours.total < tuning.baseline.summary.node_hours.total);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod constants;
mod ladder;
pub(crate) mod plans;
mod ranking;
mod search;
mod space;
mod team;
mod trial;

use std::time::Duration;

pub(crate) use constants::Rebuild;
pub(crate) use ranking::{Objective, TOLERANCE, Veto, unbeaten};
pub use space::Setting;
pub(crate) use space::constants;

use crate::formula::source::Source;
use crate::formula::{Formula, FormulaError};
use crate::pool::Pool;
use crate::sim::{Condition, Figure, Simulation, SimulationError, Summary};
use constants::Constants;
use ranking::Ranking;
use search::Search;
use space::{Axis, Space};

pub(crate) const DEFAULT_BUDGET: usize = 400;
pub(crate) const MAX_CANDIDATES: usize = 100_000;

/// Why a search could not be run.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum TuneError {
    /// What is to be varied does not suit the formula, or is past a limit; the text says how.
    #[error("{0}")]
    Space(String),
    /// The formula does not compile.
    #[error(transparent)]
    Formula(#[from] FormulaError),
    /// The formula cannot be simulated as it stands.
    #[error(transparent)]
    Simulation(#[from] SimulationError),
}

/// One choice of values, and its run.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Candidate {
    /// Each varied constant, with its value.
    pub values: Vec<(String, Setting)>,
    /// The evaluation interval.
    pub interval: Duration,
    /// The formula with these values, its comments and layout as they were.
    pub formula: String,
    /// Its run.
    pub summary: Summary,
    pub(crate) pools: Vec<Pool>,
}

/// What a search found.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Tuning {
    /// The formula as it was given.
    pub baseline: Candidate,
    /// The cheapest candidate that meets every condition.
    pub best: Option<Candidate>,
    /// When there is no best, the candidate that came nearest.
    pub nearest_miss: Option<Candidate>,
    /// The candidates that no other beats on both cost and one figure, cheapest first. That is the first wait or
    /// makespan that a condition bounds, or else the peak of nodes if one bounds that, or else the p95 wait.
    pub front: Vec<Candidate>,
    /// How many candidates were simulated.
    pub tried: usize,
    /// Whether those were all there are.
    pub is_exhaustive: bool,
    pub(crate) objective: Objective,
    /// What the front weighs against the price.
    pub(crate) front_figure: Figure,
    /// Whether the VM size was among what was varied.
    pub(crate) picks_node: bool,
    /// How many candidates each veto ruled out.
    pub(crate) vetoed: Vec<(Veto, usize)>,
}

/// Searches for the least cost, or the fewest node-hours where a price is missing.
///
/// A candidate never wins if it leaves runnable tasks unfinished, loses a task that the
/// baseline finishes, or ends with more nodes than the baseline. The search uses every core,
/// and gives the same answer on any number of them.
#[derive(Clone, Debug)]
pub struct Tuner<'a> {
    simulation: Simulation<'a>,
    source: Source,
    axes: Vec<Axis>,
    intervals: Option<Vec<Duration>>,
    /// Each is all of the simulation's pools, with other nodes.
    node_choices: Vec<Vec<Pool>>,
    conditions: Vec<Condition>,
    budget: usize,
}

impl<'a> Tuner<'a> {
    /// A search of this formula's constants. It is seeded by the simulation's seed.
    pub fn new(simulation: Simulation<'a>, formula: &str) -> Self {
        Self::of_source(simulation, Source::plain(formula))
    }

    pub(crate) fn of_source(simulation: Simulation<'a>, source: Source) -> Self {
        let node_choices = vec![simulation.pools.clone()];
        let budget = DEFAULT_BUDGET;
        Self { simulation, source, axes: Vec::new(), intervals: None, node_choices, conditions: Vec::new(), budget }
    }

    pub(crate) fn vary_nodes(self, node_choices: Vec<Vec<Pool>>) -> Self {
        Self { node_choices, ..self }
    }

    /// Tries these values for a variable's first assignment.
    #[must_use]
    pub fn vary(self, name: &str, values: impl IntoIterator<Item = Setting>) -> Self {
        self.vary_any(name, None, values)
    }

    /// A template's variable comes with its full name and its present value, and needs a [`Rebuild`].
    pub(crate) fn vary_any(
        mut self,
        name: &str,
        variable: Option<(String, Option<Setting>)>,
        values: impl IntoIterator<Item = Setting>,
    ) -> Self {
        let values = values.into_iter().take(MAX_CANDIDATES + 1).collect();
        self.axes.push(Axis { name: name.to_owned(), values, variable });
        self
    }

    /// Tries these evaluation intervals.
    #[must_use]
    pub fn vary_interval(self, intervals: impl IntoIterator<Item = Duration>) -> Self {
        Self { intervals: Some(intervals.into_iter().take(MAX_CANDIDATES + 1).collect()), ..self }
    }

    /// Adds a condition that the best candidate must meet.
    #[must_use]
    pub fn require(mut self, condition: Condition) -> Self {
        self.conditions.push(condition);
        self
    }

    /// The most candidates to simulate, up to 100,000. A space within it is searched whole. Default 400.
    #[must_use]
    pub fn budget(self, budget: usize) -> Self {
        Self { budget, ..self }
    }

    /// Runs the search.
    pub fn run(&self) -> Result<Tuning, TuneError> {
        self.run_watched(&|_| {}, None)
    }

    /// `on_candidate` is called after each simulation, with the number that are planned.
    pub(crate) fn run_watched(
        &self,
        on_candidate: &(impl Fn(usize) + Sync),
        rebuild: Option<&mut Rebuild<'_>>,
    ) -> Result<Tuning, TuneError> {
        let formula = Formula::compile(self.source.text())?;
        let space =
            Space::new(&self.source, &self.axes, self.intervals.as_deref(), self.node_choices.len(), self.budget)?;
        let baseline = self.baseline(&formula, &space)?;
        let objective = self.objective(&formula, rebuild.is_some())?;
        let ranking =
            Ranking::new(objective, &self.conditions, Some(&baseline.summary), &baseline.summary, self.picks_node());

        let size = search::size(&space.lengths());
        let on_trial = || on_candidate(size.min(self.budget));
        let mut family = Constants::new(&space, &self.source, &self.simulation, &self.node_choices, rebuild)?;
        let Simulation { seed, cancellation, .. } = self.simulation;
        let search = Search { ranking, budget: self.budget, seed, cancellation, on_trial: &on_trial };
        let results = search.run(&mut family)?;

        let scores = &results.scores;
        let leader = results.leaders.last().filter(|&leader| scores[leader].has_run());
        let (winner, near_miss): (Vec<_>, Vec<_>) = leader.into_iter().partition(|&leader| scores[leader].wins());
        let front: Vec<_> = ranking::front(scores).into_iter().map(|(point, _)| point).collect();
        let count_vetoed = |veto: Veto| scores.values().filter(|score| score.veto == Some(veto)).count();
        Ok(Tuning {
            best: family.candidates(&winner)?.pop(),
            nearest_miss: family.candidates(&near_miss)?.pop(),
            front: family.candidates(&front)?,
            vetoed: Veto::ALL.map(|veto| (veto, count_vetoed(veto))).into(),
            tried: scores.len(),
            is_exhaustive: scores.len() == size,
            objective,
            front_figure: ranking.front_figure,
            picks_node: self.picks_node(),
            baseline,
        })
    }

    fn baseline(&self, formula: &Formula, space: &Space) -> Result<Candidate, TuneError> {
        let pools = &self.simulation.pools;
        let formulas = vec![formula.clone(); pools.len()];
        Ok(Candidate {
            values: space.baseline_values(),
            interval: pools[0].interval,
            formula: formula.text().to_owned(),
            summary: self.simulation.run_routed(&self.simulation.routings()?, &formulas, &mut ())?,
            pools: pools.clone(),
        })
    }

    /// Whether the VM size is among what is varied.
    fn picks_node(&self) -> bool {
        let own_size = &self.simulation.pools[0].vm_size;
        self.node_choices.iter().any(|pools| pools[0].vm_size != *own_size)
    }

    /// A template may change whatever it fills into the formula, so all of that counts as varied.
    fn objective(&self, formula: &Formula, has_template: bool) -> Result<Objective, TuneError> {
        let mut varied: Vec<_> =
            self.axes.iter().flat_map(|axis| self.source.places_of(&axis.name)).flatten().collect();
        if has_template {
            varied.extend(self.source.filled().map(|(_, span)| span));
        }
        let every_pool: Vec<Pool> = self.node_choices.iter().flatten().chain(&self.simulation.pools).cloned().collect();
        match Objective::new(formula, &every_pool, &varied) {
            Objective::NodeHours if self.picks_node() => Err(TuneError::Space(
                "VM sizes are compared by cost, and one lacks the price of a kind of node that the formula asks for, \
                 dedicated or spot"
                    .to_owned(),
            )),
            objective => Ok(objective),
        }
    }
}

impl Candidate {
    /// The value of a setting that a search can vary, by its key in pool TOML.
    pub(crate) fn setting(&self, key: &str) -> String {
        let pool = &self.pools[0];
        match key {
            "interval" => Setting::Interval(self.interval).to_string(),
            "slots" => pool.slots.to_string(),
            "fill" => pool.fill.name().to_owned(),
            _ => pool.vm_size.as_deref().map_or("none".to_owned(), crate::base::words::excerpt),
        }
    }
}
