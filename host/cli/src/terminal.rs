//! Everything that the command shows to a person. Untrusted text always passes through [`Escaped`].

mod chat;
mod form;
mod history_file;
mod layout;
mod line_editor;
mod markdown;
mod output;
mod printer;
mod progress;
mod prompter;
mod table;
mod text;
pub(crate) mod typed_lines;

use std::{fmt, io::Write as _};

use anstyle::{AnsiColor, Style};

pub(crate) use chat::describe_usage;
pub(crate) use history_file::HistoryFile;
pub(crate) use line_editor::LineEditor;
pub(crate) use printer::Printer;
pub(crate) use progress::progress;
pub(crate) use prompter::{PendingQuestion, Prompter};
pub(crate) use table::Table;
pub(crate) use text::{Escaped, EscapedLines, excerpt, seconds};

const DIM: Style = Style::new().dimmed();
const ERROR: Style = AnsiColor::Red.on_default().bold();
const WARNING: Style = AnsiColor::Yellow.on_default().bold();

pub(crate) fn error(message: &str) {
    print_to_stderr(format_args!("{ERROR}error:{ERROR:#} "), message);
}

pub(crate) fn warning(message: &str) {
    print_to_stderr(format_args!("{WARNING}warning:{WARNING:#} "), message);
}

pub(crate) fn note(message: &str) {
    print_to_stderr(format_args!(""), message);
}

fn print_to_stderr(label: fmt::Arguments, message: &str) {
    let lines: Vec<_> = message.lines().map(|line| Escaped(line).to_string()).collect();
    // If stderr is closed, there is nowhere left to report that.
    _ = writeln!(anstream::stderr(), "{label}{}", lines.join("\n  "));
}
