#![no_main]

use std::sync::LazyLock;

use poolcast::input::{read_pool, read_tasks};
use poolcast::{Pool, Task, Workload};

static POOL: LazyLock<Pool> =
    LazyLock::new(|| read_pool(include_str!("../examples/cyclecloud/buckets.txt")).unwrap().value);

libfuzzer_sys::fuzz_target!(|text: &str| {
    let Ok(tasks) = read_tasks(text, &POOL) else { return };
    tasks.value.iter().take(4).for_each(|task| drop(POOL.fit(task.needs())));
    POOL.demand(tasks.value.iter().map(Task::needs));
    drop(Workload::new(tasks.value));
});
