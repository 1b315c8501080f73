use std::path::PathBuf;

use clap::Args;

use crate::cli::arguments::{Format, FormulaArgs, PoolArgs, RecordingArgs, now};
use crate::cli::console::Console;
use crate::cli::files::Disk;
use crate::ops::replay::{self, ReplayRequest, ReplayStep};
use crate::ops::{Context, Error, Length, parse};
use crate::report::html;
use crate::report::replay::{csv_step, json_end, json_step, tally_line, text_step};

/// Evaluate a formula at every interval across a recording
#[derive(Args)]
#[command(after_help = "Example:\n  poolcast replay examples/queue.formula --samples examples/morning.csv --slots 4")]
pub(crate) struct ReplayArgs {
    #[command(flatten)]
    formula: FormulaArgs,
    /// Go on for this long [default: through the newest recorded time]
    #[arg(long, value_name = "D", value_parser = parse::duration)]
    duration: Option<Length>,
    /// Write a report that opens in a browser
    #[arg(long, value_name = "FILE.html")]
    report: Option<PathBuf>,
    /// How to print the results
    #[arg(long, value_enum, default_value_t, ignore_case = true)]
    format: Format,
    #[command(flatten)]
    recording: RecordingArgs,
    #[command(flatten)]
    pool: PoolArgs,
}

impl ReplayArgs {
    pub(in crate::cli) fn run(&self, disk: &Disk, console: &Console) -> Result<bool, Error> {
        let request = ReplayRequest {
            formulas: self.formula.read(disk),
            pool: self.pool.read(disk),
            recording: self.recording.read(disk),
            duration: self.duration,
            now: now(),
            wants_tracks: self.report.is_some() || console.is_a_call(),
        };
        let report = disk.output(self.report.as_deref())?;
        let render = match self.format {
            Format::Text => text_step,
            Format::Json => json_step,
            Format::Csv => csv_step,
        };
        let show = |step: &ReplayStep<'_>| {
            console.print(&render(step));
            console.keep_text(|| text_step(step));
        };
        let response = replay::run(request, &mut Context::new(disk, console), show)
            .inspect_err(|error| console.print_failure(error, self.format))?;

        if let Some((_, error)) = &response.tally.first_failure {
            console.tell_failure(&response.formula, error);
        }
        match self.format {
            Format::Text => console.print(&tally_line(&response.tally)),
            Format::Json => console.print(&json_end(&response)),
            Format::Csv => console.tell(&tally_line(&response.tally)),
        }
        console.keep_text(|| tally_line(&response.tally));
        console.report(report, || html::replay(&response))?;
        Ok(response.tally.failed == 0)
    }
}
