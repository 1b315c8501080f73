//! CycleCloud's `autoscale.json`. It holds a password, so only the timers are ever looked at.

use std::collections::BTreeSet;

use crate::base::time::{DAY, Length, SECOND};
use crate::input::json::{Json, Object};
use crate::input::spec::{PoolSpec, WrittenSetting};
use crate::input::{InputError, values};
use crate::pool::Timers;

/// The entry of a timeout by node array that holds for arrays without their own.
pub(super) const DEFAULT: &str = "default";

pub(super) fn recognises(config: &Object<'_>) -> bool {
    let keys = ["idle_timeout", "boot_timeout", "cluster_name", "hpcpack", "default_resources", "vm_retention_days"];
    keys.iter().any(|key| config.get(key).or(config.inner("autoscale").get(key)).is_some())
}

struct TimerKey {
    key: &'static str,
    written: &'static str,
    unit: Length,
    /// Whether the autoscaler looks for it inside `"autoscale"`.
    is_read_inside: bool,
    default: Option<Length>,
}

/// One pool, or one for each node array that has a timeout of its own.
pub(super) fn read(config: &Object<'_>) -> Result<Vec<PoolSpec>, InputError> {
    let is_hpc_pack = config.get("hpcpack").is_some();
    let timeout = |key, seconds: i64| TimerKey {
        key,
        written: key,
        unit: SECOND,
        is_read_inside: is_hpc_pack,
        default: Some(SECOND * seconds),
    };
    let timers = [
        timeout("idle_timeout", if is_hpc_pack { 600 } else { 300 }),
        timeout("boot_timeout", if is_hpc_pack { 1_500 } else { 1_800 }),
        TimerKey {
            key: "vm_retention",
            written: "vm_retention_days",
            unit: DAY,
            is_read_inside: true,
            default: is_hpc_pack.then_some(DAY * 7),
        },
    ];
    let by_array = timers.iter().flat_map(|timer| config.inner(timer.written).0).map(|(array, _)| array.into_owned());
    let arrays: BTreeSet<String> = by_array.take(1_000).chain([DEFAULT.to_owned()]).collect();
    arrays.into_iter().map(|array| pool(config, &timers, array, is_hpc_pack)).collect()
}

fn pool(config: &Object<'_>, timers: &[TimerKey; 3], array: String, is_hpc_pack: bool) -> Result<PoolSpec, InputError> {
    let (inside, mut spec, mut effective) = (config.inner("autoscale"), PoolSpec::default(), Vec::new());
    for timer in timers {
        let (home, elsewhere) = if timer.is_read_inside { (&inside, config) } else { (config, &inside) };
        let (at_home, misplaced) = (timer.value(home, &array)?, timer.value(elsewhere, &array)?);
        let used = at_home.map(|(length, _)| length).or(timer.default);
        effective.push(used.map(Length::duration));
        if let Some((_, line)) = misplaced {
            let reader = if is_hpc_pack { "HPC Pack's autoscaler" } else { "CycleCloud, as we assume," };
            let [right, wrong] = if timer.is_read_inside {
                ["inside \"autoscale\"", "top-level"]
            } else {
                ["at the top level", "nested"]
            };
            let instead = used.map_or("none".to_owned(), |length| {
                format!(
                    "{} {}",
                    length.ticks() as f64 / timer.unit.ticks() as f64,
                    if timer.unit == DAY { "days" } else { "s" }
                )
            });
            spec.warnings.push(format!(
                "{reader} ignores the {wrong} `{}` on line {line}, and would use {instead}; put it {right}",
                timer.written
            ));
        }
        let (length, line) = at_home.or(misplaced).map_or((timer.default, 1), |(length, line)| (Some(length), line));
        let value = length.map_or("off".to_owned(), |length| length.seconds().to_string());
        spec.settings.push(WrittenSetting { key: timer.key, written: timer.written.to_owned(), value, line });
    }
    spec.effective_timers =
        Some(Timers { idle_timeout: effective[0], boot_timeout: effective[1], retention: effective[2] });
    spec.names.push(array);
    Ok(spec)
}

impl TimerKey {
    /// Its length and line.
    fn value(&self, place: &Object<'_>, array: &str) -> Result<Option<(Length, usize)>, InputError> {
        let for_array = |value: Json<'_>| match value.object() {
            Some(by_array) => by_array.get(array).or(by_array.get(DEFAULT)).map(|value| self.length(value)),
            None => Some(self.length(value)),
        };
        place.get(self.written).and_then(for_array).transpose()
    }

    fn length(&self, value: Json<'_>) -> Result<(Length, usize), InputError> {
        let length = values::duration_with(&value.text().unwrap_or_default(), self.unit, values::number);
        Ok((length.map_err(|cause| value.error(format!("`{}` {cause}", self.written)))?, value.line()))
    }
}
