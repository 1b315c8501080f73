//! Why a command has no response. `report/refusals.rs` has the words for each cause.

use std::fmt::Display;

use super::named_source::NamedSource;
use crate::base::time::{Instant, Length};
use crate::formula::FormulaError;
use crate::input::{InputError, Remedy};

#[derive(Clone, Debug)]
pub enum Error {
    /// The request or one of its texts is wrong.
    Refused(Box<Refusal>),
    /// The formula does not compile, or its evaluation failed.
    Formula(Box<FormulaFailure>),
}

/// An error, with the formula whose place it names.
#[derive(Clone, Debug)]
pub struct FormulaFailure {
    pub formula: NamedSource,
    pub error: FormulaError,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Refusal {
    /// The files at fault, each with its line if that is known. One that led to another comes before it.
    pub places: Vec<(String, Option<usize>)>,
    pub cause: Cause,
}

/// Names and ids in it are as users wrote them, and are shortened only when they are shown.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Cause {
    /// What a lower floor, the system or the Batch service has said in its own words.
    Relayed(String),
    /// What a file's reader has said, and what would help.
    Unreadable {
        message: String,
        remedy: Option<Remedy>,
    },

    // Formulas
    NoFormulaGiven,
    SeveralFormulas,
    TableAsFormula,
    CompareTakesSeveral {
        most: usize,
    },
    NoFormulaInFile,
    /// A given value that nothing takes, with the complaint of the first formula.
    UnusedValue(String),
    UnusedVarFile {
        file: String,
    },
    UnknownRule {
        name: String,
    },
    NothingToCheck,
    UnreadableFiles(usize),

    // Pools and prices
    SeveralPools {
        count: usize,
        names: String,
    },
    TooManyPools {
        most: usize,
    },
    UnknownPool {
        id: String,
    },
    /// `cause` is the rest of a sentence that begins with the setting, whose `key` is that of pool TOML.
    BadSetting {
        key: String,
        value: String,
        cause: String,
    },
    BadPrices(String),
    SeveralSizes,
    UnknownSize {
        vm_size: String,
        slots_would_do: bool,
    },
    UnsettledFixedSize {
        pool: String,
    },
    IntervalTooShort(Length),
    CoreQuotaNeedsASize,
    NodeArraysDiffer {
        arrays: Vec<String>,
    },
    BucketsDiffer {
        vm_sizes: Vec<String>,
    },
    PipelineWithoutEnds,
    DoubtfulSpotPrice {
        vm_size: String,
    },
    OnePriceForSeveralSizes,
    CostNeedsAPrice,

    // Tasks and recordings. An `origin` says what the tasks came from.
    NoTasksGiven,
    TasksAndWorkload,
    NoTasks {
        origin: String,
    },
    NoRunTimes {
        origin: String,
    },
    NoEndTimes {
        origin: String,
    },
    StartsDoNotMatch,
    LocalTimes {
        origin: String,
        first: Instant,
    },
    SlotsNotStated {
        task: String,
        slots: u32,
    },
    JobsOfSeveralPools {
        pools: Vec<String>,
    },
    /// `hint` names the metric that was probably meant, if there is one.
    UnknownMetric {
        name: String,
        hint: String,
    },
    RecordingTooLong(String),
    NoRecording,
    NoLog,

    // Nextflow
    RequestsUnknown {
        origin: String,
    },
    UnknownQueue {
        process: String,
        queue: String,
    },
    UnsettledDirective {
        process: String,
        directive: &'static str,
        is_by_label: bool,
    },
    /// `cause` is the rest of a sentence that begins with the directive.
    BadDirective {
        process: String,
        directive: &'static str,
        cause: String,
    },
    NoSizeFits {
        process: String,
        patterns: String,
    },
    ResumedRun {
        origin: String,
        cached: usize,
    },
    PlanForAutomaticPools,
    AutomaticPoolsNeedRequests,
    NoPoolForNextflow,
    ConditionalPoolSetting {
        name: String,
    },

    // Simulations and searches
    RunsOutOfRange {
        most: usize,
    },
    TooManyDays {
        most_tasks: usize,
    },
    BudgetOutOfRange {
        most: usize,
    },
    /// `could_have_one` says that the command takes a baseline, but was given none.
    NeedsBaseline {
        condition: String,
        could_have_one: bool,
    },
    NeedsRecord {
        condition: String,
        origin: String,
    },
    TooManyKindsOfNode {
        most: usize,
    },
    /// `vm_size` is the one that lacks a price, unless that is the baseline's and has no name.
    SizesNeedPrices {
        vm_size: Option<String>,
    },
    BadAxis {
        name: String,
    },
    BadAxisValue {
        key: &'static str,
        value: String,
        cause: String,
    },
    SizeFollowsFromAxis,
    /// A template cannot be worked out for a candidate's values.
    WithValues {
        values: Vec<String>,
        refusal: Box<Refusal>,
    },
    TooFewToSplit {
        tasks: usize,
    },
    CannotWriteValues {
        file: String,
    },
    OutputNamedAsTemplate,
    NoDedicatedQuota,
    DurationTooShort,
    NothingGetsDone,

    // Live pools
    ProbeOutOfRange,
    SpeedOutOfRange,
    AutoscalingOff {
        pool: String,
    },
}

impl From<FormulaFailure> for Error {
    fn from(failure: FormulaFailure) -> Self {
        Error::Formula(Box::new(failure))
    }
}

impl From<Cause> for Error {
    fn from(cause: Cause) -> Self {
        Error::Refused(Box::new(Refusal { places: Vec::new(), cause }))
    }
}

impl Cause {
    pub(crate) fn in_file(self, file: &str) -> Error {
        Error::from(self).at(file, None)
    }
}

impl Error {
    /// For a message that is worded already.
    pub fn relayed(message: impl Display) -> Self {
        Cause::Relayed(message.to_string()).into()
    }

    pub(super) fn input(file: &str, error: &InputError) -> Self {
        Error::from(Cause::Unreadable { message: error.message.clone(), remedy: error.remedy }).at(file, error.line())
    }

    /// Adds the place that led to it. A formula's failure has its own.
    pub(super) fn at(mut self, file: &str, line: Option<usize>) -> Self {
        if let Error::Refused(refusal) = &mut self {
            refusal.places.insert(0, (file.to_owned(), line));
        }
        self
    }

    /// `None` for a formula's failure.
    pub fn cause(&self) -> Option<&Cause> {
        match self {
            Error::Refused(refusal) => Some(&refusal.cause),
            Error::Formula(_) => None,
        }
    }
}
