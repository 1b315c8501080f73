//! The options that describe a pool, and the values that many options take.

use std::path::{Path, PathBuf};

use clap::{Args, ValueEnum};

use super::console::{Console, Failure};
use super::files::{self, SETTINGS_LIMIT};
use crate::base::time::{Instant, Length, MINUTE};
use crate::base::words::excerpt;
use crate::input::pools::{self, Context, Description, Found};
use crate::input::{InputError, values};

/// Azure evaluates no more often than this.
pub(super) const SHORTEST_INTERVAL: Length = MINUTE.times(5);
const MOST_NEIGHBOURS: usize = 200;

#[derive(Clone, Copy, Default, PartialEq, Eq, ValueEnum)]
pub(super) enum Format {
    #[default]
    Text,
    Json,
    Csv,
}

pub(super) fn parse_time(text: &str) -> Result<Instant, String> {
    values::time(text).map_err(|cause| format!("it {cause}"))
}

pub(super) fn parse_duration(text: &str) -> Result<Length, String> {
    values::duration(text).map_err(|cause| format!("it {cause}"))
}

pub(super) fn parse_pair(text: &str) -> Result<(String, String), String> {
    let (name, value) = text.split_once('=').ok_or("write it as NAME=VALUE")?;
    if name.trim().is_empty() {
        return Err("the name is missing; a shell removes a `$name`, so leave the `$` out".to_owned());
    }
    Ok((name.trim().to_owned(), value.trim().to_owned()))
}

#[derive(Args)]
#[command(next_help_heading = "Pool")]
pub(super) struct PoolOptions {
    /// Batch pool JSON, ARM, Terraform, Bicep, CycleCloud's autoscale.json or buckets, or TOML; later files win
    #[arg(long = "pool", value_name = "FILE")]
    pub(super) pools: Vec<PathBuf>,
    /// The pool or node array to use, where a file has several
    #[arg(long, value_name = "NAME")]
    pub(super) pool_id: Option<String>,
    /// Replace a variable's first assignment, or fill a placeholder
    #[arg(long = "set", value_name = "NAME=VALUE", value_parser = parse_pair)]
    pub(super) values: Vec<(String, String)>,
    /// Task slots on each node [default: 1]
    #[arg(long, value_name = "N")]
    slots: Option<String>,
    /// Memory of each node, such as 64GB
    #[arg(long, value_name = "SIZE")]
    node_memory: Option<String>,
    /// Time between evaluations, from 5m to 168h [default: 15m]
    #[arg(long, value_name = "D")]
    interval: Option<String>,
    /// Time from a node's request until it is ready [default: 3m]
    #[arg(long, value_name = "D")]
    boot_time: Option<String>,
    /// Price of a dedicated node for an hour
    #[arg(long, value_name = "P", allow_negative_numbers = true)]
    price: Option<String>,
    /// Price of a spot node for an hour
    #[arg(long, value_name = "P", allow_negative_numbers = true)]
    spot_price: Option<String>,
    /// Leave out tasks that can never run, or count them as Azure does [default: ignore]
    #[arg(long, value_name = "MODE", value_parser = ["ignore", "count"], ignore_case = true)]
    unschedulable: Option<String>,
}

/// What one file says of a pool.
pub(super) struct PoolFile {
    pub(super) file: String,
    pub(super) found: Found,
}

impl PoolOptions {
    /// Reads a file with `reader`, giving it what its own tool would have beside it.
    pub(super) fn parse<T>(
        &self,
        path: &Path,
        text: &str,
        reader: impl FnOnce(&str, &Context<'_>) -> Result<T, InputError>,
    ) -> Result<T, Failure> {
        let context = Context { values: &self.values, neighbours: &terraform_neighbours(path) };
        reader(text, &context).map_err(|error| Failure::input(&files::name_of(path), &error))
    }

    pub(super) fn read_pool_files(&self, console: &mut Console) -> Result<Vec<PoolFile>, Failure> {
        let mut read = |path: &PathBuf| {
            let choose =
                |text: &str, context: &Context<'_>| pools::choose(pools::read(text, context)?, self.pool_id.as_deref());
            Ok(PoolFile {
                file: files::name_of(path),
                found: self.parse(path, &console.read(path, SETTINGS_LIMIT)?, choose)?,
            })
        };
        self.pools.iter().map(&mut read).collect()
    }

    /// Applies the files in order, and then the flags.
    pub(super) fn describe<'a>(
        &self,
        sources: impl IntoIterator<Item = &'a PoolFile>,
        console: &mut Console,
    ) -> Result<Description, Failure> {
        let (mut description, mut is_id_known) = (Description::default(), false);
        for PoolFile { file, found } in sources {
            description.apply(found, self.pool_id.as_deref()).map_err(|error| Failure::input(file, &error))?;
            found.warnings.iter().for_each(|warning| console.warn(format!("{file}: {warning}")));
            found.notes.iter().for_each(|note| console.note(format!("{file}: {note}")));
            is_id_known |= self.pool_id.as_ref().is_some_and(|id| found.answers_to(id));
        }
        if let Some(id) = self.pool_id.as_ref().filter(|_| !is_id_known) {
            return Err(Failure::usage(format!("no file describes a pool or node array called `{}`", excerpt(id))));
        }
        let flags = [
            ("slots", &self.slots),
            ("node_memory", &self.node_memory),
            ("interval", &self.interval),
            ("boot_time", &self.boot_time),
            ("price", &self.price),
            ("spot_price", &self.spot_price),
            ("unschedulable", &self.unschedulable),
        ];
        for (key, value) in flags.into_iter().filter_map(|(key, value)| Some((key, value.as_ref()?))) {
            description
                .set(key, value)
                .map_err(|cause| Failure::usage(format!("`--{} {}` {cause}", key.replace('_', "-"), excerpt(value))))?;
        }
        Ok(description)
    }

    /// For commands that take no formula.
    pub(super) fn describe_alone(&self, console: &mut Console) -> Result<(Description, Vec<PoolFile>), Failure> {
        let files = self.read_pool_files(console)?;
        Ok((self.describe(&files, console)?, files))
    }
}

pub(super) fn require_azure_interval(interval: Length) -> Result<(), Failure> {
    match interval < SHORTEST_INTERVAL {
        true => Err(Failure::usage(format!(
            "the interval is {}, and Azure allows from 5 minutes to 168 hours; a bare number is seconds",
            interval
        ))),
        false => Ok(()),
    }
}

/// A Terraform module is a directory, and its variables are often declared in a file of their own.
fn terraform_neighbours(path: &Path) -> Vec<String> {
    let is_terraform = |path: &Path| path.extension().is_some_and(|extension| extension == "tf");
    let entries = is_terraform(path).then(|| std::fs::read_dir(path.with_file_name(".")).ok()).flatten();
    let mut paths: Vec<PathBuf> = entries.into_iter().flatten().flatten().map(|entry| entry.path()).collect();
    paths.retain(|other| is_terraform(other) && other.is_file() && other.file_name() != path.file_name());
    paths.sort();
    paths.iter().take(MOST_NEIGHBOURS).filter_map(|other| files::read_text(other, SETTINGS_LIMIT).ok()).collect()
}
