//! A pool as files and flags describe it, and the one table of settings by name.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use crate::base::time::{Instant, Length};
use crate::formula::Targets;
use crate::input::InputError;
use crate::input::spec::PoolSpec;
use crate::input::values::{self, Reading, flag, integer, number};
use crate::metrics::Metric;
use crate::pool::{CPUS, Fill, MEMORY, Pool, Quantity, Unschedulable};

#[derive(Clone, Debug, Default)]
pub(crate) struct Description {
    pub(crate) pool: Pool,
    /// The settings that something has stated. The rest are defaults.
    stated: BTreeSet<&'static str>,
    pub(crate) node_counts: BTreeMap<Metric, f64>,
    pub(crate) targets: Targets,
    pub(crate) created: Option<Instant>,
}

type Setter = (&'static str, fn(&mut Description, &str) -> Reading<()>);

/// The keys of pool TOML. Users store them, so none is ever renamed or dropped.
pub(super) const SETTINGS: &[Setter] = &[
    ("slots", |this, text| integer(text).map(|value| this.pool.slots = value)),
    ("node_memory", |this, text| {
        values::memory(text).map(|bytes| this.pool.resources.extend([(MEMORY.to_owned(), Quantity::Size(bytes))]))
    }),
    ("inter_node_communication", |this, text| flag(text).map(|value| this.pool.inter_node_communication = value)),
    ("fill", |this, text| {
        choice(text, [("spread", Fill::Spread), ("pack", Fill::Pack)], "is neither `spread` nor `pack`")
            .map(|value| this.pool.fill = value)
    }),
    ("interval", |this, text| length(text).map(|value| this.pool.interval = value)),
    ("sample_delay", |this, text| length(text).map(|value| this.pool.sample_delay = value)),
    ("unschedulable", |this, text| {
        choice(
            text,
            [("ignore", Unschedulable::Ignore), ("count", Unschedulable::Count)],
            "is neither `ignore` nor `count`",
        )
        .map(|value| this.pool.unschedulable = value)
    }),
    ("boot_time", |this, text| length(text).map(|value| this.pool.boot_time = value)),
    ("price", |this, text| number(text).map(|value| this.pool.price = Some(value))),
    ("spot_price", |this, text| number(text).map(|value| this.pool.spot_price = Some(value))),
    ("quota", |this, text| integer(text).map(|value| this.pool.quota = value)),
    ("spot_quota", |this, text| integer(text).map(|value| this.pool.spot_quota = value)),
    ("max_task_retry_count", |this, text| integer(text).map(|value| this.pool.max_task_retry_count = value)),
    ("task_retention", |this, text| length(text).map(|value| this.pool.task_retention = value)),
    ("cpu_percent_scale", |this, text| number(text).map(|value| this.pool.cpu_percent_scale = value)),
    ("idle_timeout", |this, text| timer(text).map(|value| this.pool.timers.idle_timeout = value)),
    ("boot_timeout", |this, text| timer(text).map(|value| this.pool.timers.boot_timeout = value)),
    ("vm_retention", |this, text| timer(text).map(|value| this.pool.timers.retention = value)),
    ("preemption_rate", |this, text| number(text).map(|value| this.pool.preemption_rate = value)),
    ("restore_time", |this, text| length(text).map(|value| this.pool.restore_time = value)),
    ("start_failure_share", |this, text| number(text).map(|value| this.pool.start_failure_share = value)),
];

/// What Azure says of a live pool, beyond its settings.
const STATE: &[Setter] = &[
    ("current_dedicated", |this, text| this.count_nodes(Metric::CurrentDedicatedNodes, text)),
    ("current_spot", |this, text| this.count_nodes(Metric::CurrentLowPriorityNodes, text)),
    ("target_dedicated", |this, text| integer(text).map(|value| this.targets.dedicated = value)),
    ("target_spot", |this, text| integer(text).map(|value| this.targets.low_priority = value)),
    ("created", |this, text| values::time(text).map(|value| this.created = Some(value))),
];

fn length(text: &str) -> Reading<Duration> {
    values::duration(text).map(Length::duration)
}

fn timer(text: &str) -> Reading<Option<Duration>> {
    if text.trim().eq_ignore_ascii_case("off") { Ok(None) } else { length(text).map(Some) }
}

fn choice<T>(text: &str, choices: [(&str, T); 2], otherwise: &'static str) -> Reading<T> {
    choices
        .into_iter()
        .find(|(word, _)| word.eq_ignore_ascii_case(text.trim()))
        .map(|(_, value)| value)
        .ok_or(values::ValueError::Invalid(otherwise))
}

impl Description {
    #[cfg(feature = "ops")]
    pub(crate) fn is_stated(&self, key: &str) -> bool {
        self.stated.contains(key)
    }

    /// An error is the rest of a sentence that begins with the setting's name.
    pub(crate) fn set(&mut self, key: &str, text: &str) -> Result<(), String> {
        let &(key, setter) = SETTINGS.iter().chain(STATE).find(|setter| setter.0 == key).ok_or("is no setting")?;
        setter(self, text).map_err(|cause| cause.to_string())?;
        self.stated.insert(key);
        if ["idle_timeout", "boot_timeout", "vm_retention"].contains(&key) {
            self.pool.effective_timers = None;
        }
        self.pool.validate().map_err(|error| format!("must be {}", error.allowed))
    }

    /// `array` keeps only that node array's buckets, if there is one of that name.
    pub(crate) fn apply(&mut self, spec: &PoolSpec, array: Option<&str>) -> Result<(), InputError> {
        self.pool.resources.extend(spec.resources.clone());
        if !spec.buckets.is_empty() {
            let array = array.filter(|array| spec.answers_to(array));
            self.pool.buckets = spec
                .buckets
                .iter()
                .filter(|bucket| array.is_none_or(|array| bucket.node_array.eq_ignore_ascii_case(array)))
                .cloned()
                .collect();
            let cpus = self.pool.buckets.iter().filter_map(|bucket| bucket.resources.get(CPUS)?.amount());
            self.pool.slots = cpus.fold(1.0, f64::max) as u32;
            self.stated.insert("slots");
            self.pool.validate().map_err(|error| InputError::new(error.to_string()))?;
        }
        for setting in &spec.settings {
            self.set(setting.key, &setting.value)
                .map_err(|cause| InputError::at(setting.line, format!("`{}` {cause}", setting.written)))?;
        }
        self.pool.effective_timers = spec.effective_timers.or(self.pool.effective_timers);
        if let Some(gaps) = &spec.sample_gaps {
            self.pool.sample_gaps.clone_from(gaps);
        }
        Ok(())
    }

    fn count_nodes(&mut self, metric: Metric, text: &str) -> Reading<()> {
        integer::<u32>(text).map(|nodes| self.node_counts.extend([(metric, nodes.into())]))
    }
}
