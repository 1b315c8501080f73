//! The metrics that a task list gives, against counting by hand at every sample time.

use proptest::prelude::*;

use crate::support::{Desk, after, each, for_all, one_of};

#[derive(Debug)]
struct Record {
    submit: i64,
    start: Option<i64>,
    end: Option<i64>,
    slots: u32,
    instances: u32,
    has_failed: bool,
    depends_on: Option<usize>,
}

const SAMPLES: i64 = 10;
const METRICS: [&str; 11] = [
    "ActiveTaskSlots",
    "ActiveTasks",
    "FailedTaskSlots",
    "FailedTasks",
    "PendingTaskSlots",
    "PendingTasks",
    "RunningTaskSlots",
    "RunningTasks",
    "SucceededTaskSlots",
    "SucceededTasks",
    "UnschedulableTasks",
];

fn count(tasks: &[Record], metric: &str, at: i64, node_slots: u32, counts_all: bool) -> u32 {
    let by = |time: Option<i64>| time.is_some_and(|time| time <= at);
    let share = |task: &Record| {
        let is_released = task.depends_on.is_none_or(|other| by(tasks[other].end) && !tasks[other].has_failed);
        let (is_queued, is_running) =
            (task.submit <= at && is_released && !by(task.start), by(task.start) && !by(task.end));
        let fits = task.slots <= node_slots && (task.instances == 1 || node_slots == 1);
        let tasks = match metric.split("Task").next().unwrap() {
            "Unschedulable" => return u32::from(!fits && (is_queued || is_running)),
            _ if !fits && !counts_all => 0,
            "Active" => u32::from(is_queued) * task.instances,
            "Running" => u32::from(is_running) * task.instances,
            "Pending" => u32::from(is_queued || is_running) * task.instances,
            result => u32::from(by(task.end) && task.has_failed == (result == "Failed")),
        };
        if metric.ends_with("Slots") { tasks * task.slots } else { tasks }
    };
    tasks.iter().map(share).sum()
}

/// The first is submitted at 0. Multiples of 15 s land on sample times and between them.
fn records() -> impl Strategy<Value = Vec<Record>> {
    let (wait, run) = (prop::option::weighted(0.75, 0..20_i64), prop::option::weighted(0.8, 0..20_i64));
    let dependency = prop::option::of(any::<prop::sample::Index>());
    let drawn =
        (0..60_i64, wait, run, one_of(&[1, 1, 2, 8]), one_of(&[1, 1, 3]), prop::bool::weighted(0.25), dependency);
    prop::collection::vec(drawn, 1..40).prop_map(|drawn| {
        let mut records = Vec::new();
        for (submit, wait, run, slots, instances, has_failed, dependency) in drawn {
            let submit = if records.is_empty() { 0 } else { 15 * submit };
            let start = wait.map(|wait| submit + 15 * wait);
            let end = start.zip(run).map(|(start, run)| start + 15 * run);
            let can_depend = start.is_none() && !records.is_empty();
            let depends_on = if can_depend { dependency.map(|other| other.index(records.len())) } else { None };
            records.push(Record { submit, start, end, slots, instances, has_failed, depends_on });
        }
        records
    })
}

fn csv(tasks: &[Record]) -> String {
    let mut csv = "id,submit,start,end,requiredSlots,instances,result,dependsOn\n".to_owned();
    for (id, task) in tasks.iter().enumerate() {
        let [submit, start, end] = [Some(task.submit), task.start, task.end]
            .map(|time| time.map(|time| after(time).to_rfc3339()).unwrap_or_default());
        let result = if task.has_failed { "failure" } else { "success" };
        let other = task.depends_on.map(|other| other.to_string()).unwrap_or_default();
        csv += &format!("{id},{submit},{start},{end},{},{},{result},{other}\n", task.slots, task.instances);
    }
    csv
}

#[test]
fn counts_match_a_brute_force_count_at_every_sample() {
    let formula: String = METRICS.iter().map(|metric| format!("{metric} = ${metric}.GetSample({SAMPLES});")).collect();
    let cases = (records(), one_of(&[1, 4]), one_of(&["ignore", "count"]), one_of(&[300, 315]));
    for_all(40, cases, |(tasks, slots, mode, interval)| {
        let replay = Desk::new().with("t.csv", csv(&tasks)).json(&format!(
            "replay -e '{formula}' --tasks t.csv --slots {slots} --unschedulable {mode} --interval {interval} \
             --duration 40m"
        ));
        let results = each(&replay["evaluations"], "results");
        assert_eq!(results.len() as i64, 1 + 2_400 / interval);
        for (results, now) in results.into_iter().zip((0..).step_by(interval as usize)) {
            let vector = |metric| {
                (0..SAMPLES)
                    .rev()
                    .map(|age| count(&tasks, metric, now - 30 * age, slots, mode == "count").to_string())
                    .collect::<Vec<_>>()
                    .join(",")
            };
            let expected = METRICS.map(|metric| format!("{metric}=[{}]", vector(metric))).join(";");
            assert_eq!(results.as_str().unwrap().splitn(4, ';').nth(3).unwrap(), expected, "at {now}");
        }
    });
}
