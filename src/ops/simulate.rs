//! One formula on one workload.

use super::context::{Context, Note};
use super::error::Error;
use super::load::formulas::{self, FormulaInput};
use super::load::pools::PoolOptions;
use super::simulation::{Experiment, Run, Setup, SimulationOptions};
use crate::sim::observer::Observer;

#[derive(Clone, Debug, Default)]
pub struct SimulateRequest {
    /// Exactly one.
    pub formulas: Vec<FormulaInput>,
    pub pool: PoolOptions,
    pub simulation: SimulationOptions,
}

#[derive(Debug)]
pub struct SimulateResponse {
    pub run: Run,
    pub setup: Setup,
    pub notes: Vec<Note>,
}

pub fn run(
    request: SimulateRequest,
    context: &mut Context<'_>,
    observer: &mut impl Observer,
) -> Result<SimulateResponse, Error> {
    let (loaded, description) = formulas::load_one(&request.formulas, &request.pool, context)?;
    let formula = loaded.compile(&[])?;
    let experiment = Experiment::load(request.simulation, std::slice::from_ref(&formula), description, context)?;
    let run = experiment.run(loaded.name(), &formula, context.monitor, observer)?;
    Ok(SimulateResponse { run, setup: experiment.setup, notes: context.take_notes() })
}
