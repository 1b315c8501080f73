use std::path::PathBuf;

use clap::Args;

use crate::cli::arguments::{Format, PoolArgs};
use crate::cli::console::Console;
use crate::cli::files::{DATA_LIMIT, Disk};
use crate::ops::audit::{self, AuditRequest};
use crate::ops::{Context, Error};
use crate::report;

/// Say whether each node was stopped and deleted when the policy says
#[derive(Args)]
#[command(after_help = "Example:\n  poolcast audit --events events.csv --pool autoscale.json")]
pub(crate) struct AuditArgs {
    /// A CSV with the columns time, node and event
    #[arg(long, value_name = "FILE")]
    events: PathBuf,
    /// How to print the results
    #[arg(long, value_enum, default_value_t, ignore_case = true)]
    format: Format,
    #[command(flatten)]
    pool: PoolArgs,
}

impl AuditArgs {
    pub(in crate::cli) fn run(&self, disk: &Disk, console: &Console) -> Result<bool, Error> {
        let request = AuditRequest { pool: self.pool.read(disk), events: disk.input(&self.events, DATA_LIMIT) };
        let response = audit::run(request, &mut Context::new(disk, console))?;
        console.print(&match self.format {
            Format::Text => report::audit::text(&response),
            Format::Json => report::json(&report::audit::to_json(&response)),
            Format::Csv => report::audit::csv(&response),
        });
        Ok(!response.has_unexplained())
    }
}
