//! What users stored in format 1 must open whole in every later release. Never edit these fixtures.

use std::time::Duration;

use poolcast::input::read_pool;
use poolcast::{Autoscaler, Bucket, Fill, Order, Pool, Quantity, Targets, TaskResult, Unschedulable};

use crate::support::{after, minutes, read};

#[test]
fn pool_toml_of_format_1_keeps_every_setting() {
    let mut pool = Pool::default();
    (pool.slots, pool.inter_node_communication, pool.fill, pool.unschedulable) =
        (8, false, Fill::Pack, Unschedulable::Count);
    (pool.interval, pool.sample_delay, pool.boot_time, pool.task_retention, pool.restore_time) =
        (minutes(10), minutes(1), minutes(4), minutes(120), minutes(20));
    (pool.price, pool.spot_price, pool.quota, pool.spot_quota, pool.max_task_retry_count) =
        (Some(0.5), Some(0.1), 50, 200, 2);
    (pool.cpu_percent_scale, pool.preemption_rate, pool.start_failure_share, pool.sample_gaps) =
        (100.0, 0.05, 0.02, vec![minutes(60)..minutes(90)]);
    (pool.timers.idle_timeout, pool.timers.boot_timeout, pool.timers.retention) =
        (Some(minutes(5)), Some(minutes(30)), Some(Duration::from_hours(168)));
    let resources = [
        ("mem", Quantity::Size(32 << 30)),
        ("ngpus", Quantity::Count(1.0)),
        ("arch", Quantity::Text("x64".to_owned())),
        ("infiniband", Quantity::Flag(true)),
    ];
    pool.resources.extend(resources.map(|(name, value)| (name.to_owned(), value)));
    let mut bucket = Bucket::default();
    (bucket.node_array, bucket.vm_size, bucket.placement_group, bucket.available) =
        ("hpc".to_owned(), "V8".to_owned(), Some("g0".to_owned()), Some(16));
    bucket.resources.insert("ncpus".to_owned(), Quantity::Count(8.0));
    pool.buckets.push(bucket);
    assert_eq!(read_pool(&read("tests/stored/pool-format-1.toml")).unwrap().value, pool);
}

/// Saved at 09:05:00. `busy` runs `long`, `leaving` drains under `short`, `cold` is deallocated since
/// 09:00 with 20 minutes of retention, `queued` waits, and the memory in use has been 0.1 throughout.
#[test]
fn saved_state_of_format_1_carries_on() {
    let mut autoscaler: Autoscaler = serde_json::from_str(&read("tests/stored/autoscaler-format-1.json")).unwrap();
    assert_eq!((autoscaler.targets(), autoscaler.next_call()), (Targets::new(1, 0), after(600)));
    autoscaler.task_finished(after(310), &"short".to_owned(), TaskResult::Succeeded).unwrap();
    let mut poll = |seconds| autoscaler.poll(after(seconds)).unwrap();
    assert_eq!(poll(310).actions[0].order, Order::DeallocateNode("leaving".to_owned()));
    assert!(
        poll(600)
            .evaluation
            .unwrap()
            .results
            .ends_with(";done=1;memory=0.1;pending=[3,3,2,2,2,2,2,2,2,2,2,2];samples=20")
    );
    assert_eq!(poll(1_200).actions[0].order, Order::DeleteNode("cold".to_owned()));
}

#[test]
fn state_of_a_later_format_or_damaged_state_is_refused_by_name() {
    let error = |from: &str, to: &str| {
        serde_json::from_str::<Autoscaler>(&read("tests/stored/autoscaler-format-1.json").replacen(from, to, 1))
            .unwrap_err()
            .to_string()
    };
    assert!(error("\"format\": 1", "\"format\": 2").contains("has format 2"));
    assert!(error("\"id\": \"busy\"", "\"id\": \"other\"").contains("damaged"));
}
