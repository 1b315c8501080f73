//! Follows one node through a log.

use super::judge::{self, Stage, Standing};
use super::{Audit, EventKind, NodeEvent, Overstay, Removal, Verdict};
use crate::base::time::{Instant, Length};
use crate::pool::Pool;

pub(super) struct Life<'a> {
    node: &'a str,
    pool: &'a Pool,
    audit: &'a mut Audit,
    standing: Standing,
    pub(super) began_unseen: bool,
    pub(super) skips_a_step: bool,
}

impl<'a> Life<'a> {
    pub(super) fn new(node: &'a str, pool: &'a Pool, log_start: Instant, audit: &'a mut Audit) -> Self {
        let standing = Standing { stage: Stage::Unseen, since: log_start, is_exact: false, tasks: 0 };
        Self { node, pool, audit, standing, began_unseen: false, skips_a_step: false }
    }

    /// Rows of one instant have no reliable order, so they are taken in one that makes sense.
    pub(super) fn apply_together(&mut self, rows: &[(Instant, EventKind)]) {
        let mut left = EventKind::ALL.map(|kind| rows.iter().filter(|row| row.1 == kind).count());
        for _ in rows {
            let boot_is_pending = left[..=EventKind::Ready as usize].iter().any(|&count| count > 0);
            let mut kinds = EventKind::ALL.into_iter().filter(|&kind| left[kind as usize] > 0);
            let sensible = kinds
                .clone()
                .find(|&kind| self.can_follow(kind) && !(kind == EventKind::TaskStarted && boot_is_pending));
            let Some(kind) = sensible.or(kinds.next()) else { return };
            left[kind as usize] -= 1;
            self.apply(rows[0].0, kind);
        }
    }

    fn can_follow(&self, kind: EventKind) -> bool {
        match (kind, self.standing.stage) {
            (_, Stage::Unseen) => true,
            (EventKind::Requested, stage) => stage == Stage::Gone,
            (EventKind::Restarted, stage) => matches!(stage, Stage::Stopped | Stage::Preempted),
            (EventKind::Ready | EventKind::SetupFailed, stage) => stage == Stage::Booting,
            (EventKind::TaskStarted, stage) => stage == Stage::Up,
            (EventKind::TaskFinished, _) => self.standing.tasks > 0,
            (EventKind::Deleted, stage) => stage != Stage::Gone,
            (_, stage) => !matches!(stage, Stage::Stopped | Stage::Gone),
        }
    }

    fn apply(&mut self, now: Instant, kind: EventKind) {
        let Standing { stage, tasks, .. } = self.standing;
        self.began_unseen |= stage == Stage::Unseen && kind != EventKind::Requested;
        self.skips_a_step |= !(self.can_follow(kind) || (self.began_unseen && kind == EventKind::TaskFinished));
        let (stage, tasks) = match kind {
            // These tell the stage of an unseen node, but restart no timer.
            EventKind::SetupFailed | EventKind::Draining => {
                if stage == Stage::Unseen {
                    self.standing.stage = if kind == EventKind::Draining { Stage::Up } else { Stage::Booting };
                }
                return;
            }
            EventKind::TaskFinished if matches!(stage, Stage::Stopped | Stage::Gone | Stage::Preempted) => return,
            EventKind::Requested | EventKind::Restarted => (Stage::Booting, 0),
            EventKind::Ready => (Stage::Up, tasks),
            EventKind::TaskStarted => (Stage::Up, tasks + 1),
            EventKind::TaskFinished => (Stage::Up, tasks.saturating_sub(1)),
            EventKind::Preempted => (Stage::Preempted, 0),
            EventKind::Deallocated => (Stage::Stopped, 0),
            EventKind::Deleted => (Stage::Gone, 0),
        };
        self.note_overstay(now, false);
        if matches!(stage, Stage::Stopped | Stage::Gone) {
            self.note_removal(now, kind);
        }
        // A repeated `deallocated` does not restart the retention.
        if stage != self.standing.stage || stage != Stage::Stopped {
            self.standing = Standing { stage, since: now, is_exact: true, tasks };
        }
    }

    fn note_removal(&mut self, now: Instant, kind: EventKind) {
        let (verdict, mut message) = judge::removal(self.standing, now, kind, self.pool.timers);
        if let Some(effective) = self.pool.effective_timers.filter(|_| verdict == Verdict::Unexplained)
            && let (Verdict::Explained(rule), _) = judge::removal(self.standing, now, kind, effective)
            && let Some((_, timer)) = self.standing.timer(effective)
        {
            let seconds = timer.seconds();
            message += &format!(
                "; but CycleCloud ignores `{rule}` where it is written and uses {seconds} s, which would explain it"
            );
        }
        let event = NodeEvent::new(now.date_time(), self.node, kind);
        self.audit.removals.push(Removal { event, verdict, message });
    }

    /// Called as a stage ends, and at the end of the log.
    pub(super) fn note_overstay(&mut self, now: Instant, is_end_of_log: bool) {
        let Some((rule, timer)) = self.standing.timer(self.pool.timers) else { return };
        let (due, stage) = (self.standing.since + timer, self.standing.stage);
        // A preempted node costs nothing, and is kept so that it can come back.
        if stage != Stage::Preempted && now - due > Length::from(self.pool.interval) * 2 {
            let until = if is_end_of_log { "when the log ends, at" } else { "until" };
            let excuse = if stage == Stage::Up { ", unless the pool's target still wanted it" } else { "" };
            let message = format!("still {} {until} {}, {} past its {rule}{excuse}", stage.word(), now, (now - due));
            self.audit.overstays.push(Overstay { node: self.node.to_owned(), rule, message });
        }
    }
}
