use crate::base::words::{counted, excerpt};
use crate::formula::ErrorCode;
use crate::lint::trial::{Samples, Scene, Trial};
use crate::lint::{Rule, Severity, Subject, Violation};

pub(super) static RULE: Rule = Rule {
    name: "empty-samples",
    severity: Severity::Warning,
    summary: "On a new pool an aggregate of no samples gives NaN, and the target fails or jumps to its cap.",
    explanation: "`GetSample(1)` does not fail on a new pool: it gives an empty vector. We assume that `avg`, `min` \
                  or `max` of that is NaN and that `min(cap, NaN)` is the cap, which fits a report of an empty pool \
                  that grew to its limit. Put a 0 in the list.",
    examples: [
        "$TargetDedicatedNodes = min(50, max($PendingTasks.GetSample(1)));",
        "$TargetDedicatedNodes = min(50, max(0, $PendingTasks.GetSample(1)));",
    ],
    check,
};

fn check(subject: &Subject<'_>) -> Vec<Violation> {
    let (mut trial, mut with_zero) = (Trial::new(subject), Trial::new(subject).with_empty_value(0.0));
    for moment in trial.moments() {
        let scene = Scene { samples: Samples::NONE, ..moment };
        let Some(run) = trial.run(scene) else { continue };
        let Some(span) = run.empty_aggregate.clone() else { continue };
        // The NaN is to blame only if a 0 in its place does better.
        let Some((sound, _)) = with_zero.decide(scene) else { continue };
        let effect = match &run.result {
            Ok(decision) if decision.targets.total() > sound.targets.total() => {
                format!("the target jumps to {}", counted(decision.targets.total(), "node"))
            }
            Err(error) if error.code() == ErrorCode::Evaluation => "the run fails".to_owned(),
            _ => continue,
        };
        let aggregate = excerpt(&subject.tree.text[span.clone()].split_whitespace().collect::<Vec<_>>().join(" "));
        let message = format!("on a new pool this has no samples and, as we assume, gives NaN, so {effect}");
        let help = format!("turn the NaN into 0: `max(0, {aggregate})`");
        return vec![Violation::new(span, message, help).shown_by([trial.witness(&run)])];
    }
    Vec::new()
}
