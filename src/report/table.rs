//! Tables as CSV, and as aligned text.

use serde::Serialize;

use crate::{Error, Result};

/// A CSV file with one row for each struct, headed by the names of its fields.
pub fn csv<Row: Serialize>(rows: impl IntoIterator<Item = Row>) -> Result<Vec<u8>> {
    let failed =
        |cause: &dyn std::error::Error| Error::Other(format!("cannot make a CSV: {cause}"));
    let mut writer = csv::Writer::from_writer(Vec::new());
    rows.into_iter().try_for_each(|row| writer.serialize(row)).map_err(|cause| failed(&cause))?;
    writer.into_inner().map_err(|cause| failed(&cause))
}

/// User text for a CSV cell. A leading apostrophe stops a spreadsheet from running it as a formula.
pub fn csv_text(text: &str) -> String {
    if text.trim_start().starts_with(['=', '+', '-', '@']) {
        format!("'{text}")
    } else {
        text.into()
    }
}

/// Lines of padded cells. The first `left` columns are aligned left, and the others right.
pub fn aligned(rows: &[Vec<String>], left: usize) -> String {
    let width = |column: usize| {
        let cells = rows.iter().filter_map(|row| row.get(column));
        cells.map(|cell| cell.chars().count()).max().unwrap_or(0)
    };
    let widths: Vec<_> = (0..rows.iter().map(Vec::len).max().unwrap_or(0)).map(width).collect();
    let line = |row: &Vec<String>| {
        let pad = |(column, (cell, &width)): (usize, (&String, &usize))| {
            if column < left { format!("{cell:<width$}") } else { format!("{cell:>width$}") }
        };
        let cells: Vec<_> = row.iter().zip(&widths).enumerate().map(pad).collect();
        format!("{}\n", cells.join("  ").trim_end())
    };
    rows.iter().map(line).collect()
}
