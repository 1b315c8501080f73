//! Pools, tasks, and which tasks fit which nodes.

mod change;
mod conflict;
mod counts;
mod demand;
mod fit;
mod needs;
mod settings;
mod shape;
mod task;
mod workload;

pub use change::Change;
pub use conflict::Conflict;
pub(crate) use counts::{Phase, TaskCounts, Weight};
pub use demand::Demand;
pub use fit::Fit;
pub(crate) use fit::FitTest;
pub(crate) use needs::{CPUS, Chunk, GPUS, Identity, MEMORY, Origin, Pbs, UNGROUPED, resource_name};
pub use needs::{Needs, Quantity, Requirement};
pub(crate) use settings::MAX_RETRIES;
pub use settings::{Fill, Pool, SettingError, Timers, Unschedulable};
pub use shape::Bucket;
pub use task::{Task, TaskResult};
pub(crate) use workload::{MAX_DEPENDENCIES, MAX_TASKS};
pub use workload::{Workload, WorkloadError};
