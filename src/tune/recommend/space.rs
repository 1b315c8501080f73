//! Every plan for one pool, as a position on each of some axes. The first position of a part's axis leaves it out.

use std::time::Duration;

use chrono::{Datelike, Timelike};

use super::shape::{Shape, Smoothing, WorkingHours};
use crate::base::time::DAY;
use crate::pool::{Fill, Pool, Workload};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Axis {
    Node,
    Interval,
    Fill,
    Cap,
    Weight,
    RunningWeight,
    Smoothing,
    Window,
    KeptShare,
    Hold,
    Start,
    Warm,
    Daytime,
    SpotShare,
}

pub(super) const AXES: usize = Axis::SpotShare as usize + 1;
/// Those of the simplest formula, and its pool.
pub(super) const BASICS: [Axis; 5] = [Axis::Node, Axis::Interval, Axis::Fill, Axis::Cap, Axis::Weight];
/// Those that each further part adds.
pub(super) const PARTS: [&[Axis]; 8] = [
    &[Axis::SpotShare],
    &[Axis::RunningWeight],
    &[Axis::Smoothing, Axis::Window],
    &[Axis::KeptShare],
    &[Axis::Hold],
    &[Axis::Start],
    &[Axis::Warm],
    &[Axis::Daytime],
];

const WEIGHTS: [f64; 48] = [
    0.05, 0.1, 0.15, 0.2, 0.25, 0.3, 0.35, 0.4, 0.45, 0.5, 0.55, 0.6, 0.65, 0.7, 0.75, 0.8, 0.85, 0.9, 0.95, 1.0, 1.1,
    1.2, 1.3, 1.4, 1.5, 1.75, 2.0, 2.5, 3.0, 3.5, 4.0, 5.0, 6.0, 7.0, 8.0, 10.0, 12.0, 14.0, 16.0, 20.0, 24.0, 32.0,
    48.0, 64.0, 96.0, 128.0, 192.0, 256.0,
];
const SMOOTHINGS: [Smoothing; 3] = [Smoothing::MeanOrNewest, Smoothing::Mean, Smoothing::Peak];
const WINDOWS: [u32; 7] = [5, 10, 15, 20, 30, 45, 60];
const KEPT_SHARES: [f64; 5] = [0.3, 0.5, 0.7, 0.8, 0.9];
const SPOT_SHARES: [f64; 3] = [1.0, 0.75, 0.5];

/// What may be chosen for a pool, beside its formula. No list is empty.
#[derive(Clone, Debug)]
pub(crate) struct PoolChoices {
    /// The pool with each kind of node, the smallest first.
    pub(crate) nodes: Vec<Pool>,
    /// Which of those it has now, or else the largest.
    pub(crate) present: usize,
    pub(crate) intervals: Vec<Duration>,
    pub(crate) fills: Vec<Fill>,
    pub(crate) may_use_spot: bool,
}

pub(super) struct Space {
    pub(super) choices: PoolChoices,
    /// Round numbers of nodes, from 1 up.
    counts: Vec<u32>,
    /// The highest first, as with caps.
    weights: Vec<f64>,
    hours: Option<WorkingHours>,
}

/// 1 to 20, and then in steps of a tenth or less that stay round, through the first that reaches `most`.
pub(super) fn round_counts(most: u64) -> Vec<u32> {
    let mut counts = vec![1_u32];
    while let Some(&last) = counts.last()
        && u64::from(last) < most.min(100_000)
    {
        let unit = 10_u32.pow(last.ilog10());
        counts.push(
            last + (if last < 2 * unit {
                unit / 10
            } else if last < 4 * unit {
                unit / 5
            } else {
                unit / 2
            })
            .max(1),
        );
    }
    counts
}

impl Space {
    /// `peak_slots` is the most that the work ever needs at once.
    pub(super) fn new(choices: PoolChoices, peak_slots: u64, hours: Option<WorkingHours>) -> Self {
        let slots = || choices.nodes.iter().map(|pool| pool.slots);
        let (fewest, most) = (slots().min().unwrap_or(1), slots().max().unwrap_or(1));
        let quota = choices.nodes[0].quota;
        let mut counts: Vec<u32> = round_counts(4 * peak_slots.div_ceil(fewest.into()).max(1));
        counts.iter_mut().for_each(|count| *count = quota.min(*count));
        counts.dedup();
        let weights = WEIGHTS.into_iter().rev().filter(|&weight| weight <= 2.0 * f64::from(most)).collect();
        Self { choices, counts, weights, hours }
    }

    pub(super) fn length(&self, axis: Axis) -> usize {
        match axis {
            Axis::Node => self.choices.nodes.len(),
            Axis::Interval => self.choices.intervals.len(),
            Axis::Fill => self.choices.fills.len(),
            Axis::Cap => self.counts.len(),
            Axis::Weight => self.weights.len(),
            Axis::RunningWeight => 1 + self.weights.len(),
            Axis::Smoothing => 1 + SMOOTHINGS.len(),
            Axis::Window => WINDOWS.len(),
            Axis::KeptShare => 1 + KEPT_SHARES.len(),
            Axis::Hold => 2,
            Axis::Start | Axis::Warm => 1 + self.counts.len(),
            Axis::Daytime => 1 + if self.hours.is_some() { self.counts.len() } else { 0 },
            Axis::SpotShare => 1 + if self.choices.may_use_spot { SPOT_SHARES.len() } else { 0 },
        }
    }

    /// A plan that makes tasks wait little: no cap to speak of, and a whole node for each task.
    pub(super) fn generous(&self, node: usize) -> [usize; AXES] {
        let mut position = [0; AXES];
        let slots = f64::from(self.choices.nodes[node].slots);
        position[Axis::Node as usize] = node;
        position[Axis::Weight as usize] = self.weights.partition_point(|&weight| weight >= slots).saturating_sub(1);
        position
    }

    /// Moves a plan to another kind of node, with about as many slots under its cap and in its minimums.
    pub(super) fn move_to(&self, node: usize, position: &mut [usize]) {
        let [old, new] = [position[Axis::Node as usize], node].map(|node| u64::from(self.choices.nodes[node].slots));
        let last = self.counts.len() - 1;
        let scaled = |index: usize| {
            let slots = u64::from(self.counts[index]) * old;
            self.counts.partition_point(|&count| u64::from(count) * new < slots).min(last)
        };
        position[Axis::Node as usize] = node;
        position[Axis::Cap as usize] = last - scaled(last - position[Axis::Cap as usize]);
        for axis in [Axis::Start, Axis::Warm, Axis::Daytime] {
            position[axis as usize] = position[axis as usize].checked_sub(1).map_or(0, |index| 1 + scaled(index));
        }
    }

    pub(super) fn pool(&self, position: &[usize]) -> Pool {
        let at = |axis: Axis| position[axis as usize];
        let (interval, fill) = (self.choices.intervals[at(Axis::Interval)], self.choices.fills[at(Axis::Fill)]);
        Pool { interval, fill, ..self.choices.nodes[at(Axis::Node)].clone() }
    }

    pub(super) fn shape(&self, position: &[usize]) -> Shape {
        let at = |axis: Axis| position[axis as usize];
        let chosen = |axis: Axis| at(axis).checked_sub(1);
        let pool = &self.choices.nodes[at(Axis::Node)];
        let spot_share = chosen(Axis::SpotShare).map(|index| SPOT_SHARES[index]).filter(|_| pool.spot_price.is_some());
        // The highest cap comes first, so that among equals the one that throttles least is taken.
        let mut max_nodes = self.counts[self.counts.len() - 1 - at(Axis::Cap)];
        if let Some(share) = spot_share {
            max_nodes = max_nodes.min((f64::from(pool.spot_quota) / share) as u32);
        }
        let (weight, nodes) = (self.weights[at(Axis::Weight)], |index: usize| self.counts[index].min(max_nodes));
        Shape {
            max_nodes,
            weight,
            running_weight: chosen(Axis::RunningWeight).map(|index| self.weights[index]).filter(|&own| own != weight),
            smoothing: chosen(Axis::Smoothing).map(|index| (SMOOTHINGS[index], WINDOWS[at(Axis::Window)])),
            // With spot nodes the last target includes those that stand in, which would feed on itself.
            kept_share: chosen(Axis::KeptShare).map(|index| KEPT_SHARES[index]).filter(|_| spot_share.is_none()),
            holds: at(Axis::Hold) > 0 && spot_share.is_none(),
            start_nodes: chosen(Axis::Start).map(nodes),
            warm_nodes: chosen(Axis::Warm).map(nodes).filter(|&nodes| nodes > 1),
            daytime_nodes: chosen(Axis::Daytime).map(nodes).zip(self.hours),
            spot_share,
        }
    }
}

/// `None` unless the workload spans three days, and most of it arrives within at most 16 hours of the weekdays.
pub(super) fn working_hours(workload: &Workload) -> Option<WorkingHours> {
    let tasks = workload.tasks();
    if tasks.last()?.submit - tasks.first()?.submit < DAY * 3 {
        return None;
    }
    let mut by_hour = [0; 24];
    for time in tasks.iter().map(|task| task.submit.date_time()).filter(|time| time.weekday().number_from_monday() <= 5)
    {
        by_hour[time.hour() as usize] += 1;
    }
    let most: usize = by_hour.into_iter().max()?;
    let is_busy = |count: &usize| 2 * count > most;
    let (from, until) = (by_hour.iter().position(is_busy)?, by_hour.iter().rposition(is_busy)? + 1);
    let within: usize = by_hour[from..until].iter().sum();
    (until - from <= 16 && 5 * within >= 3 * tasks.len())
        .then_some(WorkingHours { from: from as u32, until: until as u32 })
}
