//! One workload from a request's task lists.

use std::sync::Arc;

use super::input::Input;
use crate::base::words::{counted, excerpt, listed};
use crate::input::pools::Description;
use crate::input::tasks;
use crate::ops::context::Context;
use crate::ops::error::Error;
use crate::pool::{Task, Workload};
use crate::sim::BuiltIn;

#[derive(Clone, Debug)]
pub enum TaskInput {
    Files(Vec<Input>),
    BuiltIn(BuiltIn),
}

#[derive(Default)]
pub(in crate::ops) struct LoadedTasks {
    pub(in crate::ops) workload: Workload,
    /// What they came from, for headings.
    pub(in crate::ops) origin: String,
    /// Some file records a past run.
    pub(in crate::ops) is_trace: bool,
    /// Some file's scheduler calls them jobs.
    pub(in crate::ops) are_jobs: bool,
}

pub(in crate::ops) fn require(input: Option<TaskInput>) -> Result<TaskInput, Error> {
    input.ok_or_else(|| Error::usage("give tasks with `--tasks FILE`, or try `--workload burst`"))
}

impl TaskInput {
    /// It takes the texts, so that each is freed as soon as it is read.
    pub(in crate::ops) fn load(
        self,
        seed: u64,
        description: &Description,
        context: &mut Context<'_>,
    ) -> Result<LoadedTasks, Error> {
        match self {
            TaskInput::Files(inputs) => load_files(inputs, description, context),
            TaskInput::BuiltIn(built_in) => {
                let origin = format!("the {} workload", built_in.name());
                Ok(LoadedTasks { workload: built_in.workload(seed), origin, ..LoadedTasks::default() })
            }
        }
    }
}

fn load_files(inputs: Vec<Input>, description: &Description, context: &mut Context<'_>) -> Result<LoadedTasks, Error> {
    let mut loaded =
        LoadedTasks { origin: listed(inputs.iter().map(|input| &input.name), 3), ..LoadedTasks::default() };
    let mut all: Vec<Task> = Vec::new();
    for (index, input) in inputs.into_iter().enumerate() {
        let mut file = input.parse(|text| tasks::read(text, &description.pool))?;
        for note in file.notes("`--node-memory`") {
            context.note(format!("{}: {note}", input.name));
        }
        if file.tasks.is_empty() {
            context.note(format!("{}: it holds no tasks", input.name));
        }
        loaded.is_trace |= file.is_trace;
        loaded.are_jobs |= file.holds_jobs;
        if index == 0 {
            all = file.tasks;
            continue;
        }
        // No job can be called this, so ids stay apart from those of other files.
        let scope = Arc::new(format!("/{index}"));
        for task in &mut file.tasks {
            task.scope.get_or_insert_with(|| scope.clone());
        }
        all.append(&mut file.tasks);
    }
    if !description.is_stated("slots")
        && let Some(task) = all.iter().find(|task| task.needs.slots > 1)
    {
        return Err(Error::usage(format!(
            "task `{}` needs {} slots, and nothing says how many a node has; pass `--slots N`, or a pool file with \
             `--pool`",
            excerpt(task.id()),
            task.needs.slots
        )));
    }
    loaded.workload = Workload::new(all).map_err(|error| Error::usage(format!("{}: {error}", loaded.origin)))?;
    warn_of_orphans(&loaded.workload, context);
    Ok(loaded)
}

fn warn_of_orphans(workload: &Workload, context: &mut Context<'_>) {
    let mut orphans = workload.unknown_dependencies();
    if let Some((task, id)) = orphans.next() {
        context.warn(format!(
            "{} can never be released: `{}` depends on `{}`, which is not among the tasks of its job",
            counted(1 + orphans.count(), "task"),
            excerpt(task.id()),
            excerpt(id)
        ));
    }
}
