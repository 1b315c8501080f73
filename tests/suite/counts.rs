//! The metrics that a task list gives, against counting by hand at every sample time.

use crate::support::{Desk, Dice, after, each};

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

#[test]
fn counts_match_a_brute_force_count_at_every_sample() {
    let formula: String = METRICS.iter().map(|metric| format!("{metric} = ${metric}.GetSample({SAMPLES});")).collect();
    for seed in 0..40 {
        let mut dice = Dice::new(seed);
        let (mut tasks, mut csv) =
            (Vec::new(), "id,submit,start,end,requiredSlots,instances,result,dependsOn\n".to_owned());
        for id in 0..25 {
            // Multiples of 15 s land on sample times and between them.
            let submit = if id == 0 { 0 } else { 15 * i64::from(dice.below(60)) };
            let start = (!dice.one_in(4)).then(|| submit + 15 * i64::from(dice.below(20)));
            let end = start.filter(|_| !dice.one_in(5)).map(|start| start + 15 * i64::from(dice.below(20)));
            let depends_on = (start.is_none() && id > 0 && dice.one_in(2)).then(|| dice.below(id) as usize);
            let task = Record {
                submit,
                start,
                end,
                slots: dice.pick(&[1, 1, 2, 8]),
                instances: dice.pick(&[1, 1, 3]),
                has_failed: dice.one_in(4),
                depends_on,
            };
            let [submit, start, end] =
                [Some(submit), start, end].map(|time| time.map(|time| after(time).to_rfc3339()).unwrap_or_default());
            let (result, other) = (
                if task.has_failed { "failure" } else { "success" },
                depends_on.map(|other| other.to_string()).unwrap_or_default(),
            );
            csv += &format!("{id},{submit},{start},{end},{},{},{result},{other}\n", task.slots, task.instances);
            tasks.push(task);
        }
        let (slots, mode, interval) = (dice.pick(&[1, 4]), dice.pick(&["ignore", "count"]), dice.pick(&[300, 315]));
        let replay = Desk::new().with("t.csv", csv).json(&format!(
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
            assert_eq!(results.as_str().unwrap().splitn(4, ';').nth(3).unwrap(), expected, "seed {seed} at {now}");
        }
    }
}
