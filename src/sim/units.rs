//! The pieces of a workload that can be left out or done again: a pipeline's samples, or else independent tasks.

use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::arrivals::Links;
use crate::base::keyed::Key;
use crate::pool::{MAX_TASKS, Task, Workload, WorkloadError};

pub(super) struct Units<'a> {
    workload: &'a Workload,
    links: Option<&'a Links>,
    of_task: Vec<Option<u32>>,
    pub(super) count: usize,
}

impl<'a> Units<'a> {
    pub(super) fn of(workload: &'a Workload, links: Option<&'a Links>) -> Self {
        let tasks = workload.tasks();
        let (of_task, count) = if tasks.iter().any(|task| !task.dependencies().is_empty()) {
            (vec![None; tasks.len()], 0)
        } else if links.is_some() {
            samples(tasks)
        } else {
            ((0..tasks.len() as u32).map(Some).collect(), tasks.len())
        };
        Self { workload, links, of_task, count }
    }

    /// The workload with so many copies of each unit, and its links. `change` is called on each of the new tasks,
    /// with the position of its original.
    pub(super) fn copied(
        &self,
        copies_of_unit: impl Fn(usize) -> u8,
        mut change: impl FnMut(usize, &mut Task),
    ) -> Result<(Workload, Option<Arc<Links>>), WorkloadError> {
        let copies: Vec<u8> =
            self.of_task.iter().map(|unit| unit.map_or(1, |unit| copies_of_unit(unit.index()))).collect();
        let total = copies.iter().copied().map(usize::from).sum();
        if total > MAX_TASKS {
            return Err(WorkloadError::TooManyTasks);
        }
        let mut tasks = Vec::with_capacity(total);
        for (position, (original, &count)) in self.workload.tasks().iter().zip(&copies).enumerate() {
            for copy in 0..count {
                let mut task = original.copy(copy.into());
                change(position, &mut task);
                tasks.push(task);
            }
        }
        let links = self.links.map(|links| Arc::new(links.with_copies(self.workload, &copies, &self.of_task)));
        Ok((Workload::new(tasks)?, links))
    }

    /// For each task of a sample, the factor that brings its run time to the mean of the same step in all samples. Where
    /// a process has several tasks for a sample, the shortest of each sample are one step, and so on. Other tasks get 1.
    pub(super) fn factors_to_the_mean(&self) -> Vec<f64> {
        let tasks = self.workload.tasks();
        let seconds = |position: usize| tasks[position].run_time().unwrap_or_default().as_secs_f64();
        let mut of_samples =
            Vec::from_iter((0..tasks.len()).filter(|&position| self.links.and(self.of_task[position]).is_some()));
        of_samples.sort_by_key(|&position| tasks[position].run_time());

        let mut tasks_so_far: FxHashMap<_, usize> = FxHashMap::default();
        let mut steps: FxHashMap<_, Vec<usize>> = FxHashMap::default();
        for position in of_samples {
            let labels = tasks[position].labels();
            let process = (labels.file, labels.process.as_deref());
            let rank = tasks_so_far.entry((process, self.of_task[position])).or_default();
            steps.entry((process, *rank)).or_default().push(position);
            *rank += 1;
        }

        let mut factors = vec![1.0; tasks.len()];
        for step in steps.values() {
            let mean = step.iter().copied().map(seconds).sum::<f64>() / step.len() as f64;
            for &position in step.iter().filter(|&&position| seconds(position) > 0.0) {
                factors[position] = mean / seconds(position);
            }
        }
        factors
    }
}

/// The sample of each task, and how many there are. A tag is a sample if some process has both it and another. That of a
/// genome's index is not.
fn samples(tasks: &[Task]) -> (Vec<Option<u32>>, usize) {
    let sample = |task: &Task| (task.labels().file, task.tag);
    let mut tags_of_process: FxHashMap<_, FxHashSet<u32>> = FxHashMap::default();
    let process = |task| (Task::labels(task).file, Task::labels(task).process.as_deref());
    let tagged = || tasks.iter().filter(|task| task.tag != 0);
    for task in tagged() {
        tags_of_process.entry(process(task)).or_default().insert(task.tag);
    }
    let mut numbers = FxHashMap::default();
    for task in tagged().filter(|task| tags_of_process[&process(task)].len() > 1) {
        let next = numbers.len() as u32;
        numbers.entry(sample(task)).or_insert(next);
    }

    (tasks.iter().map(|task| numbers.get(&sample(task)).copied()).collect(), numbers.len())
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use chrono::DateTime;

    use super::*;
    use crate::pool::labels::Labels;
    use crate::sim::arrivals::{Arrivals, Strictness, infer};

    fn task(process: &str, tag: u32, minutes: u64) -> Task {
        let mut task = Task::new(format!("{process} {tag} {minutes}"), DateTime::UNIX_EPOCH);
        task.set_record(Some(task.submit), None, Some(Duration::from_mins(minutes).into())).unwrap();
        task.labels = Some(Arc::new(Labels { process: Some(process.into()), ..Labels::default() }));
        task.tag = tag;
        task
    }

    #[test]
    fn a_task_is_evened_with_the_same_step_of_the_other_samples() {
        let tasks = [("INDEX", 9, 7), ("ALIGN", 1, 10), ("ALIGN", 1, 40), ("ALIGN", 2, 120), ("ALIGN", 2, 30)];
        let workload =
            Workload::new(tasks.map(|(process, tag, minutes)| task(process, tag, minutes)).to_vec()).unwrap();
        let links = infer(&workload, Some(Arrivals::Inferred), Strictness::Usual);

        // The shorter tasks have a mean of 20 minutes, and the longer ones of 80.
        let factors = Units::of(&workload, links.as_ref()).factors_to_the_mean();
        assert_eq!(factors, [1.0, 20.0 / 10.0, 80.0 / 40.0, 80.0 / 120.0, 20.0 / 30.0]);
    }
}
