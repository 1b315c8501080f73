//! Times one evaluation in poolcast and its peers, one simulation, and `sync`. `run.py` prints the results.
//!
//! Each line of output is a name and a number of nanoseconds, separated by a tab.

mod engines;
mod sync;

use std::hint::black_box;
use std::time::{Duration, Instant};

use poolcast::input::read_tasks;
use poolcast::sim::Simulation;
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
    let text = std::fs::read_to_string(std::env::args().nth(1).ok_or("give a tasks file")?)?;
    let (workload, formula) = (Workload::new(read_tasks(&text, &pool)?.value)?, Formula::compile(FORMULA)?);
    let simulation = Simulation::new(&workload, pool);
    println!(
        "simulation\t{}",
        fastest((0..ROUNDS).map(|_| time(|| drop(black_box(simulation.run(&formula))))).collect())
    );
    sync::print_times()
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
