//! Prints rows in aligned columns.

use std::io::{self, Write as _};

use anstyle::Style;
use unicode_width::UnicodeWidthStr as _;

use super::Escaped;

pub(crate) struct Table {
    /// The first row holds the headings.
    rows: Vec<Vec<String>>,
    is_right_aligned: Vec<bool>,
}

impl Table {
    /// A `>` before a heading aligns its column to the right, as for numbers.
    pub(crate) fn new(headings: &[&str], rows: impl Iterator<Item = Vec<String>>) -> Self {
        let first = headings.iter().map(|heading| heading.trim_start_matches('>').into()).collect();
        let rows = rows.map(|row| row.iter().map(|cell| Escaped(cell).to_string()).collect());
        let is_right_aligned = headings.iter().map(|heading| heading.starts_with('>')).collect();
        Self { rows: std::iter::once(first).chain(rows).collect(), is_right_aligned }
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.rows.len() == 1
    }

    pub(crate) fn print(&self) -> io::Result<()> {
        let width =
            |column: usize| self.rows.iter().map(|row| row[column].width()).max().unwrap_or(0);
        let widths: Vec<_> = (0..self.is_right_aligned.len()).map(width).collect();
        for (index, row) in self.rows.iter().enumerate() {
            let mut cells = Vec::new();
            for (column, cell) in row.iter().enumerate() {
                let padding = " ".repeat(widths[column] - cell.width());
                if self.is_right_aligned[column] {
                    cells.push(format!("{padding}{cell}"));
                } else {
                    cells.push(format!("{cell}{padding}"));
                }
            }
            let style = if index == 0 { Style::new().bold() } else { Style::new() };
            writeln!(anstream::stdout(), "{style}{}{style:#}", cells.join("  ").trim_end())?;
        }
        Ok(())
    }
}
