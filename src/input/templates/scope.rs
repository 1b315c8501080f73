//! One use of a module, and the variables around an expression.

use std::cell::RefCell;
use std::path::PathBuf;
use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::arm;
use super::expr::{Definition, Module};
use super::value::{MAX_DEPTH, Members, Value};
use crate::input::spec::Host;

/// One use of a module.
#[derive(Clone)]
pub(in crate::input) struct Scope {
    pub(super) module: Rc<Module>,
    /// The other files of a Terraform directory. The module's own definitions come first, unless an override file changes them.
    pub(super) neighbours: Option<Rc<Module>>,
    /// From its caller, or from files of variables.
    pub(super) arguments: Rc<Members>,
    /// It is of the file that was named, and so takes `--set`.
    pub(super) is_root: bool,
    /// Where the paths in its expressions start. `None` for a text that is no file.
    pub(super) working_directory: Option<PathBuf>,
    /// Terraform's `path.module`.
    pub(super) module_path: PathBuf,
    pub(super) known: RefCell<FxHashMap<String, Value>>,
}

/// A scope, and the variables of the loops and lambdas around an expression.
#[derive(Clone, Copy)]
pub(in crate::input) struct Env<'a> {
    pub(super) scope: &'a Scope,
    bound: &'a [(&'a str, Value)],
    outer: Option<&'a Env<'a>>,
}

/// A definition's value before and after `--set`.
pub(super) struct Reading {
    pub(super) written: Value,
    pub(super) value: Value,
    /// It follows from nothing else.
    pub(super) is_constant: bool,
    pub(super) is_input: bool,
}

impl Scope {
    pub(in crate::input) fn root(module: Rc<Module>) -> Scope {
        let directory = module.files.first().and_then(|file| Some(file.path.as_ref()?.parent()?.to_owned()));
        let (arguments, known) = Default::default();
        let neighbours = None;
        let module_path = ".".into();
        Scope { module, neighbours, arguments, is_root: true, working_directory: directory, module_path, known }
    }

    /// As a module that another calls.
    pub(in crate::input) fn called_with(self, arguments: Members) -> Scope {
        Scope { arguments: Rc::new(arguments), is_root: false, ..self }
    }

    /// Whether it has an input of this name.
    pub(super) fn declares(&self, name: &str) -> bool {
        self.meanings(name).iter().filter_map(|(key, _)| self.definition(key)).any(|found| found.input.is_some())
    }

    pub(in crate::input) fn env(&self) -> Env<'_> {
        Env { scope: self, bound: &[], outer: None }
    }

    pub(super) fn definition(&self, key: &str) -> Option<&Rc<Definition>> {
        let of_neighbours = || self.neighbours.as_ref()?.definitions.get(key);
        let is_overridden =
            self.neighbours.as_ref().is_some_and(|others| others.overrides.definitions.iter().any(|own| own == key));
        if is_overridden { of_neighbours() } else { self.module.definitions.get(key).or_else(of_neighbours) }
    }

    /// What a name of `--set` could be short for, best first, each with the members that follow the definition's key.
    fn meanings<'n>(&self, given: &'n str) -> Vec<(String, Vec<&'n str>)> {
        let words: Vec<&str> = given.split('.').take(MAX_DEPTH).collect();
        let under = |prefix: &str| (format!("{prefix}{}", words[0]), words[1..].to_vec());
        match self.module.host {
            Host::Terraform if words.len() > 1 => {
                let in_full = (words[..2].join("."), words[2..].to_vec());
                vec![in_full, under("var."), under("local."), under("")]
            }
            Host::Terraform => vec![under("var."), under("local.")],
            Host::Nextflow => vec![(given.to_owned(), Vec::new()), (format!("params.{given}"), Vec::new())],
            Host::Bicep => vec![under("")],
            Host::Arm | Host::PoolJson => {
                arm::keys_of(words[0]).into_iter().map(|key| (key, words[1..].to_vec())).collect()
            }
        }
    }

    /// The members within the definition `key` that a name of `--set` means, if it means that definition.
    pub(super) fn path_within<'n>(&self, key: &str, given: &'n str) -> Option<Vec<&'n str>> {
        let mut meanings = self.meanings(given);
        if let Some(defined) = meanings.iter().position(|(key, _)| self.definition(key).is_some()) {
            meanings = vec![meanings.swap_remove(defined)];
        }
        meanings.into_iter().find(|(meant, _)| meant == key).map(|(_, path)| path)
    }
}

impl<'a> Env<'a> {
    pub(super) fn with<'b>(&'b self, bound: &'b [(&'b str, Value)]) -> Env<'b> {
        Env { scope: self.scope, bound, outer: Some(self) }
    }

    pub(super) fn bound_value(&self, name: &str) -> Option<&Value> {
        let mut all = std::iter::successors(Some(self), |env| env.outer).flat_map(|env| env.bound);
        all.find(|(bound, _)| *bound == name).map(|(_, value)| value)
    }
}
