use crate::lint::{Rule, Severity, Subject, Violation};
use crate::metrics::Metric;

pub(super) static RULE: Rule = Rule {
    name: "not-portable",
    severity: Severity::Warning,
    summary: "The formula uses one of poolcast's extensions, which Azure would reject.",
    explanation: "The slot metrics and `$UnschedulableTasks` exist only here. If the formula is for an embedded \
                  `Autoscaler`, allow this rule.",
    examples: ["load = $PendingTaskSlots;", "load = $PendingTasks;"],
    check,
};

fn check(subject: &Subject<'_>) -> Vec<Violation> {
    let finding = |&metric: &Metric| {
        let (read, _) = subject.reads().find(|&(_, read)| read == metric && metric.is_extension())?;
        let help = match metric.to_string().strip_suffix("Slots") {
            Some(stem) => format!("on Azure, multiply `{stem}s` by the slots that a typical task takes"),
            None => "on Azure, keep such tasks out of the pool instead".to_owned(),
        };
        Some(Violation::new(
            subject.span(read),
            format!("`{metric}` is an extension of poolcast, and Azure does not know it"),
            help,
        ))
    };
    Metric::ALL.iter().filter_map(finding).collect()
}
