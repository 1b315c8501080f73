use crate::base::time::Length;
use crate::formula::builtins::Function;
use crate::formula::syntax::{Arithmetic, NodeId};
use crate::formula::types::{Kind, Tree, Type, Window};
use crate::lint::{Finding, Rule, Severity, Subject};
use crate::metrics::PERIOD;

pub(super) static RULE: Rule = Rule {
    name: "window-too-short",
    severity: Severity::Warning,
    summary: "A window is shorter than the 30 s sample period.",
    explanation: "Whether it holds a sample then depends on the second at which the formula runs. Use a window of a \
                  minute or more, or take the newest sample with `GetSample(1)`.",
    examples: [
        "load = max(0, $PendingTasks.GetSample(TimeInterval_Second * 15, 0));",
        "load = max(0, $PendingTasks.GetSample(1));",
    ],
    check,
};

fn check(subject: &Subject<'_>) -> Vec<Finding> {
    let tree = subject.tree;
    let too_short = |id: NodeId| {
        let window = tree.window(id)?;
        length(tree, window)
            .filter(|&length| length < PERIOD)
            .map(|length| (tree.definition(window.first), window.first, length))
    };
    let mut windows: Vec<_> = subject.ids().filter_map(too_short).collect();
    windows.sort_unstable();
    windows.dedup_by_key(|window| window.0);
    let finding = |(_, bound, length): (NodeId, NodeId, Length)| {
        let message = format!("this window is {} long, and samples are 30s apart, so it is often empty", length);
        Finding::new(
            subject.span(bound),
            message,
            "use at least `TimeInterval_Minute`, or `GetSample(1)` for the newest sample",
        )
    };
    windows.into_iter().map(finding).collect()
}

fn length(tree: &Tree, window: Window) -> Option<Length> {
    let second_age = window.second.map_or(Some(Length::ZERO), |id| age(tree, id));
    let (first, second) = match age(tree, window.first).zip(second_age) {
        Some((first, second)) => (first.ticks(), second.ticks()),
        None => (tree.timestamp(window.first)?.ticks(), tree.timestamp(window.second?)?.ticks()),
    };
    first.abs_diff(second).try_into().ok().map(Length::from_ticks)
}

/// How long ago a bound lies, if it is a constant interval, `time()`, or their sum.
fn age(tree: &Tree, id: NodeId) -> Option<Length> {
    let node = &tree.nodes[tree.definition(id)];
    let is_now = |id: NodeId| {
        Some(&tree.nodes[tree.definition(id)])
            .is_some_and(|node| node.kind == Kind::Call(Function::Time) && node.operands.is_empty())
    };
    match (&node.kind, &node.operands[..]) {
        _ if node.ty == Type::Interval => tree.interval(id),
        (Kind::Arithmetic(Arithmetic::Add), &[now, offset] | &[offset, now]) if is_now(now) => {
            tree.interval(offset).map(|offset| -offset)
        }
        _ => is_now(id).then_some(Length::ZERO),
    }
}
