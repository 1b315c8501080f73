use crate::base::time::Length;
use crate::formula::builtins::Function;
use crate::formula::syntax::{Arithmetic, ExprId};
use crate::formula::types::{Kind, Tree, Type, Window};
use crate::lint::{Rule, Severity, Subject, Violation};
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

fn check(subject: &Subject<'_>) -> Vec<Violation> {
    let tree = subject.tree;
    let mut windows = Vec::new();
    for window in subject.ids().filter_map(|id| tree.window(id)) {
        if let Some(length) = length(tree, window)
            && length < PERIOD
        {
            windows.push((tree.definition(window.first), window.first, length));
        }
    }
    // Windows that share a variable are one mistake.
    windows.sort_unstable();
    windows.dedup_by_key(|window| window.0);
    let finding = |(_, bound, length): (ExprId, ExprId, Length)| {
        let message = format!("this window is {} long, and samples are 30s apart, so it is often empty", length);
        Violation::new(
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
fn age(tree: &Tree, id: ExprId) -> Option<Length> {
    let node = &tree.nodes[tree.definition(id)];
    let is_now = |id: ExprId| {
        let node = &tree.nodes[tree.definition(id)];
        node.kind == Kind::Call(Function::Time) && node.operands.is_empty()
    };
    match (&node.kind, &node.operands[..]) {
        _ if node.ty == Type::Interval => tree.interval(id),
        (Kind::Arithmetic(Arithmetic::Add), &[now, offset] | &[offset, now]) if is_now(now) => {
            tree.interval(offset).map(|offset| -offset)
        }
        _ if is_now(id) => Some(Length::ZERO),
        _ => None,
    }
}
