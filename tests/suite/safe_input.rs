//! Input that would give a wrong figure is put right or refused, and no file is read that was not meant to be.

use crate::support::{Desk, assert_near, read};

const ONE_TASK: &str = "id,submit,duration\na,0,60";
const AN_HOUR: &str = "--tasks t.csv --duration 1h --vm-size D16ds_v5";

#[test]
fn only_a_vms_price_counts_and_pages_may_come_in_any_order() {
    let desk = Desk::of("tests/cases/prices").with("t.csv", ONE_TASK);
    let cost = |target: &str, prices: &str| {
        desk.json(&format!("simulate -e '$Target{target}Nodes=1' {AN_HOUR} {prices}"))["cost"].as_f64().unwrap()
    };
    assert_near(cost("Dedicated", "--prices prices-with-postgres.json"), 1.088);
    assert_near(cost("LowPriority", "--prices page1.json --prices page2.json"), 0.4);
    assert_near(cost("LowPriority", "--prices page2.json --prices page1.json"), 0.4);
    assert_near(cost("Dedicated", "--prices page1.json"), 0.8);
    assert_near(cost("LowPriority", "--prices page1.json --spot-price 0.3"), 0.3);
}

#[test]
fn prices_of_two_regions_or_without_a_page_that_matters_are_refused() {
    let page = |number: u32| read(&format!("tests/cases/prices/page{number}.json"));
    let desk = (Desk::of("tests/cases/prices").with("t.csv", ONE_TASK))
        .with("elsewhere.json", page(2).replace("westeurope", "eastus"))
        .with("second.json", page(1).replace("/next", "/next?$skip=4"))
        .with("last.json", page(2).replace("D16ds_v5", "D32ds_v5"));
    let run = |prices: &str| desk.run(&format!("simulate -e '$TargetLowPriorityNodes=1' {AN_HOUR} {prices}"));
    run("--prices page1.json --prices elsewhere.json").says(2, &["for eastus", "earlier file for westeurope"]);
    run("--prices page1.json").says(2, &["lacks a page"]);
    run("--prices second.json --prices last.json").says(2, &["lacks a page"]);
}

#[test]
fn a_task_that_is_given_twice_counts_once() {
    let header = "id,submit,duration,dependsOn\n";
    let desk = (Desk::new().with("early.csv", format!("{header}a,0,60,\nb,10,60,a\n")))
        .with("late.csv", format!("{header}b,10,60,\nc,20,60,b\n"))
        .with("appended.csv", format!("{header}a,0,60,\n{header}a,0,60,\n"))
        .with("names.csv", "name,submit,duration\nrender,0,60\nrender,0,60\n");
    for (tasks, succeeded) in [
        ("early.csv --tasks early.csv", 2),
        ("early.csv --tasks late.csv", 3),
        ("appended.csv", 1),
        ("names.csv", 2),
        ("early.csv --start 2026-03-02 --start 2026-03-02", 4),
    ] {
        let summary = desk.json(&format!("simulate -e '$TargetDedicatedNodes=1' --tasks {tasks}"));
        assert_eq!([&summary["tasks"]["submitted"], &summary["tasks"]["succeeded"]], [succeeded; 2], "{tasks}");
    }
}

#[test]
fn a_row_that_cannot_be_read_is_an_error_unless_it_may_be_skipped() {
    let trace = read("examples/pipeline.trace.txt");
    let spoil = |line: &str| if line.contains("ALIGN") { line.replacen("2026-", "2O26-", 1) } else { line.to_owned() };
    let first_bad = 1 + trace.lines().position(|line| line.contains("ALIGN")).unwrap();
    let desk = Desk::of("examples").with("bad.txt", Vec::from_iter(trace.lines().map(spoil)).join("\n"));
    let line = "simulate nextflow.config --tasks bad.txt --prices prices.csv --require 'cost<=10'";
    desk.run(line).says(2, &[&format!("bad.txt:{first_bad}:"), "48 rows in all", "--skip-bad-rows"]);
    desk.run(&format!("{line} --skip-bad-rows")).says(0, &["48 rows that cannot be read left out", "192 submitted"]);
    assert!(poolcast::input::read_tasks(&desk.read("bad.txt"), &Default::default()).is_err());
}

#[test]
fn so_is_a_completed_task_without_a_run_time() {
    let trace = "task_id,name,status,submit,realtime\n1,A,COMPLETED,2026-03-02 08:00:00,5m\n2,B,COMPLETED,2026-03-02 08:00:00,-";
    let desk = Desk::of("examples").with("trace.csv", trace);
    desk.run("simulate queue.formula --tasks trace.csv --slots 1").says(2, &["trace.csv:3:", "how long it ran"]);
}

#[test]
fn so_is_one_of_a_log() {
    let pbs =
        read("examples/cyclecloud/accounting.txt") + "03/02/2026 10:20:00;E;8.head;start=soon end=late exec_host=n/0\n";
    let sacct = "JobID|Start|End|NodeList\n1|2026-03-02T09:00:00|2026-03-02T09:10:00|n1\n2|soon|late|n1\n";
    let desk = Desk::new().with("pbs.txt", pbs).with("sacct.txt", sacct);
    for log in ["pbs.txt", "sacct.txt"] {
        desk.run(&format!("audit --events {log}")).says(2, &[&format!("{log}:3:"), "--skip-bad-rows"]);
        desk.run(&format!("audit --events {log} --skip-bad-rows")).says(0, &["1 row that cannot be read left out"]);
    }
}

#[test]
fn input_that_would_only_give_a_wrong_result_is_refused() {
    let task = |id: &str| format!(r#"{{"id": "{id}", "creationTime": "2026-03-02T09:00:00Z", "state": "active"}}"#);
    let desk = (Desk::of("examples").with("typo.csv", "id,submit,requiredSlot\na,0,8"))
        .with("first.json", format!(r#"{{"value": [{}], "odata.nextLink": "next"}}"#, task("a")))
        .with("last.json", format!(r#"{{"value": [{}]}}"#, task("b")))
        .with("sizes.csv", "nodearray,vm_size,ncpus,mem,available_count\nhpc,V2,2,8gb,9\nhpc,V8,8,32gb,9")
        .with("steps.csv", "name,cpus,submit,realtime\nA (s),1,2026-03-02 09:00:00,1h\nB (s),1,2026-03-02 10:05:00,1h");
    for (line, cause) in [
        ("why --tasks typo.csv --slots 4", "did you mean `requiredSlots`?"),
        ("why --tasks first.json", "links to a next page"),
        ("simulate nextflow.config --tasks pipeline.trace.txt --price 1", "one price would stand for"),
        ("simulate working-hours.formula --tasks pipeline.trace.txt --slots 16", "with `--start`"),
        ("simulate queue.formula --workload burst --pool cyclecloud/buckets.txt", "choose an array with `--pool-id`"),
        ("simulate queue.formula --workload burst --pool sizes.csv", "different sizes (V2, V8)"),
        ("simulate queue.formula --tasks steps.csv", "add `complete` to `trace.fields`"),
    ] {
        desk.run(line).says(2, &[cause]);
    }
    desk.run("simulate queue.formula --tasks steps.csv --arrivals recorded").says(0, &["2 succeeded"]);
    assert_eq!(desk.json("why --tasks first.json --tasks last.json")["tasks"].as_array().unwrap().len(), 2);
}

#[test]
fn a_requirement_does_not_hold_for_a_bad_reason() {
    let desk = Desk::of("examples").with_new_pools();
    let oversized = "simulate queue.formula --tasks oversized.csv --pool pool.toml --duration 24h --require 'cost<=1'";
    desk.run(oversized).says(1, &["Azure counts the tasks that can never run, and then it is 4.78"]);
    desk.run(&format!("{oversized} --unschedulable ignore")).says(0, &[]);
    let idle = "-e '$TargetDedicatedNodes = 0' --workload burst --require 'node_hours.total<=1'";
    desk.run(&format!("simulate {idle}")).says(1, &["leaves out 500 tasks that the formula left undone"]);
}

/// `inside` has a formula that loads `../outside/note.txt`, a module out there, and a link to another formula.
#[cfg(unix)]
fn leaky() -> Desk {
    let pool = |formula: &str| {
        format!(
            "resource \"azurerm_batch_pool\" \"p\" {{\nname = \"p\"\nauto_scale {{\nformula = \"{formula}\"\n}}\n}}\n"
        )
    };
    let loads = pool("$TargetDedicatedNodes = $PendingTasks / 2; // ${file(\"../outside/note.txt\")}");
    let desk = (Desk::new().with("outside/note.txt", "hunter2"))
        .with("outside/module/main.tf", pool("$TargetDedicatedNodes = hunter2"))
        .with("outside/other.formula", "$TargetDedicatedNodes = hunter2")
        .with("inside/main.tf", loads + "module \"m\" {\nsource = \"../outside/module\"\n}");
    std::os::unix::fs::symlink("../outside/other.formula", desk.path("inside/link.formula")).unwrap();
    desk
}

#[cfg(unix)]
#[test]
fn check_reads_nothing_outside_the_repository_or_else_the_named_directory() {
    let desk = leaky();
    for format in ["text", "json", "sarif"] {
        let ran = desk.run(&format!("check inside --deny warnings --format {format}"));
        let ran =
            ran.says(1, &["outside/note.txt is not read", "outside/module is not read", "link.formula is not read"]);
        assert!(!ran.out.contains("hunter2") && !ran.err.contains("hunter2"), "{ran:#?}");
    }
    let named_link = leaky().with("inside/.git/HEAD", "").run("check inside/link.formula");
    assert!(!named_link.says(2, &["link.formula is not read"]).out.contains("hunter2"));
    let within_one_repository = leaky().with(".git/HEAD", "");
    within_one_repository.run("check inside").says(1, &["hunter2"]);
}

#[cfg(unix)]
#[test]
fn no_other_command_reads_beyond_a_repository_or_into_its_git_directory() {
    let test = "formula = \".git/config\"\n[[case]]\nexpect = { dedicated = 1 }";
    let desk = leaky().with("inside/.git/config", "token = hunter2 hunter2").with("inside/a.toml", test);
    for line in ["eval inside/main.tf --explain", "test inside/a.toml"] {
        let ran = desk.run(line);
        assert!(ran.err.contains("is not read") && !(ran.out + &ran.err).contains("hunter2"), "{line}");
    }
}
