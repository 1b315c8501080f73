//! What a search found.

use serde_json::{Map, Value as Json, json};

use super::setup::{Setup, spoken};
use super::table::Table;
use super::{comparison, spoken_seconds, summary, wrapped};
use crate::base::words::{amount, counted, grouped};
use crate::sim::{Condition, Summary};
use crate::tune::{Candidate, Setting, Tuning, Veto};

const FRONT_ROWS: usize = 15;

pub(crate) struct Search<'a> {
    pub(crate) tuning: Tuning,
    pub(crate) conditions: &'a [Condition],
    pub(crate) varies_interval: bool,
    /// The baseline and the best, on the tasks that the search did not see.
    pub(crate) holdout: Option<[Summary; 2]>,
}

/// `… is 900`, for a condition that a run misses.
pub(crate) fn miss(condition: &Condition, summary: &Summary) -> Option<String> {
    let value = condition.value(summary).map_or("null".to_owned(), |value| value.to_string());
    (!condition.holds(summary)).then(|| format!("`{condition}` does not hold: it is {value}"))
}

impl Search<'_> {
    /// The best, or else the nearest miss.
    pub(crate) fn leader(&self) -> Option<(&'static str, &Candidate)> {
        self.tuning.best.as_ref().map(|best| ("best", best)).or(self
            .tuning
            .nearest_miss
            .as_ref()
            .map(|nearest| ("nearest miss", nearest)))
    }

    fn names(&self) -> Vec<&str> {
        self.tuning
            .baseline
            .values
            .iter()
            .map(|(name, _)| name.as_str())
            .chain(self.varies_interval.then_some("interval"))
            .collect()
    }

    fn values(&self, candidate: &Candidate) -> Vec<String> {
        candidate
            .values
            .iter()
            .map(|(_, value)| value.to_string())
            .chain(self.varies_interval.then(|| spoken(candidate.interval)))
            .collect()
    }

    pub(super) fn assignments(&self, candidate: &Candidate) -> String {
        self.names()
            .iter()
            .zip(self.values(candidate))
            .map(|(name, value)| format!("{name}={value}"))
            .collect::<Vec<_>>()
            .join(", ")
    }

    fn objections(&self, run: &Summary, baseline: &Summary) -> Vec<String> {
        let veto = Veto::of(run, baseline).map(|veto| format!("it {}", veto.phrase()));
        veto.into_iter().chain(self.conditions.iter().filter_map(|condition| miss(condition, run))).collect()
    }

    /// It can be, when its own values are not among those to try.
    pub(crate) fn is_baseline_cheaper(&self) -> bool {
        let (baseline, objective) = (&self.tuning.baseline.summary, self.tuning.objective);
        let is_cheaper =
            self.tuning.best.as_ref().is_some_and(|best| objective.of(baseline) < objective.of(&best.summary));
        is_cheaper && self.objections(baseline, baseline).is_empty()
    }

    /// The result, in a few sentences.
    pub(crate) fn verdict(&self) -> Vec<String> {
        let Tuning { baseline, objective, .. } = &self.tuning;
        let mut sentences = vec![match (&self.tuning.best, &self.tuning.nearest_miss) {
            (Some(best), _) => {
                let (before, after) = (objective.of(&baseline.summary), objective.of(&best.summary));
                let change = if before > 0.0 {
                    format!(" ({})", comparison::percent_change(after, before))
                } else {
                    String::new()
                };
                let advice = if self.is_baseline_cheaper() {
                    " The baseline is cheaper and meets the requirements, so keep it."
                } else {
                    ""
                };
                format!(
                    "Best: {}. It takes {} from {} to {}{change}.{advice}",
                    self.assignments(best),
                    objective.name(),
                    amount(before),
                    amount(after)
                )
            }
            (None, Some(nearest)) => {
                format!(
                    "No candidate meets the requirements. The nearest miss is {}: {}.",
                    self.assignments(nearest),
                    self.objections(&nearest.summary, &baseline.summary).join("; ")
                )
            }
            (None, None) => "No candidate meets the requirements, and none could be simulated.".to_owned(),
        }];
        let extent = if self.tuning.is_exhaustive {
            "which is all of them"
        } else {
            "in a seeded search; a larger --budget may find better"
        };
        let vetoed = self
            .tuning
            .vetoed
            .iter()
            .filter(|(_, count)| *count > 0)
            .map(|(veto, count)| format!(" {} {}, and so cannot win.", grouped(*count), veto.phrase()));
        sentences.push(format!(
            "Tried {}, {extent}.{}",
            counted(self.tuning.tried, "candidate"),
            vetoed.collect::<String>()
        ));
        sentences.extend(
            self.conditions
                .is_empty()
                .then(|| "Nothing bounds the waits; add one, as in --require 'wait_seconds.p95<=600'.".to_owned()),
        );
        sentences
    }

    pub(super) fn comparison(&self) -> Table {
        let candidates: Vec<(&str, &Candidate)> =
            [("baseline", &self.tuning.baseline)].into_iter().chain(self.leader()).collect();
        let mut table = comparison::table(
            &candidates.iter().map(|(name, candidate)| (*name, &candidate.summary)).collect::<Vec<_>>(),
        );
        let row = |(index, name): (usize, &str)| {
            [name.to_owned()]
                .into_iter()
                .chain(candidates.iter().map(|(_, candidate)| self.values(candidate).swap_remove(index)))
                .collect()
        };
        table.rows.splice(0..0, self.names().into_iter().enumerate().map(row));
        table
    }

    /// An even choice of at most `most` rows, with the best among them.
    pub(super) fn front(&self, most: usize) -> Table {
        let Tuning { front, best, objective, .. } = &self.tuning;
        let stride = front.len().div_ceil(most).max(1);
        let shown = front.iter().enumerate().filter(|(index, candidate)| {
            index % stride == 0 || index + 1 == front.len() || best.as_ref() == Some(candidate)
        });
        let row = |(_, candidate): (usize, &Candidate)| {
            let summary = &candidate.summary;
            let standing = match () {
                _ if best.as_ref() == Some(candidate) => "best",
                _ if self.conditions.iter().all(|condition| condition.holds(summary)) => "meets",
                _ => "misses",
            };
            let figures = [
                amount(objective.of(summary)),
                summary.wait_seconds.map_or("none".to_owned(), |waits| spoken_seconds(waits.p95)),
            ];
            [vec![standing.to_owned()], figures.to_vec(), self.values(candidate)].concat()
        };
        Table::new(["", objective.name(), "p95 wait"].into_iter().chain(self.names()), shown.map(row))
            .with_figures_from(1)
    }

    pub(super) fn holdout(&self) -> Option<(String, Table)> {
        let [baseline, best] = self.holdout.as_ref()?;
        let objections = self.objections(best, baseline);
        let verdict = if objections.is_empty() {
            "the best still meets the requirements".to_owned()
        } else {
            format!("the best looks overfitted: {}", objections.join("; "))
        };
        let sentence = format!(
            "On the later {}, which the search did not see, {verdict}.",
            counted(baseline.tasks.submitted + baseline.skipped_tasks, "task")
        );
        Some((sentence, comparison::table(&[("baseline", baseline), ("best", best)])))
    }

    pub(crate) fn text(&self, name: &str, setup: &Setup<'_>) -> String {
        let verdict: String = self.verdict().iter().map(|sentence| wrapped(sentence, "")).collect();
        let floor = wrapped(&comparison::floor(&self.tuning.baseline.summary, &setup.description.pool), "");
        let mut text =
            format!("{name} on {}; {}\n\n{verdict}\n{}\n{floor}", setup.origin, setup.line(), self.comparison().text());
        if !self.tuning.front.is_empty() {
            let front = self.front(FRONT_ROWS);
            let part = if front.rows.len() < self.tuning.front.len() {
                format!(" ({} of {})", front.rows.len(), self.tuning.front.len())
            } else {
                String::new()
            };
            text +=
                &format!("\nThe front of {} against p95 wait{part}:\n{}", self.tuning.objective.name(), front.text());
        }
        if let Some((sentence, table)) = self.holdout() {
            text += &format!("\n{}{}", wrapped(&sentence, ""), table.text());
        }
        text + &self
            .leader()
            .map(|(label, leader)| summary::findings(&leader.summary, &format!("{label}, ")))
            .unwrap_or_default()
    }

    pub(crate) fn to_json(&self) -> Json {
        let Tuning { baseline, best, nearest_miss, front, tried, is_exhaustive, .. } = &self.tuning;
        let of = |candidate: &Candidate| {
            let values: Map<String, Json> =
                candidate.values.iter().map(|(name, value)| (name.clone(), setting_json(*value))).collect();
            json!({ "values": values, "interval_seconds": candidate.interval.as_secs(), "summary": candidate.summary })
        };
        json!({
            "baseline": of(baseline),
            "best": best.as_ref().map(of),
            "nearest_miss": nearest_miss.as_ref().map(of),
            "front": front.iter().map(of).collect::<Json>(),
            "tried": tried,
            "exhaustive": is_exhaustive,
            "holdout": self.holdout.as_ref().map(|[baseline, best]| json!({ "baseline": baseline, "best": best })),
        })
    }

    pub(crate) fn csv(&self) -> String {
        let front = self.tuning.front.iter().map(|candidate| ("front", candidate));
        let rows = [("baseline", &self.tuning.baseline)].into_iter().chain(self.leader()).chain(front);
        let rows = rows
            .map(|(role, candidate)| ([vec![role.to_owned()], self.values(candidate)].concat(), &candidate.summary));
        summary::csv(&[vec!["role"], self.names()].concat(), rows)
    }
}

/// A number, or for an interval its seconds.
pub(crate) fn setting_json(setting: Setting) -> Json {
    let number = match setting {
        Setting::Number(number) => number,
        Setting::Interval(length) => length.as_secs_f64(),
    };
    if number.fract() == 0.0 && number.abs() < 1e15 { json!(number as i64) } else { json!(number) }
}

pub(crate) fn constants(constants: &[(String, Setting)]) -> String {
    Table::new(["constant", "value"], constants.iter().map(|(name, value)| [name.clone(), value.to_string()])).text()
}
