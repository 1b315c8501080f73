//! Nextflow's trace file, in its readable and its raw form.

use super::{NO_SUBMIT_TIME, TaskFile, Unusable, WRONG_WIDTH};
use crate::base::time::MILLISECOND;
use crate::input::table::{Row, Table};
use crate::input::{InputError, values};
use crate::pool::{MEMORY, Needs, Pool, Quantity, Task, TaskResult};

pub(super) fn recognises(table: &Table<'_>) -> bool {
    table.column(&["realtime", "nativeid", "hash"]).is_some()
}

pub(super) fn read(table: &Table<'_>, pool: &Pool, file: &mut TaskFile) -> Result<(), InputError> {
    let [name, number, status, submit, start, complete, duration, realtime, cpus, memory] =
        ["name", "taskid", "status", "submit", "start", "complete", "duration", "realtime", "cpus", "memory"]
            .map(|name| table.column(&[name]));
    let node_memory = pool.resources.get(MEMORY).and_then(Quantity::amount).filter(|&bytes| bytes > 0.0);
    let slots = |row: &Row<'_>| -> Result<u32, InputError> {
        let cpus = row.whole(cpus)?.unwrap_or(1);
        let Some(node_memory) = node_memory else { return Ok(cpus) };
        let bytes = row.read(memory, values::memory)?.unwrap_or(0);
        Ok(cpus.max((bytes as f64 * f64::from(pool.slots) / node_memory).ceil() as u32).min(pool.slots))
    };
    let task = |row: &Row<'_>| -> Result<Task, Unusable> {
        let is = |word: &str| row.text(status).is_some_and(|status| status.eq_ignore_ascii_case(word));
        if !row.is_as_wide_as_header() {
            return Err(WRONG_WIDTH.into());
        } else if is("cached") {
            return Err("the task was cached, and did not run".into());
        }
        let submit = row.time(submit)?.ok_or(NO_SUBMIT_TIME)?;
        let has_failed = is("failed") || is("aborted");
        // `duration` runs from submission to completion, so it includes the wait.
        let end = row.time(complete)?.or(row.duration(duration, MILLISECOND)?.map(|duration| submit + duration));
        let (start, run_time) = (row.time(start)?, row.duration(realtime, MILLISECOND)?);
        let never_ran = has_failed && run_time.is_none() && start.is_none();
        let end = if never_ran { end.or(Some(submit)) } else { end };
        let id = row.name(name).or(row.name(number)).map_or_else(|| format!("line {}", row.line()), str::to_owned);
        let mut task = Task::submitted(id, submit).with_needs(Needs::slots(slots(row)?));
        task.set_record(start, end, run_time)?;
        Ok(task.with_result(if has_failed { TaskResult::Failed } else { TaskResult::Succeeded }))
    };
    table.each_row(|row| file.add_traced(row.line(), task(row)))?;
    match (cpus, memory, node_memory) {
        (None, None, _) | (None, _, None) => {
            file.note("this trace has no `cpus` column, so each task takes 1 slot; add `cpus,memory` to `trace.fields`")
        }
        (_, None, Some(_)) => {
            file.note("this trace has no `memory` column, so slots are `cpus` alone, which may understate the cost")
        }
        _ => {}
    }
    if realtime.or(start).is_none() {
        file.note("this trace has no `realtime` column, and its `duration` includes waiting, so no run time is known");
    }
    file.lacks_node_memory = node_memory.is_none();
    Ok(())
}
