use crate::base::NodeKind;
use crate::base::words::counted;
use crate::lint::trial::{Scene, Trial};
use crate::lint::{Finding, Rule, Severity, Subject};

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

fn check(subject: &Subject<'_>) -> Vec<Finding> {
    let mut trial = Trial::new(subject);
    let start = trial.reachable_sizes().first().copied();
    let moments = trial.moments();
    let mut settle = |moment: Scene| {
        let mut size = start?;
        for _ in 0..RUNS {
            let (decision, run) = trial.decide(moment.sized(size))?;
            if std::mem::replace(&mut size, decision.targets) == size {
                return (size.total() > 0).then_some((size, run));
            }
        }
        None
    };
    let settled = moments.into_iter().map(&mut settle).collect::<Option<Vec<_>>>().unwrap_or_default();
    let finding = settled.into_iter().min_by_key(|(size, _)| size.total()).and_then(|(size, run)| {
        let kind = NodeKind::BOTH.into_iter().find(|&kind| size.of(kind) > 0)?;
        let message = format!("with no work, the pool stays at {}", counted(size.total(), "node"));
        Some(
            Finding::new(
                subject.target_span(kind)?,
                message,
                "let the target fall to 0, unless these nodes are meant to stay warm",
            )
            .shown_by([trial.witness(&run)]),
        )
    });
    Vec::from_iter(finding)
}
