//! Everything that describes a pool. Each format becomes named settings, which are applied in
//! one place, so files and flags accept the same values and later ones win.

mod buckets;
mod cyclecloud;
mod description;
mod toml;

use std::collections::BTreeMap;
use std::ops::Range;
use std::time::Duration;

pub(crate) use description::Description;

use super::json::{self, Document};
use super::{InputError, hosts, require_content};
use crate::base::words::{excerpt, listed};
use crate::formula::source::Source;
use crate::pool::{Bucket, Quantity, Timers};

/// What a file's own tool would be given beside it.
#[derive(Default)]
pub(crate) struct Context<'a> {
    /// Values for a template's variables.
    pub(crate) values: &'a [(String, String)],
    /// The other files of a Terraform module, which may declare its variables.
    pub(crate) neighbours: &'a [String],
}

#[derive(Clone, Debug)]
pub(crate) struct Setting {
    pub(crate) key: &'static str,
    /// What the file calls it.
    pub(crate) written: String,
    pub(crate) value: String,
    pub(crate) line: usize,
}

/// What one file says of one pool.
#[derive(Clone, Debug, Default)]
pub(crate) struct Found {
    /// The first is the one to show.
    pub(crate) names: Vec<String>,
    pub(crate) settings: Vec<Setting>,
    pub(crate) formula: Option<Source>,
    /// The line of a formula that is computed in a way that cannot be followed.
    pub(crate) opaque_formula: Option<usize>,
    /// Which of the context's values its settings took.
    pub(crate) used_values: Vec<String>,
    pub(crate) notes: Vec<String>,
    pub(crate) warnings: Vec<String>,
    pub(super) resources: BTreeMap<String, Quantity>,
    pub(super) buckets: Vec<Bucket>,
    pub(super) sample_gaps: Option<Vec<Range<Duration>>>,
    pub(super) effective_timers: Option<Timers>,
}

impl Found {
    pub(crate) fn plain(formula: &str) -> Self {
        Self { formula: Some(Source::plain(formula)), ..Self::default() }
    }

    pub(crate) fn answers_to(&self, id: &str) -> bool {
        self.names
            .iter()
            .chain(self.buckets.iter().map(|bucket| &bucket.node_array))
            .any(|name| name.eq_ignore_ascii_case(id))
    }
}

/// Every pool that a file describes.
pub(crate) fn read(text: &str, context: &Context<'_>) -> Result<Vec<Found>, InputError> {
    require_content(text)?;
    if json::is_json(text) {
        let document = Document::new(text);
        if let [root] = document.roots()?[..] {
            if let Some(buckets) = buckets::read_json(root)? {
                return Ok(vec![buckets]);
            } else if let Some(config) = root.object().filter(cyclecloud::recognises) {
                return cyclecloud::read(&config);
            }
        }
    }
    if let Some(pools) = hosts::read(text, context)? {
        return Ok(pools);
    }
    Ok(vec![buckets::read_table(text)?.map_or_else(|| toml::read(text), Ok)?])
}

/// The pools of a file that holds formulas. A plain formula is one pool with no settings.
pub(crate) fn read_formulas(text: &str, context: &Context<'_>) -> Result<Vec<Found>, InputError> {
    require_content(text)?;
    let Some(mut pools) = hosts::read(text, context)? else {
        return Ok(vec![Found::plain(text)]);
    };
    pools.retain(|pool| pool.formula.is_some() || pool.opaque_formula.is_some());
    Ok(pools)
}

/// The pool called `id`, or else the only one.
pub(crate) fn choose(mut pools: Vec<Found>, id: Option<&str>) -> Result<Found, InputError> {
    let names = listed(pools.iter().filter_map(|pool| pool.names.first()), 10);
    let position = match id {
        _ if pools.is_empty() => Err("no Batch pool was found in this file".to_owned()),
        _ if pools.len() == 1 => Ok(0),
        Some(id) => (pools.iter().position(|pool| pool.answers_to(id)))
            .or_else(|| {
                pools.iter().position(|pool| pool.effective_timers.is_some() && pool.answers_to(cyclecloud::DEFAULT))
            })
            .ok_or_else(|| format!("no pool here is called `{}`; there are {names}", excerpt(id))),
        None => Err(format!("there are {} pools here: {names}; choose one with `--pool-id`", pools.len())),
    };
    let mut chosen = pools.swap_remove(position.map_err(InputError::new)?);
    // The default timers are those of any node array that has none of its own.
    chosen.names.extend(id.filter(|_| chosen.effective_timers.is_some()).map(str::to_owned));
    Ok(chosen)
}
