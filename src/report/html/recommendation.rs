//! The report of `recommend`: before and after, the steps, and the risks.

use maud::{Markup, html};

use super::bars::{self, Bar};
use super::page::Page;
use super::parts::{folded, prose, table};
use super::simulated;
use crate::ops::recommend::{Recommendation, Verdict, minded_time};
use crate::report::handover::{self, Step};
use crate::report::recommendation::verdict::{self, Paragraphs};
use crate::report::recommendation::{
    changes_table, comparison_table, contenders, effort, front_table, given_work, held_out_table, length_of_a_run,
    price, requests_table, risks,
};
use crate::report::setup;
use crate::sim::Figure;

const MOST_POOLS_UNFOLDED: usize = 2;

/// The request must have asked for a report.
pub fn recommendation(answer: &Recommendation) -> String {
    let runs = contenders(answer);
    let paragraphs = verdict::paragraphs(answer);
    let mut page = match runs.first() {
        Some(first) => Page {
            subtitle: setup::line_without_pools(&answer.setup, &first.summary),
            ..simulated::page(&runs, true, &answer.notes)
        },
        None => Page { notes: &answer.notes, ..Page::default() },
    };
    let mut baseline_findings = Vec::new();
    if answer.verdict == Verdict::Change {
        // The plan's formulas stand in the steps.
        page.formulas.retain(|(name, _)| answer.plan.as_ref().is_none_or(|plan| !name.starts_with(&plan.name)));
        // They are why the plan saves, and no risk of taking it.
        let is_of_baseline =
            |rule: &str| answer.baseline.as_ref().is_some_and(|baseline| rule.starts_with(&baseline.name));
        baseline_findings.extend(page.findings.extract_if(.., |(rule, _)| is_of_baseline(rule)));
    }
    let detail = html! {
        (folded("What is wrong with what you have", super::parts::findings(&baseline_findings)))
        (figures(answer, &paragraphs))
        @if !runs.is_empty() { (simulated::detail(&runs)) }
        (folded("Other plans", other_plans(answer)))
    };
    Page {
        title: format!("Recommendation for {}", answer.setup.origin),
        answer: verdict::headline(answer),
        remarks: paragraphs.promise.iter().chain(&paragraphs.cautions).cloned().collect(),
        picture: before_and_after(answer),
        steps: steps(answer, &paragraphs),
        risks: risks(answer, &paragraphs),
        detail,
        ..page
    }
    .render()
}

/// The price is that of the headline, and the times are those of the work as it was given.
pub(super) fn before_and_after(answer: &Recommendation) -> Markup {
    let runs = contenders(answer);
    let named = Vec::from_iter(runs.iter().map(|run| (run.name.as_str(), &run.summary)));
    let (Verdict::Change, Some(baseline), Some(plan), Some((after, Some(before)))) =
        (answer.verdict, &answer.baseline, &answer.plan, answer.prices())
    else {
        return bars::side_by_side(&named, &answer.conditions);
    };
    let bar = |label, value: f64| Bar { label, value, shown: price(answer, value, &plan.summary) };
    let pair = [("today", &baseline.summary), ("with the plan", &plan.summary)];
    let title = if answer.promise.is_some() { "Mean price of a run" } else { "Price of a run" };
    let length = length_of_a_run(answer);
    let wait = Some(minded_time(&answer.conditions)).filter(|time| time.is_a_wait()).unwrap_or(Figure::P95Wait);
    html! { div.columns {
        (bars::chart(title, &[bar(pair[0].0, before), bar(pair[1].0, after)], None))
        @for figure in [length, wait] { (bars::of_figure(figure, &pair, &answer.conditions)) }
    } }
}

pub(super) fn steps(answer: &Recommendation, paragraphs: &Paragraphs) -> Markup {
    let steps = handover::steps(answer);
    let pools = changes_table(answer);
    // The lines for many pools would push the risks several pages away.
    let has_many_pools = pools.as_ref().is_some_and(|pools| pools.rows.len() > MOST_POOLS_UNFOLDED);
    let shown = |lines: &str| {
        let block = html! { pre tabindex="0" { (lines.trim_end()) } };
        if has_many_pools { folded("Show the lines", block) } else { block }
    };
    html! {
        @if !steps.is_empty() {
            h2 { "What to change" }
            @if let Some(changes) = &paragraphs.changes { p { (prose(changes)) } }
            @if let Some(pools) = &pools { (table(pools)) }
            ol { @for Step { text, lines } in &steps {
                li { p { (prose(text)) } @if let Some(lines) = lines { (shown(lines)) } }
            } }
        }
        @if !paragraphs.further.is_empty() {
            h2 { "What else could help" }
            @for paragraph in &paragraphs.further { p { (prose(paragraph)) } }
            @if let Some(requests) = requests_table(answer) { (folded("The requests to lower", table(&requests))) }
        }
    }
}

pub(super) fn risks(answer: &Recommendation, paragraphs: &Paragraphs) -> Markup {
    html! {
        @for paragraph in &paragraphs.risks { p { (prose(paragraph)) } }
        @if let Some(risks) = risks::table(answer) { (table(&risks)) }
        @if let Some(held_out) = &answer.held_out { (folded("On the held-out tasks", table(&held_out_table(held_out)))) }
    }
}

pub(super) fn figures(answer: &Recommendation, paragraphs: &Paragraphs) -> Markup {
    let content = html! { @if let Some(figures) = comparison_table(answer) {
        @if let Some(as_given) = &paragraphs.as_given { p { (prose(as_given)) } }
        (table(&figures))
        p.quiet { (prose(&effort(answer))) }
    } };
    folded(&given_work(answer), content)
}

fn other_plans(answer: &Recommendation) -> Markup {
    html! { @if answer.front.len() > 1 {
        p {
            "Of these plans, a dearer one has a lower " (answer.front_figure.label()) ". The figures are for the work as it "
            "was given, and nothing is promised of them on other days."
        }
        (table(&front_table(answer)))
    } }
}
