//! Times `Autoscaler::sync`.

use std::ops::Range;
use std::time::Duration;

use chrono::DateTime;
use poolcast::{Autoscaler, Formula, Needs, NodeKind, NodeState, Pool, Snapshot, TaskResult, TaskState};

use crate::engines::Outcome;
use crate::time;

const SLOTS: u32 = 4;
/// Enough for ended tasks to be cleared out once, which the mean then includes.
const ROUNDS: u32 = 25;

/// A twentieth as many nodes as tasks, all full with the oldest tasks. Those that have just ended are listed too.
fn snapshot(minute: u32, tasks: Range<u32>, is_shuffled: bool) -> Snapshot {
    let (count, nodes) = (tasks.len() as u32, tasks.len() as u32 / 20);
    let mut snapshot = Snapshot::new(DateTime::UNIX_EPOCH + Duration::from_mins(minute.into()));
    let node = |number: u32| format!("tvmps_{number:016x}_d");
    for number in 0..nodes {
        snapshot.node(node(number), NodeKind::Dedicated, NodeState::Ready);
    }
    for number in tasks.start.saturating_sub(count / 20)..tasks.start {
        snapshot.task(
            format!("job-7/task-{number}"),
            &Needs::slots(1),
            TaskState::Finished(TaskResult::Succeeded),
            None,
        );
    }
    for place in 0..count {
        // The factor is prime, so this visits every place once.
        let place = if is_shuffled { (u64::from(place) * 7_919 % u64::from(count)) as u32 } else { place };
        let (number, runs) = (tasks.start + place, place < nodes * SLOTS);
        let state = if runs { TaskState::Running } else { TaskState::Queued };
        snapshot.task(format!("job-7/task-{number}"), &Needs::slots(1), state, runs.then(|| node(number % nodes)));
    }
    snapshot
}

/// From one snapshot to the next, a twentieth of the tasks end, as many start, and as many arrive.
pub fn print_times() -> Outcome<()> {
    for count in [100_000, 1_000_000] {
        let mut pool = Pool::default();
        pool.slots = SLOTS;
        let empty: Autoscaler = Autoscaler::new(Formula::compile("")?, pool, DateTime::UNIX_EPOCH)?;
        for (name, is_first, is_shuffled) in [("next", false, false), ("first", true, false), ("shuffled", false, true)]
        {
            let (mut autoscaler, mut times) = (empty.clone(), Vec::new());
            autoscaler.sync(&snapshot(0, 0..count, false))?;
            for round in 1..=ROUNDS {
                let ended = round * count / 20;
                let snapshot = snapshot(round, ended..ended + count, is_shuffled);
                if is_first {
                    autoscaler = empty.clone();
                }
                times.push(time(|| drop(autoscaler.sync(&snapshot))));
                let status = autoscaler.status();
                if [status.running_tasks, status.queued_tasks] != [count / 5, count / 5 * 4].map(|tasks| tasks as usize)
                {
                    return Err("sync lost count of the tasks".into());
                }
            }
            println!("sync {name} {count}\t{}", (times.iter().sum::<Duration>() / ROUNDS).as_nanos());
        }
    }
    Ok(())
}
