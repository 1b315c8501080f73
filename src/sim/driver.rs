//! Feeds a workload to an engine with one pool, and knows when to stop.

use super::engine::{Engine, Keep, PoolId, Submission};
use super::error::SimulationError;
use super::observer::Observer;
use super::plan::Plan;
use super::summary::Summary;
use crate::autoscaler::AutoscalerError;
use crate::base::time::{DAY, HOUR, Instant, Length, MAX_SPAN};
use crate::formula::Formula;
use crate::pool::{Pool, TaskId, Workload};

/// How long a pool is watched after its work is done, and how long work may make no progress.
const AFTERMATH: Length = HOUR.times(2);
const PATIENCE: Length = DAY.times(8);

pub(super) struct Driver<'a> {
    pub(super) workload: &'a Workload,
    pub(super) plan: &'a Plan,
    pub(super) settings: &'a Pool,
    pub(super) engine: Engine,
    pub(super) pool: PoolId,
    /// The next task to arrive, and the skipped tasks from there on.
    next: TaskId,
    skipped: &'a [TaskId],
    /// When that is, or never.
    pub(super) next_arrival: Instant,
}

impl<'a> Driver<'a> {
    /// `settings` may differ from the plan's pool in anything but fit.
    pub(super) fn new(
        workload: &'a Workload,
        plan: &'a Plan,
        settings: &'a Pool,
        formula: &Formula,
        seed: u64,
    ) -> Result<Self, SimulationError> {
        let mut engine = Engine::new(plan.start);
        engine.reserve(workload.tasks().len());
        let pool = engine.add_pool(settings, formula, seed, Keep::WhatIsRead).map_err(AutoscalerError::from)?;
        let mut driver = Self {
            workload,
            plan,
            settings,
            engine,
            pool,
            next: TaskId(0),
            skipped: &plan.skipped,
            next_arrival: plan.start,
        };
        driver.find_next_arrival();
        Ok(driver)
    }

    pub(super) fn run(&mut self, observer: &mut impl Observer) -> Result<(), SimulationError> {
        let wants_events = observer.wants_events();
        if wants_events {
            self.engine.keep_events();
        }
        loop {
            self.submit_arrivals()?;
            self.engine.settle()?;
            if wants_events {
                for event in self.engine.take_events() {
                    observer.event(&event, self.workload);
                }
            }
            observer.snapshot(&self.engine.snapshot(self.pool));

            let (next, end) = (self.next_arrival.min(self.engine.next_deadline()), self.end());
            if next.min(end) > self.plan.start + MAX_SPAN + PATIENCE {
                return Err(SimulationError::TooLong);
            }
            self.engine.advance_to(next.min(end))?;
            if next > end {
                observer.snapshot(&self.engine.snapshot(self.pool));
                return Ok(());
            }
        }
    }

    #[inline(always)]
    fn submit_arrivals(&mut self) -> Result<(), SimulationError> {
        while self.next_arrival <= self.engine.now() {
            let (id, workload) = (self.next, self.workload);
            let (task, prerequisites) = (workload.task(id), workload.prerequisites(id));
            self.engine.submit(Submission { id, task, prerequisites, pool: Some(self.pool) })?;
            self.next.0 += 1;
            self.find_next_arrival();
        }
        Ok(())
    }

    #[inline]
    fn find_next_arrival(&mut self) {
        while let [first, rest @ ..] = self.skipped
            && *first == self.next
        {
            self.skipped = rest;
            self.next.0 += 1;
        }
        self.next_arrival = self.workload.tasks().get(self.next.0 as usize).map_or(Instant::MAX, |task| task.submit);
    }

    /// When the run ends, as things stand.
    #[inline]
    fn end(&self) -> Instant {
        if let Some(duration) = self.plan.duration {
            return self.plan.start + duration;
        }
        if self.next_arrival != Instant::MAX {
            return Instant::MAX;
        }
        let pool = self.engine.pool(self.pool);
        if pool.runnable_left() > 0 {
            return pool.ledger.last_activity + PATIENCE + self.plan.longest_run;
        }
        pool.ledger.last_activity + AFTERMATH.max(Length::from(self.settings.interval) * 2)
    }

    /// The figures of the run, without findings.
    pub(super) fn summary(&self) -> Summary {
        let mut summary = self.engine.summary(self.pool);
        summary.skipped_tasks = self.plan.skipped.len() as u64;
        summary.detail.work = self.plan.work;
        summary
    }
}
