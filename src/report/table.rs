//! Rows of cells, as aligned text or as CSV.

use std::borrow::Cow;

use comfy_table::{CellAlignment, presets};

#[derive(Default)]
pub(super) struct ResultTable {
    pub(super) header: Vec<String>,
    pub(super) rows: Vec<Vec<String>>,
    /// The columns from this one on hold figures.
    pub(super) figures_from: Option<usize>,
}

impl ResultTable {
    pub(super) fn new(
        header: impl IntoIterator<Item = impl Into<String>>,
        rows: impl IntoIterator<Item = impl Into<Vec<String>>>,
    ) -> Self {
        Self {
            header: header.into_iter().map(Into::into).collect(),
            rows: rows.into_iter().map(Into::into).collect(),
            figures_from: None,
        }
    }

    pub(super) fn headless(rows: impl IntoIterator<Item = impl Into<Vec<String>>>) -> Self {
        Self::new([""; 0], rows)
    }

    pub(super) fn with_figures_from(self, column: usize) -> Self {
        Self { figures_from: Some(column), ..self }
    }

    pub(super) fn holds_figures(&self, column: usize) -> bool {
        self.figures_from.is_some_and(|first| column >= first)
    }

    pub(super) fn text(&self) -> String {
        let mut table = comfy_table::Table::new();
        table.load_style(presets::NOTHING);
        if !self.header.is_empty() {
            table.add_row(&self.header);
        }
        table.add_rows(&self.rows);
        for (index, column) in table.column_iter_mut().enumerate() {
            column.set_padding((0, 2)).set_cell_alignment(if self.holds_figures(index) {
                CellAlignment::Right
            } else {
                CellAlignment::Left
            });
        }
        table.lines().map(|line| line.trim_end().to_owned() + "\n").collect()
    }

    pub(super) fn csv(&self) -> String {
        std::iter::once(&self.header).chain(&self.rows).map(|row| csv_line(row)).collect()
    }
}

pub(super) fn csv_line(cells: &[impl AsRef<str>]) -> String {
    let mut writer = csv::WriterBuilder::new().buffer_capacity(256).from_writer(Vec::new());
    let written = writer
        .write_record(cells.iter().map(|cell| as_text(cell.as_ref()).into_owned()))
        .ok()
        .and(writer.into_inner().ok());
    String::from_utf8_lossy(&written.unwrap_or_default()).into_owned()
}

/// A spreadsheet runs a cell that begins like a formula, unless an apostrophe stands before it.
pub(super) fn as_text(cell: &str) -> Cow<'_, str> {
    let is_formula = cell.trim_start().starts_with(['=', '+', '-', '@']) && cell.parse::<f64>().is_err();
    if is_formula { format!("'{cell}").into() } else { cell.into() }
}
