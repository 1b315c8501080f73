use crate::base::NodeKind;
use crate::formula::types::Kind;
use crate::lint::trial::{Scene, Trial};
use crate::lint::{Rule, Severity, Subject, Violation};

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

fn check(subject: &Subject<'_>) -> Vec<Violation> {
    NodeKind::BOTH.into_iter().filter_map(|kind| decay_of_other(subject, kind)).collect()
}

fn decay_of_other(subject: &Subject<'_>, kind: NodeKind) -> Option<Violation> {
    let other = if kind == NodeKind::Dedicated { NodeKind::LowPriority } else { NodeKind::Dedicated };
    let read = subject.first(&Kind::ExistingTarget(other))?;
    if subject.first(&Kind::ExistingTarget(kind)).is_some() {
        return None;
    }
    let mut trial = Trial::new(subject);
    let with_other_at = |mut scene: Scene, nodes: u32| {
        *scene.existing.of_mut(other) = nodes;
        scene
    };
    for scene in trial.queues([0, 4]) {
        for fewer in [4, 2, 20] {
            let Some((low, first)) = trial.decide(with_other_at(scene, fewer)) else { continue };
            let Some((high, second)) = trial.decide(with_other_at(scene, 2 * fewer)) else { continue };
            let decays = low.targets.of(kind) < high.targets.of(kind) && high.targets.of(kind) < 2 * fewer;
            // One total that is split between both kinds is read on purpose.
            let feeds_itself = subject.target_span(other).is_some() && low.targets.of(other) != high.targets.of(other);
            if decays && !feeds_itself {
                let message = format!("the {kind} target decays from the existing {other} target, not from its own");
                let finding =
                    Violation::new(subject.span(read), message, format!("read `{}` here", kind.target_variable()));
                return Some(finding.shown_by([trial.witness(&first), trial.witness(&second)]));
            }
        }
    }
    None
}
