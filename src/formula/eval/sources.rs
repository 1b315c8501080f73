//! The series that a program's instructions name.

use crate::formula::program::{Program, SeriesId};
use crate::metrics::{History, Metric, Series};

#[derive(Clone, Copy)]
pub(super) struct Sources<'a> {
    pub(super) history: &'a History,
    pub(super) program: &'a Program,
}

impl<'a> Sources<'a> {
    #[inline]
    pub(super) fn series(self, id: SeriesId) -> &'a Series {
        self.history.built_in_series().get(usize::from(id.0)).unwrap_or_else(|| self.custom_series(id))
    }

    #[cold]
    fn custom_series(self, id: SeriesId) -> &'a Series {
        self.history.series(self.program.custom[usize::from(id.0) - Metric::COUNT])
    }
}
