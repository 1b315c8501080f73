//! PBS jobs, from `qstat -f` as text or JSON.

mod job;
mod request;

use super::TaskFile;
use crate::input::json::Object;
use crate::input::{InputError, numbered_lines};
use job::{Job, Jobs};

/// `qstat` wraps at 79 columns, of which the indent takes up to 8.
const SHORTEST_WRAPPED_LINE: usize = 60;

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

/// Whether a line is the rest of the value above it. Pasting loses the tab that says so, and may add
/// empty lines or a shell's prompt.
fn continues(line: &str, above: &str, is_adjacent: bool) -> bool {
    let (was_full, is_one_word) = (above.trim().len() >= SHORTEST_WRAPPED_LINE, !line.trim().contains(' '));
    let is_other_text = line.starts_with("```") || line.trim_end().ends_with(['$', '#', '>']);
    line.starts_with('\t')
        || (!is_other_text && [was_full, is_one_word, is_adjacent].into_iter().filter(|&sign| sign).count() >= 2)
}

pub(super) fn read_text(text: &str, file: &mut TaskFile) -> Result<(), InputError> {
    let (mut jobs, mut job, mut above) = (Jobs::default(), None::<Job<'_>>, (0, ""));
    for (number, _, line) in numbered_lines(text).filter(|(.., line)| !line.trim().is_empty()) {
        if let Some(id) = job_id(line) {
            job.replace(Job::new(id.into(), number)).map_or(Ok(()), |done| jobs.add(&done, file))?;
        } else if let Some(Job { attributes, .. }) = &mut job {
            match (attribute(line), attributes.last_mut()) {
                (Some((name, value)), _) => attributes.push((name.into(), value.into())),
                (None, Some((_, value))) if continues(line, above.1, above.0 + 1 == number) => {
                    value.to_mut().push_str(line.trim())
                }
                _ => continue,
            }
        }
        above = (number, line);
    }
    job.map_or(Ok(()), |last| jobs.add(&last, file))?;
    jobs.finish(file)
}

pub(super) fn read_json(reply: &Object<'_>, file: &mut TaskFile) -> Result<(), InputError> {
    let mut jobs = Jobs::default();
    for (id, json) in reply.inner("Jobs").0 {
        let mut job = Job::new(id, 0);
        for (name, value) in json.object().ok_or_else(|| json.error("a job must be an object"))?.0 {
            if ["Resource_List", "resources_used"].iter().any(|nested| nested.eq_ignore_ascii_case(&name)) {
                for (resource, inner) in value.object().unwrap_or_default().0 {
                    job.attributes.extend(inner.text().map(|text| (format!("{name}.{resource}").into(), text)));
                }
            }
            job.attributes.extend(value.text().map(|text| (name, text)));
        }
        jobs.add(&job, file).map_err(|error| json.error(error.message))?;
    }
    jobs.finish(file)
}
