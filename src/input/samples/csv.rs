//! Our samples CSV: a time, and one column for each metric.

use std::collections::BTreeMap;

use super::SampleFile;
use super::grid::Grid;
use crate::base::time::{Instant, MAX_SPAN};
use crate::input::InputError;
use crate::input::table::{Column, Table};
use crate::metrics::{AnyMetric, CustomMetric, History};

const TIME: [&str; 4] = ["time", "timestamp", "datetime", "date"];

#[derive(Clone, Copy)]
struct Cell {
    time: Instant,
    value: f64,
    line: usize,
}

pub(super) fn read(text: &str, declared: &[CustomMetric]) -> Result<SampleFile, InputError> {
    let has_time = |keys: &[String]| keys.iter().any(|key| TIME.contains(&key.as_str()));
    let is_metric = |key: &String| AnyMetric::from_name(key, declared).is_some();
    let table = Table::find(text, |keys| has_time(keys) && keys.iter().any(is_metric));
    let table = table.or_else(|| Table::find(text, has_time));
    let mut table = table.ok_or_else(|| {
        InputError::new(
            "no header with a `time` column was found; samples are a `time` column and one column per metric",
        )
    })?;
    let time = table.column(&TIME);
    // A metric may have several columns, whose values must then agree.
    let mut metrics: BTreeMap<AnyMetric, (Vec<Column>, Vec<Cell>)> = BTreeMap::new();
    let mut used = vec![time];
    for (column, (name, key)) in table.header.iter().zip(&table.keys).enumerate() {
        if Some(column) != time
            && let Some(metric) = AnyMetric::from_name(name, declared).or(AnyMetric::from_name(key, declared))
        {
            metrics.entry(metric).or_default().0.push(Some(column));
            used.push(Some(column));
        }
    }
    table.refuse_repeated_columns(&[time])?;
    (table.required, table.numbers) = (time, used.clone());
    let known: Vec<AnyMetric> = AnyMetric::all(declared).collect();
    let mut notes = table.notes_on_unused(&used, "metric", &known.iter().map(AnyMetric::name).collect::<Vec<_>>());
    if metrics.is_empty() {
        let first = notes.first().map(|note| format!(": {note}")).unwrap_or_default();
        return Err(InputError::at(table.header_line, format!("no column is a metric, such as `PendingTasks`{first}")));
    }

    let mut rows: Vec<(Instant, usize)> = Vec::new();

    table.each_row(|row| {
        row.refuse_extra_cells()?;
        let time = row.time(time)?.ok_or_else(|| row.error("this row has no time"))?;
        let line = row.line();
        rows.push((time, line));
        for (columns, cells) in metrics.values_mut() {
            for &column in columns.iter() {
                cells.extend(row.number(column)?.map(|value| Cell { time, value, line }));
            }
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
    for (metric, (_, cells)) in metrics {
        grid.fill(history.series_mut(metric), in_order(metric, cells)?);
    }
    notes.extend(grid.note().into_iter().chain(table.notes_on_rows()));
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

fn in_order(metric: AnyMetric, mut cells: Vec<Cell>) -> Result<impl Iterator<Item = (Instant, f64)>, InputError> {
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
