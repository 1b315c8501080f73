//! PBS jobs, from `qstat -f` as text or JSON.

mod job;
mod request;

use std::borrow::Cow;

use super::TaskFile;
use crate::input::json::{Json, Object};
use crate::input::{InputError, numbered_lines};
use job::{Job, Jobs};

fn job_id(line: &str) -> Option<&str> {
    let (label, id) = line.trim_start().split_at_checked("Job Id:".len())?;
    label.eq_ignore_ascii_case("Job Id:").then(|| id.trim())
}

pub(super) fn is_qstat_text(text: &str) -> bool {
    text.lines().take(1_000).any(|line| job_id(line).is_some())
}

pub(super) fn is_qstat_json(reply: &Object<'_>) -> bool {
    reply.get("Jobs").or(reply.get("pbs_version")).is_some()
}

/// `name = value`. The rest of a wrapped value never has that form, with its spaces, by itself.
fn attribute(line: &str) -> Option<(&str, &str)> {
    let line = line.trim_start();
    let (name, rest) = line.split_at(line.find(|c: char| !c.is_ascii_alphanumeric() && !"_.-".contains(c))?);
    let value = rest.strip_prefix(char::is_whitespace)?.trim_start().strip_prefix('=')?;
    (!name.is_empty()).then(|| (name, value.trim()))
}

pub(super) fn read_text(text: &str, file: &mut TaskFile) -> Result<(), InputError> {
    let (mut jobs, mut job, mut is_wrapping) = (Jobs::default(), None::<Job<'_>>, false);
    for (number, _, line) in numbered_lines(text) {
        if let Some(id) = job_id(line) {
            job.replace(Job::new(id.into(), number)).map_or(Ok(()), |done| jobs.add(&done, file))?;
            is_wrapping = false;
        } else if let Some(Job { attributes, .. }) = &mut job {
            match (attribute(line), attributes.last_mut()) {
                (Some((name, value)), _) => attributes.push((name.into(), value.into())),
                (None, Some((_, value))) if is_wrapping && !line.starts_with("```") => {
                    value.to_mut().push_str(line.trim())
                }
                _ => {}
            }
            is_wrapping = !line.trim().is_empty() && (is_wrapping || attribute(line).is_some());
        }
    }
    job.map_or(Ok(()), |last| jobs.add(&last, file))?;
    jobs.finish(file)
}

pub(super) fn read_json(reply: &Object<'_>, file: &mut TaskFile) -> Result<(), InputError> {
    let mut jobs = Jobs::default();
    for (id, json) in reply.inner("Jobs").0 {
        let mut job = Job::new(id, 0);
        for (name, value) in json.object().ok_or_else(|| json.error("a job must be an object"))?.0 {
            let is_nested = ["Resource_List", "resources_used"].iter().any(|nested| nested.eq_ignore_ascii_case(&name));
            let inner = is_nested.then(|| value.object()).flatten().unwrap_or_default().0.into_iter();
            let flattened = |(resource, value): (Cow<'_, str>, Json<'_>)| {
                Some((format!("{name}.{resource}").into(), value.text()?.into_owned().into()))
            };
            job.attributes.extend(inner.filter_map(flattened));
            job.attributes.extend(value.text().map(|text| (name, text)));
        }
        jobs.add(&job, file).map_err(|error| json.error(error.message))?;
    }
    jobs.finish(file)
}
