//! What a command left out or had to assume. `report/notes.rs` has the words for each kind.

use super::error::Refusal;
use crate::base::time::{Instant, Length};
use crate::lint::Severity;
use crate::pool::Unschedulable;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Note {
    pub severity: Severity,
    /// The files or runs that it is about, the outermost first.
    pub subjects: Vec<String>,
    pub kind: NoteKind,
}

impl Note {
    pub(crate) fn new(kind: NoteKind) -> Self {
        Self { severity: Severity::Note, subjects: Vec::new(), kind }
    }

    pub(crate) fn warning(kind: NoteKind) -> Self {
        Self { severity: Severity::Warning, ..Self::new(kind) }
    }

    pub(crate) fn about(mut self, subject: &str) -> Self {
        self.subjects.insert(0, subject.to_owned());
        self
    }
}

/// Names and ids in it are as users wrote them, and are shortened only when they are shown.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum NoteKind {
    /// What a file's reader, the simulator or the Batch service has said in its own words.
    Relayed(String),
    /// A command went on without something that it refused.
    Refused(Box<Refusal>),

    // Files
    OutsideRepository {
        path: String,
    },
    TooLargeToSearch {
        files: Vec<String>,
        limit_mebibytes: u64,
    },
    NotChecked {
        file: String,
        line: usize,
        reason: String,
        needs_a_value: bool,
    },
    NoFormula {
        pool_id: Option<String>,
    },
    OutputNotWritten {
        path: String,
    },
    NoPlanToWrite,
    /// The file that `tune` wrote is not all that it takes to run the best candidate.
    OutputIncomplete {
        path: String,
        variables: Vec<VariableToSet>,
        /// They share a value with the tuned pool.
        other_pools: Vec<String>,
        /// Keys of pool TOML, with their new values.
        settings: Vec<(&'static str, String)>,
    },

    // Pools and prices
    /// A reader's note on a setting that depends on a variable without a value.
    UnsettledSetting(String),
    NotDeployed {
        pool: String,
    },
    UnsettledCount {
        pool: String,
    },
    UnknownSize {
        vm_size: String,
    },

    PricesLackAPage,
    NoPrice {
        vm_size: Option<String>,
    },

    NodeHoursOfDifferentSizes,

    // Tasks
    NoTasks,
    SlotsIgnoreMemory,
    RepeatedTasks {
        ids: TaskIds,
    },
    TasksOfOtherPools {
        count: usize,
        own_pool: String,
    },
    UnknownDependency {
        count: usize,
        task: String,
        dependency: String,
    },
    SkippedTasks {
        ids: TaskIds,
    },
    UnjudgedResources(Vec<String>),
    CanNeverRun {
        ids: TaskIds,
        reason: String,
    },
    MoreCanNeverRun {
        total: usize,
    },
    TreatmentOfMisfits(Unschedulable),
    LocalTimesTakenAsUtc,

    // Recordings
    StatedMetricsWin,
    UnstartedTasks {
        count: usize,
    },
    SlotsNotStated,
    /// The names of the metrics, without a `$`.
    NoSamples(Vec<String>),
    CreatedLater(Instant),
    EmptyAggregate {
        call: String,
    },
    MetricsStayAsRecorded,
    CaseNeedsATime {
        case: String,
    },

    // Simulations
    FollowsPrecedingJob,
    ArrivalsFromTimesAlone,
    RecordedArrivalsOfAPipeline {
        has_ends: bool,
    },
    MakespanOfSeveralStarts,
    MetricNotSimulated {
        metric: String,
    },
    EqualSpeedOnEverySize,
    SpotNotConsidered,
    NothingToRightSize,
    OutputLacksRouting,
    OneSeed {
        causes: Vec<ChanceEvent>,
        seed: u64,
    },
    HoldsWithoutMisfits {
        condition: String,
        value_on_azure: String,
    },
    HoldsWithWorkUndone {
        condition: String,
        tasks: u64,
    },
    BaselineLeavesWork,
    FarFromRecord {
        simulated: Length,
        recorded: Length,
    },

    // `why` and `audit`. A `noun` is what the scheduler calls a task.
    TraceJudgedAsQueue {
        noun: &'static str,
    },
    NotQueued {
        noun: &'static str,
        held: usize,
        started: usize,
    },
    Held {
        noun: &'static str,
        ids: TaskIds,
    },
    AzureKeepsIdleNode,
    /// The names of the metrics, without a `$`.
    FormulaNeedsSamples(Vec<String>),

    // Live pools
    SavedWithoutOverride,
    TasksSoFar(usize),
    JobDeleted {
        job: String,
    },
    NoNodeList {
        cause: String,
    },
    WorkNotListed {
        percent: u32,
    },
    NoLiveSamples {
        cause: String,
    },
    Retrying {
        failure: String,
        pause: Length,
    },
}

/// Something in a run that the seed decides.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum ChanceEvent {
    Rand,
    FailedStarts,
    Preemptions,
}

/// A template's variable whose new value is for the user to set.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct VariableToSet {
    pub name: String,
    pub value: String,
    /// The file and line at which its present value stands.
    pub place: Option<(String, usize)>,
}

/// Some tasks, of which there may be millions, and the ids of the first few.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct TaskIds {
    pub count: usize,
    pub first: Vec<String>,
}

impl TaskIds {
    const MOST_KEPT: usize = 3;

    pub(super) fn of(ids: &[&str]) -> Self {
        Self { count: ids.len(), first: ids.iter().take(Self::MOST_KEPT).map(|&id| id.to_owned()).collect() }
    }
}
