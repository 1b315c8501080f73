//! Tasks in order of submission, with their dependencies resolved.

use chrono::{DateTime, Utc};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Task, TaskResult};
use crate::base::time::{Instant, Length, MAX_SPAN, YEAR};
use crate::base::words::{excerpt, grouped};

pub(crate) const MAX_TASKS: usize = 10_000_000;
pub(crate) const MAX_DEPENDENCIES: usize = 10_000_000;
const MAX_RUN_TIME: Length = YEAR;

/// Why some tasks do not make a workload.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum WorkloadError {
    /// There are more than ten million tasks.
    #[error("there are more than {} tasks, which is the limit", grouped(MAX_TASKS))]
    TooManyTasks,
    /// This task runs for more than a year.
    #[error("task `{}` runs for more than a year, which is the limit; check the unit of its run time", excerpt(.0))]
    RunTooLong(String),
    /// The times of these two tasks are more than five years apart.
    #[error(
        "the times of tasks `{}` and `{}` are more than 5 years apart, which is the limit; look for a stray date",
        excerpt(.0),
        excerpt(.1)
    )]
    SpanTooLong(String, String),
    /// Each of these tasks depends on the next, and the last is the first again.
    #[error("tasks depend on each other in a circle, so none of them can run: {}", circle(.0))]
    Cycle(Vec<String>),
    /// A dependency names an id that several tasks have.
    #[error("a task depends on `{}`, but several tasks have that id", excerpt(.0))]
    AmbiguousDependency(String),
}

fn circle(ids: &[String]) -> String {
    let shown: Vec<String> = ids.iter().take(8).map(|id| excerpt(id)).collect();
    shown.join(" -> ") + if ids.len() > shown.len() { " -> …" } else { "" }
}

/// Tasks to simulate or to count.
#[derive(Clone, Debug, Default)]
pub struct Workload {
    tasks: Vec<Task>,
    /// For each task with dependencies, their positions; `None` for an id that no task has.
    prerequisites: FxHashMap<u32, Vec<Option<u32>>>,
    dependents: FxHashMap<u32, Vec<u32>>,
}

impl Workload {
    /// Orders tasks by submission and resolves their dependencies. A task that depends on an
    /// id that no task has is kept, and never runs.
    pub fn new(mut tasks: Vec<Task>) -> Result<Workload, WorkloadError> {
        check_limits(&tasks)?;
        if !tasks.is_sorted_by_key(|task| task.submit) {
            tasks.sort_by_cached_key(|task| task.submit);
        }
        let mut workload = Workload { tasks, ..Workload::default() };
        if workload.tasks.iter().any(|task| !task.dependencies().is_empty()) {
            workload.resolve_dependencies()?;
            workload.refuse_cycles()?;
        }
        Ok(workload)
    }

    /// The tasks, in order of submission.
    pub fn tasks(&self) -> &[Task] {
        &self.tasks
    }

    /// Moves every task by the same amount, so that the first is submitted at `start`.
    #[must_use]
    pub fn starting_at(mut self, start: DateTime<Utc>) -> Workload {
        self.shift(self.tasks.first().map_or(Length::ZERO, |first| Instant::from(start) - first.submit));
        self
    }

    pub(crate) fn shift(&mut self, by: Length) {
        self.tasks.iter_mut().for_each(|task| task.shift(by));
    }

    /// The oldest and the newest recorded time.
    pub(crate) fn span(&self) -> Option<(Instant, Instant)> {
        Some((self.tasks.first()?.submit, self.tasks.iter().map(newest_time).max()?))
    }

    pub(crate) fn has_dependencies(&self) -> bool {
        !self.prerequisites.is_empty()
    }

    #[inline]
    pub(crate) fn prerequisites(&self, task: u32) -> &[Option<u32>] {
        self.prerequisites.get(&task).map_or(&[], Vec::as_slice)
    }

    #[inline]
    pub(crate) fn dependents(&self, task: u32) -> &[u32] {
        self.dependents.get(&task).map_or(&[], Vec::as_slice)
    }

    /// When, by the record, a task was submitted and its dependencies had succeeded.
    pub(crate) fn recorded_ready_time(&self, index: u32) -> Option<Instant> {
        let task = &self.tasks[index as usize];
        let succeeded = |prerequisite: &Option<u32>| {
            let other = &self.tasks[(*prerequisite)? as usize];
            other.end().filter(|_| other.result == TaskResult::Succeeded)
        };
        let ready =
            self.prerequisites(index).iter().try_fold(task.submit, |ready, other| Some(ready.max(succeeded(other)?)));
        // A task that did start was ready by then, whatever became of its dependencies' records.
        ready.filter(|_| !task.is_held).into_iter().chain(task.start()).min()
    }

    /// Each task that names an id that no task has, with that id.
    pub(crate) fn unknown_dependencies(&self) -> impl Iterator<Item = (&Task, &str)> {
        (0..).zip(&self.tasks).filter(|(_, task)| !task.dependencies().is_empty()).filter_map(|(index, task)| {
            let position = self.prerequisites(index).iter().position(Option::is_none)?;
            Some((task, task.dependencies()[position].as_str()))
        })
    }

    /// The first `count` tasks and the rest. Dependencies across the cut count as met.
    pub(crate) fn split_at(&self, count: usize) -> Result<[Workload; 2], WorkloadError> {
        let part = |range: std::ops::Range<usize>| {
            let copy = |index: usize| {
                let mut task = self.tasks[index].clone();
                let mut positions = self.prerequisites(index as u32).iter();
                task.retain_dependencies(|_| {
                    positions.next().copied().flatten().is_none_or(|other| range.contains(&(other as usize)))
                });
                task
            };
            Workload::new(range.clone().map(copy).collect())
        };
        Ok([part(0..count)?, part(count..self.tasks.len())?])
    }

    fn resolve_dependencies(&mut self) -> Result<(), WorkloadError> {
        let mut positions = FxHashMap::default();
        let mut repeated = FxHashSet::default();
        for (index, task) in (0..).zip(&self.tasks) {
            if positions.insert((&task.scope, task.id()), index).is_some() {
                repeated.insert((&task.scope, task.id()));
            }
        }
        for (index, task) in (0..).zip(&self.tasks) {
            for id in task.dependencies() {
                let key = (&task.scope, id.as_str());
                if repeated.contains(&key) {
                    return Err(WorkloadError::AmbiguousDependency(id.clone()));
                }
                let position = positions.get(&key).copied();
                self.prerequisites.entry(index).or_default().push(position);
                if let Some(position) = position {
                    self.dependents.entry(position).or_default().push(index);
                }
            }
        }
        Ok(())
    }

    /// Which tasks can be reached by running only those that `passes` lets release their dependents.
    pub(crate) fn reachable(&self, counts_unknown: bool, passes: impl Fn(u32) -> bool) -> Vec<bool> {
        let blockers =
            |index: u32| self.prerequisites(index).iter().filter(|other| counts_unknown || other.is_some()).count();
        let mut waiting: Vec<usize> = (0..self.tasks.len() as u32).map(blockers).collect();
        let mut free: Vec<u32> =
            self.dependents.keys().copied().filter(|&index| waiting[index as usize] == 0).collect();
        while let Some(index) = free.pop() {
            for &dependent in self.dependents(index).iter().filter(|_| passes(index)) {
                waiting[dependent as usize] -= 1;
                free.extend((waiting[dependent as usize] == 0).then_some(dependent));
            }
        }
        waiting.into_iter().map(|blockers| blockers == 0).collect()
    }

    fn refuse_cycles(&self) -> Result<(), WorkloadError> {
        let reachable = self.reachable(false, |_| true);
        let mut next = reachable.iter().position(|&is_reachable| !is_reachable).map(|index| index as u32);
        let mut path = Vec::new();
        let mut visited = FxHashMap::default();
        // Every stuck task has a stuck prerequisite, so following them must come round.
        while let Some(index) = next {
            path.push(self.tasks[index as usize].id().to_owned());
            if let Some(first_visit) = visited.insert(index, path.len() - 1) {
                return Err(WorkloadError::Cycle(path.split_off(first_visit)));
            }
            next = self.prerequisites(index).iter().flatten().copied().find(|&other| !reachable[other as usize]);
        }
        Ok(())
    }
}

fn newest_time(task: &Task) -> Instant {
    task.end().or(task.start()).unwrap_or(task.submit)
}

fn check_limits(tasks: &[Task]) -> Result<(), WorkloadError> {
    if tasks.len() > MAX_TASKS {
        return Err(WorkloadError::TooManyTasks);
    }
    if let Some(task) = tasks.iter().find(|task| task.run_length() > Some(MAX_RUN_TIME)) {
        return Err(WorkloadError::RunTooLong(task.id().to_owned()));
    }
    match tasks.iter().min_by_key(|task| task.submit).zip(tasks.iter().max_by_key(|task| newest_time(task))) {
        Some((first, last)) if newest_time(last) - first.submit > MAX_SPAN => {
            let dated = |task: &Task, at: Instant| format!("{} ({})", task.id(), at);
            Err(WorkloadError::SpanTooLong(dated(first, first.submit), dated(last, newest_time(last))))
        }
        _ => Ok(()),
    }
}
