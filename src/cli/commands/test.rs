use std::path::PathBuf;

use clap::Args;

use crate::cli::arguments::{Format, now};
use crate::cli::console::Console;
use crate::cli::files::Disk;
use crate::ops::test::{self, CaseResult, TestRequest};
use crate::ops::{Context, Error};
use crate::report;

/// Run a formula's test cases
#[derive(Args)]
#[command(after_help = "A file of tests:
  formula = \"pool.formula\"
  slots = 4

  [[case]]
  name = \"nine tasks get three nodes\"
  metrics = { PendingTasks = 9 }
  expect = { dedicated = 3 }

Example:
  poolcast test examples/queue.test.toml")]
pub(crate) struct TestArgs {
    /// Test cases in TOML
    #[arg(value_name = "FILE", required = true)]
    files: Vec<PathBuf>,
    /// How to print the results
    #[arg(long, value_enum, default_value_t, ignore_case = true)]
    format: Format,
}

impl TestArgs {
    pub(in crate::cli) fn run(&self, disk: &Disk, console: &Console) -> Result<bool, Error> {
        let files = self.files.iter().map(|path| disk.settings(path)).collect();
        let response = test::run(TestRequest { files, now: now() }, &mut Context::new(disk, console))?;
        match self.format {
            Format::Text => console.print_styled(&report::test::text(&response)),
            Format::Json => console.print(&report::json(&report::test::to_json(&response))),
            Format::Csv => console.print(&report::test::csv(&response)),
        }
        Ok(response.cases.iter().all(CaseResult::has_passed))
    }
}
