//! Loads tasks, and tells the user which of them can never run.

use std::path::PathBuf;
use std::rc::Rc;
use std::sync::Arc;

use clap::{Args, ValueEnum};
use rustc_hash::FxHashMap;

use super::console::{Console, Failure};
use super::files::{self, DATA_LIMIT};
use crate::base::words::{counted, excerpt, listed, named};
use crate::input::pools::Description;
use crate::input::tasks;
use crate::pool::{FitTest, NeedsCache, Pool, Requirement, Unschedulable, Workload};
use crate::report::evaluation::Misfit;
use crate::sim::BuiltIn;

const REASONS_SHOWN: usize = 5;

#[derive(Clone, Copy, ValueEnum)]
enum WorkloadName {
    Burst,
    Steady,
    Daily,
}

#[derive(Args)]
#[command(next_help_heading = "Input")]
pub(super) struct TaskOptions {
    /// Tasks as CSV, Batch JSON, a Nextflow trace, SWF, sacct -P or qstat -f; repeatable
    #[arg(long, value_name = "FILE")]
    tasks: Vec<PathBuf>,
    /// A built-in workload, in place of --tasks
    #[arg(long, value_name = "NAME", conflicts_with = "tasks", ignore_case = true)]
    workload: Option<WorkloadName>,
    /// Seeds the built-in workloads, faults, rand() and the search
    #[arg(long, value_name = "N", default_value_t = 0)]
    pub(super) seed: u64,
}

#[derive(Default)]
pub(super) struct Tasks {
    pub(super) workload: Workload,
    /// What they came from, for headings.
    pub(super) origin: String,
    pub(super) is_trace: bool,
    pub(super) are_jobs: bool,
}

impl TaskOptions {
    pub(super) fn is_given(&self) -> bool {
        self.workload.is_some() || !self.tasks.is_empty()
    }

    pub(super) fn require(&self, description: &Description, console: &mut Console) -> Result<Tasks, Failure> {
        self.load(description, console)?
            .ok_or_else(|| Failure::usage("give tasks with `--tasks FILE`, or try `--workload burst`"))
    }

    pub(super) fn load(&self, description: &Description, console: &mut Console) -> Result<Option<Tasks>, Failure> {
        if let Some(name) = self.workload {
            let (built_in, word) = match name {
                WorkloadName::Burst => (BuiltIn::Burst, "burst"),
                WorkloadName::Steady => (BuiltIn::Steady, "steady"),
                WorkloadName::Daily => (BuiltIn::Daily, "daily"),
            };
            return Ok(Some(Tasks {
                workload: built_in.workload(self.seed),
                origin: format!("the {word} workload"),
                ..Tasks::default()
            }));
        }
        let (mut all, mut loaded) = (
            Vec::new(),
            Tasks { origin: listed(self.tasks.iter().map(|path| files::name_of(path)), 3), ..Tasks::default() },
        );
        for (index, path) in self.tasks.iter().enumerate() {
            let name = files::name_of(path);
            let mut file = tasks::read(&console.read(path, DATA_LIMIT)?, &description.pool)
                .map_err(|error| Failure::input(&name, &error))?;
            file.notes
                .iter()
                .map(String::as_str)
                .chain(file.tasks.is_empty().then_some("it holds no tasks"))
                .for_each(|note| console.note(format!("{name}: {note}")));
            (loaded.is_trace, loaded.are_jobs) = (loaded.is_trace || file.is_trace, loaded.are_jobs || file.holds_jobs);
            if index == 0 {
                all = file.tasks;
            } else {
                // No job can be called this, so ids stay apart from those of other files.
                let scope = Arc::new(format!("/{index}"));
                file.tasks
                    .iter_mut()
                    .filter(|task| task.scope.is_none())
                    .for_each(|task| task.scope = Some(scope.clone()));
                all.append(&mut file.tasks);
            }
        }
        if let Some(task) = all.iter().find(|task| task.needs.slots > 1).filter(|_| !description.is_stated("slots")) {
            let message = format!(
                "task `{}` needs {} slots, and nothing says how many a node has; pass `--slots N`, or a pool file \
                 with `--pool`",
                excerpt(task.id()),
                task.needs.slots
            );
            return Err(Failure::Usage(message));
        }
        loaded.workload = Workload::new(all).map_err(|error| Failure::usage(format!("{}: {error}", loaded.origin)))?;
        let orphans: Vec<_> = loaded.workload.unknown_dependencies().collect();
        if let Some((task, id)) = orphans.first() {
            console.warn(format!(
                "{} can never be released: `{}` depends on `{}`, which is not among the tasks of its job",
                counted(orphans.len(), "task"),
                excerpt(task.id()),
                excerpt(id)
            ));
        }
        Ok((!self.tasks.is_empty()).then_some(loaded))
    }
}

/// The tasks that no node could run, in order of submission. Requirements that cannot be judged get a note.
pub(super) fn misfits<'a>(workload: &'a Workload, pool: &Pool, console: &mut Console) -> Vec<Misfit<'a>> {
    let (test, mut unjudged) = (FitTest::new(pool), std::collections::BTreeSet::new());
    let mut reasons: NeedsCache<Option<Rc<str>>> = NeedsCache::new();
    let mut misfits = Vec::new();
    for task in workload.tasks() {
        let reason = reasons.get_or_insert_with(&task.needs, || {
            let fit = test.explain(&task.needs);
            unjudged.extend(fit.unjudged.iter().map(Requirement::resource).map(str::to_owned));
            fit.conflict.map(|conflict| conflict.to_string().into())
        });
        misfits.extend(reason.clone().map(|reason| Misfit { id: task.id(), submit: task.submit, reason }));
    }
    if !unjudged.is_empty() {
        console.note(format!(
            "the pool's description does not say what its nodes have of {}, so those requirements are not judged and \
             keep no task out",
            listed(unjudged, 8)
        ));
    }
    misfits
}

pub(super) fn warn_of_misfits(misfits: &[Misfit<'_>], pool: &Pool, console: &mut Console) {
    let mut groups: FxHashMap<&str, Vec<&str>> = FxHashMap::default();
    misfits.iter().for_each(|misfit| groups.entry(&misfit.reason).or_default().push(misfit.id));
    let mut groups: Vec<_> = groups.into_iter().collect();
    groups.sort_by_key(|(reason, ids)| (std::cmp::Reverse(ids.len()), *reason));
    for (reason, ids) in groups.iter().take(REASONS_SHOWN) {
        console.warn(format!("{} can never run: {reason}", named(ids, "task")));
    }
    if groups.len() > REASONS_SHOWN {
        console.warn(format!(
            "{} in all can never run; `poolcast why --all` gives every reason",
            counted(misfits.len(), "task")
        ));
    }
    match pool.unschedulable {
        _ if misfits.is_empty() => {}
        Unschedulable::Count => {
            console.note("such tasks are counted here, as Azure counts them, and can keep nodes for ever")
        }
        Unschedulable::Ignore => console.note(
            "such tasks are left out of the task metrics; Azure itself would count them, as `--unschedulable count` \
             does",
        ),
    }
}
