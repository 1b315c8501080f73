use crate::base::words::{excerpt, nearest};
use crate::lint::{Rule, Severity, Subject, Violation, allow};

pub(super) static RULE: Rule = Rule {
    name: "unknown-rule",
    severity: Severity::Note,
    summary: "A comment allows something that is no warning or note.",
    explanation: "The comment then has no effect. Errors cannot be allowed.",
    examples: [
        "// poolcast: allow(never-zeros)\n$TargetDedicatedNodes = 1;",
        "// poolcast: allow(never-zero)\n$TargetDedicatedNodes = 1;",
    ],
    check,
};

fn check(subject: &Subject<'_>) -> Vec<Violation> {
    let names = || super::ALL.iter().map(|rule| rule.name);
    let unknown =
        allow::allowed(&subject.tree.text).into_iter().filter(|(name, _)| !names().any(|known| known == *name));
    let finding = |(name, span): (&str, _)| {
        let help = nearest(name, names())
            .map_or("`poolcast check --explain all` lists them".to_owned(), |meant| format!("did you mean `{meant}`?"));
        Violation::new(span, format!("`{}` is no rule that can be allowed", excerpt(name)), help)
    };
    unknown.map(finding).collect()
}
