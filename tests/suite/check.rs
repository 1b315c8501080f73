//! Every rule on mistakes and on correct code that looks like them. Every witness is run.

use std::collections::BTreeSet;

use serde_json::Value;

use crate::support::{Desk, each, files_under, read};

/// The diagnostics of a command, after running each witness that they print.
pub(crate) fn diagnostics(desk: &Desk, arguments: &str) -> Vec<Value> {
    let found = desk.json(&format!("check {arguments}"))["diagnostics"].as_array().unwrap().clone();
    for diagnostic in &found {
        let mut totals = Vec::new();
        for witness in diagnostic["witnesses"].as_array().unwrap() {
            let reply = desk.json(witness["command"].as_str().unwrap().strip_prefix("poolcast ").unwrap());
            let targets: Vec<u64> = reply["results"]
                .as_str()
                .unwrap()
                .split(';')
                .take(2)
                .map(|target| target.split_once('=').unwrap().1.parse().unwrap())
                .collect();
            let seen = reply["error"]["code"]
                .as_str()
                .map_or(format!("gives {} dedicated and {} spot nodes", targets[0], targets[1]), |code| {
                    format!("fails with {code}")
                });
            assert_eq!(witness["result"], seen, "{diagnostic:#}");
            totals.push(reply["error"].is_null().then_some(targets[0] + targets[1]));
        }
        let shows_it = match (diagnostic["rule"].as_str().unwrap(), &totals[..]) {
            ("unguarded-sample", found) => found == [None],
            ("empty-samples", found) => matches!(found, [None | Some(1..)]),
            ("fractional-target", found) => found == [Some(0)],
            ("ignores-running-tasks", found) => matches!(found, [Some(before), Some(after)] if after < before),
            ("reads-other-target", found) => matches!(found, [Some(less), Some(more)] if less < more),
            ("growth-never-starts", found) => found.iter().all(Option::is_some) && found.is_sorted(),
            ("kills-running-tasks" | "demand-counted-twice" | "ignores-task-slots" | "never-zero", found) => {
                matches!(found, [Some(_)])
            }
            (_, found) => found.is_sorted(),
        };
        assert!(shows_it, "{diagnostic:#}");
    }
    found
}

fn faults(found: &[Value]) -> Vec<&str> {
    let mut rules: Vec<&str> =
        found.iter().filter(|found| found["severity"] != "note").map(|found| found["rule"].as_str().unwrap()).collect();
    rules.sort_unstable();
    rules
}

#[test]
fn each_case_raises_exactly_what_its_first_line_lists() {
    let desk = Desk::of("tests/cases/lint");
    for path in files_under("tests/cases/lint") {
        let text = read(&path);
        let expected: Vec<&str> =
            text.lines().next().unwrap().split_once("expect:").unwrap().1.split_whitespace().collect();
        assert_eq!(faults(&diagnostics(&desk, path.rsplit('/').next().unwrap())), expected, "{path}");
    }
}

#[test]
fn each_rule_catches_every_spelling_and_spares_every_lookalike() {
    let (mut rule, mut covered) = ("", BTreeSet::new());
    let spellings = read("tests/spellings.txt");
    for line in spellings.lines().filter(|line| !line.is_empty() && !line.starts_with('#')) {
        let Some((sign, formula)) = line.split_once(' ') else {
            rule = line;
            continue;
        };
        let shorthands = [
            ("@T", "$TargetDedicatedNodes"),
            ("@S", "$TargetLowPriorityNodes"),
            ("@P", "$PendingTasks"),
            ("@W", "TimeInterval_Minute * 10"),
            ("@O", "$NodeDeallocationOption"),
        ];
        let formula = shorthands.iter().fold(formula.to_owned(), |formula, (short, long)| formula.replace(short, long));
        let found = diagnostics(
            &Desk::new().with("f", formula),
            if rule == "ignores-task-slots" { "f --slots 4" } else { "f" },
        );
        assert_eq!(
            found.iter().filter(|found| found["rule"] == rule).count(),
            usize::from(sign == "+"),
            "{rule}: {line}\n{found:#?}"
        );
        assert!(sign == "+" || found.iter().all(|found| found["severity"] != "error"), "{line}\n{found:#?}");
        covered.insert((rule, sign));
    }
    assert_eq!(covered.len(), 2 * 24);
}

#[test]
fn the_manuals_rule_page_is_the_rules_own_and_its_examples_are_true() {
    let page = Desk::new().run("check --explain all").out;
    assert_eq!(page, read("docs/rules.md"), "run `poolcast check --explain all > docs/rules.md`");
    for section in page.split("\n## ").skip(1) {
        let Some((before, after)) =
            section.split_once("Raised by:").and_then(|(_, examples)| examples.split_once("But not by:"))
        else {
            continue;
        };
        let raises = |formula: &str| {
            diagnostics(&Desk::new().with("f", formula), "f --slots 4")
                .iter()
                .any(|found| found["rule"] == section.split(' ').next().unwrap())
        };
        assert!(raises(before) && !raises(after), "{section}");
    }
    Desk::new().run("check --explain no-targets").says(2, &["did you mean `no-target`"]);
}

#[test]
fn all_errors_come_in_one_run_from_every_branch_and_silence_the_warnings() {
    let desk = Desk::new()
        .with(
            "f",
            "a = (1;\nb = 0 ? nope : a;\nc = nope + b;\nd = vec(1) > 0;\ne = 0 ? time(\"x\") : \
             time();\n$TargetDedicatedNodes = $ActiveTasks",
        )
        .with("long", "1;".repeat(101));
    let found = desk.json("check f long");
    assert_eq!(each(&found["diagnostics"], "rule"), ["syntax", "unknown-name", "type", "bad-time", "limit"]);
    assert_eq!(each(&found["diagnostics"], "line"), [1, 2, 4, 5, 1]);
}

#[test]
fn warnings_fail_only_when_denied_and_not_allowed() {
    let desk = Desk::new().with("f", "a = 1").with("allowed", "// poolcast: allow(never-zero, no-target)\na = 1");
    let status = |arguments: &str| desk.run(&format!("check {arguments}")).status;
    assert_eq!(
        [
            status("f"),
            status("f --deny warnings"),
            status("allowed --deny warnings"),
            status("-e '('"),
            status("f missing")
        ],
        [0, 1, 0, 1, 2]
    );
}

#[test]
fn sarif_points_at_the_place_and_at_its_rule() {
    let ran = Desk::new().with("a b.formula", "\n  x = {{y}}").run("check 'a b.formula' --format sarif");
    let log: Value = serde_json::from_str(&ran.out).unwrap();
    let (run, result) = (&log["runs"][0], &log["runs"][0]["results"][0]);
    assert_eq!((&log["version"], &result["level"]), (&"2.1.0".into(), &"error".into()));
    assert_eq!(
        run["tool"]["driver"]["rules"][result["ruleIndex"].as_u64().unwrap() as usize]["id"],
        "unexpanded-placeholder"
    );
    let place = serde_json::json!({
        "artifactLocation": { "uri": "a%20b.formula" },
        "region": { "startLine": 2, "startColumn": 7, "endLine": 2, "endColumn": 12 },
    });
    assert_eq!(result["locations"][0]["physicalLocation"], place);
}

#[test]
fn a_case_that_does_no_harm_is_only_a_note() {
    let severity = |rule: &str, formula: &str| {
        let found = diagnostics(&Desk::new().with("f", formula), "f");
        found.iter().find(|found| found["rule"] == rule).unwrap()["severity"].clone()
    };
    let window = |share: &str| format!("a = avg($PendingTasks.GetSample(TimeInterval_Minute * 10{share}))");
    assert_eq!(
        ["", ", 70", ", 25"].map(|share| severity("unguarded-sample", &window(share))),
        ["warning", "warning", "note"]
    );
    for (target, expected) in [
        ("$PendingTasks", "note"),
        ("max(0, $PendingTasks.GetSample(1))", "note"),
        // Tasks may be spread over more nodes than they need, an average lags, and a gap hides them.
        ("ceil($PendingTasks / 2)", "warning"),
        ("avg($PendingTasks.GetSample(TimeInterval_Hour))", "warning"),
        ("$PendingTasks.GetSamplePercent(TimeInterval_Hour) < 70 ? 1 : $PendingTasks", "warning"),
    ] {
        let formula = format!("$TargetDedicatedNodes = min(20, {target})");
        assert_eq!(severity("kills-running-tasks", &formula), expected, "{target}");
    }
}

#[test]
fn a_guard_that_is_too_weak_is_named_with_a_short_witness() {
    let found = diagnostics(&Desk::of("tests/cases/lint"), "guard-too-weak.formula");
    assert!(found[0]["message"].as_str().unwrap().contains("tests for 40% of the samples and the window demands 70%"));
    assert!(found[0]["witnesses"][0]["command"].as_str().unwrap().len() < 80);
}
