use crate::base::words::counted;
use crate::formula::{NodeKind, Value};
use crate::lint::trial::{Scene, Trial};
use crate::lint::{Finding, Rule, Severity, Subject};

pub(super) static RULE: Rule = Rule {
    name: "fractional-target",
    severity: Severity::Warning,
    summary: "Waiting work gives a target between 0 and 1, so it never runs.",
    explanation: "Azure truncates a target, so 0.5 is no node at all, and the last few tasks wait for ever. Round up.",
    examples: [
        "$TargetDedicatedNodes = min(8, $PendingTasks / 4);",
        "$TargetDedicatedNodes = min(8, ceil($PendingTasks / 4));",
    ],
    check,
};

fn check(subject: &Subject<'_>) -> Vec<Finding> {
    let mut trial = Trial::new(subject);
    let scenes: Vec<Scene> =
        trial.moments().into_iter().flat_map(|moment| [1, 2, 3, 10].map(|tasks| moment.with_tasks(tasks, 0))).collect();
    let finding = |scene: Scene| {
        let (decision, run) = trial.decide(scene).filter(|(decision, _)| decision.targets.total() == 0)?;
        let kind = NodeKind::BOTH.into_iter().find(|&kind| decision.exact[kind as usize] > 0.0)?;
        let target = Value::Double(decision.exact[kind as usize]);
        let message = format!(
            "with {} waiting the target is {target}, which is cut to 0 nodes, so the work never starts",
            counted(scene.queued, "task")
        );
        Some(
            Finding::new(subject.target_span(kind)?, message, "round up with `ceil(…)`")
                .shown_by([trial.witness(&run)]),
        )
    };
    Vec::from_iter(scenes.into_iter().find_map(finding))
}
