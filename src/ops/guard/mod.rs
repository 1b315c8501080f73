//! One look at a live pool: its tasks that can never run, what they do to its target, and the override that undoes it.

mod filtered;
mod overrides;
mod queue;

pub use overrides::Override;
pub use queue::Stuck;

use super::account::{self, Account, Evaluated, Failure, Selection};
use crate::base::time::{HOUR, Instant, Length};
use crate::formula::{Formula, Targets};
use crate::input::values;
use crate::pool::Pool;
use filtered::Filtered;
use queue::Queue;

const POOL: Selection = Selection(
    "id eTag allocationState taskSlotsPerNode enableInterNodeCommunication enableAutoScale autoScaleFormula \
     autoScaleEvaluationInterval targetDedicatedNodes targetLowPriorityNodes",
);

const LONGEST_INTERVAL: Length = HOUR;
/// How often a round begins again when the pool has changed under it.
const ATTEMPTS: usize = 4;

pub struct Guard<'a> {
    pub account: &'a dyn Account,
    pub pool_id: &'a str,
    pub corrects: bool,
}

pub struct Round {
    pub stuck: Vec<Stuck>,
    /// On the service's clock, if it was asked to evaluate.
    pub time: Option<Instant>,
    /// What the pool's own formula gives, and what it would without those tasks, where that is known.
    pub azure: Option<Targets>,
    pub filtered: Option<Targets>,
    /// The override that the pool's formula has after this round.
    pub standing: Option<Override>,
    pub action: Action,
    pub warnings: Vec<String>,
}

/// What was done about it. A text is a reason.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Action {
    /// No correction was asked for, or none is needed.
    Nothing,
    /// The standing override is ours, and up to date.
    Holds,
    Removed,
    /// A later round may succeed.
    Postponed(String),
    /// None can, with this formula and interval.
    Refused(String),
}

/// A pool as it was read.
struct LivePool {
    etag: Option<String>,
    is_steady: bool,
    nodes: Pool,
    interval: Length,
    targets: Targets,
    /// `None` without autoscaling.
    formula: Option<String>,
}

/// Why a write was not made.
enum Setback {
    /// The pool is no longer as it was read, so looking again at once may help.
    Changed(String),
    Other(Action),
}

impl From<Failure> for Setback {
    fn from(failure: Failure) -> Self {
        match failure.status {
            Some(412) => Setback::Changed("the pool was changed since it was read".to_owned()),
            Some(400 | 401 | 403) => Setback::Other(Action::Refused(failure.to_string())),
            _ => Setback::Other(Action::Postponed(failure.to_string())),
        }
    }
}

impl Guard<'_> {
    pub fn round(&self) -> Result<Round, Failure> {
        self.persist(|pool, round| {
            let queue = Queue::read(self.account, self.pool_id, &pool.nodes, &mut round.warnings)?;
            round.stuck.clone_from(&queue.stuck);
            Ok(self.judge(pool, &queue, round))
        })
    }

    /// Takes the override away, if there is one.
    pub fn release(&self) -> Result<Round, Failure> {
        self.persist(|pool, round| {
            Ok(match Override::split(pool.formula.as_deref().unwrap_or_default()) {
                Ok((own, standing)) => {
                    round.standing = standing;
                    self.remove(pool, &own, round)
                }
                Err(reason) => Ok(Action::Refused(reason)),
            })
        })
    }

    /// Gives `work` the pool as it is now, and again while it turns out to have changed.
    fn persist(
        &self,
        work: impl Fn(&LivePool, &mut Round) -> Result<Result<Action, Setback>, Failure>,
    ) -> Result<Round, Failure> {
        let mut attempts = 0;
        loop {
            let (stuck, warnings, action) = (Vec::new(), Vec::new(), Action::Nothing);
            let mut round = Round { stuck, time: None, azure: None, filtered: None, standing: None, action, warnings };
            attempts += 1;
            round.action = match work(&self.read_pool()?, &mut round)? {
                Err(Setback::Changed(_)) if attempts < ATTEMPTS => continue,
                Err(Setback::Changed(reason)) => Action::Postponed(reason),
                Ok(action) | Err(Setback::Other(action)) => action,
            };
            if !self.corrects
                && let Action::Postponed(reason) | Action::Refused(reason) =
                    std::mem::replace(&mut round.action, Action::Nothing)
            {
                round.warnings.push(reason);
            }
            return Ok(round);
        }
    }

    fn read_pool(&self) -> Result<LivePool, Failure> {
        let pool = account::read_pool(self.account, self.pool_id, POOL)?;
        let unreadable = |key: &str| Failure::other(format!("the pool's `{key}` cannot be read"));
        let count = |key: &str, default: u32| match pool.get(key) {
            Some(count) => count.as_u64().and_then(|count| u32::try_from(count).ok()).ok_or_else(|| unreadable(key)),
            None => Ok(default),
        };
        let interval = values::duration(pool["autoScaleEvaluationInterval"].as_str().unwrap_or("PT15M"));
        let (slots, inter_node_communication) =
            (count("taskSlotsPerNode", 1)?, pool["enableInterNodeCommunication"] == true);
        Ok(LivePool {
            etag: pool["eTag"].as_str().map(str::to_owned),
            is_steady: pool["allocationState"].as_str().is_none_or(|state| state.eq_ignore_ascii_case("steady")),
            nodes: Pool { slots, inter_node_communication, ..Pool::default() },
            interval: interval.map_err(|_| unreadable("autoScaleEvaluationInterval"))?,
            targets: Targets::new(count("targetDedicatedNodes", 0)?, count("targetLowPriorityNodes", 0)?),
            formula: pool["autoScaleFormula"].as_str().filter(|_| pool["enableAutoScale"] == true).map(str::to_owned),
        })
    }

    /// Fills in the targets, and corrects the pool if that was asked for.
    fn judge(&self, pool: &LivePool, queue: &Queue, round: &mut Round) -> Result<Action, Setback> {
        let Some(text) = &pool.formula else {
            (round.azure, round.filtered) = (Some(pool.targets), Some(pool.targets));
            return Ok(Action::Refused("the pool has autoscaling off, so no task changes its size".to_owned()));
        };
        let own;
        (own, round.standing) = Override::split(text).map_err(|reason| Setback::Other(Action::Refused(reason)))?;
        let evaluated = Evaluated::of(self.account, self.pool_id, &own)?;
        let azure = evaluated.targets(pool.targets);
        (round.time, round.azure) = (Some(evaluated.time), Some(azure));
        if let Some(error) = &evaluated.error {
            round.warnings.push(format!("the pool's formula fails, so its targets stay as they are: {error}"));
        }

        let formula =
            Formula::compile_as_azure(&own).map_err(|error| format!("poolcast cannot read the formula: {error}"));
        let mut filtered = None;
        if evaluated.error.is_none() && queue.stuck.iter().any(|task| task.ready.is_some()) {
            let formula = formula.as_ref().map_err(|reason| Setback::Other(Action::Refused(reason.clone())))?;
            filtered = Some(Filtered::measure(self.account, self.pool_id, formula, queue, azure)?);
        }
        round.filtered = Some(filtered.as_ref().map_or(azure, |filtered| filtered.targets));
        if !self.corrects {
            return Ok(Action::Nothing);
        }
        match (formula.and_then(|formula| require_room(pool, formula)), filtered) {
            (Ok(formula), Some(filtered)) if filtered.targets != azure => {
                self.hold(pool, &formula, &filtered, azure, round)
            }
            (Ok(_), _) => self.remove(pool, &own, round),
            (Err(reason), _) => self.remove(pool, &own, round).map(|_| Action::Refused(reason)),
        }
    }

    /// The first evaluation after its expiry gives the pool its own target again, so that is within three intervals.
    fn hold(
        &self,
        pool: &LivePool,
        own: &Formula,
        filtered: &Filtered,
        azure: Targets,
        round: &mut Round,
    ) -> Result<Action, Setback> {
        let wanted = Override::new(filtered, azure, filtered.time + pool.interval * 2);
        if let Some(standing) = round.standing
            && (filtered.time + pool.interval * 3 / 2..=wanted.expires).contains(&standing.expires)
            && standing == (Override { expires: standing.expires, ..wanted })
        {
            return Ok(Action::Holds);
        }
        require_steady(pool)?;
        // It must give the filtered target now, and the formula's own once it has expired.
        let expired = Override { expires: filtered.time - HOUR, ..wanted };
        for (trial, expected) in [(expired, azure), (wanted, filtered.targets)] {
            let evaluated = Evaluated::of(self.account, self.pool_id, &trial.after(own.text()))?;
            if let Some(error) = evaluated.error {
                return Err(Setback::Changed(format!("the formula fails with the override: {error}")));
            }
            if evaluated.targets(pool.targets) != expected {
                return Err(Setback::Changed(
                    "on trial the override does not give the target that it should".to_owned(),
                ));
            }
        }
        self.write(pool, &wanted.after(own.text()))?;
        round.standing = Some(wanted);
        Ok(Action::Holds)
    }

    fn remove(&self, pool: &LivePool, own: &str, round: &mut Round) -> Result<Action, Setback> {
        if round.standing.is_none() {
            return Ok(Action::Nothing);
        }
        require_steady(pool)?;
        // It is the pool's own text, so it goes back even if it fails for now. The service must only accept it.
        round.time = Some(Evaluated::of(self.account, self.pool_id, own)?.time);
        self.write(pool, own)?;
        round.standing = None;
        Ok(Action::Removed)
    }

    fn write(&self, pool: &LivePool, formula: &str) -> Result<(), Setback> {
        let no_tag =
            || Setback::Other(Action::Refused("the pool has no ETag, so a write could undo an edit".to_owned()));
        Ok(self.account.set_formula(self.pool_id, formula, pool.etag.as_deref().ok_or_else(no_tag)?)?)
    }
}

fn require_steady(pool: &LivePool) -> Result<(), Setback> {
    let reason = "the pool is being resized, and takes no formula until its nodes have started, or finished their tasks and left";
    if pool.is_steady { Ok(()) } else { Err(Setback::Other(Action::Postponed(reason.to_owned()))) }
}

/// The formula, or else why no override can work with it.
fn require_room(pool: &LivePool, formula: Formula) -> Result<Formula, String> {
    if pool.interval > LONGEST_INTERVAL {
        return Err(format!(
            "the pool's interval of {} is over an hour, so an override that was left behind would last too long",
            pool.interval
        ));
    }
    filtered::require_repeatable(&formula)?;
    Override::require_room(&formula).map(|()| formula)
}
