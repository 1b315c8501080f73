//! Finds the formulas that a command names, and the pool that goes with them.

use std::path::{Path, PathBuf};

use clap::{Arg, ArgAction, ArgMatches, Args, Command, FromArgMatches, value_parser};

use super::console::{Console, Failure};
use super::files::{self, SETTINGS_LIMIT};
use super::options::{self, Format, PoolFile, PoolOptions};
use crate::base::time::Length;
use crate::formula::Formula;
use crate::formula::source::Source;
use crate::input::pools::{self, Description, Found};
use crate::report::{self, evaluation, snippet};

pub(super) enum Place {
    File(PathBuf),
    Inline(String),
}

/// Files and `-e` texts, in the order given, which a derived parser would lose.
pub(super) struct Formulas(pub(super) Vec<Place>);

impl Args for Formulas {
    fn augment_args(command: Command) -> Command {
        let file = Arg::new("FORMULA")
            .value_parser(value_parser!(PathBuf))
            .help("A formula file, pool JSON, ARM, Terraform or Bicep; - is standard input");
        let text = Arg::new("TEXT").short('e').allow_hyphen_values(true).help("The formula itself, in single quotes");
        command.args([file, text].map(|argument| argument.action(ArgAction::Append)))
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

impl FromArgMatches for Formulas {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let positions = |id: &str| matches.indices_of(id).into_iter().flatten();
        let files = matches.get_many::<PathBuf>("FORMULA").into_iter().flatten().cloned().map(Place::File);
        let texts = matches.get_many::<String>("TEXT").into_iter().flatten().cloned().map(Place::Inline);
        let mut places: Vec<(usize, Place)> =
            positions("FORMULA").zip(files).chain(positions("TEXT").zip(texts)).collect();
        places.sort_by_key(|(position, _)| *position);
        Ok(Self(places.into_iter().map(|(_, place)| place).collect()))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|formulas| *self = formulas)
    }
}

/// A formula with the `--set` values in place.
pub(super) struct Loaded {
    pub(super) host: PoolFile,
    pub(super) source: Source,
    /// The `--set` values that this formula has no name for, each with that complaint.
    unused: Vec<Option<String>>,
}

impl Place {
    /// The file's name, and each of its pools that has a formula.
    pub(super) fn read(&self, options: &PoolOptions, console: &mut Console) -> Result<(String, Vec<Found>), Failure> {
        Ok(match self {
            Place::Inline(text) => ("<formula>".to_owned(), vec![Found::plain(text)]),
            Place::File(path) => {
                (files::name_of(path), options.parse(path, &console.read(path, SETTINGS_LIMIT)?, pools::read_formulas)?)
            }
        })
    }

    pub(super) fn path(&self) -> Option<&Path> {
        if let Place::File(path) = self { Some(path.as_path()).filter(|path| *path != "-") } else { None }
    }
}

pub(super) fn no_formula_in(file: &str) -> String {
    format!("{file}: no pool in this file has an autoscale formula")
}

impl Loaded {
    pub(super) fn new(file: &str, mut found: Found, options: &PoolOptions) -> Result<Self, String> {
        let Some(mut source) = found.formula.take() else {
            let line = found.opaque_formula.unwrap_or(1);
            return Err(format!(
                "{file}:{line}: this formula is computed in a way that poolcast cannot follow; give the file that \
                 holds its text"
            ));
        };
        let mut set = |(name, value): &(String, String)| {
            source.set(name, value).err().filter(|_| !found.used_values.contains(name))
        };
        let unused = options.values.iter().map(&mut set).collect();
        Ok(Self { host: PoolFile { file: file.to_owned(), found }, source, unused })
    }

    pub(super) fn name(&self) -> &str {
        &self.host.file
    }

    pub(super) fn compile(&self, format: Format, console: &mut Console) -> Result<Formula, Failure> {
        Formula::compile(self.source.text()).map_err(|error| {
            if format == Format::Json {
                console.print(&report::json(&serde_json::json!({ "error": evaluation::error_json(&error) })));
            }
            Failure::Formula(snippet::of_error(self.name(), &self.source, &error))
        })
    }

    /// The `--set` values that apply to it.
    pub(super) fn values<'a>(&'a self, options: &'a PoolOptions) -> impl Iterator<Item = &'a (String, String)> {
        options.values.iter().zip(&self.unused).filter(|(_, complaint)| complaint.is_none()).map(|(value, _)| value)
    }
}

/// A `--set` that nothing takes is a typo, and ignoring it would simulate the wrong formula.
pub(super) fn refuse_unused_values<'a>(
    formulas: impl Iterator<Item = &'a Loaded> + Clone,
    pool_files: &[PoolFile],
    options: &PoolOptions,
) -> Result<(), Failure> {
    for (index, (name, _)) in options.values.iter().enumerate() {
        let complaints: Option<Vec<&String>> = formulas.clone().map(|formula| formula.unused[index].as_ref()).collect();
        if let Some([first, ..]) =
            complaints.as_deref().filter(|_| !pool_files.iter().any(|pool| pool.found.used_values.contains(name)))
        {
            return Err(Failure::usage(format!("--set: {first}")));
        }
    }
    Ok(())
}

impl Formulas {
    pub(super) fn require_some(&self) -> Result<(), Failure> {
        if self.0.is_empty() {
            Err(Failure::usage("give a formula: a file, `-` for standard input, or `-e TEXT`"))
        } else {
            Ok(())
        }
    }

    /// One formula from each place, and the one pool that they all run on.
    pub(super) fn load(
        &self,
        options: &PoolOptions,
        console: &mut Console,
    ) -> Result<(Vec<Loaded>, Description), Failure> {
        self.require_some()?;
        let mut formulas = Vec::new();
        for place in &self.0 {
            let (file, pools) = place.read(options, console)?;
            if pools.is_empty() {
                return Err(Failure::Usage(no_formula_in(&file)));
            }
            let found =
                pools::choose(pools, options.pool_id.as_deref()).map_err(|error| Failure::input(&file, &error))?;
            formulas.push(Loaded::new(&file, found, options).map_err(Failure::Usage)?);
        }
        let pool_files = options.read_pool_files(console)?;
        refuse_unused_values(formulas.iter(), &pool_files, options)?;
        // The first formula is the baseline, so its settings win over those beside the others.
        let description =
            options.describe(formulas.iter().rev().map(|formula| &formula.host).chain(&pool_files), console)?;
        options::require_azure_interval(Length::from(description.pool.interval))?;
        Ok((formulas, description))
    }

    pub(super) fn load_one(
        &self,
        options: &PoolOptions,
        console: &mut Console,
    ) -> Result<(Loaded, Description), Failure> {
        if self.0.len() > 1 {
            return Err(Failure::usage(
                "this command takes one formula; `poolcast compare` takes several, and each `--tasks` one file",
            ));
        }
        self.load(options, console).map(|(mut formulas, description)| (formulas.remove(0), description))
    }
}
