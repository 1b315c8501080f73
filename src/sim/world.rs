//! One run: the loop over instants, and the order of things within each.

use chrono::{DateTime, Utc};
use rustc_hash::FxHashMap;

use super::events::{Epoch, Event, Events, Happening};
use super::free_nodes::FreeNodes;
use super::ledger::Ledger;
use super::nodes::Node;
use super::observer::Observer;
use super::plan::{Plan, Role};
use super::queue::Queue;
use super::tasks::Progress;
use super::{Simulation, SimulationError};
use crate::autoscaler::{Autoscaler, Evaluation};
use crate::base::NodeKind;
use crate::base::chance::Chance;
use crate::base::time::{DAY, HOUR, Instant, Length, MAX_SPAN};
use crate::formula::Formula;
use crate::pool::{Pool, Workload};

pub(super) type Outcome = Result<(), SimulationError>;

/// How long a pool is watched after its work is done, and how long work may make no progress.
const AFTERMATH: Length = HOUR.times(2);
const PATIENCE: Length = DAY.times(8);

/// The formula's `rand()` counts its streams up from 1, so the faults count theirs down.
const BOOT_STREAM: u64 = u64::MAX;
const PREEMPTION_STREAM: u64 = u64::MAX - 1;

pub(super) struct World<'a, O> {
    pub(super) workload: &'a Workload,
    pub(super) plan: &'a Plan,
    pub(super) pool: &'a Pool,
    pub(super) observer: &'a mut O,
    pub(super) autoscaler: Autoscaler<u32>,
    pub(super) now: Instant,
    pub(super) events: Events,
    /// Tasks before this one have arrived.
    pub(super) next_arrival: u32,
    pub(super) tasks: Vec<Progress>,
    pub(super) queue: Queue,
    /// The nodes of each running multi-instance task.
    pub(super) spreads: FxHashMap<u32, Vec<u32>>,
    pub(super) dependents: FxHashMap<u32, Vec<u32>>,
    pub(super) nodes: Vec<Node>,
    pub(super) free: FreeNodes,
    pub(super) boots: u32,
    pub(super) boot_chance: Chance,
    pub(super) preemption_chance: Chance,
    pub(super) ledger: Ledger,
    pub(super) has_fixed_duration: bool,
    open_gaps: u32,
}

impl<'a, O: Observer> World<'a, O> {
    pub(super) fn new(
        simulation: &Simulation<'a>,
        plan: &'a Plan,
        formula: &Formula,
        pool: &'a Pool,
        observer: &'a mut O,
    ) -> Result<Self, SimulationError> {
        let (workload, seed, now) = (simulation.workload, simulation.seed, plan.start);
        let mut world = World {
            workload,
            plan,
            pool,
            observer,
            autoscaler: Autoscaler::simulated(formula.clone(), pool.clone(), now)?.with_seed(seed),
            now,
            events: Events::default(),
            next_arrival: 0,
            tasks: (0..workload.tasks().len() as u32)
                .map(|task| Progress::new(workload.prerequisites(crate::pool::TaskId(task)).len()))
                .collect(),
            queue: Queue::new(&plan.sizes),
            spreads: FxHashMap::default(),
            dependents: FxHashMap::default(),
            nodes: Vec::new(),
            free: FreeNodes::new(pool.slots),
            boots: 0,
            boot_chance: Chance::new(seed, BOOT_STREAM),
            preemption_chance: Chance::new(seed, PREEMPTION_STREAM),
            ledger: Ledger { waits: Vec::with_capacity(workload.tasks().len()), ..Ledger::default() },
            has_fixed_duration: simulation.duration.is_some(),
            open_gaps: 0,
        };
        world.ledger.state.time = now;
        for (task, _) in workload.iter() {
            for other in workload.prerequisites(task).iter().flatten() {
                world.dependents.entry(other.0).or_default().push(task.0);
            }
        }
        for gap in pool.sample_gaps.iter().filter(|gap| !gap.is_empty()) {
            world.events.schedule(now + Length::from(gap.start), Happening::GapBegins, 0, Epoch::default());
            world.events.schedule(now + Length::from(gap.end), Happening::GapEnds, 0, Epoch::default());
        }
        Ok(world)
    }

    pub(super) fn run(&mut self, duration: Option<Length>) -> Outcome {
        let aftermath = AFTERMATH.max(Length::from(self.pool.interval) * 2);
        loop {
            self.instant()?;
            let arrival = self.next_arrival_time();
            let end = match duration {
                Some(duration) => self.plan.start + duration,
                None if arrival != Instant::MAX => Instant::MAX,
                None if self.queue.len() + self.ledger.state.running == 0 => self.ledger.last_activity.0 + aftermath,
                None => self.ledger.last_activity.0 + PATIENCE + self.plan.longest_run,
            };
            let next = arrival.min(self.events.next_time()).min(self.autoscaler.next_deadline());
            self.move_to(next.min(end).max(self.now));
            if self.now - self.plan.start > MAX_SPAN + PATIENCE {
                return Err(SimulationError::TooLong);
            }
            if next > end {
                self.observer.snapshot(&self.ledger.state);
                return Ok(());
            }
        }
    }

    #[inline]
    fn move_to(&mut self, now: Instant) {
        self.ledger.advance(now);
        self.autoscaler.advance_to(now);
        self.now = now;
    }

    pub(super) fn at(&self) -> DateTime<Utc> {
        self.now.date_time()
    }

    #[inline]
    pub(super) fn next_arrival_time(&mut self) -> Instant {
        while self.plan.roles.get(self.next_arrival as usize) == Some(&Role::Skipped) {
            self.next_arrival += 1;
        }
        self.workload.tasks().get(self.next_arrival as usize).map_or(Instant::MAX, |task| task.submit)
    }

    #[inline]
    fn instant(&mut self) -> Outcome {
        loop {
            self.settle()?;
            if self.autoscaler.next_deadline() > self.now {
                break;
            }
            self.poll()?;
        }
        let ledger = &mut self.ledger;
        ledger.state.queued = self.queue.len();
        ledger.peak_nodes = ledger.peak_nodes.max(ledger.state.nodes[0] + ledger.state.nodes[1]);
        self.observer.snapshot(&ledger.state);
        Ok(())
    }

    #[inline(never)]
    fn poll(&mut self) -> Outcome {
        let step = self.autoscaler.poll(self.at())?;
        if let Some(evaluation) = step.evaluation {
            self.note(evaluation);
        }
        step.actions.into_iter().try_for_each(|action| self.carry_out(action))
    }

    /// Ends, boots, arrivals and placement, again for as long as one of them takes no time.
    #[inline]
    fn settle(&mut self) -> Outcome {
        loop {
            while let Some(event) = self.events.pop_due(self.now) {
                self.happen(event)?;
            }
            while self.next_arrival_time() <= self.now {
                self.arrive();
            }
            self.place_tasks();
            if self.events.next_time() > self.now {
                return Ok(());
            }
        }
    }

    #[inline]
    fn happen(&mut self, Event { happening, subject, epoch }: Event) -> Outcome {
        match happening {
            Happening::TaskEnds => {
                if self.tasks[subject as usize].epoch == epoch {
                    self.end_attempt(subject);
                }
                Ok(())
            }
            Happening::GapBegins | Happening::GapEnds => {
                self.open_gaps =
                    if happening == Happening::GapBegins { self.open_gaps + 1 } else { self.open_gaps - 1 };
                self.autoscaler.set_sampling(self.at(), self.open_gaps == 0);
                Ok(())
            }
            _ if self.nodes[subject as usize].epoch != epoch => Ok(()),
            Happening::NodeRestored => self.restore(subject),
            Happening::BootEnds => self.end_boot(subject),
            Happening::NodePreempted => self.preempt(subject),
        }
    }

    fn note(&mut self, evaluation: Evaluation) {
        let (ledger, targets) = (&mut self.ledger, evaluation.targets);
        ledger.evaluations += 1;
        ledger.state.targets = targets;
        ledger.stuck.note(evaluation.error.is_some(), self.now, ledger.bill);
        ledger.over_quota.note(
            NodeKind::BOTH.iter().any(|&kind| targets.of(kind) > self.pool.quota_of(kind)),
            self.now,
            ledger.bill,
        );
        ledger.highest_targets = NodeKind::BOTH.map(|kind| ledger.highest_targets[kind as usize].max(targets.of(kind)));
        if let Some(error) = evaluation.error {
            ledger.failed_evaluations += 1;
            ledger.first_error.get_or_insert(error);
            self.observer.evaluation_failed(self.now);
        }
    }
}
