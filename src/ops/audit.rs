//! Whether each node was stopped and deleted when the policy says.

use super::context::{Context, Note};
use super::error::Error;
use super::load::input::Input;
use super::load::pools::PoolOptions;
use crate::audit::{Audit, Verdict, audit};
use crate::input::read_node_events;
use crate::pool::Timers;

#[derive(Clone, Debug)]
pub struct AuditRequest {
    pub events: Input,
    pub pool: PoolOptions,
}

#[derive(Debug)]
pub struct AuditResponse {
    pub audit: Audit,
    pub timers: Timers,
    pub notes: Vec<Note>,
}

impl AuditResponse {
    pub fn has_unexplained(&self) -> bool {
        self.audit.removals.iter().any(|removal| removal.verdict == Verdict::Unexplained)
    }
}

pub fn run(request: AuditRequest, context: &mut Context<'_>) -> Result<AuditResponse, Error> {
    let pool = request
        .pool
        .describe(&request.pool.read_files(&context.files)?, &request.pool.catalog(context)?, context)?
        .pool;
    let events = request.events.parse(read_node_events)?;
    if pool.timers == Timers::default() {
        context.note(
            "the policy has no timers, so any removal counts as scaling down; give `autoscale.json` or TOML with \
             `--pool`",
        );
    }
    let audit = audit(&events.value, &pool);
    for gap in &audit.gaps {
        context.note(format!("{}: {gap}", request.events.name));
    }
    Ok(AuditResponse { audit, timers: pool.timers, notes: context.take_notes() })
}
