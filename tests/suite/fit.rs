//! Conflicts and changes, against a fit test written here.

use poolcast::input::read_tasks;
use poolcast::{Bucket, Needs, Pool, Quantity, Requirement};

use crate::support::Dice;

fn meets(bucket: &Bucket, requirement: &Requirement) -> bool {
    let ungrouped = Quantity::Flag(bucket.placement_group.is_none());
    match (requirement.value(), bucket.resources.get(requirement.resource()).unwrap_or(&ungrouped)) {
        (Quantity::Count(needed), Quantity::Count(offered)) => needed <= offered,
        (Quantity::Size(needed), Quantity::Size(offered)) => needed <= offered,
        (needed, offered) => needed == offered,
    }
}

fn random_pool(dice: &mut Dice) -> Pool {
    let mut pool = Pool::default();
    for number in 0..=dice.below(6) {
        let mut bucket = Bucket::default();
        (bucket.node_array, bucket.placement_group) =
            (format!("array{number}"), dice.one_in(2).then(|| "group".to_owned()));
        let resources = [
            ("ncpus", Quantity::Count(dice.pick(&[2.0, 8.0, 32.0]))),
            ("ngpus", Quantity::Count(dice.pick(&[0.0, 0.0, 2.0]))),
            ("mem", Quantity::Size(dice.pick(&[4, 64]) << 30)),
            ("slot_type", Quantity::Text(dice.pick(&["a", "b", "c"]).to_owned())),
            ("fast", Quantity::Flag(dice.one_in(2))),
        ];
        bucket.resources.extend(resources.map(|(name, value)| (name.to_owned(), value)));
        pool.buckets.push(bucket);
    }
    pool
}

fn random_job(dice: &mut Dice, pool: &Pool) -> Needs {
    let choices: [(&str, &[&str]); 6] = [
        ("ncpus", &["1", "8", "64"]),
        ("ngpus", &["1"]),
        ("mem", &["2gb", "32gb"]),
        ("slot_type", &["a", "b"]),
        ("fast", &["true", "false"]),
        ("ungrouped", &["true", "false"]),
    ];
    let settings = |dice: &mut Dice| {
        choices
            .iter()
            .filter_map(|(name, values)| Some((*name, dice.pick(values))).filter(|_| dice.one_in(3)))
            .collect::<Vec<_>>()
    };
    let chunk = |dice: &mut Dice| {
        settings(dice)
            .iter()
            .fold((1 + dice.below(2)).to_string(), |chunk, (name, value)| format!("{chunk}:{name}={value}"))
    };
    let select: Vec<String> = (0..=dice.below(2)).map(|_| chunk(dice)).collect();
    let job_wide: String =
        settings(dice).iter().map(|(name, value)| format!("Resource_List.{name} = {value}\n")).collect();
    let place = dice.pick(&["scatter", "free", "pack", "group=host"]);
    let text = format!(
        "Job Id: 1\njob_state = Q\nResource_List.select = {}\nResource_List.place = {place}\n{job_wide}",
        select.join("+")
    );
    read_tasks(&text, pool).unwrap().value[0].needs().clone()
}

#[test]
fn a_conflict_is_real_and_minimal_and_each_change_makes_the_task_fit() {
    let mut sizes = [0; 8];
    for seed in 0..4_000 {
        let mut dice = Dice::new(seed);
        let pool = random_pool(&mut dice);
        let needs = random_job(&mut dice, &pool);
        let Some(conflict) = pool.fit(&needs).conflict else {
            assert_eq!(pool.demand([&needs]).is_placed, [true], "seed {seed}: {needs:?}");
            continue;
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
        assert!(!fits_without(usize::MAX) && (0..requirements.len()).all(fits_without), "seed {seed}: {conflict}");
        assert!(!conflict.changes().is_empty(), "seed {seed}: {conflict}\n{needs:?}");
        for change in conflict.changes() {
            assert!(pool.fit(change.needs()).conflict.is_none(), "seed {seed}: {change}");
        }
        sizes[requirements.len()] += 1;
    }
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
