use clap::Args;
use rayon::prelude::*;

use crate::cli::Ending;
use crate::cli::console::{Console, Failure, progress_bar};
use crate::cli::formulas::{Formulas, Loaded};
use crate::cli::options::{Format, PoolOptions};
use crate::cli::simulation::{self, SimulationOptions};
use crate::formula::Formula;
use crate::report::summary::Run;
use crate::report::{self, comparison, html};

const MOST_FORMULAS: usize = 20;

/// Simulate several formulas on the same workload, pool and seed
#[derive(Args)]
#[command(after_help = "Example:\n  poolcast compare examples/queue.formula examples/working-hours.formula \
                        --workload daily --slots 4")]
pub(crate) struct Compare {
    #[command(flatten)]
    formulas: Formulas,
    #[command(flatten)]
    options: SimulationOptions,
    #[command(flatten)]
    pool: PoolOptions,
}

impl Compare {
    pub(in crate::cli) fn run(&self, console: &mut Console) -> Ending {
        if !(2..=MOST_FORMULAS).contains(&self.formulas.0.len()) {
            return Err(Failure::usage(format!(
                "give from 2 to {MOST_FORMULAS} formulas; `poolcast simulate` takes one"
            )));
        }
        let (loaded, description) = self.formulas.load(&self.pool, console)?;
        note_differing_pools(&loaded, console);
        let formulas: Vec<Formula> =
            loaded.iter().map(|formula| formula.compile(self.options.format, console)).collect::<Result<_, _>>()?;
        let (workload, setup) = self.options.load(&formulas, &description, console)?;
        let report = console.output(self.options.report.as_deref())?;

        let simulation = self.options.simulation(&workload, &description.pool);
        let bar = progress_bar(workload.tasks().len() * formulas.len(), "tasks");
        let run = |(index, formula): (usize, &Formula)| {
            let name = loaded[index].name();
            let is_shared = loaded.iter().filter(|other| other.name() == name).count() > 1;
            let name = if is_shared { format!("{name} {}", index + 1) } else { name.to_owned() };
            self.options.run(&simulation, &name, formula, &bar, &mut ())
        };
        let runs: Vec<Run> = formulas.par_iter().enumerate().map(run).collect::<Result<_, _>>()?;
        drop(bar);

        console.print(&match self.options.format {
            Format::Text => comparison::text(&runs, &setup),
            Format::Json => report::json(&comparison::to_json(&runs, &description.pool)),
            Format::Csv => comparison::csv(&runs),
        });
        if self.options.format != Format::Text {
            simulation::warn_of_unschedulable(&runs[0].summary, console);
        }
        report.map(|report| report.write(&html::comparison(&runs, &setup, &console.remarks))).transpose()?;
        Ok(runs.iter().filter(|run| !self.options.check(run, console)).count() == 0)
    }
}

fn note_differing_pools(formulas: &[Loaded], console: &mut Console) {
    let settings = || {
        formulas
            .iter()
            .flat_map(|formula| formula.host.found.settings.iter().map(move |setting| (formula.name(), setting)))
    };
    for (name, setting) in settings().filter(|(_, setting)| ["slots", "interval", "fill"].contains(&setting.key)) {
        if let Some((first, _)) = settings()
            .find(|(_, other)| other.key == setting.key)
            .filter(|(_, first)| !first.value.eq_ignore_ascii_case(&setting.value))
        {
            console.note(format!(
                "all formulas run on one pool, so the {} of {first} applies, and not that of {name}",
                setting.key
            ));
        }
    }
}
