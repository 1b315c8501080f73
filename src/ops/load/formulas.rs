//! The formulas that a request names, and the pool that goes with them.

use std::path::Path;

use super::input::Input;
use super::pools::{PoolFile, PoolOptions, require_azure_interval};
use crate::formula::source::Source;
use crate::formula::{Formula, FormulaError};
use crate::input::pools::{self, Description};
use crate::input::spec::PoolSpec;
use crate::metrics::CustomMetric;
use crate::ops::context::{Context, Files};
use crate::ops::error::{Error, FormulaFailure};

#[derive(Clone, Debug)]
pub enum FormulaInput {
    /// The formula itself.
    Text(String),
    /// A formula, or a pool file or template that holds some.
    File(Input),
}

/// A formula, and where in which file each part of it stands.
#[derive(Clone, Debug)]
pub struct NamedSource {
    pub file: String,
    pub(crate) source: Source,
}

/// A formula with the given values in place.
pub(in crate::ops) struct LoadedFormula {
    pub(in crate::ops) host: PoolFile,
    pub(in crate::ops) source: Source,
    /// For each given value, the complaint if this formula has no name for it.
    complaints: Vec<Option<String>>,
}

impl FormulaInput {
    pub(in crate::ops) fn name(&self) -> &str {
        match self {
            FormulaInput::Text(_) => "<formula>",
            FormulaInput::File(input) => &input.name,
        }
    }

    pub fn path(&self) -> Option<&Path> {
        match self {
            FormulaInput::Text(_) => None,
            FormulaInput::File(input) => input.path.as_deref(),
        }
    }

    /// Each of its pools that has a formula.
    pub(in crate::ops) fn read(&self, options: &PoolOptions, files: &dyn Files) -> Result<Vec<PoolSpec>, Error> {
        match self {
            FormulaInput::Text(text) => Ok(vec![PoolSpec::plain(text)]),
            FormulaInput::File(input) => options.parse(input, files, pools::read_formulas),
        }
    }
}

impl LoadedFormula {
    pub(in crate::ops) fn new(file: &str, mut spec: PoolSpec, options: &PoolOptions) -> Result<Self, Error> {
        let Some(mut source) = spec.formula.take() else {
            let line = spec.opaque_formula.unwrap_or(1);
            return Err(Error::usage(format!(
                "{file}:{line}: this formula is computed in a way that poolcast cannot follow; give the file that \
                 holds its text"
            )));
        };
        let mut complaints = Vec::new();
        for (name, value) in &options.values {
            let complaint = source.set(name, value).err();
            complaints.push(if spec.used_values.contains(name) { None } else { complaint });
        }
        Ok(Self { host: PoolFile { file: file.to_owned(), spec }, source, complaints })
    }

    pub(in crate::ops) fn name(&self) -> &str {
        &self.host.file
    }

    pub(in crate::ops) fn named_source(&self) -> NamedSource {
        NamedSource { file: self.host.file.clone(), source: self.source.clone() }
    }

    pub(in crate::ops) fn failure(&self, error: FormulaError) -> FormulaFailure {
        FormulaFailure { formula: self.named_source(), error }
    }

    pub(in crate::ops) fn compile(&self, declared: &[CustomMetric]) -> Result<Formula, Error> {
        Formula::compile_with(self.source.text(), declared)
            .map_err(|error| Error::Formula(Box::new(self.failure(error))))
    }

    /// The given values that apply to it.
    pub(in crate::ops) fn values(&self, options: &PoolOptions) -> Vec<(String, String)> {
        let applied = options.values.iter().zip(&self.complaints).filter(|(_, complaint)| complaint.is_none());
        applied.map(|(value, _)| value.clone()).collect()
    }
}

pub(in crate::ops) fn no_formula_in(file: &str) -> String {
    format!("{file}: no pool in this file has an autoscale formula")
}

pub(in crate::ops) fn require_some(inputs: &[FormulaInput]) -> Result<(), Error> {
    if inputs.is_empty() {
        return Err(Error::usage("give a formula: a file, `-` for standard input, or `-e TEXT`"));
    }
    Ok(())
}

/// A value that nothing takes is a typo, and ignoring it would simulate the wrong formula.
pub(in crate::ops) fn refuse_unused_values(
    formulas: &[LoadedFormula],
    pool_files: &[PoolFile],
    options: &PoolOptions,
) -> Result<(), Error> {
    for (index, (name, _)) in options.values.iter().enumerate() {
        let is_taken = formulas.iter().any(|formula| formula.complaints[index].is_none())
            || pool_files.iter().any(|pool| pool.spec.used_values.contains(name));
        if !is_taken && let Some(complaint) = formulas.first().and_then(|first| first.complaints[index].as_ref()) {
            return Err(Error::usage(format!("--set: {complaint}")));
        }
    }
    Ok(())
}

/// One formula from each input, and the one pool that they all run on.
pub(in crate::ops) fn load(
    inputs: &[FormulaInput],
    options: &PoolOptions,
    context: &mut Context<'_>,
) -> Result<(Vec<LoadedFormula>, Description), Error> {
    require_some(inputs)?;
    let mut formulas = Vec::new();
    for input in inputs {
        let specs = input.read(options, context.files)?;
        if specs.is_empty() {
            return Err(Error::Usage(no_formula_in(input.name())));
        }
        formulas.push(LoadedFormula::new(input.name(), options.choose(input.name(), specs)?, options)?);
    }
    let pool_files = options.read_files(context.files)?;
    refuse_unused_values(&formulas, &pool_files, options)?;
    // The first formula is the baseline, so its settings win over those beside the others.
    let description =
        options.describe(formulas.iter().rev().map(|formula| &formula.host).chain(&pool_files), context)?;
    require_azure_interval(description.pool.interval.into())?;
    Ok((formulas, description))
}

pub(in crate::ops) fn load_one(
    inputs: &[FormulaInput],
    options: &PoolOptions,
    context: &mut Context<'_>,
) -> Result<(LoadedFormula, Description), Error> {
    if inputs.len() > 1 {
        return Err(Error::usage(
            "this command takes one formula; `poolcast compare` takes several, and each `--tasks` one file",
        ));
    }
    let (mut formulas, description) = load(inputs, options, context)?;
    Ok((formulas.remove(0), description))
}
