#![no_main]

use std::time::Duration;

libfuzzer_sys::fuzz_target!(|text: &str| {
    let mut pool = poolcast::Pool::default();
    (pool.timers.idle_timeout, pool.timers.retention) = (Some(Duration::from_mins(5)), Some(Duration::from_hours(1)));
    if let Ok(events) = poolcast::input::read_node_events(text) {
        poolcast::audit::audit(&events.value, &pool);
    }
});
