//! The ways in which a run can differ from the one that was given. Each changes the work, the pools or both.

use std::sync::Arc;
use std::time::Duration;

use super::arrivals::{Arrivals, Links, Strictness, infer};
use super::jitter::{self, RunTimes};
use super::units::Units;
use crate::base::keyed::Key;
use crate::base::time::MAX_SPAN;
use crate::pool::{Pool, Workload, WorkloadError};

/// A small run has one in so many of the samples or tasks.
const SMALL_RUN: usize = 10;
/// About the longest that users report of a busy region.
const SLOW_BOOT: Duration = Duration::from_mins(10);
/// Its multiples spread evenly over the span from 0 to 1, however few of them are taken.
const GOLDEN_SHARE: f64 = 0.618_033_988_749_895;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Situation {
    AsGiven,
    /// The day that this seed stands for.
    OtherDay(u64, RunTimes),
    SmallRun,
    TripleWork,
    TwoRuns,
    SlowBoots,
    NoSpot,
    StrictInference,
    /// Without this share of the tasks at the end.
    Earlier(f64),
    /// Only that share.
    Later(f64),
}

/// A workload, with the links between its tasks if it has any.
pub(crate) type Work = (Workload, Option<Arc<Links>>);

impl Situation {
    /// `arrivals` is the user's choice, by which the `links` were inferred.
    pub(crate) fn work(
        self,
        workload: &Workload,
        links: Option<&Arc<Links>>,
        arrivals: Option<Arrivals>,
    ) -> Result<Work, WorkloadError> {
        let tasks = workload.tasks().len();
        let units = || Units::of(workload, links.map(|links| &**links));
        let linked_anew = |workload: Workload, strictness| {
            let links = infer(&workload, arrivals, strictness).map(Arc::new);
            (workload, links)
        };
        let before_the_last = |share: f64| tasks.saturating_sub((tasks as f64 * share).round() as usize);
        let other_tasks = match self {
            Situation::AsGiven | Situation::SlowBoots | Situation::NoSpot => {
                return Ok((workload.clone(), links.cloned()));
            }
            Situation::StrictInference => return Ok(linked_anew(workload.clone(), Strictness::Strict)),
            Situation::OtherDay(seed, run_times) => return jitter::day(&units(), seed, run_times),
            Situation::SmallRun => match units() {
                units if units.count > 1 => return units.copied(|unit| u8::from(unit % SMALL_RUN == 0), |_, _| {}),
                _ => workload.part(|id| id.index() < tasks.div_ceil(SMALL_RUN))?,
            },
            Situation::TripleWork => match units() {
                units if units.count > 0 => return units.copied(|_| 3, |_, _| {}),
                _ => workload.side_by_side(3)?,
            },
            Situation::TwoRuns => workload.side_by_side(2)?,
            Situation::Earlier(share) => workload.part(|id| id.index() < before_the_last(share))?,
            Situation::Later(share) => workload.part(|id| id.index() >= before_the_last(share))?,
        };
        Ok(linked_anew(other_tasks, Strictness::Usual))
    }

    /// `None` if they stay as they are. `stated` has the keys of the settings that the user has stated.
    pub(super) fn pools(self, pools: &[Pool], stated: &[&str]) -> Option<Vec<Pool>> {
        let each = |change: fn(&Pool) -> Pool| Some(pools.iter().map(change).collect());
        match self {
            Situation::OtherDay(seed, _) => Some(jitter::pools(pools, stated, seed)),
            Situation::SlowBoots => each(|pool| Pool { boot_time: SLOW_BOOT.max(2 * pool.boot_time), ..pool.clone() }),
            Situation::NoSpot => {
                each(|pool| Pool { spot_gaps: Vec::from([Duration::ZERO..MAX_SPAN.duration(); 1]), ..pool.clone() })
            }
            _ => None,
        }
    }

    /// The seed of its faults, and the share of an interval that has passed since the last evaluation when work comes.
    pub(super) fn occasion(self, seed: u64) -> (u64, f64) {
        match self {
            Situation::OtherDay(seed, _) => (seed, (f64::from(seed as u32) * GOLDEN_SHARE + 0.5).fract()),
            _ => (seed, 0.5),
        }
    }
}
