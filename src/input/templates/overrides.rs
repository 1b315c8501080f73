//! Terraform's override files, which change what the other files of their directory define.

use std::path::Path;
use std::rc::Rc;

use super::eval::Evaluator;
use super::expr::{Definition, Loop, Module, ModuleSource, Resource};
use super::functions::merged;
use super::scope::{Env, Scope};
use super::value::Value;
use crate::input::InputError;
use crate::input::workspace::shown;

/// What the override files of one directory change.
#[derive(Default)]
pub(super) struct Overrides {
    /// The keys of the definitions that they have changed.
    pub(super) definitions: Vec<String>,
    /// Their resources and calls of modules, in Terraform's order.
    blocks: Vec<Rc<Resource>>,
}

pub(super) fn is_override_file(name: &str) -> bool {
    name == "override.tf" || name.ends_with("_override.tf")
}

/// Whether an override file in JSON has more than such blocks as a backend or a provider.
pub(super) fn could_change_a_pool(json: &str) -> bool {
    ["resource", "module", "variable", "locals"].iter().any(|block| json.contains(&format!("\"{block}\"")))
}

pub(super) fn refusal_of_unread(path: &Path) -> InputError {
    InputError::new(format!(
        "{} overrides what this file says, and JSON of that kind is not read; give what `terraform show -json` prints \
         for a plan instead",
        shown(path)
    ))
}

impl Module {
    /// What an override file leaves out of a variable stays as it was.
    pub(super) fn apply_override(&mut self, file: &Module) {
        for (key, new) in file.definitions.iter().filter(|(key, _)| !key.starts_with("module.")) {
            let old = self.definitions.get(key);
            let merged = Definition {
                name: new.name.clone(),
                input: new.input.clone(),
                value: new.value.clone().or_else(|| old?.value.clone()),
                shape: new.shape.clone().or_else(|| old?.shape.clone()),
            };
            self.definitions.insert(key.clone(), Rc::new(merged));
            self.overrides.definitions.push(key.clone());
        }
        self.overrides.blocks.extend_from_slice(&file.resources);
    }
}

/// The blocks that make up one resource or call of a module. Later ones win.
pub(super) struct Blocks<'a>(Vec<&'a Resource>);

impl<'a> Blocks<'a> {
    /// The result is the same whether `resource` is the original block or one that overrides it.
    pub(super) fn of(resource: &'a Resource, scope: &'a Scope) -> Self {
        let directory = scope.neighbours.as_ref().unwrap_or(&scope.module);
        let is_same = |block: &&Rc<Resource>| block.kind == resource.kind && block.label == resource.label;
        let overriding: Vec<_> = directory.overrides.blocks.iter().filter(is_same).collect();
        if overriding.is_empty() {
            return Self(vec![resource]);
        }
        let original = directory.resources.iter().find(is_same);
        Self(original.into_iter().chain(overriding).map(Rc::as_ref).collect())
    }

    pub(super) fn repeat(&self) -> Option<&'a Loop> {
        self.0.iter().rev().find_map(|block| block.repeat.as_ref())
    }

    pub(super) fn module(&self) -> Option<&'a ModuleSource> {
        let is_stated = |source: &&ModuleSource| !matches!(source, ModuleSource::Path(path) if path.is_empty());
        self.0.iter().rev().filter_map(|block| block.module.as_ref()).find(is_stated)
    }

    /// An argument replaces the one of its name, and nested blocks replace all those of their type.
    pub(super) fn body(&self, evaluator: &mut Evaluator<'_>, env: Env<'_>) -> Value {
        let mut bodies: Vec<Value> = self.0.iter().map(|block| evaluator.eval(&block.body, env)).collect();
        if bodies.len() == 1 {
            return bodies.remove(0);
        }
        merged(&bodies, false).unwrap_or_else(|| Value::unknown(&self.0[0].span))
    }
}
