//! A small pool manager whose nodes are real processes, on a clock that runs 3,000 times as fast.
//!
//! Run it with `cargo run --example pool_manager`. Each worker is this program again, started
//! with `--worker`: it boots, and then runs the tasks that arrive on its standard input.

use std::collections::{BTreeMap, VecDeque};
use std::error::Error;
use std::io::{BufRead, BufReader, Write};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, Receiver, Sender};
use std::time::{Duration, Instant};

use chrono::{DateTime, TimeDelta, Utc};
use poolcast::{Action, Autoscaler, Formula, Needs, NodeKind, Order, Pool, TaskResult};

const SPEED: u32 = 3_000;
const BOOT_TIME: Duration = Duration::from_mins(2);
const RUN_TIME: Duration = Duration::from_mins(6);
const TASKS: usize = 12;
const FORMULA: &str = "$TargetDedicatedNodes = min(3, max(0, $PendingTasks.GetSample(1)));
                       $NodeDeallocationOption = taskcompletion;";

type Outcome<T = ()> = Result<T, Box<dyn Error>>;

/// A worker's name, and what it said.
type Line = (String, String);

fn main() -> Outcome {
    if std::env::args().any(|argument| argument == "--worker") { work() } else { manage() }
}

/// A worker says `ready`, and then the id of each task that it finishes.
fn work() -> Outcome {
    std::thread::sleep(BOOT_TIME / SPEED);
    println!("ready");
    for task in std::io::stdin().lines() {
        std::thread::sleep(RUN_TIME / SPEED);
        println!("{}", task?);
    }
    Ok(())
}

fn manage() -> Outcome {
    let mut manager = Manager::new()?;
    manager.submit("oversized", &Needs::slots(8))?;
    for number in 1..=TASKS {
        manager.submit(&format!("task-{number}"), &Needs::slots(1))?;
    }
    manager.run_until(|manager| manager.finished >= TASKS / 2)?;

    let saved = serde_json::to_string(&manager.autoscaler)?;
    manager.autoscaler = serde_json::from_str(&saved)?;
    manager.log("restarted the autoscaler from its saved state");

    manager.run_until(|manager| manager.finished == TASKS && manager.workers.is_empty())?;
    manager.log(&format!("{} tasks finished, {} workers left", manager.finished, manager.workers.len()));
    Ok(())
}

struct Worker {
    process: Child,
    is_ready: bool,
    is_draining: bool,
    task: Option<String>,
}

struct Manager {
    autoscaler: Autoscaler,
    began: (Instant, DateTime<Utc>),
    queue: VecDeque<String>,
    workers: BTreeMap<String, Worker>,
    started_workers: usize,
    finished: usize,
    lines: (Sender<Line>, Receiver<Line>),
}

impl Manager {
    fn new() -> Outcome<Self> {
        let start: DateTime<Utc> = "2026-03-02T09:00:00Z".parse()?;
        let mut pool = Pool::default();
        pool.interval = Duration::from_mins(5);
        Ok(Self {
            autoscaler: Autoscaler::new(Formula::compile(FORMULA)?, pool, start)?,
            began: (Instant::now(), start),
            queue: VecDeque::new(),
            workers: BTreeMap::new(),
            started_workers: 0,
            finished: 0,
            lines: mpsc::channel(),
        })
    }

    fn now(&self) -> DateTime<Utc> {
        self.began.1 + self.began.0.elapsed() * SPEED
    }

    fn log(&self, message: &str) {
        println!("{} {message}", self.now().format("%H:%M:%S"));
    }

    fn submit(&mut self, task: &str, needs: &Needs) -> Outcome {
        match self.autoscaler.vet(needs) {
            Err(conflict) => self.log(&format!("refused {task}: {conflict}")),
            Ok(()) => {
                self.autoscaler.task_queued(self.now(), task.to_owned(), needs)?;
                self.queue.push_back(task.to_owned());
            }
        }
        Ok(())
    }

    /// The whole loop: poll, obey, place tasks, and sleep until an event or the next call.
    fn run_until(&mut self, is_done: impl Fn(&Self) -> bool) -> Outcome {
        while !is_done(self) {
            let step = self.autoscaler.poll(self.now())?;
            if let Some(error) = step.evaluation.and_then(|evaluation| evaluation.error) {
                self.log(&format!("the formula failed, and the targets stand: {error}"));
            }
            step.actions.into_iter().try_for_each(|action| self.obey(action))?;
            self.place_tasks()?;
            let wait = (self.autoscaler.next_call() - self.now()).max(TimeDelta::zero()).to_std()?;
            if let Ok((worker, line)) = self.lines.1.recv_timeout(wait / SPEED) {
                self.hear(&worker, &line)?;
            }
        }
        Ok(())
    }

    fn obey(&mut self, Action { order, reason, .. }: Action) -> Outcome {
        self.log(&format!("{order:?}, because {reason}"));
        match order {
            Order::AddNodes(kind, count) => (0..count).try_for_each(|_| self.start_worker(kind))?,
            Order::DrainNode(name) => self.workers.get_mut(&name).ok_or("no such worker")?.is_draining = true,
            Order::DeleteNode(name) => {
                let mut process = self.workers.remove(&name).ok_or("no such worker")?.process;
                process.kill()?;
                process.wait()?;
            }
            // This formula never kills a task, and this pool keeps no stopped nodes.
            other => return Err(format!("this manager cannot carry out {other:?}").into()),
        }
        Ok(())
    }

    fn start_worker(&mut self, kind: NodeKind) -> Outcome {
        self.started_workers += 1;
        let name = format!("worker-{}", self.started_workers);
        let mut process = Command::new(std::env::current_exe()?)
            .arg("--worker")
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()?;
        let (output, sender, speaker) = (process.stdout.take().ok_or("no pipe")?, self.lines.0.clone(), name.clone());
        std::thread::spawn(move || {
            BufReader::new(output)
                .lines()
                .map_while(Result::ok)
                .try_for_each(|line| sender.send((speaker.clone(), line)))
        });
        self.log(&format!("started {name} as process {}", process.id()));
        self.autoscaler.node_requested(self.now(), name.clone(), kind)?;
        self.workers.insert(name, Worker { process, is_ready: false, is_draining: false, task: None });
        Ok(())
    }

    fn hear(&mut self, name: &String, line: &str) -> Outcome {
        let now = self.now();
        // A worker that was deleted while it booted may have had a last word.
        let Some(worker) = self.workers.get_mut(name) else { return Ok(()) };
        match worker.task.take_if(|task| task == line) {
            Some(task) => {
                self.autoscaler.task_finished(now, &task, TaskResult::Succeeded)?;
                self.finished += 1;
            }
            None => {
                self.autoscaler.node_ready(now, name)?;
                worker.is_ready = true;
            }
        }
        Ok(())
    }

    fn place_tasks(&mut self) -> Outcome {
        let now = self.now();
        for (name, worker) in self
            .workers
            .iter_mut()
            .filter(|(_, worker)| worker.is_ready && !worker.is_draining && worker.task.is_none())
        {
            let Some(task) = self.queue.pop_front() else { break };
            writeln!(worker.process.stdin.as_mut().ok_or("no pipe")?, "{task}")?;
            self.autoscaler.task_started(now, &task, std::slice::from_ref(name))?;
            worker.task = Some(task);
        }
        Ok(())
    }
}
