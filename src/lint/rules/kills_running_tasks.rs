use crate::base::NodeKind;
use crate::base::words::counted;
use crate::formula::DeallocationOption;
use crate::formula::types::Place;
use crate::lint::trial::{Scene, Trial};
use crate::lint::{Rule, Severity, Subject, Violation};

pub(super) static RULE: Rule = Rule {
    name: "kills-running-tasks",
    severity: Severity::Warning,
    summary: "The pool can shrink under running tasks with `requeue` or `terminate`.",
    explanation: "Every run starts with `requeue`, which kills the tasks of a removed node and starts them again from \
                  nothing. A formula cannot choose which nodes go. Set `taskcompletion`, or shrink only when nothing \
                  runs.",
    examples: [
        "$TargetDedicatedNodes = min(8, $PendingTasks);",
        "$TargetDedicatedNodes = min(8, $PendingTasks);\n$NodeDeallocationOption = taskcompletion;",
    ],
    check,
};

fn check(subject: &Subject<'_>) -> Vec<Violation> {
    let mut trial = Trial::new(subject);
    let (sizes, moments) = (trial.reachable_sizes(), trial.moments());
    let mut scenes: Vec<Scene> = Vec::new();
    // Full nodes come first, since then some task is sure to be hit.
    for share in [1, subject.pool.slots, 2 * subject.pool.slots, u32::MAX] {
        for (moment, &size) in moments.iter().flat_map(|moment| sizes.iter().map(move |size| (moment, size))) {
            scenes.push(moment.sized(size).with_tasks(0, (trial.capacity(size) / share).max(1)));
        }
    }
    let stated = subject.tree.last_assignment(&Place::Option).map(|(_, value)| subject.span(value));
    for scene in scenes {
        let Some((decision, run)) = trial.decide(scene) else { continue };
        if !decision.option.kills_tasks() {
            continue;
        }
        let shrinks = |&kind: &NodeKind| decision.targets.of(kind) < scene.nodes.of(kind);
        let Some(kind) = NodeKind::BOTH.into_iter().find(shrinks) else { continue };
        let Some(span) = stated.clone().or(subject.target_span(kind)) else { continue };
        let message = format!(
            "with {} running, the {kind} target falls from {} to {} under {}`{}`, which kills the tasks of any busy \
             node that goes",
            counted(scene.running, "task"),
            scene.nodes.of(kind),
            decision.targets.of(kind),
            if stated.is_none() { "the default " } else { "" },
            decision.option
        );
        let help = format!("set `{} = taskcompletion;`", DeallocationOption::VARIABLE);
        return vec![Violation::new(span, message, help).shown_by([trial.witness(&run)])];
    }
    Vec::new()
}
