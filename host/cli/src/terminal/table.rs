//! Rows in columns.

use std::io::{self, Write as _};

use anstyle::Style;
use unicode_width::UnicodeWidthStr as _;

use super::Plain;

pub(crate) struct Table {
    /// The headings come first.
    rows: Vec<Vec<String>>,
    is_right_aligned: Vec<bool>,
}

impl Table {
    /// A heading that starts with `>` is over numbers.
    pub(crate) fn new(headings: &[&str], rows: impl Iterator<Item = Vec<String>>) -> Self {
        let first = headings.iter().map(|heading| heading.trim_start_matches('>').into()).collect();
        let rows = rows.map(|row| row.iter().map(|cell| Plain(cell).to_string()).collect());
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
        self.rows.iter().enumerate().try_for_each(|(number, row)| {
            let cells = row.iter().enumerate().map(|(column, cell)| {
                let gap = " ".repeat(widths[column] - cell.width());
                if self.is_right_aligned[column] { gap + cell } else { cell.clone() + &gap }
            });
            let style = if number == 0 { Style::new().bold() } else { Style::new() };
            writeln!(
                anstream::stdout(),
                "{style}{}{style:#}",
                cells.collect::<Vec<_>>().join("  ").trim_end()
            )
        })
    }
}
