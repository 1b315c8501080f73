//! The mistakes in every formula of some files.

use std::path::{Path, PathBuf};

use super::context::{Context, Note};
use super::error::Error;
use super::load::formulas::{self, FormulaInput, LoadedFormula, NamedSource};
use super::load::pools::PoolOptions;
use crate::base::NodeKind;
use crate::base::words::{excerpt, suggestion_or_list};
use crate::input::pools::Description;
use crate::input::spec::PoolSpec;
use crate::lint::{self, Diagnostic, Rule, Severity};
use crate::metrics::CustomMetric;

#[derive(Clone, Debug, Default)]
pub struct CheckRequest {
    pub formulas: Vec<FormulaInput>,
    pub pool: PoolOptions,
    pub custom_metrics: Vec<CustomMetric>,
}

#[derive(Debug, Default)]
pub struct CheckResponse {
    pub formulas: Vec<CheckedFormula>,
    /// Files that could not be read. Each has a note.
    pub unreadable: usize,
    /// Formulas that could not be followed. Each has a note.
    pub skipped: usize,
    pub notes: Vec<Note>,
}

#[derive(Debug)]
pub struct CheckedFormula {
    pub formula: NamedSource,
    pub selector: Selector,
    pub diagnostics: Vec<Diagnostic>,
}

/// What makes `eval` take the same formula on the same pool.
#[derive(Debug, Default)]
pub struct Selector {
    /// Without one, `eval` needs the formula's text, which has the values in place.
    pub path: Option<PathBuf>,
    pub pool_id: Option<String>,
    pub values: Vec<(String, String)>,
    /// `None` for one that is no file.
    pub pool_files: Vec<Option<PathBuf>>,
}

impl CheckResponse {
    /// Whether nothing is as bad as `denied`. A formula that was not checked counts as a warning.
    pub fn passes(&self, denied: Severity) -> bool {
        let mut diagnostics = self.formulas.iter().flat_map(|formula| &formula.diagnostics);
        diagnostics.all(|diagnostic| diagnostic.severity > denied) && (self.skipped == 0 || Severity::Warning > denied)
    }
}

pub fn run(request: CheckRequest, context: &mut Context<'_>) -> Result<CheckResponse, Error> {
    let CheckRequest { formulas: inputs, pool: options, custom_metrics } = request;
    formulas::require_some(&inputs)?;
    let (pool_files, catalog) = (options.read_files(context.files)?, options.catalog(context)?);
    let (mut response, mut loaded, mut selectors) = (CheckResponse::default(), Vec::new(), Vec::new());
    for input in &inputs {
        let specs = match input.read(&options, context.files) {
            Ok(specs) => specs,
            Err(error) if inputs.len() == 1 => return Err(error),
            // One file that cannot be read does not hide the mistakes in the others.
            Err(error) => {
                context.add(Severity::Error, error.to_string());
                response.unreadable += 1;
                continue;
            }
        };
        let has_several = specs.len() > 1;
        for spec in wanted(specs, input.name(), options.pool_id.as_deref(), context) {
            match LoadedFormula::new(input.name(), spec, &options) {
                Ok(formula) => {
                    selectors.push(selector(input.path(), &formula, has_several, &options));
                    loaded.push(formula);
                }
                Err(error) => {
                    context.warn(format!("not checked: {error}"));
                    response.skipped += 1;
                }
            }
        }
    }
    formulas::refuse_unused_values(&loaded, &pool_files, &options)?;
    if loaded.is_empty() {
        return Err(Error::usage("no formula was found to check"));
    }
    for (formula, selector) in loaded.iter().zip(selectors) {
        let description = options.describe([&formula.host].into_iter().chain(&pool_files), &catalog, context)?;
        let diagnostics = diagnose(formula, &custom_metrics, &description);
        response.formulas.push(CheckedFormula { formula: formula.named_source(), selector, diagnostics });
    }
    Ok(CheckResponse { notes: context.take_notes(), ..response })
}

/// Every pool of a file, or those that were asked for, each with a first name that tells it apart.
fn wanted(mut specs: Vec<PoolSpec>, file: &str, id: Option<&str>, context: &mut Context<'_>) -> Vec<PoolSpec> {
    let is_shared = |name: &String| specs.iter().filter(|other| other.answers_to(name)).count() > 1;
    let shares_name: Vec<bool> = specs.iter().map(|spec| spec.names.first().is_some_and(is_shared)).collect();
    for (spec, shares_name) in specs.iter_mut().zip(shares_name) {
        // The last name is a pool's position, which no other has.
        if shares_name {
            spec.names.reverse();
        }
    }
    // Our stand-in for Nextflow's default is not the user's to correct.
    specs.retain(|spec| !spec.is_formula_implied);
    specs.retain(|spec| spec.names.is_empty() || id.is_none_or(|id| spec.answers_to(id)));
    if specs.is_empty() {
        context.note(match id {
            Some(id) => format!("{file}: no pool called `{}` has a formula", excerpt(id)),
            None => formulas::no_formula_in(file),
        });
    }
    specs
}

fn selector(path: Option<&Path>, formula: &LoadedFormula, is_one_of_several: bool, options: &PoolOptions) -> Selector {
    let pool_files = options.files.iter().map(|input| input.path.clone()).collect();
    let Some(path) = path else { return Selector { pool_files, ..Selector::default() } };
    let pool_id = match formula.host.spec.names.first() {
        Some(name) if is_one_of_several => Some(name.clone()),
        _ => options.pool_id.clone(),
    };
    Selector { path: Some(path.to_owned()), pool_id, values: formula.values(options), pool_files }
}

fn diagnose(formula: &LoadedFormula, declared: &[CustomMetric], description: &Description) -> Vec<Diagnostic> {
    let mut diagnostics = lint::check_source(&formula.source, &description.pool, declared);
    // A target that a witness leaves out is 0, which must be said where `eval` would take the file's.
    for witness in diagnostics.iter_mut().flat_map(|diagnostic| &mut diagnostic.witnesses) {
        for kind in NodeKind::BOTH {
            if description.targets.of(kind) > 0 && witness.existing.iter().all(|&(stated, _)| stated != kind) {
                witness.existing.push((kind, 0));
            }
        }
    }
    diagnostics
}

/// Some pages of the manual of rules.
pub struct RulePages {
    pub(crate) rules: Vec<&'static Rule>,
    pub is_whole_manual: bool,
}

/// The rule of that name, or every rule for `all`.
pub fn explain(name: &str) -> Result<RulePages, Error> {
    if name == "all" {
        return Ok(RulePages { rules: lint::all_rules().collect(), is_whole_manual: true });
    }
    let Some(rule) = lint::all_rules().find(|rule| rule.name.eq_ignore_ascii_case(&name.replace('_', "-"))) else {
        let names: Vec<&str> = lint::all_rules().map(|rule| rule.name).collect();
        let hint = suggestion_or_list(name, &names, "rules");
        return Err(Error::usage(format!("there is no rule `{}`{hint}", excerpt(name))));
    };
    Ok(RulePages { rules: vec![rule], is_whole_manual: false })
}
