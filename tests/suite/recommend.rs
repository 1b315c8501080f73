//! `recommend`: its plans are sound, and its figures are those of what it hands over.

use serde_json::Value;

use crate::support::{Desk, each, number, read};

const PRICES: &str =
    "vm_size,price,spot_price\nStandard_D2s_v3,0.1,0.02\nStandard_D4s_v3,0.2,0.04\nStandard_D8s_v3,0.3,0.06";
const NODE_PER_TASK: &str =
    "$TargetDedicatedNodes = max(0, $PendingTasks.GetSample(1)); $NodeDeallocationOption = taskcompletion;";

/// Sixteen tasks of an hour at once, and a baseline that gives each a node.
fn desk() -> Desk {
    let tasks = "submit,duration\n".to_owned() + &"0,1h\n".repeat(16);
    Desk::new().with("t", tasks).with("p.csv", PRICES).with("wasteful", NODE_PER_TASK)
}

#[test]
fn it_fills_the_nodes_that_a_baseline_wastes_and_simulate_agrees() {
    let desk = desk();
    let pool = "--slots 4 --interval 5m --fill pack --boot-time 0s";
    let answer = desk.json(&format!("recommend wasteful --tasks t {pool} --budget 300 --no-jitter --output f"));
    let (best, baseline) = (&answer["best"]["summary"], &answer["baseline"]["summary"]);
    // Four nodes come at minute 5, and go when their tasks end at minute 65.
    assert_eq!((&best["peak_nodes"], &best["final_nodes"]), (&4.into(), &0.into()));
    assert_eq!((number(best, "/node_hours/total") * 60.0).round(), 4.0 * 60.0);
    assert_eq!(best["makespan_seconds"], baseline["makespan_seconds"]);
    assert_eq!(answer["double_load"]["tasks"]["succeeded"], 32);
    assert_eq!(best, &desk.json(&format!("simulate f --tasks t {pool}")));
    desk.run("check f --slots 4 --deny warnings").says(0, &[]);
}

#[test]
fn each_of_the_other_plans_buys_time_with_its_higher_cost() {
    let inputs = "--tasks pipeline.trace.txt --prices prices.csv --budget 600";
    let answer = Desk::of("examples").json(&format!("recommend nextflow.config {inputs}"));
    let figures = |plan: &Value| (number(plan, "/summary/cost"), number(plan, "/summary/turnaround_seconds/max"));
    let front: Vec<(f64, f64)> = answer["front"].as_array().unwrap().iter().map(figures).collect();
    assert!(front.len() > 1, "{front:?}");
    assert!(front.is_sorted_by(|cheaper, dearer| cheaper.0 < dearer.0 && cheaper.1 > dearer.1), "{front:?}");
}

#[test]
fn the_answer_does_not_depend_on_the_number_of_threads() {
    let desk = desk();
    let with = |threads: &str| {
        let mut command = desk.command("recommend --workload burst --slots 4 --budget 150 --format json");
        command.env("RAYON_NUM_THREADS", threads).output().unwrap().stdout
    };
    let answer = with("1");
    assert_eq!(answer, with("3"));
    let answer: Value = serde_json::from_slice(&answer).unwrap();
    let [fast, balanced, cheap] =
        ["fast", "best", "cheap"].map(|plan| number(&answer[plan], "/summary/node_hours/total"));
    assert!(fast >= balanced && balanced > cheap, "{fast} {balanced} {cheap}");
}

#[test]
fn a_baseline_that_cannot_be_beaten_is_kept() {
    let desk = desk().with(
        "tight",
        NODE_PER_TASK.replace("max(0, $PendingTasks.GetSample(1))", "ceil(max(0, $PendingTasks.GetSample(1)) / 4)"),
    );
    let line = "recommend tight --tasks t --slots 4 --interval 5m --boot-time 0s --budget 200 --no-jitter";
    desk.run(line).says(0, &["keep what you have"]);
    let answer = desk.json(line);
    assert_eq!((&answer["keep"], &answer["best"]), (&true.into(), &answer["baseline"]));
}

#[test]
fn a_requirement_out_of_reach_gives_the_nearest_miss_and_no_file() {
    let desk = desk();
    let line = "recommend --tasks t --require 'makespan_seconds<=30m' --budget 50 --output f";
    desk.run(line).says(1, &["No plan meets the requirements", "was not written"]);
    assert!(!desk.path("f").exists());
    desk.run("recommend --tasks t --require 'cost<=0.5*baseline'").says(2, &["needs a baseline"]);
    desk.run("recommend --tasks t --budget 0").says(2, &["the budget must be"]);
    desk.run("simulate wasteful --tasks t --vm-size D2s_v3 --vm-size D4s_v3").says(2, &["given several times"]);
}

#[test]
fn it_takes_the_size_that_is_cheapest_for_a_core_but_never_one_that_is_too_small() {
    let pool = r#"{"id": "p", "vmSize": "Standard_D2s_v3", "taskSlotsPerNode": 2, "targetDedicatedNodes": 12}"#;
    let desk = desk().with("pool.json", pool).with("big", "submit,duration,memory\n0,1h,12GB");
    let answer =
        desk.json("recommend pool.json --tasks t --prices p.csv --budget 400 --require 'makespan_seconds<=100m'");
    assert_eq!((&answer["best"]["vm_size"], &answer["best"]["slots"]), (&"Standard_D8s_v3".into(), &8.into()));
    let line = "recommend --tasks big --prices p.csv --budget 100 --vm-size D2s_v3";
    assert_eq!(desk.json(&format!("{line} --vm-size D4s_v3 --vm-size D8s_v3"))["best"]["vm_size"], "Standard_D4s_v3");
    desk.run(line).says(1, &["There is no plan", "could never run"]);
}

#[test]
fn spot_nodes_are_searched_only_for_a_user_who_has_them_or_states_a_rate() {
    let desk = desk().with("spot", NODE_PER_TASK.replace("Dedicated", "LowPriority"));
    let inputs = "--tasks t --vm-size D4s_v3 --prices p.csv --budget 100 --require 'makespan_seconds<=6h'";
    let spot_hours =
        |line: &str| number(&desk.json(&format!("recommend {line} {inputs}")), "/best/summary/node_hours/low_priority");
    desk.run(&format!("recommend wasteful {inputs}")).says(0, &["spot nodes are not considered"]);
    assert_eq!(spot_hours("wasteful"), 0.0);
    assert!(spot_hours("wasteful --preemption-rate 0.05") > 0.0);
    desk.run(&format!("recommend spot {inputs}")).says(0, &["Save", "spotShare"]);
}

#[test]
fn a_spot_plan_finishes_on_time_when_no_spot_node_is_granted() {
    let tasks = String::from_iter((0..400).map(|task| format!("0,{}m\n", 1 + task * 7 % 20)));
    let desk = desk().with("t", format!("submit,duration\n{tasks}")).with("none.toml", "spot_quota = 0");
    let inputs = "--tasks t --vm-size D8s_v3 --prices p.csv --preemption-rate 0.1 --interval 5m --fill pack";
    let bound = "--require 'makespan_seconds<=3h'";
    desk.run(&format!("recommend wasteful {inputs} {bound} --budget 40 --output f"))
        .says(0, &["spot nodes", "dedicated nodes stand in"]);
    desk.run(&format!("simulate f {inputs} {bound} --pool none.toml")).says(0, &["400 succeeded"]);
    let usual = desk.json(&format!("simulate f {inputs}"));
    assert!(number(&usual, "/node_hours/dedicated") < 0.1 * number(&usual, "/node_hours/total"));
}

#[test]
fn a_task_that_can_never_run_is_counted_as_azure_would() {
    let desk = desk().with("t", "submit,duration,slots\n0,1h,1\n0,1h,9");
    let answer = desk.json("recommend --tasks t --slots 4 --budget 100 --interval 5m --fill pack --output f");
    let counted = desk.json("simulate f --tasks t --slots 4 --interval 5m --fill pack --unschedulable count");
    assert_eq!((&answer["best"]["summary"], &counted["tasks"]["unschedulable"]), (&counted, &1.into()));
}

#[test]
fn a_cap_stays_within_the_quota_and_a_bound_on_the_peak_sets_one() {
    let desk = desk().with("pool.toml", "quota = 3");
    let formula = |line: &str| desk.json(line)["best"]["formula"].as_str().unwrap().to_owned();
    assert!(formula("recommend --tasks t --pool pool.toml --budget 100").contains("maxNodes = 3;"));
    let line = "recommend --tasks t --interval 5m --budget 500 --no-jitter --require 'peak_nodes<=4' --require 'makespan_seconds<=250m'";
    assert!(formula(line).contains("maxNodes = 4;"));
}

fn capped(nodes: u32) -> String {
    NODE_PER_TASK
        .replace("max(0, $PendingTasks.GetSample(1))", &format!("min({nodes}, max(0, $PendingTasks.GetSample(1)))"))
}

#[test]
fn todays_cap_in_cores_is_a_ceiling_and_what_a_higher_one_buys_is_said() {
    let desk = desk().with("two", capped(2));
    let line = "recommend two --tasks t --vm-size D4s_v3 --vm-size D2s_v3 --vm-size D8s_v3 --prices p.csv --budget 200";
    let best = &desk.json(line)["best"];
    assert_eq!((&best["vm_size"], &best["summary"]["peak_cores"]), (&"Standard_D8s_v3".into(), &8.into()));
    desk.run(line).says(0, &["maxNodes = 1;", "With room for 16 cores"]);
    desk.run(&format!("{line} --require 'makespan_seconds<=100m'"))
        .says(1, &["No plan meets", "With room for 16 cores"]);
}

#[test]
fn a_small_run_does_not_lower_the_cap_or_slow_a_large_one() {
    let large = "submit,duration\n".to_owned() + &"0,1h\n".repeat(200);
    let desk = desk().with("today", capped(50)).with("t", "submit,duration\n0,1h\n0,1h\n0,1h").with("large", large);
    let pool = "--slots 4 --interval 5m --fill pack";
    desk.run(&format!("recommend today --tasks t {pool} --budget 300 --output f")).says(0, &["maxNodes = 50;"]);
    // 50 nodes take all 200 tasks at once.
    assert!(number(&desk.json(&format!("simulate f --tasks large {pool}")), "/makespan_seconds") < 70.0 * 60.0);
}

#[test]
fn inter_node_communication_is_named_where_its_limit_is_in_the_way() {
    let pool = format!("resource \"azurerm_batch_pool\" \"p\" {{\nauto_scale {{ formula = \"{}\" }}\n}}", capped(400));
    let desk = Desk::new().with("main.tf", pool).with("t", "submit,duration\n".to_owned() + &"0,1h\n".repeat(150));
    desk.run("recommend main.tf --tasks t --budget 40 --require 'makespan_seconds<=100m'")
        .says(1, &["150 nodes", "turn inter-node communication off"]);
}

#[test]
fn nodes_that_are_always_on_are_a_last_resort_and_are_priced() {
    let desk = desk();
    let line = "recommend wasteful --tasks t --slots 4 --price 0.5 --budget 200 --require";
    // No evaluation and boot are over within a minute, and 16 tasks take four nodes.
    desk.run(&format!("{line} 'wait_seconds.p95<=1m' --no-jitter --output f"))
        .says(0, &["always on", "keeps 4 nodes", "48.00 a day"]);
    desk.run("check f --slots 4 --deny warnings").says(0, &[]);
    assert_eq!(desk.json(&format!("{line} 'wait_seconds.p95<=15m'"))["best"]["summary"]["final_nodes"], 0);
}

#[test]
fn the_default_goal_is_the_turnaround_of_jobs_and_the_wait_of_a_stream() {
    let rows = |row: fn(u32) -> String| String::from_iter((0..24).map(row));
    let desk = desk()
        .with(
            "jobs",
            format!("submit,duration,job\n{}", rows(|task| format!("{},20m,j{}\n", task / 8 * 7_200, task / 8))),
        )
        .with("stream", format!("submit,duration\n{}", rows(|task| format!("{},20m\n", task * 600))));
    let said = |tasks: &str, goal: &str| {
        desk.run(&format!("recommend wasteful --tasks {tasks} --slots 4 --budget 30")).says(0, &[goal]).out
    };
    assert!(!said("jobs", "turnaround_seconds.mean<=1.05*baseline").contains("wait_seconds"));
    assert!(
        !said("stream", "95% of tasks start must be at most 5% or 1m above the baseline")
            .contains("turnaround_seconds")
    );
}

#[test]
fn with_several_starts_savings_and_bounds_are_for_one_run() {
    let starts = String::from_iter((2..7).map(|day| format!(" --start 2026-03-0{day}T09:00:00Z")));
    let pool = "--slots 4 --interval 5m --fill pack --boot-time 0s --no-jitter --budget 200";
    // An hour on 16 nodes, against one on 4.
    desk()
        .run(&format!("recommend wasteful --tasks t {pool}{starts} --require 'makespan_seconds<=70m'"))
        .says(0, &["from 16.00 node-hours to 4.00 node-hours"]);
}

#[test]
fn each_risk_is_measured_and_one_that_matters_is_named() {
    let desk = desk().with("today", capped(100));
    let line = "recommend today --tasks t --slots 4 --interval 5m --budget 200 --require 'makespan_seconds<=6h'";
    let answer = desk.json(line);
    assert_eq!(each(&answer["risks"], "situation"), ["small_run", "triple_work", "two_runs", "slow_boots", "no_spot"]);
    // Two tasks share one node, where the baseline takes two.
    assert!((number(&answer, "/risks/0/saving") - 0.5).abs() < 0.01, "{}", answer["risks"]);
    desk.run(line).says(0, &["With slow boots it is much slower"]);
}

#[test]
fn a_baselines_findings_are_shown() {
    let desk = desk().with("never", "$TargetDedicatedNodes = 0");
    desk.run("recommend never --tasks t --slots 4 --budget 30").says(0, &["baseline, stalled"]);
}

#[test]
fn other_families_are_tried_only_of_the_same_generation_and_processor_and_with_enough_memory() {
    let prices = "vm_size,price\nE8ds_v5,0.8\nD8ds_v5,0.5\nD8s_v5,0.1\nD8ads_v5,0.1\nD8ds_v4,0.1\nF8s_v2,0.1";
    let pool = r#"{"id": "p", "vmSize": "Standard_E8ds_v5", "taskSlotsPerNode": 8, "targetDedicatedNodes": 4}"#;
    let desk = desk()
        .with("p.csv", prices)
        .with("pool.json", pool)
        .with("known", "submit,duration,memory\n".to_owned() + &"0,1h,2GB\n".repeat(16));
    let size = |tasks: &str| {
        desk.json(&format!(
            "recommend pool.json --tasks {tasks} --prices p.csv --budget 150 --require 'makespan_seconds<=2h'"
        ))["best"]["vm_size"]
            .clone()
    };
    assert_eq!([size("known"), size("t")], ["Standard_D8ds_v5", "Standard_E8ds_v5"]);
}

#[test]
fn a_long_trace_has_its_end_held_out() {
    let tasks: String = (0..600).map(|number| format!("{},10m\n", number * 300)).collect();
    let desk = desk().with("t", format!("submit,duration\n{tasks}"));
    let answer = desk.json("recommend --tasks t --interval 15m --budget 48 --require 'wait_seconds.p95<=30m'");
    assert_eq!(answer["holdout"]["unseen"]["tasks"]["succeeded"], 180);
}

#[test]
fn several_pools_are_judged_together_and_an_unused_one_keeps_its_size() {
    let config =
        read("examples/nextflow.config").replace("pools {", "pools {\n spare { vmType = 'Standard_D32ds_v5' }");
    let tasks = "submit,duration,pool\n".to_owned() + &"0,1h,small\n0,30m,large\n".repeat(8);
    let desk = Desk::of("examples").with("c", config).with("t", tasks);
    let inputs = "--tasks t --prices prices.csv";
    let answer = desk.json(&format!("recommend c {inputs} --budget 100 --output pools.json --report r.html"));
    assert_eq!(each(&answer["best"]["pools"], "id"), ["spare", "small", "large"]);
    assert_eq!(answer["best"]["pools"][0]["vm_size"], "Standard_D32ds_v5");
    assert!(number(&answer, "/best/summary/cost") < number(&answer, "/baseline/summary/cost"));
    let again = desk.json(&format!("simulate pools.json {inputs}"));
    for figure in ["cost", "node_hours", "wait_seconds", "makespan_seconds"] {
        assert_eq!(answer["best"]["summary"][figure], again[figure]);
    }
    assert!(desk.read("r.html").contains("which is left alone"));
}

fn pasted_lines(answer: &Value) -> &str {
    let mut steps = answer["steps"].as_array().unwrap().iter().map(|step| step.as_str().unwrap());
    steps.find(|step| step.contains("set these")).unwrap().split_once("\n\n").unwrap().1
}

const BICEP: &str = "resource p 'Microsoft.Batch/batchAccounts/pools@2023-05-01' = {\nproperties: {\n…\n}\n}";
const ARM: &str = r#"{"parameters": {"most": {"type": "int", "defaultValue": 9}},
    "resources": [{"type": "Microsoft.Batch/batchAccounts/pools", "name": "p", "properties": …}]}"#;
const TERRAFORM: &str = "resource \"azurerm_batch_pool\" \"p\" {\n…\n}";

#[test]
fn the_lines_for_each_kind_of_file_give_the_reported_figures_and_keep_the_variables() {
    let formula = |cap: &str| {
        format!("$TargetDedicatedNodes = min({cap}, $PendingTasks); $NodeDeallocationOption = taskcompletion")
    };
    let kinds = [
        (
            "azure.batch.pools.p {\n…\n}".to_owned(),
            "vmType = 'Standard_D4s_v3'; vmCount = 9".to_owned(),
            "maxNodes = 9;",
        ),
        (
            format!("variable \"most\" {{ default = 9 }}\n{TERRAFORM}"),
            format!("max_tasks_per_node = 4\nauto_scale {{ formula = \"{}\" }}", formula("${var.most}")),
            "maxNodes = ${var.most};",
        ),
        (
            format!("param most int = 9\n{BICEP}"),
            format!("taskSlotsPerNode: 4\nscaleSettings: {{ autoScale: {{ formula: '{}' }} }}", formula("${most}")),
            ", most)",
        ),
        (
            ARM.to_owned(),
            format!(
                r#"{{"taskSlotsPerNode": 4, "scaleSettings": {{"autoScale": {{"formula": "[format('{}', parameters('most'))]"}}}}}}"#,
                formula("{0}")
            ),
            "parameters('most')",
        ),
        (
            "…".to_owned(),
            r#"{"id": "p", "taskSlotsPerNode": 4, "targetDedicatedNodes": 9}"#.to_owned(),
            "maxNodes = 9;",
        ),
    ];
    for (frame, today, cap) in kinds {
        let desk = desk().with("today", frame.replace('…', &today));
        let answer = desk.json("recommend today --tasks t --budget 100 --require 'makespan_seconds<=2h' --output f");
        let lines = pasted_lines(&answer);
        assert!(lines.contains(cap), "{lines}");
        assert_eq!(
            answer["best"]["summary"],
            desk.with("new", frame.replace('…', lines)).json("simulate new --tasks t")
        );
    }
}

#[test]
fn a_new_size_in_terraform_sets_the_variable_and_warns_that_the_pool_is_destroyed() {
    let pool = "vm_size = var.size\nmax_tasks_per_node = 2\nfixed_scale { target_dedicated_nodes = 12 }";
    let today = format!("variable \"size\" {{ default = \"Standard_D2s_v3\" }}\n{}", TERRAFORM.replace('…', pool));
    desk()
        .with("main.tf", today)
        .run("recommend main.tf --tasks t --prices p.csv --budget 200 --require 'makespan_seconds<=2h'")
        .says(
            0,
            &[
                "1. Let the jobs of `p` end",
                "vm_size = var.size",
                "Set `var.size` to `Standard_D8s_v3`",
                "Terraform will destroy `p`",
            ],
        );
}

#[test]
fn no_plan_crowds_a_nodes_memory_or_moves_tasks_to_another_pool() {
    let desk = desk().with("t", "submit,duration,memory\n".to_owned() + &"0,1h,14GB\n".repeat(8));
    let answer = desk.json("recommend wasteful --tasks t --vm-size D8s_v3 --budget 400");
    // Two of them fit the 32 GB.
    assert!(number(&answer, "/best/summary/peak_nodes") >= 4.0);
    assert!(!each(&answer["best"]["summary"]["findings"], "rule").contains(&&"overcommitted".into()));

    let answer = Desk::of("examples")
        .json("recommend nextflow.config --tasks pipeline.trace.txt --prices prices.csv --budget 200 --no-jitter --output pools.json");
    let submitted = |pool: &Value| pool["summary"]["tasks"]["submitted"].clone();
    assert_eq!(Vec::from_iter(answer["best"]["summary"]["pools"].as_array().unwrap().iter().map(submitted)), [192, 48]);
}

#[test]
fn what_keeps_a_search_from_being_fair_is_named() {
    let desk = desk().with("spot", NODE_PER_TASK.replace("Dedicated", "LowPriority")).with("none.toml", "quota = 0");
    desk.run("recommend spot --tasks t --budget 50").says(0, &["The baseline uses spot nodes and no plan does"]);
    desk.run("recommend --tasks t --duration 30m").says(2, &["`--duration` ends the run"]);
    desk.run("recommend --tasks t --pool none.toml").says(2, &["a quota of dedicated nodes"]);
}

#[test]
fn a_recommended_formula_ends_the_spot_nodes_that_a_pool_has() {
    let desk = Desk::new();
    desk.run("recommend --workload burst --slots 4 --budget 20 --output plan.formula").says(0, &[]);
    let targets = desk.json(
        "eval plan.formula --slots 4 --metric TargetLowPriorityNodes=10 --metric ActiveTasks=0 --metric RunningTasks=0",
    );
    assert_eq!(targets["targets"]["low_priority"], 0);
}

#[test]
fn a_variable_that_other_pools_may_share_gets_no_new_value() {
    let pool = TERRAFORM
        .replace('…', "vm_size = var.size\nmax_tasks_per_node = 2\nfixed_scale { target_dedicated_nodes = 12 }");
    let today = format!(
        "variable \"size\" {{ default = \"Standard_D2s_v3\" }}\n{pool}\n{}",
        pool.replace("\"p\"", "\"other\"")
    );
    let line = "recommend main.tf --pool-id p --tasks t --prices p.csv --budget 200 --require 'makespan_seconds<=2h'";
    assert!(
        !desk().with("main.tf", today).run(line).says(0, &["vm_size = \"Standard_D8s_v3\""]).out.contains("var.size")
    );
}

#[test]
fn a_plan_never_costs_more_while_idle_than_a_baseline_that_is_good_enough() {
    let tasks = String::from_iter((0..200).map(|task| format!("{},10m\n", task / 10 * 1_800 + task % 10)));
    let today = NODE_PER_TASK.replace("max(0, $Pending", "max(3, $Pending");
    let desk = desk().with("today", today).with("t", format!("submit,duration\n{tasks}"));
    let answer = desk.json("recommend today --tasks t --slots 4 --interval 5m --budget 100");
    assert!(answer["keep"] == false && (1.0..=3.0).contains(&number(&answer, "/best/summary/final_nodes")));
}

#[test]
fn a_variable_that_has_a_settings_value_by_chance_is_not_put_in_its_place() {
    let template = r#"
        variable "least" { default = 2 }
        resource "azurerm_batch_pool" "other" {
          name = "other"
          vm_size = "Standard_D2s_v3"
          auto_scale { formula = "$TargetDedicatedNodes = max(${var.least}, $PendingTasks)" }
        }
        resource "azurerm_batch_pool" "p" {
          name = "p"
          vm_size = "Standard_D2s_v3"
          max_tasks_per_node = 2
          auto_scale { formula = "$TargetDedicatedNodes = min(40, $PendingTasks)" }
        }"#;
    let line = "recommend main.tf --pool-id p --tasks t --no-jitter --budget 50";
    let ran = desk().with("main.tf", template).run(line).says(0, &["max_tasks_per_node = 2"]);
    assert!(!ran.out.contains("var.least"), "{}", ran.out);
}

#[test]
fn one_task_that_fits_no_size_does_not_keep_the_others_from_a_plan() {
    let desk = desk().with("mixed", "submit,duration,slots\n0,1h,64\n".to_owned() + &"0,1h,1\n".repeat(16));
    let line = "recommend wasteful --tasks mixed --vm-size D4s_v3 --prices p.csv --no-jitter --budget 100";
    desk.run(line).says(0, &["Save", "1 task can never run on these nodes"]);
    assert_eq!(desk.json(line)["best"]["summary"]["tasks"]["succeeded"], 16);
}

#[test]
fn a_pool_that_gets_much_slower_within_a_bound_on_all_is_named() {
    let pool = |id: &str| serde_json::json!({ "id": id, "vmSize": "standard_d2s_v3", "autoScaleFormula": "$TargetDedicatedNodes = 4" });
    let desk = desk()
        .with("pools.json", serde_json::json!([pool("a"), pool("b")]).to_string())
        .with("both", "submit,duration,pool\n0,1h,a\n0,1h,b\n");
    let line =
        "recommend pools.json --tasks both --no-jitter --budget 100 --boot-time 20m --require 'wait_seconds.p95<=1h'";
    desk.run(line).says(
        0,
        &["In the pool `a`, 95% of tasks start within", "(before: 0s)", "keeps 0 nodes in place of 8", "plan.json"],
    );
}
