//! How much one run takes in. What is deleted still counts, since its record stays.

use super::fault::Fault;
use crate::base::words::grouped;

/// The most bytes of a request's body.
pub(super) const BODY: usize = 1 << 20;
pub(super) const POOLS_AT_ONCE: usize = 500;
pub(super) const TASKS_IN_A_COLLECTION: usize = 100;
pub(super) const DEPENDENCIES_OF_A_TASK: u64 = 100_000;

const POOLS: usize = 10_000;
const JOBS: usize = 100_000;
const TASKS: usize = 2_000_000;
const MEBIBYTES: usize = 1_024;

#[derive(Clone, Copy, Default)]
pub(super) struct Usage {
    pub(super) pools: usize,
    pub(super) jobs: usize,
    pub(super) tasks: usize,
    /// Of definitions and dependencies.
    pub(super) bytes: usize,
}

impl Usage {
    pub(super) fn add(&mut self, more: Usage) -> Result<(), Fault> {
        let sum = Usage {
            pools: self.pools + more.pools,
            jobs: self.jobs + more.jobs,
            tasks: self.tasks + more.tasks,
            bytes: self.bytes + more.bytes,
        };
        require(sum.pools, POOLS, "pools in one run")?;
        require(sum.jobs, JOBS, "jobs in one run")?;
        require(sum.tasks, TASKS, "tasks in one run")?;
        require(sum.bytes.div_ceil(1 << 20), MEBIBYTES, "MiB of definitions in one run")?;
        *self = sum;
        Ok(())
    }
}

pub(super) fn require(count: usize, most: usize, what: &str) -> Result<(), Fault> {
    if count > most {
        return Err(Fault::conflict("QuotaReached", format!("poolcast serve takes at most {} {what}.", grouped(most))));
    }
    Ok(())
}
