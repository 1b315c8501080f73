//! The tuner's candidates, as cost against the figure that was required.

use maud::{Markup, html};

use super::bars::bound_on;
use super::chart::{at, axes, round_up};
use crate::base::words::amount;
use crate::ops::tune::Search;
use crate::report::tuning::{assignments, front_figure};
use crate::sim::Unit;
use crate::tune::Candidate;

const MOST_POINTS: usize = 300;

pub(super) fn chart(search: &Search) -> Markup {
    let tuning = &search.tuning;
    let label = tuning.front_figure.label();
    let figure_unit = tuning.front_figure.unit();
    let point = |candidate: &Candidate| {
        (front_figure(search, candidate).unwrap_or(0.0), tuning.objective.of(&candidate.summary))
    };
    let all = || tuning.front.iter().chain([&tuning.baseline]).chain(&tuning.best).map(point);
    let limit = bound_on(tuning.front_figure, &search.conditions, &tuning.baseline.summary);
    let longest = all().map(|point| point.0).chain(limit).fold(2.0, f64::max);
    let unit = [86_400.0, 3_600.0, 60.0]
        .into_iter()
        .find(|unit| figure_unit == Unit::Seconds && longest >= 2.0 * unit)
        .unwrap_or(1.0);
    let right = round_up(longest / unit) * unit;
    let top = round_up(all().map(|point| point.1).fold(0.001, f64::max));
    let ticks = [0.0, 0.5, 1.0].map(|share| (100.0 * share, figure_unit.show(right * share)));
    let mark = |candidate: &Candidate, class: &str, symbol: &str| {
        let (wait, price) = point(candidate);
        let tip = format!("{}: {}, {label} {}", assignments(search, candidate), amount(price), figure_unit.show(wait));
        let x = at(100.0 * wait / right);
        let y = at(100.0 - 100.0 * price / top);
        html! { text class={ "point middle " (class) } x=(x) y=(y) { title { (tip) } (symbol) } }
    };
    html! {
        figure {
            figcaption {
                strong { (tuning.objective.name()) " (up) against " (label) " (across)" }
                span { b.candidate { "●" } " candidates that no other beats on both" }
                span { b { "□" } " baseline" }
                @if tuning.best.is_some() { span { b.best { "◆" } " best" } }
                @if limit.is_some() { span { i.limit {} "the limit" } }
            }
            div.plot.tall { svg role="img" aria-label="The candidates; a table below has the same figures" {
                (axes(top, &ticks))
                @if let Some(x) = limit.map(|limit| at(100.0 * limit / right)) { line.limit x1=(x) x2=(x) y1="0" y2="100%" {} }
                @for candidate in tuning.front.iter().step_by(tuning.front.len().div_ceil(MOST_POINTS)) {
                    (mark(candidate, "candidate", "●"))
                }
                (mark(&tuning.baseline, "baseline", "□"))
                @if let Some(best) = &tuning.best { (mark(best, "best", "◆")) }
            } }
        }
    }
}
