use crate::base::NodeKind;
use crate::base::words::{excerpt, nearest};
use crate::formula::types::Place;
use crate::lint::{Rule, Severity, Subject, Violation};

pub(super) static RULE: Rule = Rule {
    name: "no-target",
    severity: Severity::Warning,
    summary: "No target is assigned.",
    explanation: "A misspelt target is just another variable, so Azure accepts the formula and never resizes the pool.",
    examples: ["$TargetDedicatedNode = 4;", "$TargetDedicatedNodes = 4;"],
    check,
};

fn check(subject: &Subject<'_>) -> Vec<Violation> {
    if NodeKind::BOTH.into_iter().any(|kind| subject.target_span(kind).is_some()) {
        return Vec::new();
    }
    let near_misses = subject.tree.assignments().filter_map(|(id, place, _)| match place {
        Place::Variable(name) => {
            nearest(name, NodeKind::BOTH.map(NodeKind::target_variable)).map(|meant| (id, name, meant))
        }
        _ => None,
    });
    vec![match near_misses.max_by_key(|(_, name, _)| name.len()) {
        Some((id, name, meant)) => {
            let message = format!("no target is assigned: `{}` is an ordinary variable, not `{meant}`", excerpt(name));
            Violation::new(subject.tree.nodes[id].focus.clone(), message, format!("did you mean `{meant}`?"))
        }
        None => {
            let last = subject.tree.statements.last().map_or(0..0, |&id| subject.span(id));
            Violation::new(
                last,
                "no target is assigned, so the pool is never resized",
                "assign `$TargetDedicatedNodes` or `$TargetLowPriorityNodes`",
            )
        }
    }]
}
