use crate::base::NodeKind;
use crate::formula::types::Kind;
use crate::lint::trial::{Scene, Trial};
use crate::lint::{Finding, Rule, Severity, Subject};

pub(super) static RULE: Rule = Rule {
    name: "reads-other-target",
    severity: Severity::Warning,
    summary: "The formula decays the dedicated target to set the spot one, or the reverse.",
    explanation: "This is what is left when a formula is copied from one kind of node to the other and one name is \
                  missed. The pool then drops at once instead of winding down, or keeps nodes for as long as the \
                  other kind has some.",
    examples: [
        "$TargetLowPriorityNodes = $PendingTasks > 0 ? 8 : $TargetDedicatedNodes / 2;",
        "$TargetLowPriorityNodes = $PendingTasks > 0 ? 8 : $TargetLowPriorityNodes / 2;",
    ],
    check,
};

fn check(subject: &Subject<'_>) -> Vec<Finding> {
    NodeKind::BOTH.into_iter().filter_map(|kind| decay_of_other(subject, kind)).collect()
}

fn decay_of_other(subject: &Subject<'_>, kind: NodeKind) -> Option<Finding> {
    let other = if kind == NodeKind::Dedicated { NodeKind::LowPriority } else { NodeKind::Dedicated };
    let read =
        subject.first(&Kind::ExistingTarget(other)).filter(|_| subject.first(&Kind::ExistingTarget(kind)).is_none())?;
    let mut trial = Trial::new(subject);
    let scenes: Vec<Scene> = trial.moments().into_iter().flat_map(|moment| [moment, moment.with_tasks(4, 0)]).collect();
    scenes.into_iter().flat_map(|scene| [(scene, 4), (scene, 2), (scene, 20)]).find_map(|(scene, fewer)| {
        let mut with_other_at = |nodes: u32| {
            let mut scene = scene;
            *scene.existing.of_mut(other) = nodes;
            trial.decide(scene)
        };
        let ((low, first), (high, second)) = (with_other_at(fewer)?, with_other_at(2 * fewer)?);
        let decays = low.targets.of(kind) < high.targets.of(kind) && high.targets.of(kind) < 2 * fewer;
        // One total that is split between both kinds is read on purpose.
        let feeds_itself = subject.target_span(other).is_some() && low.targets.of(other) != high.targets.of(other);
        let message = format!("the {kind} target decays from the existing {other} target, not from its own");
        let finding = Finding::new(subject.span(read), message, format!("read `{}` here", kind.target_variable()));
        (decays && !feeds_itself).then(|| finding.shown_by([trial.witness(&first), trial.witness(&second)]))
    })
}
