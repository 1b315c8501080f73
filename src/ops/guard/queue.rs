//! A live pool's waiting tasks: which can never run, and since when each has been counted.

use rustc_hash::FxHashMap;
use serde_json::Value as Json;

use crate::base::time::Instant;
use crate::base::words::excerpt;
use crate::input::tasks::{self, ExitActions, join_batch_files};
use crate::ops::account::{self, Account, Failure, Selection};
use crate::pool::{FitTest, MAX_TASKS, NeedsCache, Pool, Task, Workload, WorkloadError};

const JOB: Selection = Selection("id onAllTasksComplete onTaskFailure");

/// A task that can never run.
#[derive(Clone, Debug)]
pub struct Stuck {
    pub job: String,
    pub id: String,
    pub reason: String,
    /// Since when it is counted. `None` while it waits for other tasks.
    pub ready: Option<Instant>,
    /// What else may happen if it is terminated, each as a clause.
    pub side_effects: Vec<&'static str>,
}

#[derive(Default)]
pub(super) struct Queue {
    pub(super) stuck: Vec<Stuck>,
    /// When each counted task became ready and what it adds to the metrics: of those tasks, and of the others.
    pub(super) counted_stuck: Vec<(Instant, u32)>,
    pub(super) counted_others: Vec<(Instant, u32)>,
}

/// An active job's waiting tasks, with where in `Queue::stuck` those stand that can never run.
struct Listed {
    job: String,
    tasks: Vec<Task>,
    stuck: FxHashMap<String, usize>,
}

impl Queue {
    pub(super) fn read(
        account: &dyn Account,
        id: &str,
        pool: &Pool,
        warnings: &mut Vec<String>,
    ) -> Result<Self, Failure> {
        let (mut queue, mut jobs, mut total) = (Queue::default(), Vec::new(), 0);
        let (mut test, mut reasons) = (FitTest::new(pool), NeedsCache::<String>::new());
        for (job, settings) in account::read_jobs(account, id, "state eq 'active'", JOB)? {
            let mut listed = Listed { job: job.clone(), tasks: Vec::new(), stuck: FxHashMap::default() };
            let before = queue.stuck.len();
            let is_there = account::read_tasks(account, &job, "state eq 'active'", &mut |page| {
                for (task, item) in parse(&page, &job, &mut total)?.into_iter().zip(&page) {
                    if task.is_waiting() && !test.admits(&task.needs) && !listed.stuck.contains_key(task.id()) {
                        let reason = reasons.get_or_insert_with(&task.needs, || {
                            test.explain(&task.needs).conflict.map(|conflict| conflict.to_string()).unwrap_or_default()
                        });
                        let (id, side_effects) = (task.id().to_owned(), side_effects(&settings, item));
                        listed.stuck.insert(id.clone(), queue.stuck.len());
                        queue.stuck.push(Stuck { job: job.clone(), id, reason, ready: None, side_effects });
                    }
                    listed.tasks.push(task);
                }
                Ok(())
            })?;
            if is_there { jobs.push(listed) } else { queue.stuck.truncate(before) }
        }
        if queue.stuck.is_empty() {
            return Ok(queue);
        }
        for mut listed in jobs {
            if listed.tasks.iter().any(|task| !task.dependencies().is_empty()) {
                account::read_tasks(account, &listed.job, "state eq 'completed'", &mut |page| {
                    listed.tasks.extend(parse(&page, &listed.job, &mut total)?);
                    Ok(())
                })?;
            }
            let job = excerpt(&listed.job);
            if let Err(error) = queue.count(listed) {
                warnings.push(format!("the tasks of job {job} are not taken out of the metrics: {error}"));
            }
        }
        Ok(queue)
    }

    fn count(&mut self, mut listed: Listed) -> Result<(), WorkloadError> {
        join_batch_files(&mut listed.tasks, &[]);
        let workload = Workload::new(listed.tasks)?;
        for (id, task) in workload.iter().filter(|(_, task)| task.is_waiting()) {
            let Some(ready) = workload.recorded_ready_time(id) else { continue };
            match listed.stuck.get(task.id()) {
                Some(&position) => {
                    self.stuck[position].ready = Some(ready);
                    self.counted_stuck.push((ready, task.needs.instances));
                }
                None => self.counted_others.push((ready, task.needs.instances)),
            }
        }
        Ok(())
    }
}

/// One task for each item. `total` counts them.
fn parse(page: &[Json], job: &str, total: &mut usize) -> Result<Vec<Task>, Failure> {
    *total += page.len();
    if *total > MAX_TASKS {
        return Err(Failure::other(WorkloadError::TooManyTasks.to_string()));
    }
    let file = tasks::read(&serde_json::to_string(page).unwrap_or_default(), &Pool::default());
    let unreadable = |cause: &str| Failure::other(format!("a task of job {} cannot be read: {cause}", excerpt(job)));
    match file {
        Ok(file) if file.tasks.len() == page.len() => Ok(file.tasks),
        Ok(_) => Err(unreadable("its `url` is not that of a task")),
        Err(error) => Err(unreadable(&error.message)),
    }
}

fn side_effects(job: &Json, task: &Json) -> Vec<&'static str> {
    let is = |key: &str, word: &str| job[key].as_str().is_some_and(|value| value.eq_ignore_ascii_case(word));
    let Ok(actions) = ExitActions::read(&task["exitConditions"].to_string(), None, true) else {
        return vec!["its `exitConditions` cannot be read, and may end its job"];
    };
    let acts_on_failure = is("onTaskFailure", "performexitoptionsjobaction");
    let effects = [
        (
            acts_on_failure && actions.job_action == "terminate",
            "by `onTaskFailure` the whole job is terminated, with its running tasks",
        ),
        (
            acts_on_failure && actions.job_action == "disable",
            "by `onTaskFailure` the job is disabled, and its running tasks are requeued",
        ),
        (
            is("onAllTasksComplete", "terminatejob"),
            "by `onAllTasksComplete` the job ends once it has no other task left",
        ),
        (actions.releases, "by its `dependencyAction` the tasks that depend on it run without its output"),
    ];
    effects.into_iter().filter_map(|(applies, effect)| applies.then_some(effect)).collect()
}
