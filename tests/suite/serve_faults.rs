//! `serve` where real programs lean on it: resizes as Azure has them, files, automatic pools, scheduling, and faults on request.

use poolcast::ops::serve::ServeRequest;
use poolcast::ops::{Input, PoolOptions};
use serde_json::{Value, json};

use crate::batch::{Batch, FORMULA, signed};
use crate::support::{Desk, each};

fn with_files(pool: &str, outcomes: Option<&str>) -> Batch {
    Batch::of(ServeRequest {
        speed: 1.0,
        pool: PoolOptions { files: vec![Input::new("faults.toml", pool)], ..PoolOptions::default() },
        outcomes: outcomes.map(|rules| Input::new("outcomes.toml", rules)),
        refuses_oversized: false,
    })
}

/// With the pool `p` of one slot a node, and the job `j` on it.
fn fixed(batch: Batch, dedicated: u32, spot: u32) -> Batch {
    let pool = json!({ "id": "p", "vmSize": "standard_d4s_v3", "targetDedicatedNodes": dedicated, "targetLowPriorityNodes": spot });
    batch.post("/pools", pool, 201);
    batch.post("/jobs", json!({ "id": "j", "poolInfo": { "poolId": "p" } }), 201);
    batch
}

fn states(batch: &Batch) -> Value {
    each(&batch.get("/pools/p/nodes")["value"], "state").into_iter().cloned().collect()
}

fn errors(batch: &Batch) -> Vec<Value> {
    batch.get("/pools/p")["resizeErrors"].as_array().into_iter().flatten().map(|error| error["code"].clone()).collect()
}

#[test]
fn a_resize_ends_when_its_nodes_are_allocated_and_they_boot_after_that() {
    let batch = fixed(Batch::new(), 2, 0);
    let seen = || json!([batch.get("/pools/p")["allocationState"], batch.nodes(), states(&batch)]);
    assert_eq!(seen(), json!(["resizing", 0, ["creating", "creating"]]));
    batch.wait(1);
    assert_eq!(seen(), json!(["steady", 2, ["starting", "starting"]]));
    batch.post("/pools/p/removenodes", json!({ "nodeList": ["node-2"] }), 202);
    batch.wait(2);
    assert_eq!(seen(), json!(["steady", 1, ["idle"]]));

    batch.post("/pools/p/resize", json!({ "targetDedicatedNodes": 3 }), 202);
    batch.post("/pools/p/stopresize", Value::Null, 202);
    batch.post("/pools/p/enableautoscale", json!({ "autoScaleFormula": FORMULA }), 200);
    assert_eq!((states(&batch), errors(&batch)), (json!(["idle"]), vec![json!("ResizeStopped")]));
}

#[test]
fn definitions_are_checked_and_shown_as_azure_does() {
    let batch = Batch::new();
    batch.post("/pools", json!({ "id": "p", "vmSize": "large-ish" }), 400);
    let users = json!([{ "name": "admin", "password": "hunter2" }]);
    let mounts = json!([{ "azureFileShareConfiguration": { "accountName": "a", "accountKey": "hunter2" } }]);
    let pool = json!({ "id": "p", "vmSize": "STANDARD_D2_V3", "targetDedicatedNodes": 1, "userAccounts": users, "mountConfiguration": mounts });
    batch.post("/pools", pool, 201);
    let shown = batch.get("/pools/p").to_string();
    assert!(shown.contains("admin") && !shown.contains("hunter2"), "{shown}");

    let job = json!({ "id": "j", "poolInfo": { "poolId": "p" }, "onTaskFailure": "performexitoptionsjobaction",
        "constraints": { "maxWallClockTime": "P3Y6M4DT12H30M5S" } });
    batch.post("/jobs", job, 201);
    // 3 × 365 + 6 × 30 + 4 days
    assert_eq!(batch.get("/jobs/j")["constraints"]["maxWallClockTime"], "P1279DT12H30M5S");
    batch.task("a", 1, "sleep 1h");
    batch.wait(4);
    let node = batch.get("/pools/p/nodes/node-1");
    assert_eq!(json!([node["ipAddress"], node["recentTasks"][0]["taskId"]]), json!(["10.0.0.4", "a"]));
    let on_node = &batch.get("/jobs/j/tasks/a")["nodeInfo"];
    assert!(node["nodeAgentInfo"].is_object() && on_node["taskRootDirectory"].is_string());
    assert_eq!(on_node["affinityId"], node["affinityId"]);
    batch.post("/jobs/j/tasks/a/terminate", Value::Null, 204);
    batch.wait(1);
    batch.post("/jobs/j/tasks/a/reactivate", Value::Null, 204);
    let windows = batch.get("/supportedimages?$filter=osType eq 'windows'");
    assert!(each(&windows["value"], "nodeAgentSKUId").iter().all(|agent| *agent == "batch.node.windows amd64"));
}

#[test]
fn a_node_whose_scheduling_is_disabled_ends_its_task_and_gets_no_other() {
    let batch = fixed(Batch::new(), 1, 0);
    let disable = |option: &str, status| {
        batch.post("/pools/p/nodes/node-1/disablescheduling", json!({ "nodeDisableSchedulingOption": option }), status)
    };
    disable("taskcompletion", 409);
    batch.task("a", 1, "sleep 10m");
    batch.task("b", 1, "sleep 10m");
    batch.wait(5);
    disable("taskcompletion", 200);
    disable("taskcompletion", 409);
    assert_eq!(states(&batch), json!(["running"]));
    batch.wait(30);
    let tasks = || each(&batch.get("/jobs/j/tasks")["value"], "state").into_iter().cloned().collect::<Value>();
    assert_eq!(json!([states(&batch), tasks(), batch.nodes()]), json!([["offline"], ["completed", "active"], 1]));

    batch.post("/pools/p/nodes/node-1/enablescheduling", Value::Null, 200);
    assert_eq!(tasks(), json!(["completed", "running"]));
    disable("requeue", 200);
    assert_eq!(json!([states(&batch), tasks()]), json!([["offline"], ["completed", "active"]]));
    batch.post("/pools/p/nodes/node-1/enablescheduling", Value::Null, 200);
    disable("terminate", 200);
    assert_eq!(batch.get("/jobs/j/tasks/b")["executionInfo"]["result"], "failure");
}

#[test]
fn an_automatic_pool_lives_as_long_as_its_job_unless_it_is_kept() {
    for is_kept in [false, true] {
        let batch = Batch::new();
        let pool = json!({ "vmSize": "standard_d4s_v3", "targetDedicatedNodes": 1 });
        let automatic =
            json!({ "autoPoolIdPrefix": "own", "poolLifetimeOption": "job", "keepAlive": is_kept, "pool": pool });
        batch.post("/jobs", json!({ "id": "j", "poolInfo": { "autoPoolSpecification": automatic } }), 201);
        batch.task("a", 1, "sleep 60");
        batch.expect("PATCH", "/jobs/j", json!({ "onAllTasksComplete": "terminatejob" }), 200);
        let id = batch.get("/jobs/j")["executionInfo"]["poolId"].take();
        assert!(id.as_str().unwrap().starts_with("own_") && batch.get("/pools")["value"][0]["id"] == id);
        batch.wait(5);
        assert_eq!(batch.get("/jobs/j")["state"], "completed");
        assert_eq!(batch.get("/pools")["value"].as_array().unwrap().len(), usize::from(is_kept));
    }
}

#[test]
fn outcomes_give_a_task_its_time_its_exit_code_and_its_files() {
    let rules = "[[task]]\nid = 'bad-*'\nexit_code = 3\nstderr = 'no'\n[[task]]\ncommand = '*RENDER*'\nrun_time = '20m'\nstdout = 'done'";
    let batch = fixed(with_files("boot_time = 0", Some(rules)), 2, 0);
    batch.task("good", 1, "blender --render x");
    batch.task("bad-1", 1, "blender --render y");
    batch.task("late", 4, "x");
    batch.wait(30);
    let ran = |id: &str| {
        let info = batch.get(&format!("/jobs/j/tasks/{id}"))["executionInfo"].take();
        let file = |name: &str| {
            let reply = batch.answer(&signed("GET", &format!("/jobs/j/tasks/{id}/files/{name}"), &[], &Value::Null));
            String::from_utf8(reply.into_body()).unwrap()
        };
        json!([info["endTime"], info["exitCode"], file("stdout.txt"), file("stderr.txt")])
    };
    assert_eq!(ran("good"), json!(["2026-03-02T09:20:00Z", 0, "done", ""]));
    assert_eq!(ran("bad-1"), json!(["2026-03-02T09:01:00Z", 3, "", "no"]));
    assert_eq!(each(&batch.get("/jobs/j/tasks/good/files")["value"], "name"), ["stderr.txt", "stdout.txt"]);
    batch.expect("GET", "/jobs/j/tasks/good/files/other.txt", Value::Null, 404);
    batch.expect("GET", "/jobs/j/tasks/late/files/stdout.txt", Value::Null, 409);
    batch.post("/pools/p/resize", json!({ "targetDedicatedNodes": 0 }), 202);
    batch.wait(5);
    assert_eq!(batch.expect("GET", "/jobs/j/tasks/good/files/stdout.txt", Value::Null, 404)["code"], "NodeNotFound");
    Desk::new()
        .with("o.toml", "[[task]]\nexitcod = 1")
        .run("serve --outcomes o.toml")
        .says(2, &["o.toml:2", "`exit_code`"]);
}

#[test]
fn quotas_end_in_resize_errors_and_spot_nodes_are_preempted() {
    // A node has 4 cores.
    let batch = fixed(with_files("core_quota = 10\nspot_quota = 1", None), 5, 2);
    batch.wait(1);
    assert_eq!(batch.nodes(), 2);
    assert_eq!(errors(&batch), ["AccountCoreQuotaReached", "AccountLowPriorityCoreQuotaReached"]);
    batch.post("/pools/p/resize", json!({ "targetDedicatedNodes": 2, "targetLowPriorityNodes": 1 }), 202);
    assert!(errors(&batch).is_empty());

    let batch = fixed(with_files("spot_gaps = ['10m..1h']", None), 0, 1);
    batch.task("a", 1, "sleep 30m");
    batch.wait(20);
    assert_eq!(json!([states(&batch), batch.get("/pools/p")["currentLowPriorityNodes"]]), json!([["preempted"], 1]));
    batch.wait(80);
    let info = batch.get("/jobs/j/tasks/a")["executionInfo"].take();
    assert_eq!(json!([info["result"], info["requeueCount"]]), json!(["success", 1]));
}

#[test]
fn why_explains_a_pulled_pool_that_has_hit_its_quota_or_whose_start_task_fails() {
    for (faults, phrases) in [
        ("quota = 0", ["the pool's last resize failed", "AccountCoreQuotaReached"]),
        ("start_failure_share = 1", ["the start task failed on node node-1", "exit code 1"]),
    ] {
        let batch = with_files(faults, None).autoscaled(FORMULA);
        batch.task("a", 1, "x");
        batch.wait(20);
        let remote = batch.listen();
        remote.run("pull --output saved").says(0, &[]);
        let ran = remote.desk.run("why --pool saved/pool.json --tasks saved/tasks.json").says(1, &phrases);
        assert!(!ran.out.contains("can run"), "{}", ran.out);
    }
}

#[test]
fn pull_gets_a_day_of_samples_and_says_when_tasks_have_been_deleted() {
    let batch = Batch::new().autoscaled(FORMULA);
    batch.task("a", 1, "sleep 2h");
    batch.wait(7 * 60);
    let ran = batch.listen().run("pull --output saved").says(0, &[]);
    assert!(!ran.err.contains("lacks"), "{}", ran.err);
    batch.expect("DELETE", "/jobs/j/tasks/a", Value::Null, 200);
    let remote = batch.listen();
    remote.run("pull --output saved").says(0, &["the task list lacks 100% of the work"]);
    remote
        .desk
        .run("replay saved/pool.json --samples saved/samples.json")
        .says(0, &["node-hours in 7h", "nodes follow the formula"]);
}
