//! Other days of the same work: other run times, more or less of it, and a slower or quicker Azure.

use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use super::arrivals::Links;
use crate::base::chance::Chance;

use super::units::Units;
use crate::pool::{Pool, Task, Workload, WorkloadError};

const RUN_TIME_FACTORS: Range<f64> = 0.7..1.3;
const WORK_FACTORS: Range<f64> = 5.0 / 6.0..7.0 / 6.0;
const BOOT_SECONDS: Range<f64> = 90.0..360.0;
const SAMPLE_DELAY_SECONDS: Range<f64> = 0.0..60.0;
/// Apart from the streams of the faults, of `rand()` and of the built-in workloads.
const WORK_STREAM: u64 = u64::MAX / 2 + 1;
const POOL_STREAM: u64 = u64::MAX / 2 + 2;

/// What a day does to the given run times.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct RunTimes {
    /// Each moves towards the mean of its step over all samples, by no more than it could vary.
    pub(crate) are_evened: bool,
    /// Each then gets a factor of its own.
    pub(crate) are_varied: bool,
}

impl RunTimes {
    /// As `--jitter` has them.
    pub(crate) const VARIED: RunTimes = RunTimes { are_evened: false, are_varied: true };
}

fn draw(chance: &mut Chance, range: Range<f64>) -> f64 {
    range.start + chance.unit() * (range.end - range.start)
}

/// The work of the day that `seed` stands for, with the links between its tasks.
pub(super) fn day(
    units: &Units<'_>,
    seed: u64,
    run_times: RunTimes,
) -> Result<(Workload, Option<Arc<Links>>), WorkloadError> {
    let mut chance = Chance::new(seed, WORK_STREAM);
    let work_factor = draw(&mut chance, WORK_FACTORS);

    let changed = (units.count as f64 * (work_factor - 1.0).abs()).round() as usize;
    let mut copies_of_unit = vec![1; units.count];
    let mut unchanged = Vec::from_iter(0..units.count);
    for _ in 0..changed {
        let unit = unchanged.swap_remove(chance.below(unchanged.len()));
        copies_of_unit[unit] = if work_factor > 1.0 { 2 } else { 0 };
    }
    // Where no piece can be added or left out, the run times carry the day's difference.
    let stretch = if changed == 0 { work_factor } else { 1.0 };

    let to_the_mean = run_times.are_evened.then(|| units.factors_to_the_mean());
    let within_range = |factor: f64| factor.clamp(RUN_TIME_FACTORS.start, RUN_TIME_FACTORS.end);
    let vary_run_time = |original: usize, task: &mut Task| {
        if let Some(factors) = &to_the_mean {
            task.scale_run_time(within_range(factors[original]));
        }
        if run_times.are_varied {
            task.scale_run_time(within_range(stretch * draw(&mut chance, RUN_TIME_FACTORS)));
        }
    };
    units.copied(|unit| copies_of_unit[unit], vary_run_time)
}

/// The pools on that day. A setting that differs from its default, or whose key is `stated`, stays.
pub(super) fn pools(pools: &[Pool], stated: &[&str], seed: u64) -> Vec<Pool> {
    let mut chance = Chance::new(seed, POOL_STREAM);
    let mut seconds = |range| Duration::from_secs(draw(&mut chance, range).round() as u64);
    let boot_time = seconds(BOOT_SECONDS);
    let sample_delay = seconds(SAMPLE_DELAY_SECONDS);
    let usual = Pool::default();
    let mut pools = pools.to_vec();
    for pool in &mut pools {
        if pool.boot_time == usual.boot_time && !stated.contains(&"boot_time") {
            pool.boot_time = boot_time;
        }
        if pool.sample_delay == usual.sample_delay && !stated.contains(&"sample_delay") {
            pool.sample_delay = sample_delay;
        }
    }
    pools
}
