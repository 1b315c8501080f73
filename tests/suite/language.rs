//! The cases in `tests/language`: `>` lines are a formula, `=` its results and `!` its error.

use std::time::Duration;

use poolcast::{ErrorCode, Formula, History, Metric, Pool, Targets, lint};

use crate::support::{after, files_under, for_all, one_of, read, start};

fn run_case(case: &str) {
    let field = |prefix: &str| case.lines().find_map(|line| line.strip_prefix(prefix));
    let text = case.lines().filter_map(|line| line.strip_prefix("> ")).collect::<Vec<_>>().join("\r\n");
    let mut history = History::new();
    for (name, values) in field("samples: ").unwrap_or_default().split(' ').filter_map(|series| series.split_once('='))
    {
        for (value, age) in values.rsplit(',').zip(0..).filter(|(value, _)| !value.is_empty()) {
            history.record(Metric::from_name(name).unwrap(), after(-30 * age), value.parse().unwrap()).unwrap();
        }
    }
    let (dedicated, spot) = field("existing: ").unwrap_or("0 0").split_once(' ').unwrap();
    let existing = Targets::new(dedicated.parse().unwrap(), spot.parse().unwrap());
    let now = field("at: ").map_or(start(), |at| at.parse().unwrap());
    let delay = Duration::from_secs(field("delay: ").map_or(0, |seconds| seconds.parse().unwrap()));
    let result = Formula::compile(&text)
        .and_then(|formula| Ok(formula.evaluator().sample_delay(delay).evaluate(&history, now, existing)?.to_string()));
    match (result, field("= "), field("! ")) {
        (Ok(results), Some(expected), None) if expected.starts_with("$Target") => {
            assert_eq!(results, expected, "{case}")
        }
        (Ok(results), Some(expected), None) => assert_eq!(results.splitn(4, ';').nth(3), Some(expected), "{case}"),
        (Err(error), None, Some(expected)) => {
            let found =
                if expected.contains(' ') { format!("{} {error}", error.code()) } else { error.code().to_string() };
            assert_eq!(found, expected, "{case}");
            assert!(
                error.help().unwrap_or_default().contains(field("help: ").unwrap_or_default()),
                "{case}\n{error:?}"
            );
        }
        (result, ..) => panic!("{case}\n{result:?}"),
    }
}

#[test]
fn every_case_gives_its_stated_output() {
    let files: Vec<String> = files_under("tests/language").iter().map(|path| read(path)).collect();
    assert!(files.iter().flat_map(|file| file.split("\n\n")).inspect(|case| run_case(case)).count() > 80);
}

fn evaluate(text: &str) -> Result<u32, ErrorCode> {
    let formula = Formula::compile(text).map_err(|error| error.code())?;
    formula
        .evaluator()
        .evaluate(&History::new(), start(), Targets::new(1, 0))
        .map(|outcome| outcome.targets().dedicated)
        .map_err(|error| error.code())
}

#[test]
fn limits_fall_exactly_where_they_are_stated() {
    let nested = |depth| format!("$TargetDedicatedNodes = {}3{}", "(".repeat(depth), ")".repeat(depth));
    for (within, past) in [
        (format!("1{}", " ".repeat(8191)), format!("1{}", " ".repeat(8192))),
        ("1;".repeat(100), "1;".repeat(101)),
        (nested(200), nested(201)),
    ] {
        assert!(evaluate(&within).is_ok());
        assert_eq!(evaluate(&past), Err(ErrorCode::TooLong));
    }
    // Ten times larger in each statement: 1,111,110 elements are made, and then 10 million more.
    let grown = |times| format!("v = 1;{}", "v = vec(v,v,v,v,v,v,v,v,v,v);".repeat(times));
    assert_eq!((evaluate(&grown(6)), evaluate(&grown(7))), (Ok(1), Err(ErrorCode::Evaluation)));
}

#[test]
fn any_nesting_is_safe_on_a_small_stack() {
    let shapes = [
        ("(", ")"),
        ("-", ""),
        ("!", ""),
        ("min(", ")"),
        ("1?", ":1"),
        ("0?1:", ""),
        ("1+(", ")"),
        ("x+", ""),
        ("x&&", ""),
        ("", ".hour"),
        ("x>1?x:", ""),
        ("$CPUPercent.GetSample(", ")"),
    ];
    let run = move || {
        for ((open, close), depth) in shapes.iter().flat_map(|shape| [100, 199, 8100].map(|depth| (shape, depth))) {
            let depth = usize::min(depth, 8100 / (open.len() + close.len()));
            let text = format!("x=$ActiveTasks;$TargetDedicatedNodes={}x{}", open.repeat(depth), close.repeat(depth));
            assert_ne!(evaluate(&text), Err(ErrorCode::Syntax), "{open}");
            lint::check(&text, &Pool::default());
        }
        assert_eq!(evaluate(&format!("x=$TargetDedicated;$TargetDedicatedNodes=x{}", "+x".repeat(3999))), Ok(4000));
    };
    std::thread::Builder::new().stack_size(2 << 20).spawn(run).unwrap().join().unwrap();
}

#[test]
fn no_text_panics_and_every_error_has_a_place() {
    let pieces: Vec<&str> = "( ) ( ) , ; ; ? : = == + - * / ! && . 1 0 1e999 .5 x $ \" \"\" é \n // /* */ ${a} {{b}} \
                             { \\ time stop max val vec hour $PendingTasks GetSample TimeInterval_Year \
                             $TargetDedicated $NodeDeallocationOption requeue"
        .split(' ')
        .collect();
    for_all(20_000, proptest::collection::vec(one_of(&pieces), 0..12), |pieces| {
        let text = pieces.concat();
        let errors = lint::check(&text, &Pool::default());
        assert!(
            errors.iter().all(|error| (1..=text.split('\n').count()).contains(&error.line) && error.column >= 1),
            "{text}"
        );
        if matches!(evaluate(&text), Err(ErrorCode::Syntax | ErrorCode::TooLong)) {
            assert!(errors.iter().any(|error| error.severity == lint::Severity::Error), "{text}");
        }
    });
}

#[test]
fn a_formula_can_be_shared_between_threads() {
    let formula = Formula::compile("$TargetDedicatedNodes = $TargetDedicatedNodes + 1").unwrap();
    let next = |nodes| {
        formula.evaluator().evaluate(&History::new(), start(), Targets::new(nodes, 0)).unwrap().targets().dedicated
    };
    let results = std::thread::scope(|scope| {
        [1, 5].map(|nodes| scope.spawn(move || next(nodes))).map(|thread| thread.join().unwrap())
    });
    assert_eq!(results, [2, 6]);
}
