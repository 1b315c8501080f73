use serde_json::{Value, json};

use crate::support::{Desk, each};

#[test]
fn early_removals_are_told_from_those_that_a_rule_explains() {
    let (desk, line) = (Desk::of("tests/cases/early-removal"), "audit --events events.csv --pool autoscale.json");
    let audit = desk.json(line);
    assert_eq!(each(&audit["events"], "node"), ["cn-1", "cn-1", "cn-2", "cn-3", "cn-2"]);
    assert_eq!(json!(each(&audit["events"], "rule")), json!([null, null, "idle_timeout", "boot_timeout", "retention"]));
    assert_eq!(audit["policy"], json!({ "idle_timeout": 900.0, "boot_timeout": 1500.0, "retention": 604_800.0 }));
    let phrases = [
        "idle for 30 s of 900",
        "stopped for 20 minutes of 7 days",
        "retention does not apply",
        "ignores the top-level `idle_timeout`",
        "would use 600 s",
        "top-level `boot_timeout`",
    ];
    desk.run(line).says(1, &phrases);
}

/// Rows are `minute node event`.
fn audit(config: &str, rows: &str) -> Value {
    let row = |row: &str| format!("2026-03-02T{}:00Z,{}\n", &row[..5], row[6..].replace(' ', ","));
    Desk::new()
        .with("c", config)
        .with("e.csv", "time,node,event\n".to_owned() + &rows.split("; ").map(row).collect::<String>())
        .json("audit --events e.csv --pool c")
}

const USED: &str = "10:00 a requested; 10:01 a ready; 10:01 a task_started; 10:10 a task_finished";

#[test]
fn an_ignored_setting_is_named_where_it_would_explain_a_stop() {
    let found = audit(r#"{"idle_timeout": 900, "hpcpack": {}}"#, &format!("{USED}; 10:20 a deallocated"));
    assert!(
        found["events"][0]["rule"].is_null()
            && found["events"][0]["message"].as_str().unwrap().contains("uses 600 s, which would explain it")
    );
    let placed_well =
        audit(r#"{"autoscale": {"idle_timeout": 900}, "hpcpack": {}}"#, &format!("{USED}; 10:25 a deallocated"));
    assert_eq!((&placed_well["events"][0]["rule"], &placed_well["warnings"]), (&json!("idle_timeout"), &json!([])));
    assert_eq!(
        audit(r#"{"cluster_name": "c"}"#, USED)["policy"],
        json!({ "idle_timeout": 300.0, "boot_timeout": 1800.0, "retention": null })
    );
}

#[test]
fn a_node_array_has_its_own_timeout_or_the_default() {
    let desk = Desk::of("tests/cases/early-removal").with("c", r#"{"idle_timeout": {"default": 900, "hpc": 60}}"#);
    let timeout = |array: &str| {
        desk.json(&format!("audit --events events.csv --pool c --pool-id {array}"))["policy"]["idle_timeout"].clone()
    };
    assert_eq!([timeout("hpc"), timeout("htc")], [60.0, 900.0]);
}

#[test]
fn a_stop_after_an_eviction_names_it() {
    let found = audit("idle_timeout = 900", &format!("{USED}; 10:12 a preempted; 10:13 a deallocated"));
    assert!(found["events"][0]["message"].as_str().unwrap().contains("preempted it 1m before"));
}

#[test]
fn coming_a_little_late_is_allowed_and_staying_long_is_named() {
    let late = |end: &str| {
        audit("idle_timeout = 300\ninterval = 300", &format!("{USED}; {end} a deleted"))["late"]
            .as_array()
            .unwrap()
            .len()
    };
    assert_eq!((late("10:25"), late("10:26")), (0, 1));
}

#[test]
fn a_partial_or_unordered_log_is_audited_as_far_as_it_can_be() {
    let found = audit("idle_timeout = 300", "10:20 b deleted; 10:10 b task_finished; 10:02 a deleted");
    assert_eq!(each(&found["events"], "verdict"), ["unknown", "explained"]);
    assert!(["mid-life", "out of order"].iter().all(|gap| found["warnings"].to_string().contains(gap)));
    assert_eq!(audit("slots = 1", &format!("{USED}; 10:11 a deleted"))["events"][0]["rule"], "scale_down");
}

#[test]
fn no_secret_of_a_configuration_reaches_any_output() {
    let configs = [
        r#"{"password": "SECRET", "url": "https://SECRET", "idle_timeout": 300}"#,
        r#"{"password": "SECRET" "idle_timeout": 300}"#,
        r#"{"password": "SECRET", "idle_timeout": "SECRET"}"#,
        r#"{"password": "SECRET", "idle_timeout": {"default": ["SECRET"]}}"#,
        r#"{"password": "SECRET"#,
        r#"{"key": "SECRET", "taskSlotsPerNode": "SECRET", "autoScaleFormula": "a = 1"}"#,
        r#"{"key": "SECRET", "autoScaleFormula": "a = nope", "url": "SECRET"}"#,
        "password = \"SECRET\"",
        "slots = SECRET",
        "resource \"azurerm_batch_pool\" \"p\" { password = \"SECRET\" oops }",
    ];
    for config in configs {
        let desk = Desk::of("tests/cases/early-removal").with("c", config);
        for line in [
            "audit --events events.csv --pool c",
            "why --workload burst --pool c --format json",
            "simulate -e 1 --workload burst --pool c --report /dev/stdout",
            "eval -e 1 --tasks c",
            "eval -e 1 --samples c",
            "audit --events c",
        ] {
            let ran = desk.run(line);
            assert!(!(ran.out + &ran.err).contains("SECRET"), "{line} on {config}");
        }
        let ran = desk.run("check c");
        assert!(config.starts_with(['p', 's']) || !(ran.out + &ran.err).contains("SECRET"), "{config}");
    }
}
