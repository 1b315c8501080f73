use serde_json::json;

use crate::batch::{Batch, FORMULA, edited, reply};
use crate::support::{each, read};

fn pool() -> Batch {
    let batch = Batch::new().autoscaled(FORMULA);
    batch.wait(15);
    batch.task("a", 1, "sleep 1h");
    batch.wait(5);
    batch
}

#[test]
fn it_agrees_with_our_own_service_changes_nothing_and_covers_each_assumption() {
    let batch = pool();
    let (remote, before) = (batch.listen(), batch.get("/pools/p"));
    remote.run("conform").says(0, &[" 0 differ", "undecided, since this pool's samples cannot show it"]);
    assert_eq!((batch.get("/pools/p"), remote.count("POST")), (before, remote.count("evaluateautoscale")));

    let (rules, manual) = (&remote.json("conform")["rules"], read("docs/language.md"));
    let rows = manual.split_once("## Assumptions").unwrap().1.lines().filter(|line| line.starts_with("| "));
    for row in rows.skip(1) {
        let subject =
            row.split(['|', ',', '(']).nth(1).unwrap().trim().replace('`', "").replace(' ', "-").to_lowercase();
        let prefix = format!("{subject}/");
        assert!(each(rules, "name").iter().any(|name| name.as_str().unwrap().starts_with(&prefix)), "{subject}");
    }
}

#[test]
fn it_reports_a_service_that_differs() {
    // This one rounds halves to even, and has lost a metric.
    let remote = pool().listen_through(|batch, request| {
        let body = String::from_utf8_lossy(request.body())
            .replace("round(2.5)", "floor(2.5)")
            .replace("$DiskBytes", "$DiskBytez");
        Some(batch.answer(&request.clone().map(|_| body.into_bytes())))
    });
    let ran = remote
        .run("conform")
        .says(1, &["2 differ", "formula x = round(2.5) poolcast x=3 service x=2", "metrics/DiskBytes differs"]);
    assert!(!ran.out.contains(&remote.endpoint));
}

#[test]
fn a_rule_without_an_answer_is_undecided() {
    let mut requests = 0;
    let remote = pool().listen_through(move |batch, request| {
        requests += 1;
        match requests {
            ..=2 => Some(batch.answer(request)),
            3 => edited(batch.answer(request), |run| run["results"] = "".into()),
            _ => reply(429, &[("retry-after", "600")], &json!({ "code": "TooManyRequests" })),
        }
    });
    let report = remote.json("conform");
    let count = |verdict| each(&report["rules"], "agrees").iter().filter(|agrees| agrees.as_bool() == verdict).count();
    assert_eq!((count(Some(true)), count(Some(false))), (40, 0));
    assert!(count(None) > 60);
}
