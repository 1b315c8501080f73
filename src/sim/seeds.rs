//! The runs of several seeds as one summary.

use super::summary::{Finding, Summary, Waits};

impl Summary {
    /// The run of each seed, which may be just this one.
    pub(crate) fn runs(&self) -> &[Summary] {
        if self.detail.runs.is_empty() { std::slice::from_ref(self) } else { &self.detail.runs }
    }

    pub(crate) fn p95_wait(&self) -> Option<f64> {
        Some(self.wait_seconds?.p95)
    }

    /// Over its runs. `None` if one of them lacks the figure.
    pub(crate) fn mean(&self, figure: impl Fn(&Summary) -> Option<f64>) -> Option<f64> {
        mean(self.runs(), figure)
    }

    /// `runs` are those of the seeds from `first_seed` up, and there is at least one.
    pub(crate) fn of_runs(mut runs: Vec<Summary>, first_seed: u64) -> Summary {
        if runs.len() == 1 {
            return runs.remove(0);
        }
        let (mut all, of) = (runs[0].clone(), |figure: &dyn Fn(&Summary) -> Option<f64>| mean(&runs, figure));
        let waits = || {
            Some(Waits {
                mean: of(&|run| Some(run.wait_seconds?.mean))?,
                p50: of(&|run| Some(run.wait_seconds?.p50))?,
                p95: of(&Summary::p95_wait)?,
                max: of(&|run| Some(run.wait_seconds?.max))?,
            })
        };
        (all.wait_seconds, all.makespan_seconds, all.cost) =
            (waits(), of(&|run| run.makespan_seconds), of(&|run| run.cost));
        let always = |figure: &dyn Fn(&Summary) -> f64| of(&|run| Some(figure(run))).unwrap_or_default();
        all.node_hours.total = always(&|run| run.node_hours.total);
        all.node_hours.dedicated = always(&|run| run.node_hours.dedicated);
        all.node_hours.low_priority = always(&|run| run.node_hours.low_priority);
        all.node_hours.idle = always(&|run| run.node_hours.idle);
        (all.detail.work, all.detail.work_cost) = (always(&|run| run.detail.work), of(&|run| run.detail.work_cost));
        all.detail.dedicated_work_cost = of(&|run| run.detail.dedicated_work_cost);
        for (index, process) in all.processes.iter_mut().enumerate() {
            process.slot_hours = always(&|run| run.processes[index].slot_hours);
            process.cost = of(&|run| run.processes[index].cost);
        }
        for (index, pool) in all.pools.iter_mut().enumerate() {
            pool.summary = Self::of_runs(runs.iter().map(|run| run.pools[index].summary.clone()).collect(), first_seed);
        }
        let if_counted: Option<Vec<Summary>> = runs.iter().map(|run| run.if_counted.as_deref().cloned()).collect();
        all.if_counted = if_counted.map(|runs| Box::new(Self::of_runs(runs, first_seed)));
        all.findings = findings(&runs, first_seed);
        all.detail.runs = runs;
        all
    }
}

fn mean(runs: &[Summary], figure: impl Fn(&Summary) -> Option<f64>) -> Option<f64> {
    // Adding up differences keeps a figure exact when it is the same in every run.
    let first = figure(&runs[0])?;
    let differences: Option<f64> = runs.iter().map(|run| Some(figure(run)? - first)).sum();
    Some(first + differences? / runs.len() as f64)
}

/// Those of each kind from the first run that has any.
fn findings(runs: &[Summary], first_seed: u64) -> Vec<Finding> {
    let has = |run: &Summary, rule: &str| run.findings.iter().any(|finding| finding.rule == rule);
    let mut findings = Vec::new();
    for (number, run) in runs.iter().enumerate() {
        for finding in &run.findings {
            if runs[..number].iter().any(|earlier| has(earlier, finding.rule)) {
                continue;
            }
            let (count, seed) =
                (runs.iter().filter(|run| has(run, finding.rule)).count(), first_seed.wrapping_add(number as u64));
            let message = format!("In {count} of {} runs. With seed {seed}: {}", runs.len(), finding.message);
            findings.push(Finding { rule: finding.rule, message });
        }
    }
    findings
}
