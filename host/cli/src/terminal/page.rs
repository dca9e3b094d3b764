//! Lays text out under speakers' headings.
//!
//! What members say is indented, so that none can pass for another or for the host.

use anstyle::{AnsiColor, Style};

use super::{DIM, Plain};

const COLOURS: [AnsiColor; 5] =
    [AnsiColor::Cyan, AnsiColor::Green, AnsiColor::Magenta, AnsiColor::Blue, AnsiColor::Yellow];

#[derive(Default)]
pub(super) struct Page {
    /// Not yet printed.
    out: String,
    is_mid_line: bool,
    /// In order of appearance, for their colours.
    speakers: Vec<String>,
    /// Whose heading the last lines are under.
    current: Option<String>,
}

impl Page {
    pub(super) fn take(&mut self) -> String {
        std::mem::take(&mut self.out)
    }

    /// Starts a heading, unless the page is under this speaker's.
    pub(super) fn turn_to(&mut self, speaker: &str) {
        if self.current.as_deref() != Some(speaker) {
            self.heading(speaker, "");
        }
    }

    pub(super) fn heading(&mut self, speaker: &str, why: &str) {
        let known = self.speakers.iter().position(|known| known == speaker).unwrap_or_else(|| {
            self.speakers.push(speaker.into());
            self.speakers.len() - 1
        });
        let style = COLOURS[known % COLOURS.len()].on_default().bold();
        self.end_line();
        self.out += &format!("\n{style}{}{style:#}", Plain(speaker));
        self.line(if why.is_empty() { "" } else { "  " }, DIM, why);
        self.current = Some(speaker.into());
    }

    pub(super) fn text(&mut self, text: &str) {
        for piece in text.split_inclusive('\n') {
            let words = piece.trim_end_matches(['\r', '\n']);
            if !words.is_empty() {
                let indent = if std::mem::replace(&mut self.is_mid_line, true) { "" } else { "  " };
                self.out += &format!("{indent}{}", Plain(words));
            }
            if piece.ends_with('\n') {
                self.out.push('\n');
                self.is_mid_line = false;
            }
        }
    }

    pub(super) fn line(&mut self, mark: &str, style: Style, text: &str) {
        self.end_line();
        self.out += &format!("{style}{mark}{}{style:#}\n", Plain(text));
    }

    pub(super) fn end_line(&mut self) {
        if std::mem::take(&mut self.is_mid_line) {
            self.out.push('\n');
        }
    }
}
