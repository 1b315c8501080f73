//! Charts over time. Plots stretch to the page while their text keeps
//! its size, which is why labels are placed in percent and only the lines have a view box.

use maud::{Markup, html};
use serde_json::{Value as Json, json};

use super::parts::prose;
use crate::base::time::{DAY, HOUR, Instant, Length, MINUTE, YEAR};
use crate::base::words::grouped;
use crate::ops::Run;
use crate::ops::tracks::{Track, Tracks};
use crate::report::summary::longest_queue;

/// A name, a class of the style sheet, and the values.
type Line<'a> = (&'a str, &'a str, &'a Track);

/// A symbol, what it means, and the times at which it stands.
type Marking<'a> = (&'a str, &'a str, &'a [Instant]);

fn unix_seconds(time: Instant) -> f64 {
    (time - Instant::UNIX_EPOCH).seconds()
}

/// The axes that several charts share.
pub(super) struct Frame {
    start: Instant,
    end: Instant,
    most_tasks: f64,
    most_nodes: f64,
}

impl Frame {
    pub(super) fn around<'a>(start: Instant, end: Instant, runs: impl Iterator<Item = &'a Tracks> + Clone) -> Self {
        let most = |peak: fn(&Tracks) -> f64| round_up(runs.clone().map(peak).fold(2.0, f64::max));
        let most_tasks = most(|run| run.queued.peak().max(run.running.peak()).max(run.pending.peak()));
        Self {
            start,
            end: end.max(start + MINUTE),
            most_tasks,
            most_nodes: most(|run| run.target.peak().max(run.nodes.peak())),
        }
    }

    /// Runs of one workload, which begin together.
    pub(super) fn of_runs(runs: &[&Run]) -> Self {
        let end = runs.iter().map(|run| run.summary.end).max().unwrap_or_default();
        Self::around(runs[0].summary.start, end, runs.iter().map(|run| &run.tracks))
    }

    /// The JSON that `charts.js` reads, with times in Unix seconds and null for no value.
    fn values(&self, lines: &[&Line<'_>]) -> String {
        let number = |value: f64| if value.fract() == 0.0 { json!(value as i64) } else { json!(value) };
        let of_line = |&&(name, _, track): &&Line<'_>| {
            let peaks: Json = track.peaks.iter().copied().map(number).collect();
            json!({ "name": name, "start": unix_seconds(track.start), "step": track.step.seconds(), "peaks": peaks })
        };
        let lines: Json = lines.iter().map(of_line).collect();
        json!({ "start": unix_seconds(self.start), "end": unix_seconds(self.end), "lines": lines }).to_string()
    }

    fn percent(&self, time: Instant) -> f64 {
        (100.0 * (time - self.start).ticks() as f64 / (self.end - self.start).ticks() as f64).clamp(0.0, 100.0)
    }

    /// At most five round times, which is what a phone has room for.
    fn ticks(&self) -> Vec<(f64, String)> {
        let steps = [1, 2, 5, 10, 15, 30]
            .map(|minutes| MINUTE * minutes)
            .into_iter()
            .chain([1, 2, 3, 6, 12].map(|hours| HOUR * hours));
        let mut steps = steps.chain([1, 2, 4, 7, 14, 28, 56, 91, 182].map(|days| DAY * days));
        let step = steps.find(|&step| (self.end - self.start) / step < 5).unwrap_or(YEAR * 2);
        let label = |at: Instant| {
            let format = if step > DAY * 56 {
                "%b %Y"
            } else if (at - Instant::UNIX_EPOCH) % DAY == Length::ZERO {
                "%b %-d"
            } else {
                "%H:%M"
            };
            (self.percent(at), at.date_time().format(format).to_string())
        };
        let first = self.start + (Instant::UNIX_EPOCH - self.start).rem_euclid(step);
        first.every(step, self.end).map(label).collect()
    }
}

/// The next value whose half is round too.
pub(super) fn round_up(value: f64) -> f64 {
    let unit = 10_f64.powf(value.log10().floor());
    let steps = [1.0, 1.2, 1.6, 2.0, 3.0, 4.0, 5.0, 6.0, 8.0, 10.0].map(|step| step * unit);
    steps.into_iter().find(|&top| top >= value && (!(2.0..10.0).contains(&top) || top % 2.0 == 0.0)).unwrap_or(value)
}

pub(super) fn at(percent: f64) -> String {
    format!("{percent:.2}%")
}

fn short(value: f64) -> String {
    let (unit, suffix) =
        [(1e9, "G"), (1e6, "M"), (1e3, "k")].into_iter().find(|&(unit, _)| value >= unit).unwrap_or((1.0, ""));
    format!("{}{suffix}", crate::formula::Value::Double(value / unit))
}

/// Grid lines and their labels. `ticks` run along the bottom.
pub(super) fn axes(top: f64, ticks: &[(f64, String)]) -> Markup {
    html! {
        @for share in [0.0, 0.5, 1.0] {
            line.grid x1="0" x2="100%" y1=(at(100.0 - 100.0 * share)) y2=(at(100.0 - 100.0 * share)) {}
            text.end x="-6" dy="4" y=(at(100.0 - 100.0 * share)) { (short(top * share)) }
        }
        g.ticks { @for (place, label) in ticks {
            line.grid x1=(at(*place)) x2=(at(*place)) y1="0" y2="100%" {}
            text.middle x=(at(*place)) y="100%" dy="16" { (label) } } }
    }
}

/// Steps, broken where there is no value. Each piece of an area runs down to the axis.
fn path(track: &Track, frame: &Frame, top: f64, is_area: bool) -> String {
    let mut path = String::new();
    let mut index = 0;
    let x = |index: usize| frame.percent(track.start + track.step * index as i64);
    for piece in track.peaks.chunk_by(|a, b| a.is_nan() == b.is_nan()) {
        if piece[0].is_nan() {
            index += piece.len();
            continue;
        }
        let y = |value: f64| (100.0 - 100.0 * value / top).min(100.0);
        path += &format!("M{:.2} {:.1}", x(index), if is_area { 100.0 } else { y(piece[0]) });
        for level in piece.chunk_by(|a, b| a == b) {
            index += level.len();
            path += &format!("V{:.1}H{:.2}", y(level[0]), x(index));
        }
        path += if is_area { "V100" } else { "" };
    }
    path
}

/// Each line differs in shape as well as in colour.
fn plot(title: &str, lines: &[Line<'_>], markings: &[Marking<'_>], frame: &Frame, top: f64) -> Markup {
    let lines: Vec<_> = lines.iter().filter(|(.., track)| !track.peaks.is_empty()).collect();
    let markings: Vec<_> = markings.iter().filter(|(.., times)| !times.is_empty()).collect();
    html! {
        @if !lines.is_empty() { figure {
            figcaption {
                strong { (title) }
                @for (name, class, track) in &lines {
                    span { i class=(class) {} (name) " (peak " span.peak { (grouped(track.peak().round() as u64)) } ")" }
                }
                @for (symbol, meaning, _) in &markings { span { b.mark { (symbol) } " " (meaning) } }
            }
            div.plot data-values=(frame.values(&lines)) { svg role="img" aria-label={ (title) " over time" } {
                (axes(top, &frame.ticks()))
                svg.lines viewBox="0 0 100 100" preserveAspectRatio="none" {
                    @for (_, class, track) in &lines {
                        path class=(class) d=(path(track, frame, top, *class == "area")) {}
                    }
                }
                @for (symbol, _, times) in &markings { @for &time in *times {
                    text.mark.middle data-time=(unix_seconds(time)) x=(at(frame.percent(time))) y="-3" { (symbol) }
                } }
            } }
        } }
    }
}

pub(super) fn over_time(tracks: &Tracks, pinned: Option<&Tracks>, frame: &Frame) -> Markup {
    let none = Tracks::default();
    let pinned = pinned.unwrap_or(&none);
    let tasks = [
        ("running", "area", &tracks.running),
        ("queued", "line", &tracks.queued),
        ("pending", "line", &tracks.pending),
        ("queued when pinned", "pinned", &pinned.queued),
    ];
    let nodes = [
        ("nodes", "area", &tracks.nodes),
        ("asked for", "line", &tracks.target),
        ("nodes when pinned", "pinned", &pinned.nodes),
    ];
    let backlog = tracks.longest_backlog();
    let worst_moment = Vec::from_iter(backlog.map(|(backlog, _)| backlog.peak_at));
    let of_tasks = [("◆", "longest queue", &worst_moment[..]), ("×", "tasks killed", &tracks.kills.times)];
    html! { div.charts {
        @if let Some((backlog, pool)) = &backlog { p { b.mark { "◆ " } (prose(&longest_queue(backlog, *pool))) } }
        (plot("Tasks", &tasks, &of_tasks, frame, frame.most_tasks))
        (plot("Nodes", &nodes, &[("▼", "evaluation failed", &tracks.failures.times)], frame, frame.most_nodes))
        p.quiet {
            "The run begins on " (frame.start.date_time().format("%a %-d %b %Y, %H:%M UTC")) ". "
            "Each step shows the highest value within " (tracks.target.step) "."
        }
    } }
}
