//! The state of a run, and the instructions that need more of it than the registers.

use super::fault::Fault;
use super::in_place::{self, Sampled};
use super::vectors::Vector;
use crate::base::NodeKind;
use crate::base::chance::Chance;
use crate::base::time::{Instant, Length};
use crate::formula::builtins::operators::{scale, shift};
use crate::formula::program::{Bound, Exit, NOW, Op, Program, Register, Step};
use crate::formula::{DeallocationOption, Targets};
use crate::metrics::{History, Metric};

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
    pub(super) delay: Length,
    pub(super) seed: u64,
    pub(super) runs: u64,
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
            delay: Length::ZERO,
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
    pub(super) fn ticks(&self, register: Register) -> i64 {
        self.bits(register) as i64
    }

    pub(super) fn instant(&self, register: Register) -> Instant {
        Instant::from_ticks(self.ticks(register))
    }

    pub(super) fn length(&self, register: Register) -> Length {
        Length::from_ticks(self.ticks(register))
    }

    #[inline]
    pub(super) fn vector(&self, register: Register) -> Vector {
        Vector(self.bits(register))
    }

    /// The time of the newest sample that has arrived.
    #[inline]
    pub(super) fn visible(&self) -> Instant {
        self.instant(NOW) - self.delay
    }

    pub(super) fn window(&self, history: &History, metric: Metric, bounds: [Bound; 2]) -> Sampled {
        Sampled::new(&self.registers, self.visible(), history.series(metric), bounds)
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
        now: Instant,
        existing: Targets,
    ) -> Self {
        let targets = NodeKind::BOTH.map(|kind| f64::from(existing.of(kind)).to_bits());
        scratch.registers[..=NOW.into()].copy_from_slice(&[targets[0], targets[1], now.ticks() as u64]);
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
            let Scratch { registers, elements_made, elements_read, delay, .. } = &mut *self.scratch;
            let counts = [elements_made, elements_read];
            in_place::run(&self.program.ops, &mut self.address, registers, self.history, *delay, counts)?;
            let s = &*self.scratch;
            let (to, bits) = match self.program.ops[self.address] {
                Op::Exit(exit) => {
                    let targets = Targets::new(
                        self.target(exit, NodeKind::Dedicated)?,
                        self.target(exit, NodeKind::LowPriority)?,
                    );
                    return Ok(Ending { exit, targets });
                }
                Op::Random { to } => (to, chance.get_or_insert_with(|| Chance::new(s.seed, s.runs)).unit().to_bits()),
                Op::Trace(step) => {
                    self.scratch.trace.push((step, self.address));
                    self.address += 1;
                    continue;
                }
                other => self.compute(other)?,
            };
            self.scratch.registers[usize::from(to)] = bits;
            self.address += 1;
        }
    }

    /// The register that an instruction writes, and its new bits.
    #[inline(never)]
    fn compute(&mut self, op: Op) -> Result<(Register, u64), Fault> {
        let s = &*self.scratch;
        Ok(match op {
            Op::Scale { operator, to, length, factor } => {
                (to, scale(operator, s.length(length), s.double(factor)).ok_or(Fault::TimeOverflow)?.ticks() as u64)
            }
            Op::Shift { operator, gives_timestamp, to, left, right } => {
                (to, shift(operator, s.ticks(left), s.ticks(right), gives_timestamp).ok_or(Fault::TimeOverflow)? as u64)
            }
            Op::NegateInterval { to, from } => (to, -s.ticks(from) as u64),
            Op::Field { field, to, from } => (to, field.of(s.instant(from)).to_bits()),
            Op::ParseTime { to, from } => (to, self.time(s.bits(from) as usize)?.ticks() as u64),
            Op::CheckOption { from } => {
                let word = s.bits(from) as usize;
                self.program.words[word].option.ok_or(Fault::BadOption(word))?;
                (from, s.bits(from))
            }
            Op::Aggregate { function, to, list } => (to, self.aggregate(function, self.program.list(list))?.to_bits()),
            Op::AggregateVector { function, to, from } => (to, self.aggregate_vector(function, from)?.to_bits()),
            Op::Extend { is_max, to, first, vector } => (to, self.extend(is_max, first, vector)?.to_bits()),
            Op::Collect { function, to, list } => (to, self.collect(function, self.program.list(list))?.0),
            Op::Wrap { to, from } => (to, self.wrap(from)?.0),
            Op::Elementwise { operator, to, left, right } => (to, self.elementwise(operator, left, right)?.0),
            Op::Percentile { to, vector, percent } => (to, self.percentile(vector, s.double(percent))?.to_bits()),
            Op::Element { to, vector, index } => (to, self.element(vector, s.double(index))?.to_bits()),
            Op::Count { metric, to } => (to, (self.history.series(metric).count_through(s.visible()) as f64).to_bits()),
            Op::FirstTime { metric, to } => {
                let first = self.history.series(metric).first_time().filter(|&first| first <= s.visible());
                (to, first.unwrap_or(s.instant(NOW)).ticks() as u64)
            }
            Op::Fail { problem } => return Err(Fault::Problem(problem.into())),
            _ => unreachable!("the other instructions run in place"),
        })
    }

    fn time(&self, index: usize) -> Result<Instant, Fault> {
        let word = &self.program.words[index];
        if word.text.is_empty() { Ok(self.scratch.instant(NOW)) } else { word.time.ok_or(Fault::BadTime(index)) }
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
