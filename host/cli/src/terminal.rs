//! All that the command writes. Text from elsewhere passes through [`Plain`] on its way.

mod chat;
mod desk;
mod output;
mod page;
mod progress;
mod table;

use std::{
    fmt::{self, Write as _},
    io::{self, Write as _},
};

use anstyle::{AnsiColor, Style};
use folkmoot_host::Event;

use chat::ChatView;
pub(crate) use desk::Desk;
use output::Output;
pub(crate) use progress::progress;
pub(crate) use table::Table;

const DIM: Style = Style::new().dimmed();
const ERROR: Style = AnsiColor::Red.on_default().bold();
const WARNING: Style = AnsiColor::Yellow.on_default().bold();

/// Prints a run's events to stdout, for people or for programs.
pub(crate) struct Printer {
    /// `None` prints JSON.
    view: Option<ChatView>,
}

impl Printer {
    pub(crate) fn new(json: bool, debug: bool) -> Self {
        Self { view: (!json).then(|| ChatView::new(debug)) }
    }

    /// Adds a line for each model call, with its step.
    pub(crate) fn with_steps(mut self, shown: bool) -> Self {
        self.view.iter_mut().for_each(|view| view.shows_steps = shown);
        self
    }

    pub(crate) fn print(&mut self, event: &Event) -> io::Result<()> {
        self.render(event)?.write()
    }

    /// Prints an event of a run that shares this thread. If the reader is slow, the write waits on
    /// another thread, or the run's timeouts would pass while it could do nothing.
    pub(crate) async fn print_live(&mut self, event: &Event) -> io::Result<()> {
        let output = self.render(event)?;
        if output.may_block() {
            tokio::task::spawn_blocking(move || output.write()).await?
        } else {
            output.write()
        }
    }

    fn render(&mut self, event: &Event) -> io::Result<Output> {
        Ok(match &mut self.view {
            Some(view) => Output::Styled(view.render(event)),
            None => Output::Json(serde_json::to_string(event)? + "\n"),
        })
    }
}

pub(crate) fn error(message: &str) {
    labelled(format_args!("{ERROR}error:{ERROR:#} "), message);
}

pub(crate) fn warning(message: &str) {
    labelled(format_args!("{WARNING}warning:{WARNING:#} "), message);
}

pub(crate) fn note(message: &str) {
    labelled(format_args!(""), message);
}

fn labelled(label: fmt::Arguments, message: &str) {
    let lines: Vec<_> = message.lines().map(|line| Plain(line).to_string()).collect();
    // With stderr closed there is nowhere left to complain.
    _ = writeln!(anstream::stderr(), "{label}{}", lines.join("\n  "));
}

/// Text as one line that a terminal shows and does not obey.
pub(crate) struct Plain<'a>(pub(crate) &'a str);

impl fmt::Display for Plain<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.chars().try_for_each(|letter| {
            let reorders = matches!(letter, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
            if reorders || (letter.is_control() && letter != '\t') {
                write!(formatter, "{}", letter.escape_default())
            } else {
                formatter.write_char(letter)
            }
        })
    }
}

/// The same, with its line breaks kept.
pub(crate) struct Lines<'a>(pub(crate) &'a str);

impl fmt::Display for Lines<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.split_inclusive('\n').try_for_each(|line| {
            let words = line.strip_suffix("\r\n").or(line.strip_suffix('\n')).unwrap_or(line);
            write!(formatter, "{}{}", Plain(words), &line[words.len()..])
        })
    }
}

/// The start of a text, on one line.
pub(crate) fn excerpt(text: &str, letters: usize) -> String {
    let mut words =
        text.split_whitespace().flat_map(|word| " ".chars().chain(word.chars())).skip(1);
    let start: String = words.by_ref().take(letters).collect();
    format!("{}{}", Plain(&start), if words.next().is_some() { "…" } else { "" })
}

pub(crate) fn seconds(milliseconds: u64) -> String {
    format!("{:.2} s", milliseconds as f64 / 1000.0)
}
