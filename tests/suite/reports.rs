use crate::support::Desk;

#[test]
fn users_text_stays_text_in_every_report() {
    let name = if cfg!(windows) { "f" } else { "<script>.formula" };
    let tasks = "id,submit,duration,slots\n<script>big</script>,0,60,9\n<script>b,0,60,1";
    let desk = Desk::new()
        .with(name, "// </pre><script>alert(1)</script>\ncap = 2; $TargetDedicatedNodes = cap")
        .with("t.csv", tasks);
    for command in ["simulate", "compare -e 1", "tune --vary cap=1,2", "replay"] {
        desk.run(&format!("{command} '{name}' --tasks t.csv --slots 4 --report r.html")).says(0, &[]);
        let page = desk.read("r.html");
        assert!(page.contains("&lt;script&gt;alert(1)") && page.contains("&lt;script&gt;big"), "{command}");
        assert_eq!(page.matches("<script").count(), 1, "{command}: only the charts' own");
        assert!(["://", "src=", "url("].iter().all(|outside| !page.contains(outside)), "{command}");
    }
}

#[test]
fn ids_that_look_like_formulas_stay_text_in_a_spreadsheet() {
    let desk = Desk::new()
        .with("t.csv", "id,submit,duration\n=1+1,0,60\n@cmd,0,60\n-2+3,0,60")
        .with("e.csv", "time,node,event\n0,=A1,deleted");
    desk.run("simulate -e '$TargetDedicatedNodes = 1' --tasks t.csv --events log.csv").says(0, &[]);
    let all = desk.read("log.csv")
        + &desk.run("why --tasks t.csv --format csv").out
        + &desk.run("audit --events e.csv --format csv").out;
    assert!(all.split([',', '\n']).all(|cell| !cell.starts_with(['=', '@', '-', '+'])), "{all}");
    assert_eq!((all.matches("'=1+1").count(), all.matches("'=A1").count()), (3, 1));
}

#[test]
fn thinning_keeps_a_brief_peak_and_the_page_small() {
    // A year of lone tasks, and one second in which 777 are queued.
    let lone = (0..8_760).map(|hour| format!("{},60\n", hour * 3_600));
    let tasks: String = lone
        .chain(std::iter::repeat_n("15000030,0\n".to_owned(), 776))
        .chain(["15000029,1.5\n".to_owned(), "15000030,0\n".to_owned()])
        .collect();
    let desk = Desk::new().with("t.csv", format!("submit,duration\n{tasks}"));
    desk.run("simulate -e '$TargetDedicatedNodes = 1' --tasks t.csv --interval 24h --report r.html")
        .says(0, &["peak 777"]);
    let page = desk.read("r.html");
    assert!(page.contains(r#"queued (peak <span class="peak">777<"#) && page.len() < 100_000, "{}", page.len());
}

#[test]
fn failed_evaluations_and_killed_tasks_are_marked() {
    let desk = Desk::new().with_new_pools();
    desk.run(
        "simulate -e '$TargetDedicatedNodes = min(50, max($ActiveTasks.GetSample(TimeInterval_Minute)))' --workload \
         burst --report r.html",
    )
    .says(0, &[]);
    let page = desk.read("r.html");
    let order =
        ["<h1>", "tasks killed", "evaluation failed", "Risks and warnings", "Assumptions that", "<pre>", "boot_time"]
            .map(|part| page.find(part).unwrap());
    assert!(order.is_sorted());
}

/// The report of a command, from its answer on.
fn report(desk: &Desk, command: &str) -> String {
    desk.run(&format!("{command} --report r.html"));
    desk.read("r.html").split_once("<h1>").unwrap().1.to_owned()
}

/// Eight tasks of an hour at once, and formulas that keep so many nodes while any is pending.
fn eight_tasks() -> Desk {
    let formula = |nodes: u32| format!("$TargetDedicatedNodes = $PendingTasks > 0 ? {nodes} : 0");
    let desk = Desk::new().with("t.csv", "submit,duration\n".to_owned() + &"0,1h\n".repeat(8));
    desk.with("none", formula(0)).with("two", formula(2)).with("twenty", formula(20))
}

#[test]
fn a_missed_requirement_stands_beside_the_answer_and_a_cap_is_named_as_the_cause() {
    let desk = eight_tasks();
    let page = report(&desk, "simulate two --tasks t.csv --require 'wait_seconds.p95<=10' --require 'peak_nodes<=2'");
    let (opening, rest) = page.split_once("<figure>").unwrap();
    assert!(opening.contains("95% of tasks must start within 10s, but it is 3h"), "{opening}");
    assert!(opening.contains("with 8 tasks. That wait was mostly because the pool asked for no more than 2 nodes."));
    assert!(rest.contains("The highest number of nodes must be at most 2.") && rest.contains("too-few-nodes"));
    let page = report(&desk, "simulate twenty --tasks t.csv --interval 5m --boot-time 20m");
    assert!(page.contains("mostly for new nodes to boot") && !page.contains("too-few-nodes"));
}

#[test]
fn a_comparison_names_its_winner_and_never_one_that_runs_nothing() {
    let page = report(&eight_tasks(), "compare twenty two none --tasks t.csv --price 1");
    assert!(
        page.starts_with("<code>two</code> is the cheapest that qualifies") && page.contains("In return, 95% of tasks"),
        "{page}"
    );
    assert!(page.contains("Ruled out for leaving work undone: <code>none</code>") && !page.contains("-100"));
    let page = report(&eight_tasks(), "compare twenty two --tasks t.csv --require 'wait_seconds.p95<=1h'");
    assert!(page.starts_with("Keep <code>twenty</code>, since no other") && page.contains("the limit: 1h"), "{page}");
}

#[test]
fn sizes_are_compared_in_core_hours_and_processes_by_cost() {
    let pool = |id: &str, size: &str| {
        let formula = "$TargetDedicatedNodes = min(1, $PendingTasks)";
        serde_json::json!({ "id": id, "vmSize": size, "autoScaleFormula": formula })
    };
    let [small, large] = [pool("small", "standard_d2s_v3"), pool("large", "standard_d16s_v3")];
    let desk = eight_tasks().with("small.json", small.to_string()).with("large.json", large.to_string());
    let ran = desk.run("compare small.json large.json --tasks t.csv --own-pools").says(0, &["core-hours", "+700.0%"]);
    assert!(!ran.out.contains("\nnode-hours"));

    let cheap: String = (0..9).map(|number| format!("0,2h,p{number},small\n")).collect();
    let desk = desk
        .with("both.json", serde_json::json!([small, large]).to_string())
        .with("t.csv", format!("submit,duration,process,pool\n0,1h,dear,large\n{cheap}"))
        .with("prices.csv", "vm_size,price\nstandard_d2s_v3,0.1\nstandard_d16s_v3,9");
    let ran = desk.run("simulate both.json --tasks t.csv --prices prices.csv").says(0, &["5 others"]);
    assert!(ran.out.split_once("\nprocess").unwrap().1.lines().nth(1).unwrap().starts_with("dear"), "{}", ran.out);
    assert_eq!(report(&desk, "simulate both.json --tasks t.csv").matches("class=\"charts\"").count(), 3);
}

#[test]
fn the_json_says_which_requirement_is_missed() {
    let bounds = "--tasks t.csv --require 'peak_nodes<=2' --require 'tasks.failed==0'";
    let answer = eight_tasks().json(&format!("compare two twenty {bounds}"));
    let holds = |run: usize| serde_json::json!(crate::support::each(&answer["runs"][run]["requirements"], "holds"));
    assert_eq!([holds(0), holds(1)], [serde_json::json!([true, true]), serde_json::json!([false, true])]);
    let alone = eight_tasks().json(&format!("simulate twenty {bounds}"));
    assert_eq!(alone["requirements"][0]["message"], "the highest number of nodes must be at most 2, but it is 20");
}
