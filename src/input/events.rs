//! A log of node events, as CSV.

use super::json::is_same_key;
use super::table::Table;
use super::{InputError, Parsed, require_content};
use crate::audit::{EventKind, NodeEvent};
use crate::base::words::{excerpt, suggestion_or_list};

const COLUMNS: [&[&str]; 3] = [&["time", "timestamp"], &["node", "nodeid", "hostname"], &["event"]];

/// Reads a CSV with the columns `time`, `node` and `event`.
pub fn read_node_events(text: &str) -> Result<Parsed<Vec<NodeEvent>>, InputError> {
    require_content(text)?;
    let table =
        Table::find(text, |keys| COLUMNS.iter().all(|names| keys.iter().any(|key| names.contains(&key.as_str()))));
    let table =
        table.ok_or_else(|| InputError::new("no header with the columns `time`, `node` and `event` was found"))?;
    let [time, node, event] = COLUMNS.map(|names| table.column(names));
    table.refuse_repeated_columns(&[time, node, event])?;
    let mut events = Vec::new();
    table.each_row(|row| {
        row.refuse_extra_cells()?;
        let missing = |what: &str| row.error(format!("this row has no {what}"));
        let at = row.time(time)?.ok_or_else(|| missing("time"))?;
        let word = row.text(event).ok_or_else(|| missing("event"))?.trim_end_matches('.');
        let kind = EventKind::ALL
            .into_iter()
            .find(|kind| is_same_key(word, kind.name()))
            .ok_or_else(|| row.error(unknown_event(word)))?;
        events.push(NodeEvent::new(at.date_time(), row.name(node).ok_or_else(|| missing("node"))?, kind));
        Ok(())
    })?;
    if events.is_empty() {
        return Err(InputError::at(table.header_line, "there are no events below the header"));
    }
    Ok(Parsed { value: events, notes: Vec::new() })
}

fn unknown_event(word: &str) -> String {
    let names = EventKind::ALL.map(EventKind::name);
    format!("`{}` is no event{}", excerpt(word), suggestion_or_list(word, &names, "events"))
}
