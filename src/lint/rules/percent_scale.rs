use crate::formula::Value;
use crate::formula::builtins::{Aggregate, Function, Method};
use crate::formula::types::Kind;
use crate::lint::{Rule, Severity, Subject, Violation};

pub(super) static RULE: Rule = Rule {
    name: "percent-scale",
    severity: Severity::Warning,
    summary: "`GetSamplePercent` is compared as if it ran from 0 to 1.",
    explanation: "It runs from 0 to 100, as does the share that `GetSample` demands. A guard against 0.7 lets a \
                  window through as soon as it holds one sample.",
    examples: [
        "few = $PendingTasks.GetSamplePercent(TimeInterval_Minute * 5) < 0.7;",
        "few = $PendingTasks.GetSamplePercent(TimeInterval_Minute * 5) < 70;",
    ],
    check,
};

fn check(subject: &Subject<'_>) -> Vec<Violation> {
    let tree = subject.tree;
    let mut is_percentage: Vec<bool> = Vec::new();
    let mut thresholds = Vec::new();
    for (id, node) in tree.nodes.iter().enumerate() {
        let passes_on = matches!(
            node.kind,
            Kind::Variable | Kind::Call(Function::Aggregate(Aggregate::Min | Aggregate::Max | Aggregate::Avg))
        );
        let inherits =
            passes_on && !node.operands.is_empty() && node.operands.iter().all(|&operand| is_percentage[operand]);
        is_percentage.push(inherits || matches!(node.kind, Kind::Method(Method::GetSamplePercent, _)));
        thresholds.extend(match (&node.kind, &node.operands[..]) {
            (Kind::Comparison(_), &[left, right]) if is_percentage[left] => Some(right),
            (Kind::Comparison(_), &[left, right]) if is_percentage[right] => Some(left),
            _ => tree.window(id).and_then(|window| window.demand),
        });
    }
    thresholds.sort_by_key(|&id| tree.definition(id));
    thresholds.dedup_by_key(|id| tree.definition(*id));
    let finding = |id: usize| {
        let share = tree.double(id).filter(|&share| 0.0 < share && share < 1.0)?;
        let message = format!("sample percentages run from 0 to 100, so this means {}%", Value::Double(share));
        Some(Violation::new(subject.span(id), message, format!("write {}", Value::Double(share * 100.0))))
    };
    thresholds.into_iter().filter_map(finding).collect()
}
