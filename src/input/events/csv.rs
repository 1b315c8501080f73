//! Our own log of node events.

use crate::audit::{EventKind, NodeEvent};
use crate::base::words::{excerpt, suggestion_or_list};
use crate::input::InputError;
use crate::input::json::is_same_key;
use crate::input::table::Table;

const COLUMNS: [&[&str]; 3] = [&["time", "timestamp"], &["node", "nodeid", "hostname"], &["event"]];

pub(super) fn find(text: &str) -> Option<Table<'_>> {
    Table::find(text, |keys| COLUMNS.iter().all(|names| keys.iter().any(|key| names.contains(&key.as_str()))))
}

pub(super) fn read(mut table: Table<'_>, events: &mut Vec<NodeEvent>) -> Result<Vec<String>, InputError> {
    let ([time, node, event], caller) = (COLUMNS.map(|names| table.column(names)), table.column(&["caller"]));
    table.refuse_repeated_columns(&[time, node, event, caller])?;
    table.required = time;
    let before = events.len();
    table.each_row(|row| {
        row.refuse_extra_cells()?;
        let missing = |what: &str| row.error(format!("this row has no {what}"));
        let at = row.time(time)?.ok_or_else(|| missing("time"))?;
        let word = row.text(event).ok_or_else(|| missing("event"))?.trim_end_matches('.');
        let kind = EventKind::ALL.into_iter().find(|kind| is_same_key(word, kind.name()));
        let kind = kind.ok_or_else(|| row.error(unknown_event(word)))?;
        let mut event = NodeEvent::new(at.date_time(), row.name(node).ok_or_else(|| missing("node"))?, kind);
        event.caller = row.text(caller).map(str::to_owned);
        events.push(event);
        Ok(())
    })?;
    if events.len() == before {
        return Err(InputError::at(table.header_line, "there are no events below the header"));
    }
    Ok(table.notes_on_rows())
}

fn unknown_event(word: &str) -> String {
    let names = EventKind::ALL.map(EventKind::name);
    format!("`{}` is no event{}", excerpt(word), suggestion_or_list(word, &names, "events"))
}
