#![no_main]

use std::time::Duration;

use poolcast::ops::{Context, Input, audit};

libfuzzer_sys::fuzz_target!(|text: &str| {
    let mut pool = poolcast::Pool::default();
    (pool.timers.idle_timeout, pool.timers.retention) = (Some(Duration::from_mins(5)), Some(Duration::from_hours(1)));
    if let Ok(events) = poolcast::input::read_node_events(text) {
        poolcast::audit::audit(&events.value, &pool);
    }
    // A list of instances, and then a log.
    if let Some((instances, log)) = text.split_once('\0') {
        let (instances, events) = (vec![Input::new("instances", instances)], vec![Input::new("log", log)]);
        drop(audit::run(audit::AuditRequest { events, instances, ..Default::default() }, &mut Context::default()));
    }
});
