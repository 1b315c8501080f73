//! Several formulas on the same workload, pool and seed.

use super::context::{Context, Note};
use super::error::Error;
use super::load::formulas::{self, FormulaInput, LoadedFormula};
use super::load::pools::PoolOptions;
use super::simulation::{Experiment, Floor, Run, Setup, SimulationOptions};
use crate::base::parallel;
use crate::formula::Formula;

const MOST_FORMULAS: usize = 20;

#[derive(Clone, Debug, Default)]
pub struct CompareRequest {
    /// The first is the baseline.
    pub formulas: Vec<FormulaInput>,
    pub pool: PoolOptions,
    pub simulation: SimulationOptions,
}

#[derive(Debug)]
pub struct CompareResponse {
    pub runs: Vec<Run>,
    pub floor: Floor,
    pub setup: Setup,
    pub notes: Vec<Note>,
}

pub fn run(request: CompareRequest, context: &mut Context<'_>) -> Result<CompareResponse, Error> {
    if !(2..=MOST_FORMULAS).contains(&request.formulas.len()) {
        return Err(Error::usage(format!("give from 2 to {MOST_FORMULAS} formulas; `poolcast simulate` takes one")));
    }
    let (loaded, description) = formulas::load(&request.formulas, &request.pool, context)?;
    note_differing_pools(&loaded, context);
    let formulas: Vec<Formula> = loaded.iter().map(|formula| formula.compile(&[])).collect::<Result<_, _>>()?;
    let experiment = Experiment::load(request.simulation, &formulas, description, context)?;

    let (named, monitor): (Vec<_>, _) = (distinct_names(&loaded).into_iter().zip(formulas).collect(), context.monitor);
    let runs = parallel::map(&named, |(name, formula)| experiment.run(name, formula, monitor, &mut ()));
    let runs: Vec<Run> = runs.into_iter().collect::<Result<_, _>>()?;
    let floor = Floor::of(&runs[0].summary, experiment.pool());
    Ok(CompareResponse { runs, floor, setup: experiment.setup, notes: context.take_notes() })
}

/// A name that several formulas have gets each one's position.
fn distinct_names(formulas: &[LoadedFormula]) -> Vec<String> {
    let mut names = Vec::new();
    for (position, name) in (1..).zip(formulas.iter().map(LoadedFormula::name)) {
        let is_shared = formulas.iter().filter(|other| other.name() == name).count() > 1;
        names.push(if is_shared { format!("{name} {position}") } else { name.to_owned() });
    }
    names
}

fn note_differing_pools(formulas: &[LoadedFormula], context: &mut Context<'_>) {
    let mut firsts: Vec<(&str, &str, &str)> = Vec::new();
    for formula in formulas {
        for setting in &formula.host.spec.settings {
            if !["slots", "interval", "fill"].contains(&setting.key) {
                continue;
            }
            match firsts.iter().find(|&&(key, ..)| key == setting.key) {
                None => firsts.push((setting.key, &setting.value, formula.name())),
                Some((key, value, first)) if !value.eq_ignore_ascii_case(&setting.value) => context.note(format!(
                    "all formulas run on one pool, so the {key} of {first} applies, and not that of {}",
                    formula.name()
                )),
                Some(_) => {}
            }
        }
    }
}
