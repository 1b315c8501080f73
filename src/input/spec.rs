//! What one file says of one pool, whatever its format.

use std::collections::BTreeMap;
use std::ops::Range;
use std::time::Duration;

use crate::formula::source::Source;
use crate::pool::{Bucket, Quantity, Timers};

/// What Nextflow fills into a formula when it makes the pool.
pub(crate) const POOL_CREATION_TIME: &str = "poolCreationTime";

/// What a template's own tool would be given beside it.
#[derive(Default)]
pub(crate) struct TemplateInputs<'a> {
    /// Values for its variables.
    pub(crate) values: &'a [(String, String)],
    /// The other files of a Terraform module, which may declare its variables.
    pub(crate) neighbours: &'a [String],
    /// An evaluation interval that goes over the file's own.
    pub(crate) interval: Option<&'a str>,
}

/// The kind of file that describes a pool.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Host {
    PoolJson,
    Arm,
    Terraform,
    Bicep,
    Nextflow,
}

/// How many times a template deploys a pool.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Copies {
    #[default]
    One,
    Zero,
    /// Several, or as many as the file does not settle.
    Other,
}

/// A setting whose value is still the file's text.
#[derive(Clone, Debug)]
pub(crate) struct WrittenSetting {
    pub(crate) key: &'static str,
    /// What the file calls it.
    pub(crate) written: String,
    pub(crate) value: String,
    pub(crate) line: usize,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct PoolSpec {
    /// The first is the one to show.
    pub(crate) names: Vec<String>,
    /// `None` for a file that cannot hold a formula, or holds nothing else.
    pub(crate) host: Option<Host>,
    pub(crate) settings: Vec<WrittenSetting>,
    pub(crate) formula: Option<Source>,
    /// The file does not hold that formula. We wrote it, to behave as the file's own tool would.
    pub(crate) is_formula_implied: bool,
    /// It has a fixed number of nodes, which the file does not settle.
    pub(crate) has_unsettled_size: bool,
    /// Its tool has written the evaluation interval into the formula.
    pub(crate) is_interval_in_formula: bool,
    pub(crate) copies: Copies,
    /// The names of the file's other pools.
    pub(crate) siblings: Vec<String>,
    /// The line of a formula that is computed in a way that cannot be followed.
    pub(crate) opaque_formula: Option<usize>,
    /// Which of the given values its settings took.
    pub(crate) used_values: Vec<String>,
    /// A note on each setting whose value the file does not settle.
    pub(crate) unsettled: Vec<String>,
    pub(crate) warnings: Vec<String>,
    pub(super) resources: BTreeMap<String, Quantity>,
    pub(super) buckets: Vec<Bucket>,
    pub(super) sample_gaps: Option<Vec<Range<Duration>>>,
    pub(super) effective_timers: Option<Timers>,
}

impl PoolSpec {
    #[cfg(feature = "ops")]
    pub(crate) fn plain(formula: &str) -> Self {
        Self { formula: Some(Source::plain(formula)), ..Self::default() }
    }

    #[cfg(feature = "ops")]
    pub(crate) fn has_formula(&self) -> bool {
        self.formula.is_some() || self.opaque_formula.is_some()
    }

    /// Without its position in its file, which is its last name, unless it has no other.
    pub(crate) fn given_names(&self) -> &[String] {
        if self.effective_timers.is_none() && self.names.len() > 1 {
            &self.names[..self.names.len() - 1]
        } else {
            &self.names
        }
    }

    /// CycleCloud's timers are listed by node array, but make no pools.
    #[cfg(feature = "ops")]
    pub(crate) fn is_a_pool(&self) -> bool {
        self.effective_timers.is_none()
    }

    pub(crate) fn answers_to(&self, id: &str) -> bool {
        let arrays = self.buckets.iter().map(|bucket| &bucket.node_array);
        self.names.iter().chain(arrays).any(|name| name.eq_ignore_ascii_case(id))
    }
}
