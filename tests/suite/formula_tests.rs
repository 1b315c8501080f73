//! `poolcast test`.

use serde_json::json;

use crate::support::{Desk, each};

const FORMULA: &str = "v = $PendingTasks.GetSample(2); third = 1 / 3; span = TimeInterval_Minute * 5;\n\
                       $big = time().hour > 8;\n$TargetDedicatedNodes = min(cap, ceil(max(0, v) / $TaskSlotsPerNode));";

fn desk(cases: &str) -> Desk {
    Desk::new()
        .with("infra/pool.formula", format!("cap = 1; {FORMULA}"))
        .with("tests/samples.csv", "time,PendingTasks\n2026-03-02 09:00:00,4\n2026-03-02 09:00:30,20")
        .with("tests/tasks.csv", "submit,start,end\n2026-03-02 09:00,2026-03-02 09:05,2026-03-02 10:00")
        .with("tests/t.toml", format!("formula = \"../infra/pool.formula\"\nslots = 4\nset = {{ cap = 9 }}\n{cases}"))
}

#[test]
fn cases_take_metrics_samples_or_tasks_and_the_settings_beside_them() {
    let cases = r#"
        [[case]]
        metrics = { PendingTasks = [3, 9] }
        at = 2026-03-02T09:00:00Z
        expect = { dedicated = 3, option = "requeue", variables = { v = [3, 9], third = 0.333333, span = "5m", big = true } }
        [[case]]
        metrics = { PendingTasks = [5] }
        at = "2026-03-02 09:00"
        expect.variables.v = [5]
        [[case]]
        samples = "samples.csv"
        expect = { dedicated = 5 }
        [[case]]
        tasks = "tasks.csv"
        at = "2026-03-02 09:30"
        expect = { dedicated = 1, low_priority = 0 }"#;
    assert_eq!(desk(cases).run("test tests/t.toml").says(0, &["ok case 1", "4 cases: 4 passed, 0 failed"]).err, "");
}

#[test]
fn a_failure_shows_what_was_expected_what_came_and_why() {
    let expect = "expect = { dedicated = 2, variables = { thrid = 0.3 } }";
    let desk = desk(&format!("[[case]]\nname = \"nine\"\nmetrics = {{ PendingTasks = 9 }}\n{expect}"));
    let phrases = [
        "FAILED nine (tests/t.toml:4)",
        "dedicated: expected 2, got 3",
        "did you mean `third`",
        "/ $TaskSlotsPerNode)) = 3",
        "reads the clock",
    ];
    desk.run("test tests/t.toml").says(1, &phrases);
    let case = desk.json("test tests/t.toml")["cases"][0].take();
    assert_eq!(json!([case["file"], case["name"], case["passed"]]), json!(["tests/t.toml", "nine", false]));
    assert!(case["message"].as_str().unwrap().contains("expected 2, got 3"));
}

#[test]
fn a_run_that_fails_passes_only_where_that_error_is_expected() {
    let case = |metric: &str, expect: &str| {
        format!("[[case]]\nmetrics = {{ PendingTasks = {metric} }}\nexpect = {{ {expect} }}\n")
    };
    let error = "error = \"InsufficientSampleData\"";
    let cases = [
        case("[]", error),
        case("[]", "dedicated = 0"),
        case("1", error),
        case("[]", "error = \"AutoScalingFormulaSyntaxError\""),
    ];
    let formula = "cap = 1; $TargetDedicatedNodes = max($PendingTasks.GetSample(TimeInterval_Hour))";
    let desk = desk(&cases.concat()).with("infra/pool.formula", formula);
    assert_eq!(each(&desk.json("test tests/t.toml")["cases"], "passed"), [true, false, false, false]);
}

#[test]
fn a_file_that_would_test_less_than_it_seems_to_is_refused() {
    for (cases, phrase) in [
        ("", "it has no cases"),
        ("[[case]]\nname = \"x\"", "t.toml:4: `case` expects nothing"),
        ("[[case]]\nexpect = { dedicatd = 1 }", "t.toml:5: `expect` has no key `dedicatd`; did you mean `dedicated`"),
        ("[[case]]\nmetric = { PendingTasks = 1 }\nexpect = { dedicated = 1 }", "did you mean `metrics`"),
        ("[[case]]\nmetrics = { PendingTask = 1 }\nexpect = { dedicated = 1 }", "did you mean `PendingTasks`"),
        ("[[case]]\nexpect = { dedicated = 1.5 }", "`dedicated`"),
        ("[[case]]\nexpect = { error = \"Oops\" }", "is one of InsufficientSampleData"),
        ("[[case]]\nsamples = \"gone.csv\"\nexpect = { dedicated = 1 }", "tests/gone.csv"),
        ("slot = 2\n[[case]]\nexpect = { dedicated = 1 }", "t.toml:4: `slot` is no setting"),
        ("[[case]\n", "not valid"),
    ] {
        desk(cases).run("test tests/t.toml").says(2, &[phrase]);
    }
}
