//! Conflicts and changes, against a fit test written here.

use std::cell::RefCell;

use poolcast::input::read_tasks;
use poolcast::{Bucket, Needs, Pool, Quantity, Requirement};

use proptest::prelude::*;

use crate::support::{for_all, one_of};

fn meets(bucket: &Bucket, requirement: &Requirement) -> bool {
    let ungrouped = Quantity::Flag(bucket.placement_group.is_none());
    match (requirement.value(), bucket.resources.get(requirement.resource()).unwrap_or(&ungrouped)) {
        (Quantity::Count(needed), Quantity::Count(offered)) => needed <= offered,
        (Quantity::Size(needed), Quantity::Size(offered)) => needed <= offered,
        (needed, offered) => needed == offered,
    }
}

fn buckets() -> impl Strategy<Value = Bucket> {
    let (cpus, gpus, memory) = (one_of(&[2.0, 8.0, 32.0]), one_of(&[0.0, 0.0, 2.0]), one_of(&[4_u64, 64]));
    (cpus, gpus, memory, one_of(&["a", "b", "c"]), any::<[bool; 2]>()).prop_map(
        |(cpus, gpus, memory, slot_type, [is_fast, is_grouped])| {
            let mut bucket = Bucket::default();
            bucket.placement_group = is_grouped.then(|| "group".to_owned());
            let resources = [
                ("ncpus", Quantity::Count(cpus)),
                ("ngpus", Quantity::Count(gpus)),
                ("mem", Quantity::Size(memory << 30)),
                ("slot_type", Quantity::Text(slot_type.to_owned())),
                ("fast", Quantity::Flag(is_fast)),
            ];
            bucket.resources.extend(resources.map(|(name, value)| (name.to_owned(), value)));
            bucket
        },
    )
}

/// Some resources, each as `name=value`.
fn settings() -> impl Strategy<Value = Vec<&'static str>> {
    let choices: [&[&str]; 6] = [
        &["ncpus=1", "ncpus=8", "ncpus=64"],
        &["ngpus=1"],
        &["mem=2gb", "mem=32gb"],
        &["slot_type=a", "slot_type=b"],
        &["fast=true", "fast=false"],
        &["ungrouped=true", "ungrouped=false"],
    ];
    let drawn = choices.map(|values| prop::option::weighted(0.33, one_of(values)));
    drawn.prop_map(|settings| settings.into_iter().flatten().collect())
}

/// One job, as `qstat -f` prints it.
fn jobs() -> impl Strategy<Value = String> {
    let chunk =
        (one_of(&["1", "2"]), settings()).prop_map(|(count, settings)| [vec![count], settings].concat().join(":"));
    let place = one_of(&["scatter", "free", "pack", "group=host"]);
    (prop::collection::vec(chunk, 1..3), place, settings()).prop_map(|(chunks, place, job_wide)| {
        let job_wide: String =
            job_wide.iter().map(|setting| format!("Resource_List.{}\n", setting.replace('=', " = "))).collect();
        let select = chunks.join("+");
        format!("Job Id: 1\njob_state = Q\nResource_List.select = {select}\nResource_List.place = {place}\n{job_wide}")
    })
}

#[test]
fn a_conflict_is_real_and_minimal_and_each_change_makes_the_task_fit() {
    let sizes = RefCell::new([0; 8]);
    for_all(4_000, (prop::collection::vec(buckets(), 1..7), jobs()), |(buckets, job)| {
        let mut pool = Pool::default();
        for (number, mut bucket) in buckets.into_iter().enumerate() {
            bucket.node_array = format!("array{number}");
            pool.buckets.push(bucket);
        }
        let needs = read_tasks(&job, &pool).unwrap().value[0].needs().clone();
        let Some(conflict) = pool.fit(&needs).conflict else {
            return assert_eq!(pool.demand([&needs]).is_placed, [true]);
        };
        let requirements = conflict.requirements();
        let fits_without = |dropped: usize| {
            pool.buckets.iter().any(|bucket| {
                requirements
                    .iter()
                    .enumerate()
                    .all(|(index, requirement)| index == dropped || meets(bucket, requirement))
            })
        };
        assert!(!fits_without(usize::MAX) && (0..requirements.len()).all(fits_without), " {conflict}");
        assert!(!conflict.changes().is_empty(), " {conflict}\n{needs:?}");
        for change in conflict.changes() {
            assert!(pool.fit(change.needs()).conflict.is_none(), " {change}");
        }
        sizes.borrow_mut()[requirements.len()] += 1;
    });
    let sizes = sizes.into_inner();
    assert!(sizes[1] > 500 && sizes[2] > 200 && sizes[3] > 0, "{sizes:?}");
}

#[test]
fn batch_refuses_several_instances_on_shared_or_unconnected_nodes() {
    let (mut pool, needs) = (Pool::default(), Needs::slots(1).instances(2));
    assert!(pool.fit(&needs).conflict.is_none());
    pool.inter_node_communication = false;
    assert!(pool.fit(&needs).conflict.unwrap().to_string().contains("communication is off"));
    (pool.inter_node_communication, pool.slots) = (true, 2);
    assert!(pool.fit(&needs).conflict.unwrap().to_string().contains("these have 2"));
}

#[test]
fn demand_packs_slots_onto_shared_nodes() {
    let mut pool = Pool::default();
    pool.slots = 4;
    // 3 + 1, 3, and 2 + 2; the task of 8 fits nowhere.
    let demand = pool.demand(&[3, 3, 2, 1, 2, 8].map(Needs::slots));
    assert_eq!((demand.nodes, demand.is_placed), (vec![3], vec![true, true, true, true, true, false]));
}
