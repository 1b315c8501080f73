//! What must hold of any simulation, checked against its own event log.

use std::collections::BTreeMap;

use chrono::{DateTime, Utc};

use crate::support::{Desk, Dice, assert_near, each};

/// Each id begins with the task's slots and instances, so that the log can be checked by itself.
fn desk(dice: &mut Dice, slots: u32) -> Desk {
    let (mut tasks, mut ids) =
        ("id,submit,duration,requiredSlots,instances,priority,result,dependsOn\n".to_owned(), vec![String::new()]);
    for number in 0..40 {
        let (needed, instances) = (dice.pick(&[1, 1, 1, slots, slots + 1]), dice.pick(&[1, 1, 1, 1, 2]));
        let (id, other) =
            (format!("{needed}x{instances}x{number}"), if dice.one_in(5) { dice.pick(&ids) } else { String::new() });
        let (submit, run, result) = (
            1_772_442_000 + 30 * dice.below(300),
            dice.pick(&[0, 45, 300, 700, 2_000]),
            dice.pick(&["success", "success", "failure"]),
        );
        tasks += &format!("{id},{submit},{run},{needed},{instances},{},{result},{other}\n", dice.below(3));
        ids.push(id);
    }
    let mut pool = format!("slots = {slots}\ninterval = \"5m\"\ntask_retention = \"20m\"\n");
    let optional = [
        "boot_time = 0",
        "fill = \"pack\"",
        "quota = 3",
        "preemption_rate = 3",
        "start_failure_share = 0.2",
        "idle_timeout = 420",
        "boot_timeout = 400",
        "vm_retention = \"30m\"",
        "max_task_retry_count = 2",
        "unschedulable = \"count\"",
        "sample_gaps = [\"20m..50m\"]",
    ];
    optional.iter().filter(|_| dice.one_in(2)).for_each(|setting| pool += &format!("{setting}\n"));
    let targets = [
        "min(6, $PendingTasks)",
        "$ActiveTasks / 2",
        "rand() * 5",
        "0",
        "avg($PendingTasks.GetSample(TimeInterval_Minute * 4))",
    ];
    let option = dice.pick(&[
        "requeue",
        "terminate",
        "taskcompletion",
        "retaineddata",
        "rand() < 0.5 ? requeue : taskcompletion",
    ]);
    let formula = format!(
        "$TargetDedicatedNodes = {}; $TargetLowPriorityNodes = {}; $NodeDeallocationOption = {option}",
        dice.pick(&targets),
        dice.pick(&targets)
    );
    Desk::new().with("tasks.csv", tasks).with("pool.toml", pool).with("formula", formula)
}

#[test]
fn the_event_log_adds_up_to_the_summary_and_passes_its_own_audit() {
    let mut removals = 0;
    for seed in 0..150 {
        let mut dice = Dice::new(seed);
        let slots = dice.pick(&[1, 4]);
        let desk = desk(&mut dice, slots);
        let line = format!(
            "simulate formula --tasks tasks.csv --pool pool.toml --seed {seed} --duration 6h --events events.csv \
             --timeline timeline.csv"
        );
        let summary = desk.json(&line);
        let (log, timeline) = (desk.read("events.csv"), desk.read("timeline.csv"));
        assert_eq!(
            (desk.json(&line), desk.read("events.csv")),
            (summary.clone(), log.clone()),
            "seed {seed} gave two answers"
        );
        assert_eq!(timeline.lines().count(), 1 + 6 * 120 + 1);
        let end: DateTime<Utc> = timeline.lines().last().unwrap().split(',').next().unwrap().parse().unwrap();

        let (mut billed, mut used, mut seconds) = (BTreeMap::new(), BTreeMap::<&str, u32>::new(), 0.0);
        let mut fates: BTreeMap<&str, BTreeMap<&str, u32>> = BTreeMap::new();
        for row in log.lines().skip(1) {
            let [time, node, event, rule, detail] = row.splitn(5, ',').collect::<Vec<_>>()[..] else { panic!("{row}") };
            let (time, (id, fate)): (DateTime<Utc>, _) =
                (time.parse().unwrap(), detail.split_once(' ').unwrap_or((detail, "")));
            let needed = || id.split('x').next().unwrap().parse::<u32>().unwrap();
            match event {
                "requested" | "restarted" => assert_eq!(billed.insert(node, time), None),
                "preempted" | "deallocated" | "deleted" => {
                    assert!(
                        used.get(node).is_none_or(|&used| used == 0) && (event == "preempted" || !rule.is_empty()),
                        "seed {seed}: {row}"
                    );
                    seconds += billed.remove(node).map_or(0.0, |since| (time - since).as_seconds_f64());
                }
                "task_started" => {
                    *used.entry(node).or_default() += needed();
                    assert!(used[node] <= slots && billed.contains_key(node), "seed {seed}: {row}");
                }
                "task_finished" => {
                    *used.get_mut(node).unwrap() -= needed();
                    *fates
                        .entry(if fate == "terminated" { "failed" } else { fate })
                        .or_default()
                        .entry(id)
                        .or_default() += 1;
                }
                _ => {}
            }
        }
        seconds += billed.values().map(|since| (end - since).as_seconds_f64()).sum::<f64>();
        assert_near(summary["node_hours"]["total"].as_f64().unwrap(), seconds / 3_600.0);
        assert_eq!(summary["final_nodes"], billed.len());

        let times = |fate: &str| {
            fates
                .get(fate)
                .into_iter()
                .flatten()
                .map(|(id, rows)| (*id, rows / id.split('x').nth(1).unwrap().parse::<u32>().unwrap()))
                .collect::<BTreeMap<_, _>>()
        };
        let (succeeded, failed, tasks) = (times("succeeded"), times("failed"), &summary["tasks"]);
        assert!(
            succeeded.iter().all(|(id, &count)| count == 1 && !failed.contains_key(id))
                && failed.values().all(|&count| count == 1),
            "seed {seed}"
        );
        assert_eq!((&tasks["succeeded"], &tasks["failed"]), (&succeeded.len().into(), &failed.len().into()));
        assert_eq!(tasks["requeues"], times("requeued").values().sum::<u32>());
        assert_eq!(
            ["succeeded", "failed", "unschedulable", "unfinished"]
                .map(|key| tasks[key].as_u64().unwrap())
                .iter()
                .sum::<u64>(),
            40
        );

        if log.lines().count() > 1 {
            let audit = desk.json("audit --events events.csv --pool pool.toml");
            assert!(each(&audit["events"], "rule").iter().all(|rule| rule.is_string()), "seed {seed}");
            removals += audit["events"].as_array().unwrap().len();
        }
    }
    assert!(removals > 3_000);
}
