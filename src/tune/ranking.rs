//! Which candidates may win, and which of them is better.

use std::cmp::Ordering;
use std::collections::BTreeMap;

use super::trial::Point;
use crate::base::NodeKind;
use crate::base::time::{DAY, HOUR};
use crate::formula::Formula;
use crate::formula::diagnostic::Span;
use crate::formula::types::{Kind, Place};
use crate::pool::Pool;
use crate::sim::{Condition, Figure, Summary, Unit};

/// A candidate with more parts must be this much cheaper to be worth them.
pub(crate) const TOLERANCE: f64 = 1.01;

/// A candidate that misses the bounds by less than this share of them is still worth knowing.
pub(super) const NEAR_MISS: f64 = 0.15;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Objective {
    Cost,
    NodeHours,
}

impl Objective {
    /// Cost needs a price for every kind of node that some candidate could ask for.
    pub(super) fn new(formula: &Formula, pools: &[Pool], varied: &[Span]) -> Self {
        let tree = formula.tree();
        let is_fixed_zero = |value: usize| {
            let node = &tree.nodes[value];
            node.kind == Kind::Literal && tree.double(value) == Some(0.0) && !varied.contains(&node.span)
        };
        let is_never_wanted = |kind: NodeKind| {
            tree.assignments().all(|(_, place, value)| *place != Place::Target(kind) || is_fixed_zero(value))
        };
        let is_priced = |pool: &Pool| {
            pool.has_a_price()
                && NodeKind::BOTH.into_iter().all(|kind| pool.prices()[kind].is_some() || is_never_wanted(kind))
        };
        if pools.iter().all(is_priced) { Objective::Cost } else { Objective::NodeHours }
    }

    pub(crate) fn figure(self) -> Figure {
        match self {
            Objective::Cost => Figure::Cost,
            Objective::NodeHours => Figure::NodeHours,
        }
    }

    /// The price of a run, which is what a search lowers.
    pub(crate) fn of(self, summary: &Summary) -> f64 {
        summary.mean(self.figure()).unwrap_or(f64::INFINITY)
    }

    /// The price of an hour of the nodes that a run ends with.
    pub(crate) fn hourly_at_the_end(self, summary: &Summary) -> f64 {
        let of_run =
            |run: &Summary| Some(if self == Objective::Cost { run.final_hourly_cost } else { run.final_nodes.into() });
        summary.mean_of(of_run).unwrap_or(0.0)
    }

    /// With those nodes charged until a day has passed, since they are paid for between runs too.
    pub(crate) fn of_whole_days(self, summary: &Summary) -> f64 {
        let hours_left = summary.mean_of(|run| Some((DAY - (run.end - run.start)).seconds().max(0.0) / HOUR.seconds()));
        self.of(summary) + self.hourly_at_the_end(summary) * hours_left.unwrap_or(0.0)
    }

    pub(crate) fn name(self) -> &'static str {
        self.figure().label()
    }
}

/// What the front weighs against the price: the first time that is bounded, or else the peak of nodes if that is, or
/// else the p95 wait.
fn front_figure(conditions: &[Condition]) -> Figure {
    let mut bounded = conditions.iter().filter(|condition| condition.is_upper_bound()).map(Condition::figure);
    let time = bounded.clone().find(|figure| figure.unit() == Unit::Seconds);
    let chosen = time.or_else(|| bounded.find(|&figure| figure == Figure::PeakNodes));
    chosen.unwrap_or(Figure::P95Wait)
}

/// Why a candidate can never win, however cheap it is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Veto {
    KeepsMoreNodes,
    Overcommits,
    Clamps,
    LosesTasks,
    LeavesWork,
    CannotRun,
}

impl Veto {
    pub(super) const ALL: [Veto; 6] =
        [Veto::LeavesWork, Veto::LosesTasks, Veto::Clamps, Veto::Overcommits, Veto::KeepsMoreNodes, Veto::CannotRun];

    /// The worst among the runs of all seeds. `picks_node` is whether the search chooses the VM size.
    pub(crate) fn of(summary: &Summary, baseline: &Summary, picks_node: bool) -> Option<Veto> {
        let of_run = |(run, baseline): (&Summary, &Summary)| {
            let succeeded = run.succeeded.iter().chain(std::iter::repeat(&0));
            let loses_tasks = baseline.succeeded.iter().zip(succeeded).any(|(before, now)| before & !now != 0);
            let vetoes = [
                (Veto::LeavesWork, run.runnable_left > 0),
                (Veto::LosesTasks, loses_tasks),
                (Veto::Clamps, run.clamped > if picks_node { 0 } else { baseline.clamped }),
                (Veto::Overcommits, run.overcommits && !baseline.overcommits),
                (Veto::KeepsMoreNodes, run.final_nodes > baseline.final_nodes),
            ];
            vetoes.into_iter().find(|(_, applies)| *applies).map(|(veto, _)| veto)
        };
        summary.runs().iter().zip(baseline.runs()).filter_map(of_run).max()
    }

    pub(crate) fn phrase(self) -> &'static str {
        match self {
            Veto::LeavesWork => "left runnable tasks unfinished",
            Veto::LosesTasks => "failed tasks that the baseline finishes",
            Veto::Clamps => "had nodes too small for what some tasks ask for",
            Veto::Overcommits => "put more on a node than its memory or GPUs hold",
            Veto::KeepsMoreNodes => "ended with more nodes than the baseline",
            Veto::CannotRun => "passed a limit on formulas or simulations",
        }
    }
}

/// All that a search keeps of a run.
#[derive(Clone, Copy, Debug)]
pub(super) struct Score {
    pub(super) veto: Option<Veto>,
    pub(super) unfinished: u32,
    /// How far it is from meeting the conditions.
    pub(super) miss: f64,
    pub(super) price: f64,
    /// The figure that the front weighs against the price.
    pub(super) front_value: f64,
    /// The highest target of any pool.
    pub(super) peak_target: u64,
    /// Otherwise the rest is estimated from the days that it was run on.
    pub(super) has_all_days: bool,
}

impl Score {
    pub(super) const UNTRIED: Score = Score {
        veto: None,
        unfinished: 0,
        miss: 0.0,
        price: 0.0,
        front_value: 0.0,
        peak_target: 0,
        has_all_days: false,
    };
    /// Of a run that was given up, since it was sure to lose.
    pub(super) const CUT_OFF: Score =
        Score { miss: f64::INFINITY, price: f64::NAN, front_value: f64::INFINITY, ..Score::UNTRIED };
    pub(super) const CANNOT_RUN: Score = Score { veto: Some(Veto::CannotRun), price: f64::INFINITY, ..Score::CUT_OFF };

    pub(super) fn wins(&self) -> bool {
        self.veto.is_none() && self.miss == 0.0
    }

    pub(super) fn was_cut_off(&self) -> bool {
        self.price.is_nan()
    }

    /// Whether it has figures.
    pub(super) fn has_run(&self) -> bool {
        !self.was_cut_off() && self.veto != Some(Veto::CannotRun)
    }

    /// The better score is the lesser.
    pub(super) fn order(&self, other: &Score) -> Ordering {
        self.veto
            .cmp(&other.veto)
            .then(self.unfinished.cmp(&other.unfinished))
            .then(self.miss.total_cmp(&other.miss))
            .then(self.price.total_cmp(&other.price))
            .then(self.front_value.total_cmp(&other.front_value))
    }
}

/// How runs are scored.
#[derive(Clone, Copy)]
pub(super) struct Ranking<'a> {
    pub(super) objective: Objective,
    pub(super) conditions: &'a [Condition],
    /// On how many days a candidate may miss them. The first is never among those.
    pub(super) allowed_misses: usize,
    /// What conditions may refer to.
    baseline: Option<&'a Summary>,
    /// What a candidate must not do worse than, in the ways that are vetoed.
    pub(super) reference: &'a Summary,
    picks_node: bool,
    /// The most that an hour of the nodes left at the end may come to, if such nodes are allowed. They are then charged for
    /// the rest of the day.
    pub(super) standing: Option<f64>,
    pub(super) front_figure: Figure,
}

impl<'a> Ranking<'a> {
    pub(super) fn new(
        objective: Objective,
        conditions: &'a [Condition],
        baseline: Option<&'a Summary>,
        reference: &'a Summary,
        picks_node: bool,
    ) -> Self {
        let front_figure = front_figure(conditions);
        Self { objective, conditions, allowed_misses: 0, baseline, reference, picks_node, standing: None, front_figure }
    }

    pub(super) fn baseline_on(&self, day: usize) -> Option<&'a Summary> {
        self.baseline?.runs().get(day)
    }

    pub(super) fn veto(&self, run: &Summary, day: usize) -> Option<Veto> {
        let idles_dearer = self.standing.is_some_and(|highest| self.objective.hourly_at_the_end(run) > highest);
        Veto::of(run, &self.reference.runs()[day], self.picks_node).max(idles_dearer.then_some(Veto::KeepsMoreNodes))
    }

    pub(super) fn price_of(&self, run: &Summary) -> f64 {
        if self.standing.is_some() { self.objective.of_whole_days(run) } else { self.objective.of(run) }
    }
}

pub(super) type Scores = BTreeMap<Point, Score>;

/// The better candidate is the lesser. Among equals that is the one with the lowest positions.
pub(super) fn order((point, score): (&Point, &Score), (other_point, other_score): (&Point, &Score)) -> Ordering {
    score.order(other_score).then_with(|| point.cmp(other_point))
}

/// The candidates without a veto that no other beats on both the price and the front's figure, cheapest first.
pub(super) fn front(scores: &Scores) -> Vec<(&Point, &Score)> {
    let sound = scores.iter().filter(|(_, score)| score.has_all_days && score.veto.is_none());
    unbeaten(sound.collect(), |(_, score)| score.price, |(_, score)| score.front_value)
}

/// Those that no other beats on both the price and the figure, cheapest first.
pub(crate) fn unbeaten<T>(mut all: Vec<T>, price: impl Fn(&T) -> f64, figure: impl Fn(&T) -> f64) -> Vec<T> {
    all.sort_by(|a, b| price(a).total_cmp(&price(b)).then(figure(a).total_cmp(&figure(b))));
    all.dedup_by(|dearer, cheaper| figure(dearer) >= figure(cheaper));
    all
}
