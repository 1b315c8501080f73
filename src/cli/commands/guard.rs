use std::time::{Duration, Instant};

use clap::Args;

use crate::cli::account::{AccountArgs, SIGNING_IN};
use crate::cli::arguments::Format;
use crate::cli::console::Console;
use crate::cli::interrupt::Stop;
use crate::ops::account::Failure;
use crate::ops::guard::{Action, Guard, Round};
use crate::ops::{self, Error};
use crate::report::{self, guard};

/// Between rounds, on the service's clock.
const PAUSE: Duration = Duration::from_mins(1);
/// In real time: before the speed of that clock is known, and at the least.
const FIRST_PAUSE: Duration = Duration::from_millis(200);
const SHORTEST_PAUSE: Duration = Duration::from_millis(10);
/// How often, and how far apart, it tries to take the override away from a pool that is being resized.
const RELEASES: (u32, Duration) = (60, Duration::from_secs(1));

/// Watch a live pool for tasks that can never run, and keep them from holding nodes
#[derive(Args)]
#[command(after_help = format!("{SIGNING_IN}\n\nExample:\n  poolcast guard --pool-id render --once"))]
pub(crate) struct GuardArgs {
    /// Look once, and exit with 1 if a task can never run
    #[arg(long)]
    once: bool,
    /// Append an override to the pool's formula that holds the target without those tasks; it expires by itself
    #[arg(long)]
    correct: bool,
    /// How to print the results; while watching, JSON has a line for each change
    #[arg(long, value_enum, default_value_t, ignore_case = true)]
    format: Format,
    #[command(flatten)]
    account: AccountArgs,
}

/// Prints each part of a round only when it has changed.
struct Log<'a> {
    console: &'a Console,
    format: Format,
    last: [String; 4],
}

impl Log<'_> {
    fn add(&mut self, round: &Round) {
        let parts = match self.format {
            Format::Text => [guard::tasks(round), guard::targets(round), guard::action(round)],
            Format::Json => [guard::to_json(round).to_string() + "\n", String::new(), String::new()],
            Format::Csv => [guard::csv(round), String::new(), String::new()],
        };
        let time = round.time.unwrap_or_else(crate::azure::now);
        for (part, last) in parts.into_iter().zip(&mut self.last) {
            if part != *last && !part.is_empty() {
                self.console.print(&if self.format == Format::Text { format!("{time} {part}") } else { part.clone() });
            }
            *last = part;
        }
        self.warn(guard::warnings(round));
    }

    /// It also flushes what was printed.
    fn warn(&mut self, warnings: String) {
        self.console.tell(if warnings == self.last[3] { "" } else { &warnings });
        self.last[3] = warnings;
    }
}

impl GuardArgs {
    pub(in crate::cli) fn run(&self, console: &Console) -> Result<bool, Error> {
        let client = self.account.client(console)?;
        let guard = Guard { account: &client, pool_id: &self.account.pool_id, corrects: self.correct };
        if !self.once {
            let (stop, mut log) = (Stop::listen()?, Log { console, format: self.format, last: Default::default() });
            client.retry_until(Some(stop.flag()));
            watch(&guard, &stop, &mut log)?;
            client.retry_until(None);
            return if self.correct { release(&guard, console) } else { Ok(true) };
        }
        let round = guard.round()?;
        console.print(&match self.format {
            Format::Text => guard::tasks(&round) + &guard::targets(&round) + &guard::action(&round),
            Format::Json => report::json(&guard::to_json(&round)),
            Format::Csv => guard::csv(&round),
        });
        console.tell(&(guard::warnings(&round) + guard::parting_note(&round)));
        Ok(round.stuck.is_empty())
    }
}

/// Until Ctrl-C. What is wrong from the start is an error, and what goes wrong later a warning.
fn watch(guard: &Guard<'_>, stop: &Stop, log: &mut Log<'_>) -> Result<(), Error> {
    let first = guard.round()?;
    let started = Instant::now();
    log.add(&first);
    if matches!(first.action, Action::Refused(_)) {
        return Err(Error::usage("the pool cannot be corrected; without `--correct` it can still be watched"));
    }
    let (mut start, mut pause) = (first.time.map(|time| (time, started)), FIRST_PAUSE);
    while !stop.comes_within(pause) {
        match guard.round() {
            Ok(round) => {
                pause = round.time.map_or(PAUSE, |time| paced(*start.get_or_insert((time, Instant::now())), time));
                log.add(&round);
            }
            Err(failure @ Failure { status: Some(404), .. }) => return Err(failure.into()),
            Err(failure) => log.warn(format!("warning: the pool cannot be read for now: {failure}\n")),
        }
    }
    Ok(())
}

/// `PAUSE` in real time. It is shorter where the service's clock runs fast, as that of `serve` can.
fn paced((service_start, real_start): (ops::Instant, Instant), now: ops::Instant) -> Duration {
    let speed = (now - service_start).seconds() / real_start.elapsed().as_secs_f64();
    if speed > 1.0 { PAUSE.div_f64(speed).max(SHORTEST_PAUSE) } else { PAUSE }
}

fn release(guard: &Guard<'_>, console: &Console) -> Result<bool, Error> {
    let left = |reason: &str| {
        Error::usage(format!(
            "an override may be left in the pool's formula, where it has no effect after three intervals: {reason}"
        ))
    };
    let mut tries = 0;
    loop {
        let round = guard.release().map_err(|failure| left(&failure.to_string()))?;
        tries += 1;
        match &round.action {
            Action::Postponed(reason) if tries == 1 => {
                console.tell(&format!(
                    "waiting up to a minute to take the override away, unless Ctrl-C comes again: {reason}\n"
                ));
            }
            Action::Postponed(_) if tries <= RELEASES.0 => {}
            Action::Postponed(reason) | Action::Refused(reason) => return Err(left(reason)),
            _ => {
                console.tell(&guard::action(&round));
                return Ok(true);
            }
        }
        std::thread::sleep(RELEASES.1);
    }
}
