//! The `stdout.txt` and `stderr.txt` of tasks, and of a start task that has failed.

use std::collections::BTreeMap;

use serde_json::json;

use super::Service;
use super::fault::Fault;
use super::filter::Kind;
use super::node::NodeState;
use super::page::List;
use super::record::TaskState;
use super::routes::{Call, Reply};
use crate::azure::http_date;
use crate::base::time::Instant;

const FILES: List = List { properties: &[("name", Kind::Id)], page_size: 1_000 };

/// The files of one directory, by their paths.
struct Directory<'a> {
    url: String,
    files: Vec<(&'static str, &'a str)>,
    modified: Instant,
}

impl Directory<'_> {
    /// The file at `path`, or for an empty one the list of all.
    fn reply(&self, path: &[&str], call: &Call<'_>) -> Result<Reply, Fault> {
        if path.is_empty() {
            return self.list(call);
        }
        let path = path.join("/");
        let (_, content) =
            self.files.iter().find(|(name, _)| *name == path).ok_or_else(|| Fault::not_found("File", &path))?;
        let headers = vec![
            ("Content-Type", "application/octet-stream".to_owned()),
            ("Content-Length", content.len().to_string()),
            ("Last-Modified", http_date(self.modified)),
            ("ocp-creation-time", http_date(self.modified)),
            ("ocp-batch-file-isdirectory", "False".to_owned()),
            ("ocp-batch-file-url", format!("{}/files/{path}", self.url)),
        ];
        Ok(Reply::file(headers, (*content).to_owned()))
    }

    fn list(&self, call: &Call<'_>) -> Result<Reply, Fault> {
        let by_name = BTreeMap::from_iter(self.files.iter().map(|file| (file.0.to_owned(), file)));
        call.page(&FILES, &by_name, |(name, content)| {
            json!({
                "name": name,
                "url": format!("{}/files/{name}", self.url),
                "isDirectory": false,
                "properties": { "lastModified": self.modified.rfc3339(), "contentLength": content.len().to_string() },
            })
        })
    }
}

impl Service {
    pub(super) fn task_file(&self, job: &str, id: &str, path: &[&str], call: &Call<'_>) -> Result<Reply, Fault> {
        let key = self.find_task(job, id, call)?;
        let Some((_, pool, node)) = self.tasks[key].execution.start else {
            return Err(Fault::conflict(
                "TaskNotYetStarted",
                format!("The task `{id}` has not started, so it has no files."),
            ));
        };
        // The files are on the node, and go with it.
        self.pools[pool].node(&node.to_string())?;
        let task = &self.tasks[key];
        // A rule gives all of the output at the end of a run.
        let has_run = task.record.state == TaskState::Completed && !task.execution.is_ended_early;
        let rule = task.settings.outcome.filter(|_| has_run).map(|position| &self.options.outcomes[position]);
        let [stdout, stderr] = rule.map_or(["", ""], |rule| [&rule.stdout, &rule.stderr]);
        let url = task.url(&self.jobs[task.job], &call.origin);
        Directory { url, files: vec![("stdout.txt", stdout), ("stderr.txt", stderr)], modified: task.record.since }
            .reply(path, call)
    }

    pub(super) fn node_file(&self, pool: &str, id: &str, path: &[&str], call: &Call<'_>) -> Result<Reply, Fault> {
        let pool = &self.pools[self.find_pool(pool)?];
        let node = pool.node(id)?;
        let complaint = "poolcast serve has failed this start task, by its start_failure_share.\n";
        let stderr = if node.state == NodeState::StartTaskFailed { complaint } else { "" };
        let files = vec![("startup/stdout.txt", ""), ("startup/stderr.txt", stderr)];
        Directory { url: node.url(pool, &call.origin), files, modified: node.since }.reply(path, call)
    }
}
