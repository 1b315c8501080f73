//! The inner loop: arithmetic, jumps, and samples read where they lie. It sees nothing but the
//! registers and the history, which lets the compiler keep its whole state out of memory.

use std::ops::Range;

use super::fault::Fault;
use super::vectors::{MAX_ELEMENTS_MADE, MAX_ELEMENTS_READ, Vector};
use crate::base::time::{Instant, Length};
use crate::formula::builtins::Aggregate;
use crate::formula::builtins::lists::{extreme_sample, greater, lesser};
use crate::formula::builtins::operators::truth;
use crate::formula::program::{Bound, NOW, Op, Register};
use crate::metrics::{History, PERIOD, Series};

/// A span of time, open at its older end, and the samples that it holds.
pub(super) struct Sampled {
    pub(super) after: Instant,
    pub(super) through: Instant,
    pub(super) samples: Range<usize>,
}

impl Sampled {
    #[inline(always)]
    pub(super) fn new(registers: &[u64], visible: Instant, series: &Series, [first, second]: [Bound; 2]) -> Self {
        let ticks = |register: Register| registers[usize::from(register)] as i64;
        let time = |bound: Bound| {
            if bound.is_age {
                Instant::from_ticks(ticks(NOW)).saturating_sub(Length::from_ticks(ticks(bound.register)))
            } else {
                Instant::from_ticks(ticks(bound.register))
            }
        };
        let (after, through) = (time(first).min(time(second)), time(first).max(time(second)));
        Self { after, through, samples: series.between(after, through.min(visible)) }
    }

    #[inline]
    pub(super) fn expected(&self) -> u64 {
        (self.through.ticks().abs_diff(self.after.ticks()) / PERIOD.ticks() as u64).max(1)
    }

    #[inline]
    fn percent(&self) -> f64 {
        let (present, expected) = (self.samples.len() as u64, self.expected());
        if present >= expected { 100.0 } else { 100.0 * present as i64 as f64 / expected as i64 as f64 }
    }
}

/// The aggregates that samples give without a copy. `None` for the others, and for no samples.
#[inline(always)]
fn of_samples(function: Aggregate, vector: Vector, history: &History) -> Option<f64> {
    let series = history.series(vector.metric().filter(|_| vector.len() > 0)?);
    Some(match function {
        Aggregate::Min | Aggregate::Max if vector.len() == 1 => series.values()[vector.range().start],
        Aggregate::Sum => series.sum(vector.range()),
        Aggregate::Avg => series.sum(vector.range()) / f64::from(vector.len() as u32),
        Aggregate::Min => extreme_sample(&series.values()[vector.range()], |best, next| best < next),
        Aggregate::Max => extreme_sample(&series.values()[vector.range()], |best, next| best > next),
        _ => return None,
    })
}

/// Runs from `address`, and leaves it at the first instruction that needs more, or that fails.
#[inline(always)]
pub(super) fn run(
    ops: &[Op],
    address: &mut usize,
    registers: &mut [u64],
    history: &History,
    delay: Length,
    [made, read]: [&mut usize; 2],
) -> Result<(), Fault> {
    let now = Instant::from_ticks(registers[usize::from(NOW)] as i64);
    let (visible, mut at, mut elements_made, mut elements_read) = (now - delay, *address, *made, *read);
    // A guard and the read that it guards ask for the same window, one after the other.
    let mut last_window: Option<(_, Range<usize>, f64)> = None;
    let ending = loop {
        let bits = |register: Register| registers[usize::from(register)];
        let double = |register: Register| f64::from_bits(bits(register));
        let (to, value) = match ops[at] {
            Op::Add { to, left, right } => (to, (double(left) + double(right)).to_bits()),
            Op::Subtract { to, left, right } => (to, (double(left) - double(right)).to_bits()),
            Op::Multiply { to, left, right } => (to, (double(left) * double(right)).to_bits()),
            Op::Divide { to, left, right } => (to, (double(left) / double(right)).to_bits()),
            Op::Lesser { to, left, right } => (to, lesser(double(left), double(right)).to_bits()),
            Op::Greater { to, left, right } => (to, greater(double(left), double(right)).to_bits()),
            Op::Negate { to, from } => (to, (-double(from)).to_bits()),
            Op::Unary { function, to, from } => (to, function.apply(double(from)).to_bits()),
            Op::Truth { negated, to, from } => (to, truth((double(from) == 0.0) == negated).to_bits()),
            Op::Compare { operator, to, left, right } => {
                (to, truth(operator.holds(double(left), double(right))).to_bits())
            }
            Op::CompareIntegers { operator, to, left, right } => {
                (to, truth(operator.holds(bits(left) as i64, bits(right) as i64)).to_bits())
            }
            Op::Move { to, from } => (to, bits(from)),
            Op::MoveAndJump { to, from, next } => {
                at = usize::from(next) - 1;
                (to, bits(from))
            }
            Op::JumpIf { condition, is, next } => {
                at = if (double(condition) != 0.0) == is { next.into() } else { at + 1 };
                continue;
            }
            Op::JumpUnless { operator, left, right, next } => {
                at = if operator.holds(double(left), double(right)) { at + 1 } else { next.into() };
                continue;
            }
            Op::Present { metric, to } => {
                let series = history.series(metric);
                let newest = || series.newest_value(if metric.describes_nodes() { now } else { visible });
                (to, series.present.or_else(newest).unwrap_or(0.0).to_bits())
            }
            Op::Newest { count, .. } if double(count) < 0.0 || double(count).is_nan() => {
                break Err(Fault::BadCount(double(count)));
            }
            Op::Newest { metric, to, count } => {
                let samples = history.series(metric).newest(double(count) as u32 as usize, visible);
                elements_made += samples.len();
                if elements_made > MAX_ELEMENTS_MADE {
                    break Err(Fault::TooManyElements);
                }
                (to, Vector::new(metric as u8, samples).0)
            }
            Op::Percent { metric, to, bounds } => {
                let window = Sampled::new(registers, visible, history.series(metric), bounds);
                let percent = window.percent();
                last_window = Some(((metric, bounds), window.samples, percent));
                (to, percent.to_bits())
            }
            Op::Window { metric, to, bounds, demand } => {
                let (samples, received) = match &last_window {
                    Some((asked, samples, percent)) if *asked == (metric, bounds) => (samples.clone(), *percent),
                    _ => {
                        let window = Sampled::new(registers, visible, history.series(metric), bounds);
                        (window.samples.clone(), window.percent())
                    }
                };
                elements_made += samples.len();
                if received < double(demand) {
                    break Err(Fault::TooFewSamples { metric, wanted: double(demand), received });
                } else if elements_made > MAX_ELEMENTS_MADE {
                    break Err(Fault::TooManyElements);
                }
                (to, Vector::new(metric as u8, samples).0)
            }
            Op::AggregateVector { function, to, from } if elements_read <= MAX_ELEMENTS_READ => {
                let Some(value) = of_samples(function, Vector(bits(from)), history) else { break Ok(()) };
                elements_read += Vector(bits(from)).len();
                (to, value.to_bits())
            }
            Op::Extend { is_max, to, first, vector } if elements_read <= MAX_ELEMENTS_READ => {
                let function = if is_max { Aggregate::Max } else { Aggregate::Min };
                let Some(value) = of_samples(function, Vector(bits(vector)), history) else { break Ok(()) };
                elements_read += Vector(bits(vector)).len();
                (to, if is_max { greater(double(first), value) } else { lesser(double(first), value) }.to_bits())
            }
            _ => break Ok(()),
        };
        registers[usize::from(to)] = value;
        at += 1;
    };
    (*address, *made, *read) = (at, elements_made, elements_read);
    ending
}
