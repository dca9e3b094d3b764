//! Lays out text under a heading for each speaker.
//!
//! A member's text is indented, so that it cannot pose as another member's heading or as a line
//! from Folkmoot itself.

use anstyle::{AnsiColor, Style};

use super::{DIM, Escaped, markdown::Markdown};

const COLOURS: [AnsiColor; 5] =
    [AnsiColor::Cyan, AnsiColor::Green, AnsiColor::Magenta, AnsiColor::Blue, AnsiColor::Yellow];

#[derive(Default)]
pub(super) struct Layout {
    /// The text that has not been printed yet.
    buffer: String,
    is_mid_line: bool,
    /// The speakers in order of appearance, which decides their colours.
    speakers: Vec<String>,
    /// The speaker of the latest heading.
    current_speaker: Option<String>,
    markdown: Option<Markdown>,
}

impl Layout {
    pub(super) fn take(&mut self) -> String {
        std::mem::take(&mut self.buffer)
    }

    /// Styles members' text as Markdown from now on.
    pub(super) fn render_markdown(&mut self) {
        self.markdown = Some(Markdown::default());
    }

    /// Writes a heading, unless the latest one is this speaker's.
    pub(super) fn switch_to(&mut self, speaker: &str) {
        if self.current_speaker.as_deref() != Some(speaker) {
            self.heading(speaker, "");
        }
    }

    pub(super) fn heading(&mut self, speaker: &str, note: &str) {
        let style = self.colour(speaker).on_default().bold();
        self.end_line();
        self.buffer += &format!("\n{style}{}{style:#}", Escaped(speaker));
        self.line(if note.is_empty() { "" } else { "  " }, DIM, note);
        self.current_speaker = Some(speaker.into());
    }

    /// Writes a member's text, which may begin or end in the middle of a line.
    pub(super) fn text(&mut self, text: &str) {
        let Some(markdown) = &mut self.markdown else {
            return self.styled_text(Style::new(), text);
        };
        for (style, span) in markdown.push(text) {
            self.styled_text(style, &span);
        }
    }

    fn styled_text(&mut self, style: Style, text: &str) {
        for line in text.split_inclusive('\n') {
            let content = line.trim_end_matches(['\r', '\n']);
            if !content.is_empty() {
                let indent = if self.is_mid_line { "" } else { "  " };
                self.buffer += &format!("{indent}{style}{}{style:#}", Escaped(content));
                self.is_mid_line = true;
            }
            if line.ends_with('\n') {
                self.buffer.push('\n');
                self.is_mid_line = false;
            }
        }
    }

    pub(super) fn line(&mut self, prefix: &str, style: Style, text: &str) {
        self.end_line();
        self.buffer += &format!("{style}{prefix}{}{style:#}\n", Escaped(text));
    }

    pub(super) fn end_line(&mut self) {
        for (style, span) in self.markdown.as_mut().map(Markdown::finish).unwrap_or_default() {
            self.styled_text(style, &span);
        }
        if self.is_mid_line {
            self.buffer.push('\n');
            self.is_mid_line = false;
        }
    }

    fn colour(&mut self, speaker: &str) -> AnsiColor {
        let index = match self.speakers.iter().position(|known| known == speaker) {
            Some(index) => index,
            None => {
                self.speakers.push(speaker.into());
                self.speakers.len() - 1
            }
        };
        COLOURS[index % COLOURS.len()]
    }
}
