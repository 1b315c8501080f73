//! The loop that executes instructions.

use super::fault::Fault;
use super::vectors::Vector;
use crate::base::chance::Chance;
use crate::base::time::Ticks;
use crate::formula::builtins::lists::{greater, lesser};
use crate::formula::builtins::operators::{scale, shift, truth};
use crate::formula::program::{Bound, Exit, NOW, Op, Program, Register, Step};
use crate::formula::{DeallocationOption, NodeKind, Targets};
use crate::metrics::{History, Metric, PERIOD};

/// Everything that a run writes, kept between runs for its capacity.
#[derive(Clone, Debug)]
pub(super) struct Scratch {
    registers: Box<[u64]>,
    pub(super) elements: Vec<f64>,
    pub(super) elements_made: usize,
    pub(super) elements_read: usize,
    pub(super) first_empty: Option<usize>,
    pub(super) empty_value: f64,
    pub(super) trace: Vec<(Step, usize)>,
    pub(super) delay: Ticks,
    pub(super) seed: u64,
    pub(super) runs: u64,
}

/// A span of time, open at its older end, and the samples that it holds.
pub(super) struct Sampled {
    pub(super) after: Ticks,
    pub(super) through: Ticks,
    pub(super) samples: std::ops::Range<usize>,
}

impl Sampled {
    #[inline]
    pub(super) fn expected(&self) -> u64 {
        (self.through.abs_diff(self.after) / PERIOD as u64).max(1)
    }

    #[inline]
    pub(super) fn percent(&self) -> f64 {
        let (present, expected) = (self.samples.len() as u64, self.expected());
        if present >= expected { 100.0 } else { 100.0 * present as f64 / expected as f64 }
    }
}

impl Scratch {
    pub(super) fn new(program: &Program) -> Self {
        Self {
            registers: program.registers.as_slice().into(),
            elements: Vec::new(),
            elements_made: 0,
            elements_read: 0,
            first_empty: None,
            empty_value: f64::NAN,
            trace: Vec::new(),
            delay: 0,
            seed: 0,
            runs: 0,
        }
    }

    #[inline]
    pub(super) fn bits(&self, register: Register) -> u64 {
        self.registers[usize::from(register)]
    }

    #[inline]
    pub(super) fn double(&self, register: Register) -> f64 {
        f64::from_bits(self.bits(register))
    }

    #[inline]
    pub(super) fn ticks(&self, register: Register) -> Ticks {
        self.bits(register) as Ticks
    }

    #[inline]
    pub(super) fn vector(&self, register: Register) -> Vector {
        Vector(self.bits(register))
    }

    /// The time of the newest sample that has arrived.
    #[inline]
    pub(super) fn visible(&self) -> Ticks {
        self.ticks(NOW) - self.delay
    }

    #[inline]
    pub(super) fn window(&self, history: &History, metric: Metric, bounds: [Bound; 2]) -> Sampled {
        let [first, second] = bounds.map(|bound| match bound.is_age {
            true => self.ticks(NOW).saturating_sub(self.ticks(bound.register)),
            false => self.ticks(bound.register),
        });
        let (after, through) = (first.min(second), first.max(second));
        Sampled { after, through, samples: history.series(metric).between(after, through.min(self.visible())) }
    }
}

/// What a successful run decided.
#[derive(Clone, Copy, Debug)]
pub(super) struct Ending {
    pub(super) exit: Exit,
    pub(super) targets: Targets,
}

pub(super) struct Machine<'a> {
    pub(super) program: &'a Program,
    pub(super) scratch: &'a mut Scratch,
    pub(super) history: &'a History,
    /// The instruction that is running.
    pub(super) address: usize,
}

impl<'a> Machine<'a> {
    #[inline]
    pub(super) fn start(
        program: &'a Program,
        scratch: &'a mut Scratch,
        history: &'a History,
        now: Ticks,
        existing: Targets,
    ) -> Self {
        let targets = NodeKind::BOTH.map(|kind| f64::from(existing.of(kind)).to_bits());
        scratch.registers[..=NOW.into()].copy_from_slice(&[targets[0], targets[1], now as u64]);
        scratch.elements.clear();
        scratch.trace.clear();
        (scratch.elements_made, scratch.elements_read, scratch.first_empty) = (0, 0, None);
        scratch.runs = scratch.runs.wrapping_add(1);
        Self { program, scratch, history, address: 0 }
    }

    #[inline]
    pub(super) fn run(mut self) -> Result<Ending, (Fault, usize)> {
        self.execute().map_err(|fault| (fault, self.address))
    }

    #[inline]
    fn execute(&mut self) -> Result<Ending, Fault> {
        let mut chance = None;
        loop {
            let s = &*self.scratch;
            let (to, bits) = match self.program.ops[self.address] {
                Op::Add { to, left, right } => (to, (s.double(left) + s.double(right)).to_bits()),
                Op::Subtract { to, left, right } => (to, (s.double(left) - s.double(right)).to_bits()),
                Op::Multiply { to, left, right } => (to, (s.double(left) * s.double(right)).to_bits()),
                Op::Divide { to, left, right } => (to, (s.double(left) / s.double(right)).to_bits()),
                Op::Lesser { to, left, right } => (to, lesser(s.double(left), s.double(right)).to_bits()),
                Op::Greater { to, left, right } => (to, greater(s.double(left), s.double(right)).to_bits()),
                Op::Negate { to, from } => (to, (-s.double(from)).to_bits()),
                Op::Unary { function, to, from } => (to, function.apply(s.double(from)).to_bits()),
                Op::Truth { negated, to, from } => (to, truth((s.double(from) == 0.0) == negated).to_bits()),
                Op::Compare { operator, to, left, right } => {
                    (to, truth(operator.holds(s.double(left), s.double(right))).to_bits())
                }
                Op::CompareIntegers { operator, to, left, right } => {
                    (to, truth(operator.holds(s.ticks(left), s.ticks(right))).to_bits())
                }
                Op::Move { to, from } => (to, s.bits(from)),
                Op::MoveAndJump { to, from, next } => {
                    self.address = usize::from(next) - 1;
                    (to, s.bits(from))
                }
                Op::JumpIf { condition, is, next } => {
                    self.jump((s.double(condition) != 0.0) == is, next);
                    continue;
                }
                Op::JumpUnless { operator, left, right, next } => {
                    self.jump(!operator.holds(s.double(left), s.double(right)), next);
                    continue;
                }

                Op::Scale { operator, to, length, factor } => {
                    (to, scale(operator, s.ticks(length), s.double(factor)).ok_or(Fault::TimeOverflow)? as u64)
                }
                Op::Shift { operator, gives_timestamp, to, left, right } => (
                    to,
                    shift(operator, s.ticks(left), s.ticks(right), gives_timestamp).ok_or(Fault::TimeOverflow)? as u64,
                ),
                Op::NegateInterval { to, from } => (to, -s.ticks(from) as u64),
                Op::Field { field, to, from } => (to, field.of(s.ticks(from)).to_bits()),
                Op::ParseTime { to, from } => (to, self.time(s.bits(from) as usize)? as u64),
                Op::CheckOption { from } => {
                    let word = s.bits(from) as usize;
                    self.program.words[word].option.ok_or(Fault::BadOption(word))?;
                    (from, s.bits(from))
                }
                Op::Random { to } => (to, chance.get_or_insert_with(|| Chance::new(s.seed, s.runs)).unit().to_bits()),

                Op::Aggregate { function, to, list } => {
                    (to, self.aggregate(function, self.program.list(list))?.to_bits())
                }
                Op::AggregateVector { function, to, from } => (to, self.aggregate_vector(function, from)?.to_bits()),
                Op::Extend { is_max, to, first, vector } => (to, self.extend(is_max, first, vector)?.to_bits()),
                Op::Collect { function, to, list } => (to, self.collect(function, self.program.list(list))?.0),
                Op::Wrap { to, from } => (to, self.wrap(from)?.0),
                Op::Elementwise { operator, to, left, right } => (to, self.elementwise(operator, left, right)?.0),
                Op::Percentile { to, vector, percent } => (to, self.percentile(vector, s.double(percent))?.to_bits()),
                Op::Element { to, vector, index } => (to, self.element(vector, s.double(index))?.to_bits()),

                Op::Present { metric, to } => (to, self.present(metric).to_bits()),
                Op::Newest { metric, to, count } => {
                    let count =
                        Some(s.double(count)).filter(|count| *count >= 0.0).ok_or(Fault::BadCount(s.double(count)))?;
                    (to, self.view(metric, self.history.series(metric).newest(count as usize, s.visible()))?.0)
                }
                Op::Window { metric, to, bounds, demand } => {
                    let window = s.window(self.history, metric, bounds);
                    if window.percent() < s.double(demand) {
                        return Err(Fault::TooFewSamples {
                            metric,
                            wanted: s.double(demand),
                            received: window.percent(),
                        });
                    }
                    (to, self.view(metric, window.samples)?.0)
                }
                Op::Percent { metric, to, bounds } => (to, s.window(self.history, metric, bounds).percent().to_bits()),
                Op::Count { metric, to } => {
                    (to, (self.history.series(metric).count_through(s.visible()) as f64).to_bits())
                }
                Op::FirstTime { metric, to } => {
                    let first = self.history.series(metric).first_time().filter(|&first| first <= s.visible());
                    (to, first.unwrap_or(s.ticks(NOW)) as u64)
                }

                Op::Trace(step) => {
                    self.scratch.trace.push((step, self.address));
                    self.address += 1;
                    continue;
                }
                Op::Fail { problem } => return Err(Fault::Problem(problem.into())),
                Op::Exit(exit) => {
                    let targets = Targets::new(
                        self.target(exit, NodeKind::Dedicated)?,
                        self.target(exit, NodeKind::LowPriority)?,
                    );
                    return Ok(Ending { exit, targets });
                }
            };
            self.scratch.registers[usize::from(to)] = bits;
            self.address += 1;
        }
    }

    #[inline]
    fn jump(&mut self, is_taken: bool, next: u16) {
        self.address = if is_taken { next.into() } else { self.address + 1 };
    }

    fn time(&self, index: usize) -> Result<Ticks, Fault> {
        let word = &self.program.words[index];
        if word.text.is_empty() { Ok(self.scratch.ticks(NOW)) } else { word.time.ok_or(Fault::BadTime(index)) }
    }

    #[inline]
    fn present(&self, metric: Metric) -> f64 {
        let series = self.history.series(metric);
        let through = if metric.describes_nodes() { self.scratch.ticks(NOW) } else { self.scratch.visible() };
        series.present.or_else(|| series.newest_value(through)).unwrap_or(0.0)
    }

    #[inline]
    fn target(&self, exit: Exit, kind: NodeKind) -> Result<u32, Fault> {
        let value = self.scratch.double(exit.targets[kind as usize]);
        if value > f64::NEG_INFINITY && value < f64::from(i32::MAX) + 1.0 {
            Ok(value as u32)
        } else {
            Err(Fault::BadTarget { kind, value, end: exit.node.into() })
        }
    }
}

impl Ending {
    pub(super) fn option(self, program: &Program, scratch: &Scratch) -> DeallocationOption {
        program.words[scratch.bits(self.exit.option) as usize].option.unwrap_or_default()
    }
}
