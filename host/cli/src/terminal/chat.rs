//! A run's events as a chat for people to read.
//!
//! What members say is indented, so that none can pass for another or for the host.

use anstyle::{AnsiColor, Style};
use folkmoot_core::text::counted;
use folkmoot_host::{Event, Level, StopKind};

use super::{DIM, ERROR, Plain, WARNING, excerpt};

const COLOURS: [AnsiColor; 5] =
    [AnsiColor::Cyan, AnsiColor::Green, AnsiColor::Magenta, AnsiColor::Blue, AnsiColor::Yellow];
/// How much of a tool's arguments or result is shown.
const EXCERPT: usize = 300;

#[derive(Default)]
pub(super) struct ChatView {
    debug: bool,
    out: String,
    is_mid_line: bool,
    /// In order of appearance, for their colours.
    speakers: Vec<String>,
    /// Whose heading the last lines are under.
    current: Option<String>,
    /// Fragments of speakers who talk at once would be jumbled, so theirs wait for the message.
    is_solo: bool,
    /// The fragments shown of the reply that is arriving.
    streamed: String,
}

impl ChatView {
    pub(super) fn new(debug: bool) -> Self {
        Self { debug, ..Self::default() }
    }

    /// What to print for the next event.
    pub(super) fn render(&mut self, event: &Event) -> String {
        match event {
            Event::RunStarted { run, team, models, .. } => {
                let models = models
                    .iter()
                    .map(|model| if model == "scripted" { "scripted replies" } else { model });
                let run = format!("run {run}");
                self.line(
                    "",
                    DIM,
                    &[team.as_str(), &run]
                        .into_iter()
                        .chain(models)
                        .collect::<Vec<_>>()
                        .join(" · "),
                );
            }
            Event::SpeakerSelected { speakers, by, reason, fallback, .. } => {
                self.is_solo = speakers.len() == 1;
                let why = match (reason, fallback) {
                    (_, true) => format!("chosen by {by}, as a fallback"),
                    (Some(reason), _) => format!("{by}: {}", excerpt(reason, EXCERPT)),
                    (None, _) if by == "round-robin" => String::new(),
                    (None, _) => format!("chosen by {by}"),
                };
                if let [speaker] = &speakers[..] {
                    self.heading(speaker, &why);
                }
            }
            Event::TextDelta { text, .. } if self.is_solo => {
                self.streamed += text;
                self.text(text);
            }
            Event::ModelReply { source: Some(source), remark: Some(remark), .. } => {
                self.complete(source, remark.text())
            }
            Event::Message { source, content, .. } => {
                self.complete(source, content.text());
                self.current = None;
            }
            Event::ToolCall { source, name, arguments, .. } => {
                self.turn_to(source);
                self.line(
                    "  → ",
                    DIM,
                    &format!("{name} {}", excerpt(&arguments.to_string(), EXCERPT)),
                );
            }
            Event::ToolResult { source, name, content, is_error, .. } => {
                self.turn_to(source);
                let (mark, style) = if *is_error {
                    ("  ✗ ", AnsiColor::Red.on_default())
                } else {
                    ("  ← ", DIM)
                };
                self.line(mark, style, &format!("{name}: {}", excerpt(content.text(), EXCERPT)));
            }
            Event::ModelRetry { reason, delay_ms, .. } => {
                let discarded = if std::mem::take(&mut self.streamed).is_empty() {
                    ""
                } else {
                    "the text above is discarded; "
                };
                let seconds = *delay_ms as f64 / 1000.0;
                self.line(
                    "  ! ",
                    WARNING,
                    &format!("{reason}; {discarded}trying again in {seconds:.1} s"),
                );
            }
            Event::Log { level, text, .. } if self.debug || *level > Level::Debug => {
                let (mark, style) =
                    if *level >= Level::Warn { ("  ! ", WARNING) } else { ("  · ", DIM) };
                text.lines().for_each(|line| self.line(mark, style, line));
            }
            Event::RunFinished { stop, usage, turns, .. } => {
                let style = if matches!(stop.kind, StopKind::Error | StopKind::Stalled) {
                    ERROR
                } else {
                    Style::new().bold()
                };
                let about = if usage.estimated { "about " } else { "" };
                let tokens =
                    format!("{about}{} tokens in, {} out", usage.input_tokens, usage.output_tokens);
                self.line("", Style::new(), "");
                self.line(
                    "",
                    style,
                    &format!(
                        "Stopped ({}) after {}: {} · {tokens}",
                        stop.kind,
                        counted(*turns, "turn"),
                        stop.detail
                    ),
                );
            }
            _ => {}
        }
        std::mem::take(&mut self.out)
    }

    /// Shows what has not been streamed of a whole text.
    fn complete(&mut self, source: &str, text: &str) {
        self.turn_to(source);
        let rest = text.strip_prefix(&std::mem::take(&mut self.streamed)).unwrap_or_else(|| {
            self.end_line();
            text
        });
        self.text(rest.trim_end());
        self.end_line();
    }

    fn turn_to(&mut self, source: &str) {
        if self.current.as_deref() != Some(source) {
            self.heading(source, "");
        }
    }

    fn heading(&mut self, speaker: &str, why: &str) {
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

    fn text(&mut self, text: &str) {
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

    fn line(&mut self, mark: &str, style: Style, text: &str) {
        self.end_line();
        self.out += &format!("{style}{mark}{}{style:#}\n", Plain(text));
    }

    fn end_line(&mut self) {
        if std::mem::take(&mut self.is_mid_line) {
            self.out.push('\n');
        }
    }
}
