//! The logic of `pending.formula` in each engine, compiled once.
//!
//! The peers get an easier job than poolcast: a gapless array and the index of the newest sample,
//! where poolcast gets a time. Those without loops call Rust for the window.

use std::sync::LazyLock;

use chrono::{DateTime, TimeDelta, Utc};
use fasteval::{Compiler, Evaler};
use poolcast::{Formula, History, Metric, Targets};

pub type Outcome<T> = Result<T, Box<dyn std::error::Error>>;
/// From the index of the newest sample and the existing target to the new target.
pub type Engine = Box<dyn FnMut(usize, u32) -> u32>;

pub const FORMULA: &str = include_str!("../pending.formula");
pub const SAMPLES: usize = 2_880;
/// What an engine answers when it fails, which no other will agree with.
const FAILED: u32 = u32::MAX;

static LOAD: LazyLock<Vec<f64>> = LazyLock::new(|| {
    (0..SAMPLES).map(|index| if index / 200 % 4 == 3 { 0.0 } else { (index * 7 % 31) as f64 }).collect()
});

fn seen(newest: usize, window: usize) -> f64 {
    100.0 * (newest + 1).min(window) as f64 / window as f64
}

fn mean(newest: usize, window: usize) -> f64 {
    let samples = &LOAD[(newest + 1).saturating_sub(window)..=newest];
    samples.iter().sum::<f64>() / samples.len() as f64
}

pub fn all(window: usize) -> Outcome<Vec<(&'static str, Engine)>> {
    Ok(vec![
        ("poolcast", poolcast(window)?),
        ("LuaJIT", lua(window)?),
        ("fasteval", fasteval(window)?),
        ("cel", cel(window)?),
        ("rhai", rhai(window)?),
        ("Rust, scanning", by_hand(window, mean)),
        ("Rust, running sums", with_running_sums(window)),
    ])
}

fn poolcast(window: usize) -> Outcome<Engine> {
    let times: Vec<DateTime<Utc>> =
        (0..SAMPLES as i64).map(|index| DateTime::UNIX_EPOCH + TimeDelta::seconds(30 * index)).collect();
    let mut history = History::new();
    times.iter().zip(LOAD.iter()).try_for_each(|(&time, &load)| history.record(Metric::PendingTasks, time, load))?;
    let mut evaluator = Formula::compile(&FORMULA.replace("* 5", &format!("* {}", window / 2)))?.evaluator();
    Ok(Box::new(move |newest, existing| {
        evaluator
            .evaluate(&history, times[newest], Targets::new(existing, 0))
            .map_or(FAILED, |outcome| outcome.targets().dedicated)
    }))
}

fn lua(window: usize) -> Outcome<Engine> {
    let lua = mlua::Lua::new();
    let script = "local load, window = ...
        local min, max, floor = math.min, math.max, math.floor
        return function(newest, existing)
            local present = min(newest, window)
            local tasks = max(0, load[newest])
            if 100 * present / window >= 70 then
                local sum = 0
                for index = newest - present + 1, newest do sum = sum + load[index] end
                tasks = max(tasks, sum / present)
            end
            return floor(min(20, tasks > 0 and tasks or existing / 2))
        end";
    let function: mlua::Function = lua.load(script).call((LOAD.clone(), window))?;
    Ok(Box::new(move |newest, existing| {
        let _alive = &lua;
        function.call((newest + 1, existing)).unwrap_or(FAILED)
    }))
}

/// It has neither variables nor branches, so the logic is two expressions, with `&&` and `||` to choose.
fn fasteval(window: usize) -> Outcome<Engine> {
    let compile = |text: &str| -> Outcome<_> {
        let mut slab = fasteval::Slab::new();
        let instruction =
            fasteval::Parser::new().parse(text, &mut slab.ps)?.from(&slab.ps).compile(&slab.ps, &mut slab.cs);
        Ok((instruction, slab))
    };
    let (load, target) = (compile("max(0, latest, seen >= 70 && mean)")?, compile("min(20, tasks || existing / 2)")?);
    Ok(Box::new(move |newest, existing| {
        let tasks = std::cell::Cell::new(0.0);
        let mut names = |name: &str, _: Vec<f64>| match name {
            "latest" => Some(LOAD[newest]),
            "seen" => Some(seen(newest, window)),
            "mean" => Some(mean(newest, window)),
            "tasks" => Some(tasks.get()),
            _ => Some(existing.into()),
        };
        let result = load
            .0
            .eval(&load.1, &mut names)
            .map(|value| tasks.set(value))
            .and_then(|()| target.0.eval(&target.1, &mut names));
        result.map_or(FAILED, |target| target as u32)
    }))
}

fn cel(window: usize) -> Outcome<Engine> {
    let load = cel::Program::compile("seen(newest) < 70.0 ? latest : higher(latest, mean(newest))")?;
    let target = cel::Program::compile("tasks > 20.0 ? 20.0 : tasks > 0.0 ? tasks : existing / 2.0")?;
    let mut context = cel::Context::default();
    context.add_function("seen", move |newest: i64| seen(newest as usize, window))?;
    context.add_function("mean", move |newest: i64| mean(newest as usize, window))?;
    context.add_function("higher", |first: f64, second: f64| first.max(second))?;
    Ok(Box::new(move |newest, existing| {
        context.add_variable_from_value("newest", newest as i64);
        context.add_variable_from_value("latest", LOAD[newest].max(0.0));
        context.add_variable_from_value("existing", f64::from(existing));
        let Ok(tasks) = load.execute(&context) else { return FAILED };
        context.add_variable_from_value("tasks", tasks);
        if let Ok(cel::Value::Float(target)) = target.execute(&context) { target as u32 } else { FAILED }
    }))
}

fn rhai(window: usize) -> Outcome<Engine> {
    let mut engine = rhai::Engine::new();
    engine.register_fn("seen", move |newest: i64| seen(newest as usize, window));
    engine.register_fn("mean", move |newest: i64| mean(newest as usize, window));
    engine.register_fn("sample", |newest: i64| LOAD[newest as usize]);
    let script = "let latest = max(0.0, sample(newest));
        let tasks = if seen(newest) < 70.0 { latest } else { max(latest, mean(newest)) };
        min(20.0, if tasks > 0.0 { tasks } else { existing / 2.0 })";
    let (program, mut scope) = (engine.compile(script)?, rhai::Scope::new());
    Ok(Box::new(move |newest, existing| {
        scope.clear().push("newest", newest as i64).push("existing", f64::from(existing));
        engine.eval_ast_with_scope::<f64>(&mut scope, &program).map_or(FAILED, |target| target as u32)
    }))
}

fn by_hand(window: usize, mean: impl Fn(usize, usize) -> f64 + 'static) -> Engine {
    Box::new(move |newest, existing| {
        let latest = LOAD[newest].max(0.0);
        let tasks = if seen(newest, window) < 70.0 { latest } else { latest.max(mean(newest, window)) };
        (if tasks > 0.0 { tasks } else { f64::from(existing) / 2.0 }).min(20.0) as u32
    })
}

fn with_running_sums(window: usize) -> Engine {
    let sums: Vec<f64> = (0..=SAMPLES).map(|end| LOAD[..end].iter().sum()).collect();
    by_hand(window, move |newest, window| {
        let first = (newest + 1).saturating_sub(window);
        (sums[newest + 1] - sums[first]) / (newest + 1 - first) as f64
    })
}
