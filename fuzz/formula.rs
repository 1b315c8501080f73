#![no_main]

use chrono::{DateTime, TimeDelta};
use poolcast::{Formula, History, Metric, Pool, Targets, lint};

libfuzzer_sys::fuzz_target!(|text: &str| {
    let (mut history, now) = (History::new(), DateTime::UNIX_EPOCH);
    (0..12)
        .rev()
        .for_each(|age| history.record(Metric::PendingTasks, now - TimeDelta::seconds(30 * age), age as f64).unwrap());
    if let Ok(formula) = Formula::compile(text) {
        drop(formula.evaluator().evaluate(&history, now, Targets::new(1, 2)).map(|outcome| outcome.to_string()));
    }
    lint::check(text, &Pool::default());
});
