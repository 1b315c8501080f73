//! Puts a recording of another period on Azure's 30-second grid.

use crate::base::time::{DAY, Instant, Length};
use crate::base::words::grouped;
use crate::input::InputError;
use crate::metrics::{PERIOD, Series};

const MAX_SAMPLES: i64 = 30_000_000;

pub(super) struct Grid {
    /// The time of every row, in order.
    rows: Vec<Instant>,
    /// The median time between rows.
    step: Length,
}

impl Grid {
    pub(super) fn new(rows: Vec<Instant>) -> Self {
        let mut steps: Vec<Length> = rows.array_windows().map(|&[earlier, later]| later - earlier).collect();
        // The lower median, because gaps only ever make steps longer.
        let step = steps.len().checked_sub(1).map_or(PERIOD, |last| *steps.select_nth_unstable(last / 2).1);
        Self { rows, step }
    }

    /// A few rows far apart can stand for very many samples, so this is asked before any is made.
    pub(super) fn refuse_too_many(&self, metrics: usize) -> Result<(), InputError> {
        if self.step <= PERIOD {
            return Ok(());
        }
        let held = self.rows.iter().fold(Length::ZERO, |held, &row| held + (self.end_of(row) - row));
        if held / PERIOD * metrics as i64 > MAX_SAMPLES {
            return Err(InputError::new(format!(
                "on the 30 s grid these rows make more than {} samples, which is the limit; keep fewer rows or columns",
                grouped(MAX_SAMPLES)
            )));
        }
        Ok(())
    }

    pub(super) fn note(&self) -> Option<String> {
        let step = self.step.to_string();
        (self.step != PERIOD).then(|| {
            format!(
                "the rows are usually {step} apart, so they were put on the 30 s grid: each value holds for {step}, \
                 and longer gaps stay gaps"
            )
        })
    }

    pub(super) fn fill(&self, series: &mut Series, samples: impl Iterator<Item = (Instant, f64)>) {
        for (time, value) in samples {
            if self.step == PERIOD {
                series.push(time, value);
            } else {
                let first = time + (self.rows[0] - time).rem_euclid(PERIOD);
                series.extend_grid(first, self.end_of(time) - Length::TICK, first, |_| value);
            }
        }
    }

    /// A row that comes a little late, as a script's rows do, leaves no gap.
    fn end_of(&self, time: Instant) -> Instant {
        match self.rows.get(self.rows.partition_point(|&row| row <= time)) {
            Some(&next) if next - time <= self.step + self.step / 10 => next,
            Some(_) => time + self.step,
            None => time + self.step.min(DAY),
        }
    }
}
