//! The templates of one command, each parsed once, and what is given beside them.

use std::cell::RefCell;
use std::ops::Deref;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::expr::Module;
use super::overrides::{Overrides, could_change_a_pool, is_override_file};
use super::{arm, bicep, terraform};
use crate::formula::mapped::HostFile;
use crate::input::InputError;
use crate::input::spec::Host;
use crate::input::workspace::{Files, Workspace, in_file, normalised, shown};

/// A workspace with the templates that have been parsed, so that a directory is not read again for each of its files.
pub(crate) struct Project<'a> {
    workspace: Workspace<'a>,
    /// By the bases of their files.
    modules: RefCell<FxHashMap<usize, Result<Rc<Module>, InputError>>>,
    directories: RefCell<FxHashMap<PathBuf, Rc<Directory>>>,
    /// The bases of the files that another has used as a module.
    pub(super) called: RefCell<FxHashSet<usize>>,
}

/// A Terraform module.
pub(super) struct Directory {
    pub(super) module: Rc<Module>,
    /// The files of variables that Terraform loads unasked, in its order.
    pub(super) var_files: Vec<PathBuf>,
    pub(super) warnings: Vec<String>,
    /// An override file in JSON that could change a pool. Those are not read.
    pub(super) unread_override: Option<PathBuf>,
}

impl<'a> Deref for Project<'a> {
    type Target = Workspace<'a>;

    fn deref(&self) -> &Workspace<'a> {
        &self.workspace
    }
}

impl<'a> Project<'a> {
    pub(crate) fn new(files: &'a dyn Files) -> Self {
        Self {
            workspace: Workspace::new(files),
            modules: RefCell::default(),
            directories: RefCell::default(),
            called: RefCell::default(),
        }
    }

    /// Whether some template has given this file its arguments.
    pub(crate) fn is_called(&self, file: &HostFile) -> bool {
        self.called.borrow().contains(&file.base)
    }

    pub(super) fn parsed(&self, file: &Arc<HostFile>, host: Host) -> Result<Rc<Module>, InputError> {
        let parse = match host {
            Host::Terraform => terraform::parse,
            Host::Bicep => bicep::parse,
            Host::Arm | Host::PoolJson | Host::Nextflow => arm::parse,
        };
        self.modules.borrow_mut().entry(file.base).or_insert_with(|| parse(file).map(Rc::new)).clone()
    }

    pub(super) fn directory(&self, path: &Path) -> Result<Rc<Directory>, InputError> {
        let path = normalised(path);
        if let Some(known) = self.directories.borrow().get(&path) {
            return Ok(known.clone());
        }
        let name_of = |path: &Path| path.file_name().unwrap_or_default().to_string_lossy().into_owned();
        let mut paths = self.files.list(&path.join("."));

        paths.sort_by_cached_key(|path| {
            let name = name_of(path);
            (!name.starts_with("terraform.tfvars"), is_override_file(&name), name)
        });
        let mut module = Module {
            host: Host::Terraform,
            files: Default::default(),
            definitions: Default::default(),
            resources: Vec::new(),
            overrides: Overrides::default(),
        };
        let mut var_files = Vec::new();
        let mut warnings = Vec::new();
        let mut unread_override = None;
        for path in paths {
            let name = name_of(&path);
            let stem = name.trim_end_matches(".json");
            if stem == "terraform.tfvars" || stem.ends_with(".auto.tfvars") {
                var_files.push(normalised(&path));
            } else if name.ends_with(".tf.json") {
                warnings.push(format!("{} is not read, and may change its values", shown(&normalised(&path))));
                if is_override_file(stem) && self.open(&path)?.is_some_and(|file| could_change_a_pool(&file.text)) {
                    unread_override = Some(normalised(&path));
                }
            } else if name.ends_with(".tf")
                && let Some(file) = self.open(&path)?
            {
                match self.parsed(&file, Host::Terraform) {
                    Ok(part) if is_override_file(&name) => {
                        module.apply_override(&part);
                        module.files.push(file);
                    }
                    Ok(part) => {
                        module.definitions.extend(part.definitions.clone());
                        module.resources.extend_from_slice(&part.resources);
                        module.files.push(file);
                    }
                    Err(error) => warnings.push(format!("{}, so that file is left out", in_file(&file, &error))),
                }
            }
        }
        let directory = Rc::new(Directory { module: Rc::new(module), var_files, warnings, unread_override });
        self.directories.borrow_mut().insert(path, directory.clone());
        Ok(directory)
    }
}

/// What a template's own tool would be given beside it.
pub(crate) struct TemplateInputs<'a> {
    pub(crate) workspace: &'a Project<'a>,
    /// Where it lies, if it is a file.
    pub(crate) path: Option<&'a Path>,
    /// Values for its variables, which go over those of any file.
    pub(crate) values: &'a [(String, String)],
    /// Later ones win.
    pub(crate) var_files: &'a [Arc<HostFile>],
    /// An evaluation interval that goes over the file's own.
    pub(crate) interval: Option<&'a str>,
    /// The pools that other values would give are wanted too.
    pub(crate) wants_every_branch: bool,
}

impl<'a> TemplateInputs<'a> {
    pub(crate) fn bare(workspace: &'a Project<'a>) -> Self {
        Self { workspace, path: None, values: &[], var_files: &[], interval: None, wants_every_branch: false }
    }
}
