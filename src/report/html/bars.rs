//! Bars: a figure of several runs, and the spread of a run's waits. Bars that stand side by side share a scale.

use maud::{Markup, html};

use super::chart::at;
use crate::base::time::Length;
use crate::base::words::{excerpt, grouped};
use crate::report::figures::shown;
use crate::report::winner;
use crate::sim::{Condition, Figure, Summary, Unit, WAIT_BINS};

pub(super) struct Bar<'a> {
    pub(super) label: &'a str,
    pub(super) value: f64,
    pub(super) shown: String,
}

/// `limit` is drawn as a line across the bars.
pub(super) fn chart(title: &str, bars: &[Bar<'_>], limit: Option<Bar<'_>>) -> Markup {
    let top = bars.iter().chain(&limit).map(|bar| bar.value).fold(f64::MIN_POSITIVE, f64::max);
    let share = |bar: &Bar<'_>| at(100.0 * bar.value / top);
    html! { figure.compared {
        figcaption { strong { (title) } }
        @for (index, bar) in bars.iter().enumerate() {
            div.label { span { (excerpt(bar.label)) } b { (bar.shown) } }
            div.bar {
                div.first[index == 0] style={ "width:" (share(bar)) } {}
                @if let Some(limit) = &limit { i.limit style={ "left:" (share(limit)) } {} }
            }
        }
        @if let Some(limit) = &limit { p.quiet { i.limit {} " " (limit.label) ": " (limit.shown) } }
    } }
}

fn title(figure: Figure) -> &'static str {
    match figure {
        Figure::Cost => "Cost",
        Figure::P95Wait => "95% of tasks start within",
        Figure::Makespan => "Time to finish",
        Figure::LongestTurnaround => "Time that the slowest job takes",
        _ => figure.label(),
    }
}

/// Where a chart draws the limit of a figure, if some condition is on it.
pub(super) fn bound_on(figure: Figure, conditions: &[Condition], baseline: &Summary) -> Option<f64> {
    conditions.iter().find(|condition| condition.figure() == figure)?.bound(Some(baseline), baseline.recorded)
}

/// With the bound of the condition on this figure, if there is one. The first run is the baseline.
pub(super) fn of_figure(figure: Figure, runs: &[(&str, &Summary)], conditions: &[Condition]) -> Markup {
    let bar = |&(label, summary): &(_, &Summary)| {
        let is_price = matches!(figure.unit(), Unit::Money | Unit::NodeHours);
        let shown = if is_price { winner::spent(summary, figure) } else { shown(summary, figure) };
        let shown = if winner::undone(summary) > 0 { "work undone".to_owned() } else { shown };
        Bar { label, value: summary.mean(figure).unwrap_or_default(), shown }
    };
    let bound = bound_on(figure, conditions, runs[0].1);
    let limit = bound.map(|value| Bar { label: "the limit", value, shown: figure.unit().show(value) });
    chart(title(figure), &Vec::from_iter(runs.iter().map(bar)), limit)
}

/// What the runs cost, how long they take, and each other figure that is required of them.
pub(super) fn side_by_side(runs: &[(&str, &Summary)], conditions: &[Condition]) -> Markup {
    let mut figures = vec![winner::measure(runs.iter().map(|(_, run)| *run)), Figure::P95Wait, Figure::Makespan];
    for figure in conditions.iter().map(Condition::figure) {
        if !figures.contains(&figure) {
            figures.push(figure);
        }
    }
    html! { @if !runs.is_empty() { div.columns { @for figure in figures { (of_figure(figure, runs, conditions)) } } } }
}

/// It has the rows and the scale that suit `all` the runs that stand beside it.
pub(super) fn waits(summary: &Summary, all: &[&Summary]) -> Markup {
    let last = all.iter().filter_map(|run| run.wait_counts.iter().rposition(|&count| count > 0)).max();
    let most = all.iter().flat_map(|run| run.wait_counts).max().unwrap_or(1);
    let Some(last) = last.filter(|_| summary.wait_seconds.is_some()) else {
        return html! { p { "No task started." } };
    };
    let label = |bin: usize| match WAIT_BINS.get(bin) {
        Some(&Length::ZERO) => "no wait".to_owned(),
        Some(&end) => format!("{} to {}", WAIT_BINS[bin - 1], end),
        None => "longer".to_owned(),
    };
    html! {
        table.bars { @for (bin, &count) in summary.wait_counts[..=last].iter().enumerate() { tr {
            th scope="row" { (label(bin)) }
            td.number { (grouped(count)) }
            td.bar { @if count > 0 { div style={ "width:" (at(100.0 * count as f64 / most as f64)) } {} } }
        } } }
    }
}
