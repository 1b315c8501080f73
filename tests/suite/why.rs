use serde_json::json;

use crate::support::{Desk, each, read};

#[test]
fn a_contradiction_is_named_with_both_origins_and_two_cures() {
    let desk = Desk::of("tests/cases/contradictory-job");
    let expected = "job 1651 can never start: two of its requirements contradict each other
  must be in a placement group       job-wide ungrouped=false (queue workq)
  must not be in a placement group   ungrouped=true in its select
closest: execute (Standard_F2s_v2, 512 available) fails only the first
18 other buckets: slot_type is not execute
try one: add -l ungrouped=true, or remove ungrouped=true from the select

demand: no nodes
";
    let text = read("tests/cases/contradictory-job/qstat.txt");
    let pasted: String = text
        .replace("1:slot_type=execute:ungrouped", "1:slot_type=exe\n\tcute:ungrouped")
        .lines()
        .map(|line| format!("{}\n", line.trim_start()))
        .collect();
    let desk = desk.with("pasted.txt", pasted);
    for (tasks, pool) in
        [("qstat.txt", "buckets.txt"), ("qstat.txt", "buckets-pasted.txt"), ("pasted.txt", "buckets.txt")]
    {
        assert_eq!(desk.run(&format!("why --tasks {tasks} --pool {pool}")).says(1, &[]).out, expected);
        let fixed = desk.json(&format!("why --tasks qstat-fixed.txt --pool {pool}"));
        assert_eq!(each(&fixed["tasks"], "schedulable"), [true]);
        assert_eq!(
            fixed["demand"],
            json!([{ "pool": "execute", "nodes": 1, "vm_size": "Standard_F2s_v2", "placement_group": null }])
        );
    }
    let cured = desk
        .with("cured.txt", text.replace("select = 1:slot_type=execute:ungrouped=true", "select = 1:slot_type=execute"));
    cured.run("why --tasks cured.txt --pool buckets.txt").says(0, &["1 node of execute (Standard_F2s_v2, group"]);
}

#[test]
fn an_oversized_batch_task_is_named_with_both_numbers() {
    Desk::of("tests/cases/oversized-task")
        .run("why --tasks tasks.json --pool pool.json")
        .says(1, &["too-big", "needs 8 slots", "a node has 4"]);
}

/// Ten nodes of 8 processors, at most four of them in each of two placement groups.
fn cluster(jobs: &[(&str, &str, bool)]) -> Desk {
    let bucket = |group: Option<&str>, available: u32| {
        json!({
            "nodearray": "hpc",
            "placement_group": group,
            "vm_size": "V8",
            "available_count": available,
            "ncpus": 8,
            "mem": "32.00g",
        })
    };
    let job = |(id, (select, place, ungrouped)): (usize, &(&str, &str, bool))| {
        let resources = json!({ "select": select, "place": place, "ungrouped": ungrouped.to_string() });
        (
            format!("{id}.head"),
            json!({ "job_state": "Q", "qtime": "Mon Mar  2 09:00:00 2026", "Resource_List": resources }),
        )
    };
    let jobs: serde_json::Map<_, _> = jobs.iter().enumerate().map(job).collect();
    Desk::new()
        .with("b.json", json!([bucket(None, 10), bucket(Some("g0"), 4), bucket(Some("g1"), 4)]).to_string())
        .with("q.json", json!({ "Jobs": jobs }).to_string())
}

fn demand(jobs: &[(&str, &str, bool)]) -> (Vec<u64>, String) {
    let answer = cluster(jobs).json("why --tasks q.json --pool b.json");
    let statuses: Vec<&str> = each(&answer["tasks"], "status").iter().map(|status| status.as_str().unwrap()).collect();
    (each(&answer["demand"], "nodes").iter().map(|nodes| nodes.as_u64().unwrap()).collect(), statuses.join(" "))
}

#[test]
fn demand_honours_chunks_scatter_and_excl() {
    assert_eq!(demand(&[("4:ncpus=2", "free", true)]).0, [1]);
    assert_eq!(demand(&[("4:ncpus=2", "scatter", true), ("4:ncpus=2", "scatter", true)]).0, [4]);
    assert_eq!(demand(&[("2:ncpus=2", "excl", true), ("1:ncpus=2", "free", true)]).0, [2]);
    assert_eq!(demand(&[("1:ncpus=8+3:ncpus=1:mem=16gb", "free", true)]).0, [3]);
    assert_eq!(demand(&[("2:ncpus=8", "pack", true)]).1, "never");
}

#[test]
fn a_job_stays_in_one_group_and_groups_share_the_quota() {
    let three = ("3:ncpus=8", "scatter:excl", false);
    assert_eq!(demand(&[three, three, three]), (vec![3, 3], "ready ready no_capacity".to_owned()));
    assert_eq!(demand(&[("8:ncpus=8", "free", true), three]), (vec![8], "ready no_capacity".to_owned()));
    cluster(&[three; 5])
        .run("why --tasks q.json --pool b.json")
        .says(0, &["3 jobs (2, 3, 4) cannot start now, no capacity left"]);
}

#[test]
fn a_mistyped_string_leads_to_the_bucket_that_was_meant() {
    let desk = Desk::of("tests/cases/contradictory-job")
        .with("q", "Job Id: 1\njob_state = Q\nResource_List.select = 1:slot_type=viz3D");
    desk.run("why --tasks q --pool buckets.txt").says(1, &["closest: viz3d", "ask for slot_type=viz3d"]);
}

#[test]
fn a_paste_with_empty_lines_a_prompt_or_a_repeat_reads_the_same() {
    let job = "Job Id: 1\n\njob_state = Q\n\nResource_List.select = 1:ncpus=4:mpiprocs=4:ompthreads=1:mem=1gw:slot_ty\n\npe=viz3d\nuser@head:~$\n";
    let ran =
        Desk::of("tests/cases/contradictory-job").with("q", job.repeat(2)).run("why --tasks q --pool buckets.txt");
    assert!(!ran.says(0, &["job 1 can run on viz3d", "demand: 1 node", "counted once"]).out.contains("not judged"));
}

#[test]
fn what_cannot_be_judged_is_named() {
    cluster(&[("1:licence=3", "free", true)])
        .run("why --tasks q.json --pool b.json")
        .says(0, &["not judged", "licence=3"]);
    let desk = Desk::new().with("t.csv", "id,submit,memory\nbig,0,64GB");
    desk.run("why --tasks t.csv").says(0, &["not judged", "mem=64gb"]);
    desk.run("why --tasks t.csv --node-memory 32GB").says(1, &["a node has 32gb"]);
    assert_eq!(desk.run("eval -e 'n = $PendingTasks' --tasks t.csv --node-memory 32GB").variables(), "n=0");
}

#[test]
fn only_queued_jobs_are_demand_and_an_array_counts_its_members() {
    let job = |id: &str, state: &str, more: &str| {
        format!(
            "Job Id: {id}.head\n    job_state = {state}\n    Resource_List.ungrouped = true\n    Resource_List.ncpus \
             = 8\n{more}\n"
        )
    };
    let text = job("1", "R", "") + &job("2", "H", "") + &job("3[]", "B", "    array_indices_remaining = 4-6\n");
    cluster(&[])
        .with("q.txt", text)
        .run("why --tasks q.txt --pool b.json")
        .says(0, &["3 jobs (3[4], 3[5], 3[6])", "demand: 3 nodes", "1 held, 1 running"]);
}
