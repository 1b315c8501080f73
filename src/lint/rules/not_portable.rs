use crate::lint::{Rule, Severity, Subject, Violation};
use crate::metrics::{AnyMetric, Metric};

pub(super) static RULE: Rule = Rule {
    name: "not-portable",
    severity: Severity::Warning,
    summary: "The formula uses one of poolcast's extensions, which Azure would reject.",
    explanation: "The slot metrics and `$UnschedulableTasks` exist only here, and Azure has no metrics of your own. If the formula is for an \
                  embedded `Autoscaler`, allow this rule.",
    examples: ["load = $PendingTaskSlots;", "load = $PendingTasks;"],
    check,
};

fn check(subject: &Subject<'_>) -> Vec<Violation> {
    let mut found = Vec::new();
    for &(metric, _) in subject.formula.reads() {
        let Some((read, _)) = subject.reads().find(|&(_, read)| read == metric) else { continue };
        if matches!(metric, AnyMetric::Custom(_)) {
            let message = format!("`{metric}` is a metric of your own, and Azure has none");
            let help = "it works in an embedded `Autoscaler`; for that, add `// poolcast: allow(not-portable)`";
            found.push(Violation::new(subject.span(read), message, help));
        } else if metric.is(Metric::is_extension) {
            let message = format!("`{metric}` is an extension of poolcast, and Azure does not know it");
            let help = match metric.to_string().strip_suffix("Slots") {
                Some(stem) => format!("on Azure, multiply `{stem}s` by the slots that a typical task takes"),
                None => "on Azure, keep such tasks out of the pool instead".to_owned(),
            };
            found.push(Violation::new(subject.span(read), message, help));
        }
    }
    found
}
