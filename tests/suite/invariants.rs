//! What must hold of any simulation, checked against its own event log.

use std::cell::Cell;
use std::collections::BTreeMap;

use chrono::{DateTime, Utc};

use crate::random_run::runs;
use crate::support::{Desk, assert_near, each, for_all};

#[test]
fn the_event_log_adds_up_to_the_summary_and_passes_its_own_audit() {
    let removals = Cell::new(0);
    for_all(150, runs(), |run| {
        let (slots, seed) = (run.slots, run.seed);
        let desk = Desk::new()
            .with("tasks.csv", run.tasks_csv())
            .with("pool.toml", run.pool_toml())
            .with("formula", &run.formula);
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
            run.tasks.len() as u64
        );

        if log.lines().count() > 1 {
            let audit = desk.json("audit --events events.csv --pool pool.toml");
            assert!(each(&audit["events"], "rule").iter().all(|rule| rule.is_string()), "seed {seed}");
            removals.set(removals.get() + audit["events"].as_array().unwrap().len());
        }
    });
    assert!(removals.get() > 3_000);
}
