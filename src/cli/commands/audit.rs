use std::path::PathBuf;

use clap::Args;

use crate::audit::{Verdict, audit};
use crate::cli::Ending;
use crate::cli::console::{Console, Failure};
use crate::cli::files::{self, DATA_LIMIT};
use crate::cli::options::{Format, PoolOptions};
use crate::input::read_node_events;
use crate::pool::Timers;
use crate::report::{self, audit as text};

/// Say whether each node was stopped and deleted when the policy says
#[derive(Args)]
#[command(after_help = "Example:\n  poolcast audit --events events.csv --pool autoscale.json")]
pub(crate) struct Audit {
    /// A CSV with the columns time, node and event
    #[arg(long, value_name = "FILE")]
    events: PathBuf,
    /// How to print the results
    #[arg(long, value_enum, default_value_t, ignore_case = true)]
    format: Format,
    #[command(flatten)]
    pool: PoolOptions,
}

impl Audit {
    pub(in crate::cli) fn run(&self, console: &mut Console) -> Ending {
        let pool = self.pool.describe_alone(console)?.0.pool;
        let name = files::name_of(&self.events);
        let events = read_node_events(&console.read(&self.events, DATA_LIMIT)?)
            .map_err(|error| Failure::input(&name, &error))?;
        if pool.timers == Timers::default() {
            console.note(
                "the policy has no timers, so any removal counts as scaling down; give `autoscale.json` or TOML with \
                 `--pool`",
            );
        }
        let audit = audit(&events.value, &pool);
        audit.gaps.iter().for_each(|gap| console.note(format!("{name}: {gap}")));
        let printed = match self.format {
            Format::Text => text::text(&audit, pool.timers),
            Format::Json => report::json(&text::to_json(&audit, pool.timers, &console.remarks)),
            Format::Csv => text::csv(&audit),
        };
        console.print(&printed);
        Ok(audit.removals.iter().all(|removal| removal.verdict != Verdict::Unexplained))
    }
}
