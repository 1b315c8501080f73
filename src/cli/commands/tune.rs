use std::path::{Path, PathBuf};
use std::time::Duration;

use clap::Args;
use indicatif::ProgressBar;
use serde_json::json;

use crate::base::time::Length;
use crate::base::words::counted;
use crate::cli::console::{Console, Failure, progress_bar};
use crate::cli::files::Output;
use crate::cli::formulas::{Formulas, Loaded};
use crate::cli::options::{self, Format, PoolOptions};
use crate::cli::simulation::{self, SimulationOptions};
use crate::cli::{Ending, vary};
use crate::formula::Formula;
use crate::input::{pools, values};
use crate::pool::{Pool, Workload};
use crate::report::check::shell_command;
use crate::report::summary::Run;
use crate::report::tuning::{self as text, Search};
use crate::report::{self, html};
use crate::tune::{self, Candidate, DEFAULT_BUDGET, Setting, Tuner};

/// Search a formula's constants for the least cost that meets every --require
#[derive(Args)]
#[command(after_help = "Example:\n  poolcast tune examples/queue.formula --workload daily --slots 4 --vary \
                        maxNodes=1..20 --require 'wait_seconds.p95<=1200'")]
pub(crate) struct Tune {
    #[command(flatten)]
    formula: Formulas,
    /// Values to try: NAME=1..50, NAME=10..200:10, NAME=2,4,8 or NAME=5m..30m; @interval is the evaluation interval
    #[arg(long = "vary", value_name = "NAME=VALUES", value_parser = vary::parse_axis)]
    axes: Vec<(String, Vec<Setting>)>,
    /// The most candidates to simulate; a space within it is searched whole
    #[arg(long, value_name = "N", default_value_t = DEFAULT_BUDGET)]
    budget: usize,
    /// Tune on the earlier tasks, and report on this share of later ones
    #[arg(long, value_name = "SHARE", num_args = 0..=1, default_missing_value = "0.3", value_parser = parse_share)]
    holdout: Option<f64>,
    /// Write the formula with the best values, its comments and layout as they were
    #[arg(long, value_name = "FILE")]
    output: Option<PathBuf>,
    #[command(flatten)]
    options: SimulationOptions,
    #[command(flatten)]
    pool: PoolOptions,
}

fn parse_share(text: &str) -> Result<f64, String> {
    let share = text
        .strip_suffix('%')
        .map_or_else(|| values::number(text), |percent| values::number(percent).map(|percent| percent / 100.0));
    share
        .ok()
        .filter(|share| 0.0 < *share && *share < 1.0)
        .ok_or("write a share between 0 and 1, such as `0.3` or `30%`".to_owned())
}

impl Tune {
    pub(in crate::cli) fn run(&self, console: &mut Console) -> Ending {
        let (loaded, description) = self.formula.load_one(&self.pool, console)?;
        let formula = loaded.compile(self.options.format, console)?;
        if self.axes.is_empty() {
            return self.list_constants(&loaded, console);
        }
        let (workload, mut setup) = self.options.load(&[formula], &description, console)?;
        let report = console.output(self.options.report.as_deref())?;
        // The tuned formula may take the place of the one that was read, but of no other input.
        let replaces_formula = self.output.as_ref().and_then(|path| path.canonicalize().ok())
            == self.formula.0[0].path().and_then(|path| path.canonicalize().ok());
        let output = if replaces_formula {
            self.output.as_deref().map(Output::new).transpose()?
        } else {
            console.output(self.output.as_deref())?
        };
        let parts = self.holdout.map(|share| split(&workload, share)).transpose()?;
        let (seen, pool) = (parts.as_ref().map_or(&workload, |[earlier, _]| earlier), &description.pool);
        if parts.is_some() {
            setup.origin = format!("the first {} of {}", counted(seen.tasks().len(), "task"), setup.origin);
        }

        let mut search = self.search(&loaded, seen, pool)?;
        let rerun = |name: &str, candidate: &Candidate, workload: &Workload| {
            let simulation = self.options.simulation(workload, &Pool { interval: candidate.interval, ..pool.clone() });
            let formula = Formula::compile(&candidate.formula).map_err(Failure::usage)?;
            self.options.run(&simulation, name, &formula, &ProgressBar::hidden(), &mut ())
        };
        if let Some(([_, later], best)) = parts.as_ref().zip(search.tuning.best.as_ref()) {
            search.holdout =
                Some([rerun("", &search.tuning.baseline, later)?.summary, rerun("", best, later)?.summary]);
        }

        console.print(&match self.options.format {
            Format::Text => search.text(loaded.name(), &setup),
            Format::Json => report::json(&search.to_json()),
            Format::Csv => search.csv(),
        });
        if self.options.format != Format::Text {
            simulation::warn_of_unschedulable(&search.tuning.baseline.summary, console);
            console.tell(&format!("{}\n", search.verdict()[0]));
        }
        if let Some(report) = report {
            let candidates = [("baseline", &search.tuning.baseline)].into_iter().chain(search.leader());
            let runs: Vec<Run> =
                candidates.map(|(name, candidate)| rerun(name, candidate, seen)).collect::<Result<_, _>>()?;
            report.write(&html::tuning(loaded.name(), &search, &runs, &setup, &console.remarks))?;
        }
        let would_lose_better = replaces_formula && search.is_baseline_cheaper();
        match (output.zip(self.output.as_deref()), search.tuning.best.as_ref().filter(|_| !would_lose_better)) {
            (Some((output, path)), Some(best)) => {
                output.write(&self.written_form(&loaded, best, path)?)?;
                if best.interval != pool.interval {
                    console.note(format!(
                        "{} does not hold the new interval; set it on the pool, or pass `--interval {}`",
                        path.display(),
                        Setting::Interval(best.interval)
                    ));
                }
            }
            (Some((_, path)), None) => console.note(format!("{} was not written", path.display())),
            (None, _) => {}
        }
        Ok(search.tuning.best.is_some())
    }

    fn search(&self, loaded: &Loaded, workload: &Workload, pool: &Pool) -> Result<Search<'_>, Failure> {
        let mut tuner =
            Tuner::of_source(self.options.simulation(workload, pool), loaded.source.clone()).budget(self.budget);
        let mut intervals: Vec<Duration> = Vec::new();
        for (name, values) in &self.axes {
            match name.as_str() {
                "interval" | "@interval" if loaded.source.places_of(name).is_err() => {
                    intervals.extend(vary::intervals(values))
                }
                _ => tuner = tuner.vary(name, values.iter().copied()),
            }
        }
        intervals.iter().try_for_each(|&interval| options::require_azure_interval(Length::from(interval)))?;
        let varies_interval = !intervals.is_empty();
        tuner = if varies_interval { tuner.vary_interval(intervals) } else { tuner };
        let bar = progress_bar(self.budget, "candidates");
        let tuning = self.options.conditions.iter().copied().fold(tuner, Tuner::require).run_watched(&|planned| {
            bar.set_length(planned as u64);
            bar.inc(1);
        });
        Ok(Search {
            tuning: tuning.map_err(Failure::usage)?,
            conditions: &self.options.conditions,
            varies_interval,
            holdout: None,
        })
    }

    /// The whole template if the output is named like it, and otherwise the formula alone.
    fn written_form(&self, loaded: &Loaded, best: &Candidate, path: &Path) -> Result<String, Failure> {
        let is_in_template = !loaded.host.found.names.is_empty();
        let Some(input) =
            self.formula.0[0].path().filter(|input| is_in_template && input.extension() == path.extension())
        else {
            return Ok(best.formula.clone());
        };
        let edited = best.applied_to(&loaded.source).map_err(Failure::Usage)?.edited_host();
        let reread = self
            .pool
            .parse(input, &edited, |text, context| {
                pools::choose(pools::read_formulas(text, context)?, self.pool.pool_id.as_deref())
            })
            .ok();
        match reread.and_then(|found| found.formula).is_some_and(|source| source.text() == best.formula) {
            true => Ok(edited),
            false => Err(Failure::usage(format!(
                "the new values cannot be written into a copy of {}; name the output `….formula` to get the formula \
                 alone",
                loaded.name()
            ))),
        }
    }

    fn list_constants(&self, loaded: &Loaded, console: &mut Console) -> Ending {
        let constants = tune::constants(&loaded.source);
        let mut words: Vec<String> =
            std::env::args_os().skip(1).map(|word| word.to_string_lossy().into_owned()).collect();
        let axes: Vec<String> = constants.iter().take(3).map(|(name, value)| vary::suggestion(name, *value)).collect();
        words.extend(
            axes.iter()
                .map(String::as_str)
                .chain(axes.is_empty().then_some("@interval=5m,10m,15m"))
                .flat_map(|axis| ["--vary", axis])
                .map(str::to_owned),
        );
        if !self.options.has_tasks() {
            words.extend(["--workload", "daily"].map(str::to_owned));
        }
        if self.options.conditions.is_empty() {
            words.extend(["--require", "wait_seconds.p95<=1200"].map(str::to_owned));
        }
        let command = shell_command(["poolcast"].into_iter().chain(words.iter().map(String::as_str)));
        console.print(&match self.options.format {
            Format::Json => {
                let constants: serde_json::Map<_, _> =
                    constants.into_iter().map(|(name, value)| (name, text::setting_json(value))).collect();
                report::json(&json!({ "constants": constants, "command": command }))
            }
            _ if constants.is_empty() => {
                format!(
                    "The formula has no named constants; give a number a name, as in `cap = 20;`. To tune the \
                     interval:\n  {command}\n"
                )
            }
            _ => format!(
                "{}\nName the ones to search with --vary, for example:\n  {command}\n",
                text::constants(&constants)
            ),
        });
        Ok(true)
    }
}

fn split(workload: &Workload, share: f64) -> Result<[Workload; 2], Failure> {
    let count = workload.tasks().len();
    let earlier = count - (count as f64 * share).round() as usize;
    if earlier == 0 || earlier == count {
        return Err(Failure::usage(format!(
            "`--holdout` cannot split {} so that both parts have some",
            counted(count, "task")
        )));
    }
    workload.split_at(earlier).map_err(Failure::usage)
}
