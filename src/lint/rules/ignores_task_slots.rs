use crate::base::NodeKind;
use crate::lint::trial::{Scene, Trial};
use crate::lint::{Finding, Rule, Severity, Subject};

pub(super) static RULE: Rule = Rule {
    name: "ignores-task-slots",
    severity: Severity::Warning,
    summary: "The formula asks for a node for each task, on a pool known to have several slots a node.",
    explanation: "Most of each node then stands idle. Divide by `$TaskSlotsPerNode` and round up. That assumes tasks \
                  of one slot: if yours take more, divide by how many fit on a node, and if each takes a whole node, \
                  allow this rule.",
    examples: [
        "$TargetDedicatedNodes = min(8, $PendingTasks);",
        "$TargetDedicatedNodes = min(8, ceil($PendingTasks / $TaskSlotsPerNode));",
    ],
    check,
};

fn check(subject: &Subject<'_>) -> Vec<Finding> {
    let (mut trial, slots) = (Trial::new(subject), subject.pool.slots);
    let scenes = trial.queues([4, 3, 12, 50]);
    let finding = |scene: Scene| {
        let tasks = scene.queued;
        let [fewest, fewer, (decision, run)] = [2, 1, 0]
            .map(|less| trial.decide(scene.with_tasks(tasks - less, 0)))
            .into_iter()
            .collect::<Option<Vec<_>>>()?
            .try_into()
            .ok()?;
        // One step up may be a rounding; two in a row are a node for each task.
        let nodes = decision.targets.total();
        (fewest.0.targets.total() < fewer.0.targets.total()
            && fewer.0.targets.total() < nodes
            && nodes >= tasks.into())
        .then_some(())?;
        let kind = NodeKind::BOTH.into_iter().find(|&kind| decision.targets.of(kind) > fewest.0.targets.of(kind))?;
        let message = format!("{tasks} tasks give {nodes} nodes, although each node has {slots} slots");
        let help = "divide the tasks by `$TaskSlotsPerNode` and round up; dividing assumes one-slot tasks";
        Some(Finding::new(subject.target_span(kind)?, message, help).shown_by([trial.witness(&run)]))
    };
    Vec::from_iter(scenes.into_iter().filter(|_| slots > 1).find_map(finding))
}
