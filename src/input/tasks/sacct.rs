//! Slurm's `sacct -P`.

use super::{NO_SUBMIT_TIME, TaskFile, Unusable, WRONG_WIDTH};
use crate::base::time::{Length, SECOND};
use crate::input::table::{Column, Row, Table};
use crate::input::{InputError, values};
use crate::pool::{Needs, Task, TaskResult};

/// A `REQUEUED` row is an attempt that was cut short; the job's next attempt has its own.
const FAILURES: [&str; 10] = [
    "FAILED",
    "CANCELLED",
    "TIMEOUT",
    "OUT_OF_ME",
    "NODE_FAIL",
    "BOOT_FAIL",
    "PREEMPTED",
    "DEADLINE",
    "REVOKED",
    "REQUEUED",
];

pub(super) fn recognises(table: &Table<'_>) -> bool {
    table.column(&["jobid", "jobidraw"]).is_some()
        && table.column(&["id", "taskid", "duration", "requiredslots"]).is_none()
}

pub(super) fn read(table: &Table<'_>, file: &mut TaskFile) -> Result<(), InputError> {
    let names: [&[&str]; 8] = [
        &["jobid", "jobidraw"],
        &["state"],
        &["submit"],
        &["start"],
        &["end"],
        &["elapsedraw", "elapsed"],
        &["nnodes", "allocnodes", "reqnodes"],
        &["ncpus", "alloccpus", "reqcpus"],
    ];
    let [id, state, submit, start, end, elapsed, nodes, cpus] = names.map(|names| table.column(names));
    let requested_cpus = table.column(&["reqcpus"]);
    let task = |row: &Row<'_>| -> Result<Task, Unusable> {
        if !row.is_as_wide_as_header() {
            return Err(WRONG_WIDTH.into());
        }
        let id = row.name(id).ok_or(WRONG_WIDTH)?;
        if id.contains('.') {
            return Err("it is a step of a job, not a job".into());
        }
        let state = row.text(state).unwrap_or_default().trim_end_matches('.').to_uppercase();
        let (submit, started, ended) = (row.time(submit)?.ok_or(NO_SUBMIT_TIME)?, row.time(start)?, row.time(end)?);
        let is_queued = state == "PENDING";
        let is_running = ["RUNNING", "SUSPENDED", "COMPLETING", "CONFIGURING"].contains(&state.as_str());
        let (started, ended, run_time) = if is_queued {
            (None, None, None)
        } else if is_running {
            // Until a job ends, its `End` is a forecast and its `Elapsed` only a part.
            (started.or(Some(submit)), None, None)
        } else if start.is_some() && started.is_none() {
            (None, ended, None)
        } else {
            (started, ended, run_time(row, elapsed)?)
        };
        let has_failed = FAILURES.iter().any(|failure| state.starts_with(failure));
        if !(has_failed || is_queued || is_running || ["", "COMPLETED", "RESIZING"].contains(&state.as_str())) {
            return Err("its state is none that Slurm has".into());
        }
        let nodes = count(row, nodes)?.unwrap_or(1);
        let cpus = count(row, cpus)?.or(count(row, requested_cpus)?).unwrap_or(nodes);
        let mut task = Task::submitted(id, submit).with_needs(Needs::slots(cpus.div_ceil(nodes)).instances(nodes));
        task.set_record(started, ended, run_time)?;
        Ok(task.with_result(if has_failed { TaskResult::Failed } else { TaskResult::Succeeded }))
    };
    file.holds_jobs = true;
    table.each_row(|row| file.add_traced(row.line(), task(row)))?;
    if file.tasks.iter().any(|task| task.id().contains('[')) {
        file.note("a pending job array stands on one row and counts as one job; `sacct --array` lists its members");
    }
    Ok(())
}

/// In Slurm a time of two parts is minutes and seconds.
fn run_time(row: &Row<'_>, column: Column) -> Result<Option<Length>, InputError> {
    match row.text(column).filter(|text| text.matches(':').count() == 1) {
        Some(_) => row.read(column, |text| values::duration(&format!("0:{text}"))),
        None => row.duration(column, SECOND),
    }
}

/// Slurm writes 2,048 as `2K`, a range as `2-4`, and 0 for what is not allocated yet.
fn count(row: &Row<'_>, column: Column) -> Result<Option<u32>, InputError> {
    let count = row.read(column, |text| {
        let least = text.split('-').next().unwrap_or(text);
        let (digits, unit) = least.strip_suffix(['K', 'k']).map_or((least, 1.0), |digits| (digits, 1_024.0));
        values::whole((values::number(digits)? * unit).round())
    })?;
    Ok(count.filter(|&count| count > 0))
}
