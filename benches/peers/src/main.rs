//! Times one evaluation in poolcast and its peers, simulation, inference and `sync`. `run.py` prints the results.
//!
//! Each line of output is a name and a number of nanoseconds, separated by a tab.

mod engines;
mod sync;

use std::hint::black_box;
use std::time::{Duration, Instant};

use poolcast::input::read_tasks;
use poolcast::sim::{Arrivals, Simulation};
use poolcast::{Formula, Pool, Workload};

use engines::{Engine, FORMULA, Outcome, SAMPLES};

const ROUNDS: usize = 101;

fn main() -> Outcome<()> {
    for window in [10, 120] {
        let mut engines = engines::all(window)?;
        let answers: Vec<Vec<u32>> = engines.iter_mut().map(|(_, engine)| answers(engine)).collect();
        if let Some(wrong) = answers.iter().position(|answer| *answer != answers[0]) {
            return Err(format!("{} disagrees with poolcast", engines[wrong].0).into());
        }
        // The engines take turns, so that a noisy moment hits all alike.
        let mut times = vec![Vec::new(); engines.len()];
        for _ in 0..ROUNDS {
            engines.iter_mut().zip(&mut times).for_each(|((_, engine), times)| {
                times.push(time(|| (0..5).for_each(|_| drop(black_box(self::answers(engine))))))
            });
        }
        for ((name, _), times) in engines.iter().zip(times) {
            println!("{name} {window}\t{}", fastest(times) / (5 * SAMPLES) as f64);
        }
    }
    let mut pool = Pool::default();
    pool.interval = Duration::from_mins(5);
    // The SimPy model starts with a new pool.
    pool.age = Some(Duration::ZERO);
    let text = std::fs::read_to_string(std::env::args().nth(1).ok_or("give a tasks file")?)?;
    let (workload, formula) = (Workload::new(read_tasks(&text, &pool)?.value)?, Formula::compile(FORMULA)?);
    let simulation = Simulation::new(&workload, pool);
    println!(
        "simulation\t{}",
        fastest((0..ROUNDS).map(|_| time(|| drop(black_box(simulation.run(&formula))))).collect())
    );
    print_inference(&formula)?;
    sync::print_times()
}

/// Inferring a trace's links, and then simulating it.
fn print_inference(formula: &Formula) -> Outcome<()> {
    let text = std::fs::read_to_string(std::env::args().nth(2).ok_or("give a Nextflow trace too")?)?;
    let workload = Workload::new(read_tasks(&text, &Pool::default())?.value)?;
    let infer = || Simulation::new(&workload, Pool::default());
    println!("inference\t{}", fastest((0..5).map(|_| time(|| drop(black_box(infer())))).collect()));
    let recorded = infer().arrivals(Arrivals::Recorded);
    println!("pipeline\t{}", fastest((0..5).map(|_| time(|| drop(black_box(recorded.run(formula))))).collect()));
    Ok(())
}

/// The target at each sample time, each fed into the next.
fn answers(engine: &mut Engine) -> Vec<u32> {
    let mut target = 0;
    let next = |newest: usize| {
        target = engine(newest, target);
        target
    };
    (0..SAMPLES).map(next).collect()
}

fn time(work: impl FnOnce()) -> Duration {
    let start = Instant::now();
    work();
    start.elapsed()
}

/// Noise only ever adds time.
fn fastest(times: Vec<Duration>) -> f64 {
    times.into_iter().min().unwrap_or_default().as_nanos() as f64
}
