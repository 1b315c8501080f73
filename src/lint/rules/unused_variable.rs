use crate::base::NodeKind;
use crate::base::words::{excerpt, nearest};
use crate::formula::DeallocationOption;
use crate::formula::types::{Kind, Place};
use crate::lint::{Rule, Severity, Subject, Violation};

pub(super) static RULE: Rule = Rule {
    name: "unused-variable",
    severity: Severity::Note,
    summary: "A value is assigned and never read.",
    explanation: "That is fine if it is there to show in the results string. Otherwise it may be a cap that was meant \
                  to apply.",
    examples: ["cap = 8;\n$TargetDedicatedNodes = 4;", "cap = 8;\n$TargetDedicatedNodes = min(cap, 4);"],
    check,
};

fn check(subject: &Subject<'_>) -> Vec<Violation> {
    let tree = subject.tree;
    let read: Vec<usize> =
        tree.nodes.iter().filter(|node| node.kind == Kind::Variable).map(|node| node.operands[0]).collect();
    let [dedicated, spot] = NodeKind::BOTH.map(NodeKind::target_variable);
    let has_target = NodeKind::BOTH.into_iter().any(|kind| subject.target_span(kind).is_some());
    let finding = |(id, place, value): (usize, &Place, usize)| {
        let focus = tree.nodes[id].focus.clone();
        let name = excerpt(&tree.text[focus.clone()]);
        let help = match place {
            Place::Nowhere => "the target's long name is assigned too, and wins".to_owned(),
            Place::Variable(_) if has_target && !read.contains(&value) => {
                match nearest(&name, [dedicated, spot, DeallocationOption::VARIABLE]) {
                    Some(meant) => format!("did you mean `{meant}`?"),
                    None => "remove it, unless it is there to show in the results".to_owned(),
                }
            }
            _ => return None,
        };
        Some(Violation::new(focus, format!("this value of `{name}` is never read"), help))
    };
    tree.assignments().filter_map(finding).collect()
}
