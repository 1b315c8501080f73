//! The settings behind a run, with our defaults marked as such.

use std::time::Duration;

use crate::base::time::Length;
use crate::base::words::{counted, grouped};
use crate::input::pools::Description;
use crate::pool::{Fill, Unschedulable};

pub(crate) struct Setup<'a> {
    pub(crate) description: &'a Description,
    /// What the tasks or samples came from.
    pub(crate) origin: String,
    pub(crate) seed: u64,
}

pub(super) fn spoken(length: Duration) -> String {
    Length::from(length).to_string()
}

impl Setup<'_> {
    fn marked(&self, key: &str, value: String) -> String {
        if self.description.is_stated(key) { value } else { value + " (default)" }
    }

    /// The three settings that shape every result.
    pub(super) fn line(&self) -> String {
        let pool = &self.description.pool;
        let slots = self.marked("slots", format!("{} a node", counted(pool.slots, "slot")));
        format!(
            "{slots}, interval {}, boot time {}",
            self.marked("interval", spoken(pool.interval)),
            self.marked("boot_time", spoken(pool.boot_time))
        )
    }

    /// Every setting that matters, by its key in pool TOML.
    pub(super) fn rows(&self, is_simulated: bool) -> Vec<[String; 2]> {
        let pool = &self.description.pool;
        let timer = |timer: Option<Duration>| timer.map_or("off".to_owned(), spoken);
        let price = |price: Option<f64>| price.map_or("none".to_owned(), |price| format!("{price} a node-hour"));
        let always = [
            ("slots", pool.slots.to_string()),
            ("interval", spoken(pool.interval)),
            ("unschedulable", if pool.unschedulable == Unschedulable::Count { "count" } else { "ignore" }.to_owned()),
            ("sample_delay", spoken(pool.sample_delay)),
        ];
        let simulated = [
            ("boot_time", spoken(pool.boot_time)),
            ("price", price(pool.price)),
            ("spot_price", price(pool.spot_price)),
            ("fill", if pool.fill == Fill::Pack { "pack" } else { "spread" }.to_owned()),
            ("quota", grouped(pool.quota)),
            ("spot_quota", grouped(pool.spot_quota)),
            ("max_task_retry_count", pool.max_task_retry_count.to_string()),
            ("task_retention", spoken(pool.task_retention)),
            ("cpu_percent_scale", pool.cpu_percent_scale.to_string()),
            ("idle_timeout", timer(pool.timers.idle_timeout)),
            ("boot_timeout", timer(pool.timers.boot_timeout)),
            ("vm_retention", timer(pool.timers.retention)),
            ("preemption_rate", format!("{} an hour", pool.preemption_rate)),
            ("restore_time", spoken(pool.restore_time)),
            ("start_failure_share", pool.start_failure_share.to_string()),
        ];
        let settings = always
            .into_iter()
            .chain(simulated.into_iter().filter(|_| is_simulated))
            .map(|(key, value)| [key.to_owned(), self.marked(key, value)]);
        let resources = pool.resources.iter().map(|(name, value)| [name.clone(), value.to_string()]);
        let gaps = pool
            .sample_gaps
            .iter()
            .filter(|_| is_simulated)
            .map(|gap| ["sample_gaps".to_owned(), format!("{} to {}", spoken(gap.start), spoken(gap.end))]);
        settings.chain(resources).chain(gaps).chain([["seed".to_owned(), self.seed.to_string()]]).collect()
    }
}
