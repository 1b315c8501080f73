//! The pool that files and single settings describe together.

use std::path::{Path, PathBuf};

use super::input::Input;
use crate::base::time::{Length, MINUTE};
use crate::base::words::excerpt;
use crate::input::InputError;
use crate::input::pools::{self, ChoiceError, Description};
use crate::input::spec::{PoolSpec, TemplateInputs};
use crate::ops::context::{Context, Files};
use crate::ops::error::Error;

/// Azure evaluates no more often than this.
const SHORTEST_INTERVAL: Length = MINUTE.times(5);
const MOST_NEIGHBOURS: usize = 200;

#[derive(Clone, Debug, Default)]
pub struct PoolOptions {
    /// Later ones win.
    pub files: Vec<Input>,
    /// The pool or node array to use, where a file has several.
    pub pool_id: Option<String>,
    /// Values for a formula's constants and a template's variables.
    pub values: Vec<(String, String)>,
    /// Keys of pool TOML with their values, which win over every file.
    pub settings: Vec<(String, String)>,
}

/// What one file says of a pool.
pub(in crate::ops) struct PoolFile {
    pub(in crate::ops) file: String,
    pub(in crate::ops) spec: PoolSpec,
}

impl PoolOptions {
    /// Reads a text with `reader`, giving it what its own tool would have beside it.
    pub(in crate::ops) fn parse(
        &self,
        input: &Input,
        files: &dyn Files,
        reader: fn(&str, &TemplateInputs<'_>) -> Result<Vec<PoolSpec>, InputError>,
    ) -> Result<Vec<PoolSpec>, Error> {
        let neighbours = input.path.as_ref().map(|path| terraform_neighbours(path, files)).unwrap_or_default();
        input.parse(|text| reader(text, &TemplateInputs { values: &self.values, neighbours: &neighbours }))
    }

    pub(in crate::ops) fn choose(&self, file: &str, specs: Vec<PoolSpec>) -> Result<PoolSpec, Error> {
        pools::choose(specs, self.pool_id.as_deref()).map_err(|error| match error {
            ChoiceError::Several { .. } => Error::usage(format!("{file}: {error}; choose one with `--pool-id`")),
            ChoiceError::NoPool | ChoiceError::Unknown { .. } => Error::usage(format!("{file}: {error}")),
        })
    }

    pub(in crate::ops) fn read_files(&self, files: &dyn Files) -> Result<Vec<PoolFile>, Error> {
        let mut read = Vec::new();
        for input in &self.files {
            let spec = self.choose(&input.name, self.parse(input, files, pools::read)?)?;
            read.push(PoolFile { file: input.name.clone(), spec });
        }
        Ok(read)
    }

    /// Applies the files in order, and then the single settings.
    pub(in crate::ops) fn describe<'a>(
        &self,
        sources: impl IntoIterator<Item = &'a PoolFile>,
        context: &mut Context<'_>,
    ) -> Result<Description, Error> {
        let (mut description, mut is_id_known) = (Description::default(), false);
        for PoolFile { file, spec } in sources {
            description.apply(spec, self.pool_id.as_deref()).map_err(|error| Error::input(file, &error))?;
            for warning in &spec.warnings {
                context.warn(format!("{file}: {warning}"));
            }
            for setting in &spec.unsettled {
                context.note(format!("{file}: {setting}; `--set` fills a variable"));
            }
            is_id_known |= self.pool_id.as_ref().is_some_and(|id| spec.answers_to(id));
        }
        if let Some(id) = &self.pool_id
            && !is_id_known
        {
            return Err(Error::usage(format!("no file describes a pool or node array called `{}`", excerpt(id))));
        }
        for (key, value) in &self.settings {
            if let Err(cause) = description.set(key, value) {
                return Err(Error::usage(format!("`--{} {}` {cause}", key.replace('_', "-"), excerpt(value))));
            }
        }
        Ok(description)
    }
}

pub(in crate::ops) fn require_azure_interval(interval: Length) -> Result<(), Error> {
    if interval < SHORTEST_INTERVAL {
        return Err(Error::usage(format!(
            "the interval is {interval}, and Azure allows from 5 minutes to 168 hours; a bare number is seconds"
        )));
    }
    Ok(())
}

/// A Terraform module is a directory, and its variables are often declared in a file of their own.
fn terraform_neighbours(path: &Path, files: &dyn Files) -> Vec<String> {
    let is_terraform = |path: &Path| path.extension().is_some_and(|extension| extension == "tf");
    if !is_terraform(path) {
        return Vec::new();
    }
    let mut others: Vec<PathBuf> = files.list(&path.with_file_name("."));
    others.retain(|other| is_terraform(other) && other.file_name() != path.file_name());
    others.sort();
    others.iter().take(MOST_NEIGHBOURS).filter_map(|other| files.read(other).ok()).collect()
}
