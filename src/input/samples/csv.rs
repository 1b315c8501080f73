//! Our samples CSV: a time, and one column for each metric.

use super::SampleFile;
use super::grid::Grid;
use crate::base::time::{Instant, MAX_SPAN};
use crate::input::InputError;
use crate::input::table::{Column, Table};
use crate::metrics::{History, Metric, PerMetric};

const TIME: [&str; 4] = ["time", "timestamp", "datetime", "date"];

#[derive(Clone, Copy)]
struct Cell {
    time: Instant,
    value: f64,
    line: usize,
}

pub(super) fn read(text: &str) -> Result<SampleFile, InputError> {
    let has_time = |keys: &[String]| keys.iter().any(|key| TIME.contains(&key.as_str()));
    let table = Table::find(text, |keys| has_time(keys) && keys.iter().any(|key| Metric::from_name(key).is_some()));
    let table = table.or_else(|| Table::find(text, has_time));
    let table = table.ok_or_else(|| {
        InputError::new(
            "no header with a `time` column was found; samples are a `time` column and one column per metric",
        )
    })?;
    let time = table.column(&TIME);
    let metrics: Vec<(usize, Metric)> =
        table.keys.iter().enumerate().filter_map(|(column, key)| Some((column, Metric::from_name(key)?))).collect();
    let used: Vec<Column> = metrics.iter().map(|&(column, _)| Some(column)).chain([time]).collect();
    table.refuse_repeated_columns(&[time])?;
    let mut notes = table.notes_on_unused(&used, "metric", &Metric::names().collect::<Vec<_>>());
    if metrics.is_empty() {
        let first = notes.first().map(|note| format!(": {note}")).unwrap_or_default();
        return Err(InputError::at(table.header_line, format!("no column is a metric, such as `PendingTasks`{first}")));
    }

    let mut rows: Vec<(Instant, usize)> = Vec::new();
    let mut cells: PerMetric<Vec<Cell>> = PerMetric::default();
    table.each_row(|row| {
        row.refuse_extra_cells()?;
        let time = row.time(time)?.ok_or_else(|| row.error("this row has no time"))?;
        rows.push((time, row.line()));
        for &(column, metric) in &metrics {
            cells[metric].extend(row.number(Some(column))?.map(|value| Cell { time, value, line: row.line() }));
        }
        Ok(())
    })?;
    rows.sort_unstable();
    rows.dedup_by_key(|row| row.0);
    let span =
        span(&rows).ok_or_else(|| InputError::at(table.header_line, "there are no samples below the header"))??;

    let grid = Grid::new(rows.into_iter().map(|row| row.0).collect());
    grid.refuse_too_many(metrics.len())?;
    let mut history = History::new();
    for &metric in Metric::ALL {
        grid.fill(history.series_mut(metric), in_order(metric, std::mem::take(&mut cells[metric]))?);
    }
    notes.extend(grid.note());
    Ok(SampleFile { history, span, notes })
}

fn span(rows: &[(Instant, usize)]) -> Option<Result<(Instant, Instant), InputError>> {
    let (&oldest, &newest) = rows.first().zip(rows.last())?;
    if newest.0 - oldest.0 <= MAX_SPAN {
        return Some(Ok((oldest.0, newest.0)));
    }
    let middle = rows[rows.len() / 2].0;
    let (stray, other) = if middle - oldest.0 > newest.0 - middle { (oldest, newest) } else { (newest, oldest) };
    let message = format!(
        "{} is more than 5 years from {} on line {}, which is the limit; is it a stray date?",
        stray.0, other.0, other.1
    );
    Some(Err(InputError::at(stray.1, message)))
}

fn in_order(metric: Metric, mut cells: Vec<Cell>) -> Result<impl Iterator<Item = (Instant, f64)>, InputError> {
    cells.sort_by_key(|cell| cell.time);
    if let Some([first, second]) =
        cells.array_windows().find(|[first, second]| first.time == second.time && first.value != second.value)
    {
        let message = format!(
            "`{}` has two values at {}: {} here and {} on line {}",
            metric.name(),
            first.time.rfc3339(),
            second.value,
            first.value,
            first.line
        );
        return Err(InputError::at(second.line, message));
    }
    cells.dedup_by_key(|cell| cell.time);
    Ok(cells.into_iter().map(|cell| (cell.time, cell.value)))
}
