//! Runs a program's instructions.

use super::fault::Fault;
use super::registers::Registers;
use super::vectors::{Inputs, Vectors};
use super::window::Sampled;
use crate::base::NodeKind;
use crate::base::chance::Chance;
use crate::base::time::{Instant, Length};
use crate::formula::Targets;
use crate::formula::builtins::Aggregate;
use crate::formula::builtins::functions::{greater, lesser};
use crate::formula::builtins::operators::{scale, shift, truth};
use crate::formula::program::{Argument, EXISTING_TARGETS, Exit, Milestone, NOW, Op, Program};
use crate::metrics::History;

/// Everything that a run writes, kept between runs for its capacity.
#[derive(Clone, Debug)]
pub(super) struct Machine {
    registers: Box<[u64]>,
    pub(super) vectors: Vectors,
    /// Each milestone of a traced program, with its address.
    pub(super) trace: Vec<(Milestone, usize)>,
    pub(super) delay: Length,
    pub(super) seed: u64,
    pub(super) runs: u64,
    chance: Option<Chance>,
}

/// What a successful run decided.
#[derive(Clone, Copy, Debug)]
pub(super) struct Completion {
    pub(super) exit: Exit,
    pub(super) targets: Targets,
}

impl Machine {
    pub(super) fn new(program: &Program) -> Self {
        Self {
            registers: program.registers.as_slice().into(),
            vectors: Vectors::new(),
            trace: Vec::new(),
            delay: Length::ZERO,
            seed: 0,
            runs: 0,
            chance: None,
        }
    }

    #[inline]
    pub(super) fn registers(&self) -> Registers<'_> {
        Registers(&self.registers)
    }

    /// A failure comes with the address of the instruction that failed.
    #[inline]
    pub(super) fn run(
        &mut self,
        program: &Program,
        history: &History,
        now: Instant,
        existing: Targets,
    ) -> Result<Completion, (Fault, usize)> {
        self.registers[usize::from(NOW)] = now.ticks() as u64;
        for kind in NodeKind::BOTH {
            self.registers[usize::from(EXISTING_TARGETS[kind])] = f64::from(existing.of(kind)).to_bits();
        }
        self.vectors.clear();
        self.trace.clear();
        self.runs = self.runs.wrapping_add(1);
        self.chance = None;
        let mut address = 0;
        self.execute(program, history, now, &mut address).map_err(|fault| (fault, address))
    }

    #[inline(always)]
    fn execute(
        &mut self,
        program: &Program,
        history: &History,
        now: Instant,
        address: &mut usize,
    ) -> Result<Completion, Fault> {
        let (ops, values, vectors) = (&program.ops[..], &mut self.registers[..], &mut self.vectors);
        // The time of the newest sample that has arrived.
        let visible = now - self.delay;
        loop {
            let r = Registers(values);
            let inputs = Inputs { registers: r, history, address: *address };
            // Each arm gives the register that it writes, and that register's new bits.
            let (to, bits) = match ops[*address] {
                Op::Add { to, left, right } => (to, (r.double(left) + r.double(right)).to_bits()),
                Op::Subtract { to, left, right } => (to, (r.double(left) - r.double(right)).to_bits()),
                Op::Multiply { to, left, right } => (to, (r.double(left) * r.double(right)).to_bits()),
                Op::Divide { to, left, right } => (to, (r.double(left) / r.double(right)).to_bits()),
                Op::Lesser { to, left, right } => (to, lesser(r.double(left), r.double(right)).to_bits()),
                Op::Greater { to, left, right } => (to, greater(r.double(left), r.double(right)).to_bits()),
                Op::Negate { to, from } => (to, (-r.double(from)).to_bits()),
                Op::Unary { function, to, from } => (to, function.apply(r.double(from)).to_bits()),
                Op::Truth { negated, to, from } => (to, truth((r.double(from) == 0.0) == negated).to_bits()),
                Op::Compare { operator, to, left, right } => {
                    (to, truth(operator.holds(r.double(left), r.double(right))).to_bits())
                }
                Op::CompareIntegers { operator, to, left, right } => {
                    (to, truth(operator.holds(r.ticks(left), r.ticks(right))).to_bits())
                }
                Op::Move { to, from } => (to, r.bits(from)),
                Op::MoveAndJump { to, from, next } => {
                    *address = usize::from(next) - 1;
                    (to, r.bits(from))
                }
                Op::JumpIf { condition, is, next } => {
                    *address = if (r.double(condition) != 0.0) == is { next.into() } else { *address + 1 };
                    continue;
                }
                Op::JumpUnless { operator, left, right, next } => {
                    *address = if operator.holds(r.double(left), r.double(right)) { *address + 1 } else { next.into() };
                    continue;
                }

                Op::Scale { operator, to, length, factor } => {
                    let scaled = scale(operator, r.length(length), r.double(factor)).ok_or(Fault::TimeOverflow)?;
                    (to, scaled.ticks() as u64)
                }
                Op::Shift { operator, gives_timestamp, to, left, right } => {
                    let ticks = shift(operator, r.ticks(left), r.ticks(right), gives_timestamp);
                    (to, ticks.ok_or(Fault::TimeOverflow)? as u64)
                }
                Op::NegateInterval { to, from } => (to, -r.ticks(from) as u64),
                Op::Field { field, to, from } => (to, field.of(r.instant(from)).to_bits()),
                Op::ParseTime { to, from } => {
                    let word = &program.words[r.word(from)];
                    let time =
                        if word.text.is_empty() { now } else { word.time.ok_or(Fault::BadTime(r.word(from)))? };
                    (to, time.ticks() as u64)
                }
                Op::CheckOption { from } => {
                    program.words[r.word(from)].option.ok_or(Fault::BadOption(r.word(from)))?;
                    (from, r.bits(from))
                }
                Op::Random { to } => {
                    let chance = self.chance.get_or_insert_with(|| Chance::new(self.seed, self.runs));
                    (to, chance.unit().to_bits())
                }

                Op::Aggregate { function, to, list } => {
                    (to, vectors.aggregate(function, program.list(list), inputs)?.to_bits())
                }
                Op::AggregateVector { function, to, from } => match vectors.shortcut(function, r.vector(from), history)
                {
                    Some(value) => (to, value.to_bits()),
                    None => (to, vectors.aggregate(function, &[Argument::vector(from)], inputs)?.to_bits()),
                },
                Op::Extend { to, first, vector, .. } if r.vector(vector).len() == 0 => (to, r.bits(first)),
                Op::Extend { is_max, to, first, vector } => {
                    let function = if is_max { Aggregate::Max } else { Aggregate::Min };
                    let extreme = match vectors.shortcut(function, r.vector(vector), history) {
                        Some(value) => value,
                        None => vectors.aggregate(function, &[Argument::vector(vector)], inputs)?,
                    };
                    let first = r.double(first);
                    (to, if is_max { greater(first, extreme) } else { lesser(first, extreme) }.to_bits())
                }
                Op::Collect { function, to, list } => (to, vectors.collect(function, program.list(list), inputs)?.0),
                Op::Wrap { to, from } => {
                    (to, vectors.collect(None, &[Argument { register: from, is_vector: false }], inputs)?.0)
                }
                Op::Elementwise { operator, to, left, right } => {
                    (to, vectors.elementwise(operator, Argument::vector(left), right, inputs)?.0)
                }
                Op::Percentile { to, vector, percent } => {
                    (to, vectors.percentile(Argument::vector(vector), r.double(percent), inputs)?.to_bits())
                }
                Op::Element { to, vector, index } => {
                    (to, vectors.element(r.vector(vector), r.double(index), history)?.to_bits())
                }

                Op::Present { metric, to } => {
                    let series = history.series(metric);
                    let newest = || series.newest_value(if metric.describes_nodes() { now } else { visible });
                    (to, series.present.or_else(newest).unwrap_or(0.0).to_bits())
                }
                Op::Newest { metric, to, count } => {
                    let count = r.double(count);
                    if count < 0.0 || count.is_nan() {
                        return Err(Fault::BadCount(count));
                    }
                    (to, vectors.of_samples(metric, history.series(metric).newest(count as u32 as usize, visible))?.0)
                }
                Op::Percent { metric, to, extent } => {
                    (to, Sampled::new(r, visible, history.series(metric), extent).percent().to_bits())
                }
                Op::Window { metric, to, extent, demand } => {
                    let window = Sampled::new(r, visible, history.series(metric), extent);
                    if window.percent() < r.double(demand) {
                        vectors.made += window.samples.len();
                        return Err(Fault::TooFewSamples {
                            metric,
                            wanted: r.double(demand),
                            received: window.percent(),
                        });
                    }
                    (to, vectors.of_samples(metric, window.samples)?.0)
                }
                Op::Count { metric, to } => (to, (history.series(metric).count_through(visible) as f64).to_bits()),
                Op::FirstTime { metric, to } => {
                    let first = history.series(metric).first_time().filter(|&first| first <= visible);
                    (to, first.unwrap_or(now).ticks() as u64)
                }

                Op::Trace(milestone) => {
                    self.trace.push((milestone, *address));
                    *address += 1;
                    continue;
                }
                Op::Fail { problem } => return Err(Fault::Problem(problem.into())),
                Op::Exit(exit) => {
                    let targets =
                        Targets::new(target(r, exit, NodeKind::Dedicated)?, target(r, exit, NodeKind::LowPriority)?);
                    return Ok(Completion { exit, targets });
                }
            };
            values[usize::from(to)] = bits;
            *address += 1;
        }
    }
}

#[inline]
fn target(registers: Registers<'_>, exit: Exit, kind: NodeKind) -> Result<u32, Fault> {
    let value = registers.double(exit.targets[kind]);
    if value > f64::NEG_INFINITY && value < f64::from(i32::MAX) + 1.0 {
        Ok(value as u32)
    } else {
        Err(Fault::BadTarget { kind, value, end: exit.node.into() })
    }
}
