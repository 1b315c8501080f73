use crate::base::NodeKind;
use crate::base::words::counted;
use crate::formula::Targets;
use crate::lint::trial::{Scene, Trial, TrialRun};
use crate::lint::{Rule, Severity, Subject, Violation};

pub(super) static RULE: Rule = Rule {
    name: "never-zero",
    severity: Severity::Note,
    summary: "An idle pool never returns to zero nodes.",
    explanation: "A warm node saves the first task its wait, and is billed around the clock. Make sure that it is \
                  meant.",
    examples: [
        "$TargetDedicatedNodes = min(8, max(1, $PendingTasks));",
        "$TargetDedicatedNodes = min(8, $PendingTasks);",
    ],
    check,
};

const RUNS: usize = 50;

fn check(subject: &Subject<'_>) -> Vec<Violation> {
    let mut trial = Trial::new(subject);
    let Some(&start) = trial.reachable_sizes().first() else { return Vec::new() };
    let mut smallest: Option<(Targets, TrialRun)> = None;
    for moment in trial.moments() {
        let Some((size, run)) = settle(&mut trial, moment, start) else { return Vec::new() };
        if size.total() == 0 {
            return Vec::new();
        }
        if smallest.as_ref().is_none_or(|(least, _)| size.total() < least.total()) {
            smallest = Some((size, run));
        }
    }
    let Some((size, run)) = smallest else { return Vec::new() };
    let kind = if size.dedicated > 0 { NodeKind::Dedicated } else { NodeKind::LowPriority };
    let Some(span) = subject.target_span(kind) else { return Vec::new() };
    let message = format!("with no work, the pool stays at {}", counted(size.total(), "node"));
    let help = "let the target fall to 0, unless these nodes are meant to stay warm";
    vec![Violation::new(span, message, help).shown_by([trial.witness(&run)])]
}

/// The size at which an idle pool stops changing, if it does.
fn settle(trial: &mut Trial<'_>, moment: Scene, mut size: Targets) -> Option<(Targets, TrialRun)> {
    for _ in 0..RUNS {
        let (decision, run) = trial.decide(moment.sized(size))?;
        if decision.targets == size {
            return Some((size, run));
        }
        size = decision.targets;
    }
    None
}
