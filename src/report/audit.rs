//! What `audit` prints.

use std::time::Duration;

use serde_json::{Value as Json, json};

use super::table::ResultTable;
use super::wording::format_duration;
use crate::audit::{Overstay, Removal, Verdict};
use crate::base::time::Instant;
use crate::base::words::{counted, excerpt, grouped};
use crate::ops::audit::AuditResponse;

fn rule(removal: &Removal) -> Option<&'static str> {
    if let Verdict::Explained(rule) = removal.verdict { Some(rule) } else { None }
}

fn verdict(removal: &Removal) -> &'static str {
    match removal.verdict {
        Verdict::Explained(_) => "explained",
        Verdict::Unexplained => "unexplained",
        Verdict::Unknown => "unknown",
    }
}

fn time(removal: &Removal) -> String {
    Instant::from(removal.event.time).rfc3339()
}

pub fn text(AuditResponse { audit, timers, .. }: &AuditResponse) -> String {
    let [idle, boot, retention] = [timers.idle_timeout, timers.boot_timeout, timers.retention]
        .map(|timer| timer.map_or("off".to_owned(), format_duration));
    let row = |removal: &Removal| {
        [
            time(removal),
            excerpt(&removal.event.node),
            removal.event.kind.name().to_owned(),
            format!("{}: {}", rule(removal).unwrap_or(verdict(removal)), removal.message),
        ]
    };
    let mut text = format!("policy: idle_timeout {idle}, boot_timeout {boot}, retention {retention}\n\n");
    if !audit.removals.is_empty() {
        text += &(ResultTable::new(["time", "node", "event", "verdict"], audit.removals.iter().map(row)).text() + "\n");
    }
    for overstay in &audit.overstays {
        text += &format!("late: {} was {}\n", excerpt(&overstay.node), overstay.message);
    }
    let count = |word: &str| grouped(audit.removals.iter().filter(|removal| verdict(removal) == word).count());
    let unknown = audit
        .removals
        .iter()
        .any(|removal| removal.verdict == Verdict::Unknown)
        .then(|| format!(", {} that the log cannot settle", count("unknown")));
    text + &format!(
        "{}: {} explained, {} unexplained{}\n",
        counted(audit.removals.len(), "removal"),
        count("explained"),
        count("unexplained"),
        unknown.unwrap_or_default()
    )
}

pub fn to_json(AuditResponse { audit, timers, notes }: &AuditResponse) -> Json {
    let [idle, boot, retention] = [timers.idle_timeout, timers.boot_timeout, timers.retention]
        .map(|timer| timer.as_ref().map(Duration::as_secs_f64));
    let event = |removal: &Removal| {
        let event = &removal.event;
        json!({
            "time": time(removal),
            "node": event.node,
            "event": event.kind.name(),
            "rule": rule(removal),
            "verdict": verdict(removal),
            "message": removal.message,
        })
    };
    let late = |late: &Overstay| json!({ "node": late.node, "rule": late.rule, "message": late.message });
    json!({
        "policy": { "idle_timeout": idle, "boot_timeout": boot, "retention": retention },
        "events": audit.removals.iter().map(event).collect::<Json>(),
        "late": audit.overstays.iter().map(late).collect::<Json>(),
        "warnings": notes.iter().map(|note| note.message.as_str()).collect::<Json>(),
    })
}

pub fn csv(AuditResponse { audit, .. }: &AuditResponse) -> String {
    let row = |removal: &Removal| {
        [
            &time(removal),
            &removal.event.node,
            removal.event.kind.name(),
            rule(removal).unwrap_or_default(),
            verdict(removal),
            &removal.message,
        ]
        .map(str::to_owned)
    };
    ResultTable::new(["time", "node", "event", "rule", "verdict", "message"], audit.removals.iter().map(row)).csv()
}
