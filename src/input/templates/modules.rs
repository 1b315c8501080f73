//! The other files that a template names: its directory, its modules, its variables and the texts that it loads.

use std::rc::Rc;
use std::sync::Arc;

use super::eval::Evaluator;
use super::expr::{Module, ModuleSource, OUTPUT, Resource};
use super::overrides::Blocks;
use super::project::Directory;
use super::scope::{Env, Scope};
use super::value::{Members, Value};
use super::{arm, terraform};
use crate::base::words::excerpt;
use crate::formula::diagnostic::Span;
use crate::formula::mapped::HostFile;
use crate::input::spec::Host;
use crate::input::workspace::in_file;
use crate::input::{InputError, json};

impl Evaluator<'_> {
    /// Takes note of what could not be read in a Terraform directory.
    pub(super) fn heed(&mut self, directory: &Directory) {
        self.warn(&directory.warnings);
        self.unread_override = self.unread_override.take().or_else(|| directory.unread_override.clone());
    }

    /// The values in a `.tfvars`, an ARM parameter file or a `.bicepparam`, for a template of this kind.
    pub(super) fn read_var_file(&mut self, file: &Arc<HostFile>, host: Host) -> Result<Members, InputError> {
        if json::is_json(&file.text) {
            json::Document::new(&file.text).roots().map_err(|error| in_file(file, &error))?;
            let Some(Value::Object(root)) = arm::decode(&file.whole()) else { return Ok(Members::new()) };
            if host == Host::Terraform {
                return Ok(root.members.clone());
            }
            let parameters = if let Some(Value::Object(inner)) = root.get("parameters", true) { inner } else { &root };
            let value_of = |(name, parameter): (&String, &Value)| {
                let Value::Object(parameter) = parameter else { return None };
                // One that comes from a key vault is not known.
                let secret = parameter.get("reference", true).map(|_| Value::unsettled(name, &(0..0)));
                Some((name.clone(), parameter.get("value", true).cloned().or(secret)?))
            };
            return Ok(parameters.members.iter().filter_map(value_of).collect());
        }
        let is_bicep = file.text.lines().any(|line| line.starts_with("using ") || line.starts_with("param "));
        let module = self.workspace.parsed(file, if is_bicep { Host::Bicep } else { Host::Terraform });
        let scope = Scope::root(module.map_err(|error| in_file(file, &error))?).called_with(Members::new());
        let mut values = Members::new();
        if let Some(base) = file.text.lines().find_map(|line| line.strip_prefix("extends ")?.split('\'').nth(1)) {
            let missing =
                || in_file(file, &InputError::at(1, format!("it extends `{}`, which cannot be read", excerpt(base))));
            let base = self.open(base, &scope).ok_or_else(missing)?;
            values = self.descend(|this| this.read_var_file(&base, host)).ok_or_else(missing)??;
        }
        for (key, definition) in &scope.module.definitions {
            if let Some(input) = &definition.input {
                values.insert(input.clone(), self.look_up(key, &(0..0), scope.env()));
            }
        }
        Ok(values)
    }

    fn open(&mut self, path: &str, scope: &Scope) -> Option<Arc<HostFile>> {
        let opened = self.workspace.open(&scope.working_directory.as_ref()?.join(path));
        opened.map_err(|error| self.fail(error)).ok()?
    }

    /// `None` for another function, or a file that is not there.
    pub(super) fn read_file(&mut self, function: &str, values: &[Value], span: &Span, env: Env<'_>) -> Option<Value> {
        if !["file", "loadtextcontent", "loadjsoncontent", "templatefile"].contains(&function) {
            return None;
        }
        let file = self.open(values.first()?.as_str()?, env.scope)?;
        self.spend(file.text.len() / 8);
        match (function, &values[1..]) {
            ("file" | "loadtextcontent", _) => Some(Value::text(file.whole())),
            ("loadjsoncontent", []) => arm::decode(&file.whole()),
            ("templatefile", [variables]) => {
                let template =
                    terraform::parse_template(&file).map_err(|error| self.fail(in_file(&file, &error))).ok()?;
                // It sees these variables and no others.
                let entries = variables.entries()?;
                let bound: Vec<_> = entries.iter().map(|(name, value)| (name.as_str(), value.clone())).collect();
                let mut scope = Scope::root(Rc::new(Module::new(Host::Terraform, &file))).called_with(Members::new());
                scope.working_directory.clone_from(&env.scope.working_directory);
                Some(self.eval(&template, scope.env().with(&bound)))
            }
            _ => Some(Value::unknown(span)),
        }
    }

    /// The scope of a call of a module. `None` if that is not on this machine.
    pub(super) fn enter(&mut self, source: &ModuleSource, arguments: &Value, outer: &Scope) -> Option<Scope> {
        let mut scope = match source {
            ModuleSource::Inline(module) => Scope::root(module.clone()),
            ModuleSource::Path(path) if outer.module.host == Host::Bicep => {
                let file = self.open(path, outer)?;
                let module =
                    self.workspace.parsed(&file, if json::is_json(&file.text) { Host::Arm } else { Host::Bicep });
                Scope::root(module.map_err(|error| self.fail(in_file(&file, &error))).ok()?)
            }
            ModuleSource::Path(path) if path.starts_with("./") || path.starts_with("../") => {
                let module_path = outer.module_path.join(path);
                let directory = self.workspace.directory(&outer.working_directory.as_ref()?.join(&module_path));
                let directory = directory.map_err(|error| self.fail(error)).ok()?;
                self.heed(&directory);
                let mut scope = Scope::root(directory.module.clone());
                (scope.working_directory, scope.module_path) = (outer.working_directory.clone(), module_path);
                scope
            }
            ModuleSource::Path(_) => return None,
        };
        if matches!(source, ModuleSource::Path(_)) {
            self.workspace.called.borrow_mut().extend(scope.module.files.iter().map(|file| file.base));
        }
        // Arguments that are not all known may set any input.
        let mut given = if let Value::Object(object) = arguments { object.members.clone() } else { Members::new() };
        if let Some(unknown) = arguments.cause() {
            for input in scope.module.definitions.values().filter_map(|definition| definition.input.as_ref()) {
                given.entry(input.clone()).or_insert_with(|| unknown.member(input, &unknown.span));
            }
        }
        scope = scope.called_with(given);
        (!scope.module.files.is_empty()).then_some(scope)
    }

    pub(super) fn outputs(&mut self, call: &Resource, env: Env<'_>) -> Value {
        let blocks = Blocks::of(call, env.scope);
        let Some(source) = blocks.module().filter(|_| blocks.repeat().is_none()) else {
            return Value::unknown(&call.span);
        };
        let arguments = blocks.body(self, env);
        let Some(scope) = self.enter(source, &arguments, env.scope) else { return Value::unknown(&call.span) };
        let mut outputs = Members::new();
        for key in scope.module.definitions.keys() {
            if let Some(name) = key.strip_prefix(OUTPUT) {
                outputs.insert(name.to_owned(), self.look_up(key, &call.span, scope.env()));
            }
        }
        Value::object(outputs, None)
    }
}
