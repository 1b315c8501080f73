use std::path::PathBuf;

use clap::Args;

use crate::base::time::{Instant, Length, MAX_SPAN};
use crate::cli::Ending;
use crate::cli::console::{Console, Failure};
use crate::cli::formulas::Formulas;
use crate::cli::options::{Format, PoolOptions, parse_duration};
use crate::cli::recording::{self, RecordingOptions};
use crate::cli::tasks;
use crate::formula::results_of_failure;
use crate::metrics::Metric;
use crate::replay::{Recording, RecordingError};
use crate::report::evaluation::{self, Row, Tally};
use crate::report::html::{self, Replayed};
use crate::report::setup::Setup;
use crate::report::snippet;
use crate::report::tracks::{Track, Tracks};

/// Each evaluation's JSON lists only so many, or a long replay would repeat them without end.
const MISFITS_REPEATED: usize = 100;

/// Evaluate a formula at every interval across a recording
#[derive(Args)]
#[command(after_help = "Example:\n  poolcast replay examples/queue.formula --samples examples/morning.csv --slots 4")]
pub(crate) struct ReplayCommand {
    #[command(flatten)]
    formula: Formulas,
    /// Go on for this long [default: through the newest recorded time]
    #[arg(long, value_name = "D", value_parser = parse_duration)]
    duration: Option<Length>,
    /// Write a report that opens in a browser
    #[arg(long, value_name = "FILE.html")]
    report: Option<PathBuf>,
    /// How to print the results
    #[arg(long, value_enum, default_value_t, ignore_case = true)]
    format: Format,
    #[command(flatten)]
    recording: RecordingOptions,
    #[command(flatten)]
    pool: PoolOptions,
}

impl ReplayCommand {
    pub(in crate::cli) fn run(&self, console: &mut Console) -> Ending {
        let (loaded, mut description) = self.formula.load_one(&self.pool, console)?;
        let formula = loaded.compile(self.format, console)?;
        let (recording, origin) = self.recording.load(&mut description, console)?;
        let report = console.output(self.report.as_deref())?;
        let (first, anchor, last) = self.times(&recording)?;
        let misfits =
            recording.tasks.as_ref().map(|tasks| tasks::misfits(tasks, &recording.pool, console)).unwrap_or_default();
        tasks::warn_of_misfits(&misfits, &recording.pool, console);
        let mut replay = self.recording.begin(formula.evaluator(), &recording, first, anchor, console)?;
        console.note(
            "metrics stay as recorded, whatever the targets are; `poolcast simulate` lets the nodes work off the queue",
        );

        let (mut tally, mut tracks) = (Tally { last: description.targets, ..Tally::default() }, Tracks::default());
        console.print(match self.format {
            Format::Text => evaluation::TEXT_HEADER,
            Format::Csv => evaluation::CSV_HEADER,
            Format::Json => "{\"evaluations\":[",
        });
        for at in first.every(description.pool.interval.into(), last) {
            let outcome = replay.evaluate(at, tally.last);
            let results = (self.format == Format::Json)
                .then(|| outcome.as_ref().map_or_else(|_| results_of_failure(tally.last), ToString::to_string));
            let row = Row {
                at,
                targets: outcome.as_ref().map_or(tally.last, |outcome| outcome.targets()),
                ending: outcome.map(|outcome| outcome.deallocation_option()),
            };
            console.print(&match results {
                Some(results) => {
                    let known = &misfits[..misfits.partition_point(|misfit| misfit.submit <= at).min(MISFITS_REPEATED)];
                    format!(
                        "{}\n{}",
                        if at == first { "" } else { "," },
                        evaluation::to_json(at, &results, row.ending.as_ref().err(), known)
                    )
                }
                None if self.format == Format::Csv => row.csv(),
                None => row.text(),
            });
            recording::warn_of_empty_aggregate(&replay, at, &loaded, console);
            tracks.target.note(at, row.targets.total() as f64);
            if row.ending.is_err() {
                tracks.failures.note(at);
            }
            tally.add(row);
        }
        if let Some((_, error)) = &tally.first_failure {
            console.tell(&snippet::of_error(loaded.name(), &loaded.source, error));
        }
        match self.format {
            Format::Text => console.print(&tally.line()),
            Format::Json => console.print(&format!("\n],\"unschedulable\":{}}}\n", evaluation::misfits_json(&misfits))),
            Format::Csv => console.tell(&tally.line()),
        }
        if let Some(report) = report {
            tracks.target.note(last, tally.last.total() as f64);
            add_recorded_tracks(&mut tracks, |metric| recording.values(metric, first, last, anchor));
            let replayed = Replayed {
                name: loaded.name(),
                formula: formula.text(),
                span: (first, last),
                tally: &tally,
                tracks: &tracks,
            };
            report.write(&html::replay(
                &replayed,
                &Setup { description: &description, origin, seed: self.recording.tasks.seed },
                &console.remarks,
            ))?;
        }
        Ok(tally.failed == 0)
    }

    /// The first evaluation, the last sample of a stated list, and the end.
    fn times(&self, recording: &Recording) -> Result<(Instant, Instant, Instant), Failure> {
        let (first, newest) = match (recording.span(), recording.longest_list(), self.duration) {
            (Some(span), ..) => span,
            (None, None, None) => {
                return Err(Failure::usage(
                    "there is no recording to replay; give `--samples` or `--tasks`, or a `--duration` for steady \
                     metrics",
                ));
            }
            (None, list, _) => {
                let first = self.recording.start.unwrap_or_else(|| recording::now() - list.unwrap_or_default());
                (first, first + list.unwrap_or_default())
            }
        };
        let last = self.duration.map_or(newest, |duration| first + duration);
        if last - first > MAX_SPAN {
            Err(Failure::usage(RecordingError(first, last)))
        } else {
            Ok((first, newest, last))
        }
    }
}

fn add_recorded_tracks(tracks: &mut Tracks, values: impl Fn(Metric) -> Option<Vec<(Instant, f64)>>) {
    let track = |metric: Metric| values(metric).map(Track::from_iter);
    tracks.running = track(Metric::RunningTasks).unwrap_or_default();
    match track(Metric::ActiveTasks) {
        Some(queued) => tracks.queued = queued,
        None => tracks.pending = track(Metric::PendingTasks).unwrap_or_default(),
    }
    let kinds = [Metric::CurrentDedicatedNodes, Metric::CurrentLowPriorityNodes].into_iter().filter_map(values);
    let total = kinds
        .reduce(|sum, more| sum.into_iter().zip(more).map(|((time, sum), (_, more))| (time, sum + more)).collect());
    tracks.nodes = total.into_iter().flatten().collect();
}
