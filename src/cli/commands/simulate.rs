use std::path::PathBuf;

use clap::Args;

use crate::cli::Ending;
use crate::cli::console::{Console, progress_bar};
use crate::cli::files::Output;
use crate::cli::formulas::Formulas;
use crate::cli::options::{Format, PoolOptions};
use crate::cli::simulation::{self, SimulationOptions};
use crate::report::logs::{EventLog, Timeline};
use crate::report::{self, html, summary};

/// Simulate a pool under a formula: what it costs, how long tasks wait, what goes wrong
#[derive(Args)]
#[command(after_help = "Example:\n  poolcast simulate examples/queue.formula --workload daily --slots 4 --price 0.20 \
                        --report run.html")]
pub(crate) struct Simulate {
    #[command(flatten)]
    formula: Formulas,
    /// Write what happened to each node, as CSV
    #[arg(long, value_name = "FILE")]
    events: Option<PathBuf>,
    /// Write the state of the pool every 30 seconds, as CSV
    #[arg(long, value_name = "FILE")]
    timeline: Option<PathBuf>,
    #[command(flatten)]
    options: SimulationOptions,
    #[command(flatten)]
    pool: PoolOptions,
}

impl Simulate {
    pub(in crate::cli) fn run(&self, console: &mut Console) -> Ending {
        let (loaded, description) = self.formula.load_one(&self.pool, console)?;
        let formula = loaded.compile(self.options.format, console)?;
        let (workload, setup) = self.options.load(std::slice::from_ref(&formula), &description, console)?;
        let (events, timeline) = (console.output(self.events.as_deref())?, console.output(self.timeline.as_deref())?);
        let report = console.output(self.options.report.as_deref())?;

        let draft = |output: &Option<Output>| output.as_ref().map(Output::draft).transpose();
        let mut logs = (draft(&events)?.map(EventLog::new), draft(&timeline)?.map(Timeline::new));
        let simulation = self.options.simulation(&workload, &description.pool);
        let run = self.options.run(
            &simulation,
            loaded.name(),
            &formula,
            &progress_bar(workload.tasks().len(), "tasks"),
            &mut (&mut logs.0, &mut logs.1),
        )?;

        console.print(&match self.options.format {
            Format::Text => summary::text(&run, &setup),
            Format::Json => report::json(&run.summary),
            Format::Csv => summary::csv(&[], [(Vec::new(), &run.summary)]),
        });
        if self.options.format != Format::Text {
            simulation::warn_of_unschedulable(&run.summary, console);
        }
        events.zip(logs.0).map(|(output, log)| output.commit(log.finish())).transpose()?;
        timeline.zip(logs.1).map(|(output, log)| output.commit(log.finish())).transpose()?;
        report.map(|report| report.write(&html::simulation(&run, &setup, &console.remarks))).transpose()?;
        // The process is about to end, and freeing a million ids one by one would only delay that.
        std::mem::forget(workload);
        Ok(self.options.check(&run, console))
    }
}
