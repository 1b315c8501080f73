//! Terraform, Bicep, ARM and pool JSON. Each is parsed into one tree, one evaluator gives its values, and pools are
//! found in those.

mod arm;
mod bicep;
mod branches;
mod eval;
mod expr;
mod functions;
mod modules;
mod names;
mod overrides;
mod plan;
mod pool;
mod project;
mod resources;
mod scope;
mod switches;
mod terraform;
mod texts;
mod value;

use std::rc::Rc;
use std::sync::Arc;

pub(super) use eval::Evaluator;
pub(super) use expr::{Expr, ExprKind, Module, too_deep};
pub(super) use plan::is_plan;
pub(super) use pool::{unfollowed, unsettled};
pub(crate) use project::{Project, TemplateInputs};
pub(super) use resources::{MAX_POOLS, too_many_pools};
pub(super) use scope::Scope;
pub(super) use value::{MAX_DEPTH, Value};

use super::spec::{Copies, Host, PoolSpec};

use super::workspace::shown;
use super::{InputError, json};
use crate::base::words::{excerpt, listed};
use crate::formula::mapped::HostFile;
use expr::Resource;
use value::Members;

/// The language of a text, if it is one of these.
pub(super) fn recognise(text: &str) -> Option<Host> {
    if json::is_json(text) {
        Some(Host::Arm)
    } else if terraform::recognises(text) {
        Some(Host::Terraform)
    } else {
        bicep::recognises(text).then_some(Host::Bicep)
    }
}

pub(super) fn read(file: &Arc<HostFile>, host: Host, inputs: &TemplateInputs<'_>) -> Result<Vec<PoolSpec>, InputError> {
    let mut reader = Reader { file, inputs, evaluator: Evaluator::new(inputs.workspace, inputs.values) };
    let mut scope = Scope::root(inputs.workspace.parsed(file, host)?);
    let mut shared = PoolSpec::default();
    reader.load_variables(&mut scope, host, &mut shared)?;
    let mut pools = Vec::new();
    let mut others = Vec::new();
    let mut count = 0;
    for resource in &scope.module.resources {
        let mut chosen = reader.pools_of(resource, &scope);
        for pool in &mut chosen {
            count += 1;
            pool.position = Some(count);
        }
        if std::mem::take(&mut reader.evaluator.switches.has_met_any) {
            others.extend(reader.other_branches(resource, &scope, &mut chosen));
        }
        pools.extend(chosen);
        if let Some(error) = reader.evaluator.failure.take().or_else(|| (count > MAX_POOLS).then(too_many_pools)) {
            return Err(error);
        }
    }
    pools.extend(others);
    // `check` can still find mistakes in what it has read, but any figure could be wrong.
    if let Some(path) = reader.evaluator.unread_override.as_ref().filter(|_| !inputs.wants_every_branch) {
        return Err(overrides::refusal_of_unread(path));
    }
    let variables: Arc<[_]> = reader.evaluator.variables().into();
    for pool in &mut pools {
        pool.warnings.extend_from_slice(&reader.evaluator.warnings);
        pool.used_values = reader.evaluator.used_values.clone();
        pool.variables = variables.clone();
        pool.used_var_files = shared.used_var_files.clone();
        pool.notes = shared.notes.clone();
    }
    Ok(pools)
}

struct Reader<'a> {
    file: &'a Arc<HostFile>,
    inputs: &'a TemplateInputs<'a>,
    evaluator: Evaluator<'a>,
}

impl Reader<'_> {
    /// Gives the scope the rest of its Terraform directory, and the values of the files of variables.
    fn load_variables(&mut self, scope: &mut Scope, host: Host, shared: &mut PoolSpec) -> Result<(), InputError> {
        let workspace = self.inputs.workspace;
        let mut arguments = Members::new();
        let is_tf = self.file.path.as_ref().is_some_and(|path| path.extension().is_some_and(|end| end == "tf"));
        if is_tf && let Some(path) = &scope.working_directory {
            let directory = workspace.directory(path)?;
            scope.neighbours = Some(directory.module.clone());
            self.evaluator.heed(&directory);
            for path in &directory.var_files {
                let Some(file) = workspace.open(path)? else { continue };
                arguments.extend(self.evaluator.read_var_file(&file, host)?);
                shared.notes.push(format!("values are taken from {}, which Terraform loads", shown(path)));
            }
        }
        for (index, file) in self.inputs.var_files.iter().enumerate() {
            let values = self.evaluator.read_var_file(file, host)?;
            let undeclared: Vec<&String> = values.keys().filter(|name| !scope.declares(name)).collect();
            if undeclared.len() == values.len() {
                continue;
            } else if !undeclared.is_empty() {
                self.evaluator
                    .warn(&[format!("a file of variables sets what is not declared: {}", listed(undeclared, 5))]);
            }
            shared.used_var_files.push(index);
            arguments.extend(values);
        }
        scope.arguments = Rc::new(arguments);
        Ok(())
    }

    /// Each time in a fresh scope, so that every condition that the pools depend on is met.
    fn pools_of(&mut self, resource: &Resource, scope: &Scope) -> Vec<PoolSpec> {
        let pools = self.evaluator.pools_of(resource, scope.clone().env());
        pools.iter().map(|pool| pool.describe(self.file, self.inputs)).collect()
    }

    /// The pools that only other values would give, where those are wanted. Otherwise a chosen pool whose formula
    /// waits on a condition takes the formula that it has in its branches, if there is only one.
    fn other_branches(&mut self, resource: &Resource, scope: &Scope, chosen: &mut Vec<PoolSpec>) -> Vec<PoolSpec> {
        if !self.inputs.wants_every_branch && chosen.iter().all(|pool| pool.unread.is_none()) {
            return Vec::new();
        }
        let runs = self.evaluator.in_every_branch(|evaluator| evaluator.pools_of(resource, scope.clone().env()));
        let describe = |pool: &resources::PoolObject| pool.describe(self.file, self.inputs);
        let runs: Vec<Vec<PoolSpec>> = runs.iter().map(|pools| pools.iter().map(describe).collect()).collect();
        if !self.inputs.wants_every_branch {
            for (index, pool) in chosen.iter_mut().enumerate() {
                take_only_formula(pool, runs.iter().filter_map(|run| run.get(index)));
            }
            return Vec::new();
        }
        // A formula that only waits on a condition gives way to its branches.
        chosen.retain(|pool| runs[0].iter().any(|guessed| is_alike(guessed, pool)));
        let mut others: Vec<PoolSpec> = Vec::new();
        for pool in runs.into_iter().flatten().filter(PoolSpec::has_formula) {
            if others.len() <= MAX_POOLS && !chosen.iter().chain(&others).any(|known| is_alike(known, &pool)) {
                others.push(PoolSpec { is_other_branch: true, copies: Copies::Zero, ..pool });
            }
        }
        if others.len() > MAX_POOLS {
            self.evaluator.fail(too_many_pools());
        }
        others
    }
}

/// Whether `check` would say the same of both.
fn is_alike(one: &PoolSpec, other: &PoolSpec) -> bool {
    let slots =
        |pool: &PoolSpec| pool.settings.iter().rfind(|setting| setting.key == "slots").map(|slots| slots.value.clone());
    one.formula_text() == other.formula_text() && one.unread == other.unread && slots(one) == slots(other)
}

fn take_only_formula<'a>(pool: &mut PoolSpec, branches: impl Iterator<Item = &'a PoolSpec>) {
    let with_formula: Vec<&PoolSpec> = branches.filter(|branch| branch.has_formula()).collect();
    let (Some(unread), Some(first)) = (&pool.unread, with_formula.first()) else { return };
    if first.formula.is_some() && with_formula.iter().all(|other| other.formula_text() == first.formula_text()) {
        let name = excerpt(&pool.label());
        let line = unread.line;
        let warning = format!("a condition on line {line} is not settled, and `{name}` is taken to have its formula");
        *pool = PoolSpec {
            names: pool.names.clone(),
            position: pool.position,
            copies: pool.copies,
            warnings: vec![warning],
            ..(*first).clone()
        };
    }
}
