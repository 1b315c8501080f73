//! The settings behind a run, with our defaults marked as such.

use std::time::Duration;

use super::wording::format_duration;
use crate::base::words::{counted, grouped};
use crate::ops::Setup;
use crate::pool::{Fill, Unschedulable};

fn marked(setup: &Setup, key: &str, value: String) -> String {
    if setup.description.is_stated(key) { value } else { value + " (default)" }
}

/// A key of pool TOML, and its value.
fn row(setup: &Setup, (key, value): (&str, String)) -> [String; 2] {
    [key.to_owned(), marked(setup, key, value)]
}

/// The three settings that shape every result.
pub(super) fn line(setup: &Setup) -> String {
    let pool = &setup.description.pool;
    format!(
        "{}, interval {}, boot time {}",
        marked(setup, "slots", format!("{} a node", counted(pool.slots, "slot"))),
        marked(setup, "interval", format_duration(pool.interval)),
        marked(setup, "boot_time", format_duration(pool.boot_time))
    )
}

/// Every setting that matters.
pub(super) fn rows(setup: &Setup, is_simulated: bool) -> Vec<[String; 2]> {
    let pool = &setup.description.pool;
    let timer = |timer: Option<Duration>| timer.map_or("off".to_owned(), format_duration);
    let price = |price: Option<f64>| price.map_or("none".to_owned(), |price| format!("{price} a node-hour"));
    let mut settings = vec![
        ("slots", pool.slots.to_string()),
        ("interval", format_duration(pool.interval)),
        ("unschedulable", if pool.unschedulable == Unschedulable::Count { "count" } else { "ignore" }.to_owned()),
        ("sample_delay", format_duration(pool.sample_delay)),
    ];
    if is_simulated {
        settings.extend([
            ("boot_time", format_duration(pool.boot_time)),
            ("price", price(pool.price)),
            ("spot_price", price(pool.spot_price)),
            ("fill", if pool.fill == Fill::Pack { "pack" } else { "spread" }.to_owned()),
            ("quota", grouped(pool.quota)),
            ("spot_quota", grouped(pool.spot_quota)),
            ("max_task_retry_count", pool.max_task_retry_count.to_string()),
            ("task_retention", format_duration(pool.task_retention)),
            ("cpu_percent_scale", pool.cpu_percent_scale.to_string()),
            ("idle_timeout", timer(pool.timers.idle_timeout)),
            ("boot_timeout", timer(pool.timers.boot_timeout)),
            ("vm_retention", timer(pool.timers.retention)),
            ("preemption_rate", format!("{} an hour", pool.preemption_rate)),
            ("restore_time", format_duration(pool.restore_time)),
            ("start_failure_share", pool.start_failure_share.to_string()),
        ]);
    }
    let mut rows: Vec<[String; 2]> = settings.into_iter().map(|setting| row(setup, setting)).collect();
    rows.extend(pool.resources.iter().map(|(name, value)| [name.clone(), value.to_string()]));
    if is_simulated {
        for gap in &pool.sample_gaps {
            let span = format!("{} to {}", format_duration(gap.start), format_duration(gap.end));
            rows.push(["sample_gaps".to_owned(), span]);
        }
    }
    rows.push(["seed".to_owned(), setup.seed.to_string()]);
    rows
}
