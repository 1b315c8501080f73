//! Functions of a list of doubles.

use super::Aggregate;

/// Skips a NaN while there is anything else.
#[inline]
pub(crate) fn lesser(best: f64, next: f64) -> f64 {
    if next < best || best.is_nan() { next } else { best }
}

#[inline]
pub(crate) fn greater(best: f64, next: f64) -> f64 {
    if next > best || best.is_nan() { next } else { best }
}

impl Aggregate {
    pub(crate) fn is_undefined_when_empty(self) -> bool {
        !matches!(self, Self::Sum | Self::Len | Self::Norm)
    }

    /// `values` holds `count` elements.
    pub(crate) fn of(self, values: impl Iterator<Item = f64> + Clone, count: usize) -> f64 {
        let add = |sum: f64, value: f64| sum + value;
        let mean = || values.clone().fold(0.0, add) / count as f64;
        let has_nan = || values.clone().any(f64::is_nan);
        match self {
            Self::Len => count as f64,
            Self::Sum => values.fold(0.0, add),
            Self::Avg => mean(),
            Self::Min => values.fold(f64::NAN, lesser),
            Self::Max => values.fold(f64::NAN, greater),
            Self::Norm => values.map(|value| value * value).fold(0.0, add).sqrt(),
            Self::Range | Self::Std if count == 0 || has_nan() => f64::NAN,
            Self::Range => values.clone().fold(f64::NAN, greater) - values.fold(f64::NAN, lesser),
            Self::Std if count == 1 => 0.0,
            Self::Std => {
                let mean = mean();
                (values.map(|value| (value - mean) * (value - mean)).fold(0.0, add) / (count - 1) as f64).sqrt()
            }
        }
    }
}

/// The least or greatest of some samples. They hold no NaN and no -0, so the order of
/// comparing is free, and independent lanes let the processor compare several at once.
#[inline]
pub(crate) fn extreme_sample(samples: &[f64], beats: impl Fn(f64, f64) -> bool + Copy) -> f64 {
    let pick = |best: f64, next: f64| if beats(best, next) { best } else { next };
    let Some(&last_chunk) = samples.last_chunk::<8>() else {
        return samples.iter().copied().reduce(pick).unwrap_or(f64::NAN);
    };
    let mut lanes = last_chunk;
    for chunk in samples.as_chunks::<8>().0 {
        lanes = std::array::from_fn(|lane| pick(lanes[lane], chunk[lane]));
    }
    let halves: [f64; 4] = std::array::from_fn(|lane| pick(lanes[lane], lanes[lane + 4]));
    pick(pick(halves[0], halves[2]), pick(halves[1], halves[3]))
}

/// By nearest rank. Reorders `values`, which must not be empty.
pub(crate) fn percentile(values: &mut [f64], percent: f64) -> f64 {
    if values.iter().any(|value| value.is_nan()) {
        return f64::NAN;
    }
    let rank = ((percent * values.len() as f64 / 100.0).ceil() as usize).clamp(1, values.len());
    *values.select_nth_unstable_by(rank - 1, f64::total_cmp).1
}
