//! Azure Batch tasks: a REST reply, the array that `az batch task list` prints, or one task.

use compact_str::CompactString;

use super::TaskFile;
use crate::input::InputError;
use crate::input::json::{Json, Object};
use crate::input::values::{self, integer};
use crate::pool::labels::Labels;
use crate::pool::{MAX_RETRIES, Needs, Task, TaskResult};

pub(super) fn read(root: Json<'_>, file: &mut TaskFile) -> Result<(), InputError> {
    let reply = root.object().unwrap_or_default();
    if reply.text("odata.nextLink").is_some() {
        file.note(
            "this reply links to a next page, so it holds only some of the job's tasks; `az batch task list` fetches \
             all",
        );
    }
    for item in root.array().or_else(|| reply.get("value")?.array()).unwrap_or(vec![root]) {
        let task = task(item, file)?;
        file.add(task)?;
    }
    Ok(())
}

fn task(item: Json<'_>, file: &mut TaskFile) -> Result<Task, InputError> {
    let fields = item.object().ok_or_else(|| item.error("a Batch task must be an object"))?;
    let submit = fields.read("creationTime", values::time)?;
    let submit = submit
        .ok_or_else(|| item.error("this has no `creationTime`, so it is no task as `az batch task list` prints it"))?;
    let (execution, constraints) = (fields.inner("executionInfo"), fields.inner("constraints"));
    let (start, end) = (execution.read("startTime", values::time)?, execution.read("endTime", values::time)?);
    let (start, end) = match fields.text("state").unwrap_or_default().trim().to_lowercase().as_str() {
        // The times of a task that is queued again are those of an earlier attempt.
        "active" => (None, None),
        "running" | "preparing" => (start.or(fields.read("stateTransitionTime", values::time)?).or(Some(submit)), None),
        "completed" => (start, end.or(fields.read("stateTransitionTime", values::time)?).or(start).or(Some(submit))),
        _ => (start, end),
    };
    let has_failed = match execution.text("result") {
        Some(result) => result.trim().eq_ignore_ascii_case("failure"),
        None => {
            end.is_some()
                && (execution.get("failureInfo").is_some()
                    || execution.text("exitCode").is_some_and(|code| code != "0"))
        }
    };
    let instances = fields.inner("multiInstanceSettings").read("numberOfInstances", integer)?;
    let id = fields.text("id").map_or_else(|| (file.tasks.len() + 1).to_string(), |id| id.trim().to_owned());
    let mut task = Task::submitted(id, submit)
        .with_needs(Needs::slots(fields.read("requiredSlots", integer)?.unwrap_or(1)).instances(instances.unwrap_or(1)))
        .with_result(if has_failed { TaskResult::Failed } else { TaskResult::Succeeded });
    task.set_record(start, end, None).map_err(|cause| item.error(format!("this task cannot be right: {cause}")))?;
    if let Some(retries) = constraints.read("maxTaskRetryCount", integer::<i64>)? {
        let limited = u32::try_from(retries).ok().filter(|&retries| retries <= MAX_RETRIES);
        if limited.is_none() && has_failed {
            file.note("a failed task may be retried more than 100 times, and a simulation stops at 100");
        }
        task = task.with_retries(limited.unwrap_or(MAX_RETRIES));
    }
    if let Some(retention) = constraints.read("retentionTime", values::duration)? {
        task = task.with_retention(retention.duration());
    }
    let pool = fields.inner("nodeInfo").text("poolId").map(CompactString::new);
    task.labels = file.share(Labels { job: job(&fields), pool, ..Labels::default() });
    with_dependencies(task, &fields.inner("dependsOn"), file)
}

/// The job's id, from the task's URL.
fn job(fields: &Object<'_>) -> Option<CompactString> {
    Some(fields.text("url")?.split_once("/jobs/")?.1.split('/').next()?.into())
}

fn with_dependencies(mut task: Task, depends_on: &Object<'_>, file: &mut TaskFile) -> Result<Task, InputError> {
    let items = |key: &str| depends_on.get(key).and_then(Json::array).unwrap_or_default();
    for id in items("taskIds").into_iter().filter_map(Json::text) {
        file.count_dependencies(1)?;
        task = task.with_dependency(id);
    }
    for item in items("taskIdRanges") {
        let range = item.object().unwrap_or_default();
        let bounds = range.read("start", integer::<u32>)?.zip(range.read("end", integer::<u32>)?);
        let (first, last) = bounds.ok_or_else(|| item.error("a range of task ids needs a `start` and an `end`"))?;
        file.count_dependencies(last.saturating_sub(first) as usize + 1)?;
        task = (first..=last).fold(task, |task, id| task.with_dependency(id.to_string()));
    }
    Ok(task)
}
