//! A run's events as a chat for people to read.

use std::{collections::HashMap, mem, path::PathBuf};

use anstyle::{AnsiColor, Style};
use folkmoot_core::types::text::counted;
use folkmoot_host::{Answer, Event, Level, Question, QuestionKind, Stop, Usage};
use serde_json::{Value, json};

use super::{DIM, ERROR, WARNING, excerpt, page::Page, seconds};

const FAILED: Style = AnsiColor::Red.on_default();
/// How much of a line of a tool's arguments or result is shown.
const EXCERPT: usize = 300;
/// How many lines of a script or a result are shown.
const LINES: usize = 30;

#[derive(Default)]
pub(super) struct ChatView {
    page: Page,
    debug: bool,
    pub(super) shows_steps: bool,
    workspace: PathBuf,
    /// Fragments of speakers who talk at once would be jumbled, so theirs wait for the message.
    is_solo: bool,
    /// What has been shown of the text that is arriving.
    streamed: String,
    /// The heading of each call that has no result yet.
    callers: HashMap<String, String>,
}

impl ChatView {
    pub(super) fn new(debug: bool) -> Self {
        Self { debug, ..Self::default() }
    }

    /// What to print for the next event.
    pub(super) fn render(&mut self, event: &Event) -> String {
        match event {
            Event::RunStarted { run, team, models, workspace, .. } => {
                self.workspace = workspace.clone().unwrap_or_default().into();
                self.opening(run, team, models);
            }
            Event::SpeakerSelected { speakers, by, reason, fallback, within, .. } => {
                let why = why(by, reason.as_deref(), *fallback);
                if within.is_empty() {
                    self.is_solo = speakers.len() == 1;
                }
                match &speakers[..] {
                    [speaker] if self.is_solo => self.page.heading(&path(within, speaker), &why),
                    [_] => {}
                    several => self.page.heading(&path(within, &several.join(", ")), &why),
                }
            }
            Event::TextDelta { text, within, .. } if self.is_solo && within.is_empty() => {
                self.streamed += text;
                self.page.text(text);
            }
            Event::ModelReply { source, remark, usage, duration_ms, step, within, .. } => {
                if let (Some(source), Some(remark)) = (source, remark) {
                    self.complete(&path(within, source), remark.text());
                }
                if self.shows_steps {
                    source.iter().for_each(|source| self.page.turn_to(&path(within, source)));
                    self.page.line(
                        "  · ",
                        DIM,
                        &format!("step {step} · {} · {}", tokens(*usage), seconds(*duration_ms)),
                    );
                }
            }
            Event::Message { source, content, within, .. } => {
                self.complete(&path(within, source), content.text());
                content
                    .images()
                    .iter()
                    .for_each(|image| self.page.line("  + ", DIM, image.media_type()));
            }
            Event::ToolCall { source, id, name, arguments, within, .. } => {
                self.page.turn_to(self.callers.entry(id.clone()).or_insert(path(within, source)));
                self.call(name, arguments);
            }
            Event::ToolResult { source, id, name, content, is_error, files, .. } => {
                self.page.turn_to(self.callers.remove(id).as_ref().unwrap_or(source));
                self.result(name, content.text(), *is_error, files);
            }
            Event::Question(question) => self.question(question),
            Event::Answer { answer: Answer::Approve, .. } => {
                self.page.line("  · ", DIM, "approved")
            }
            Event::Answer { answer: Answer::Deny(_), .. } => self.page.line("  · ", DIM, "denied"),
            Event::ModelRetry { reason, delay_ms, .. } => self.retry(reason, *delay_ms),
            Event::Log { level, text, .. } if self.debug || *level > Level::Debug => {
                let (mark, style) =
                    if *level >= Level::Warn { ("  ! ", WARNING) } else { ("  · ", DIM) };
                text.lines().for_each(|line| self.page.line(mark, style, line));
            }
            Event::Hook { hook, point, action, reason, .. } => {
                let (action, point) = (json!(action), json!(point));
                let what = [action, point]
                    .map(|word| word.as_str().unwrap_or_default().replace('_', " "))
                    .join(" ");
                let why = reason
                    .as_ref()
                    .map(|reason| format!(": {}", excerpt(reason, EXCERPT)))
                    .unwrap_or_default();
                self.page.line("  · ", DIM, &format!("{hook}: {what}{why}"));
            }
            Event::RunFinished { stop, usage, turns, .. } => self.closing(stop, *usage, *turns),
            _ => {}
        }
        self.page.take()
    }

    fn opening(&mut self, run: &str, team: &str, models: &[String]) {
        let mut line = format!("{team} · run {run}");
        for model in models {
            line.extend([" · ", if model == "scripted" { "scripted replies" } else { model }]);
        }
        self.page.line("", DIM, &line);
    }

    /// Shows what has not been streamed of a whole text.
    fn complete(&mut self, source: &str, text: &str) {
        self.page.turn_to(source);
        let rest = text.strip_prefix(&mem::take(&mut self.streamed)).unwrap_or_else(|| {
            self.page.end_line();
            text
        });
        self.page.text(rest.trim_end());
        self.page.end_line();
    }

    fn call(&mut self, name: &str, arguments: &Value) {
        match arguments["code"].as_str().filter(|_| name == "run_code") {
            Some(code) => {
                self.page.line("  → ", DIM, name);
                self.block(DIM, code);
            }
            None => self.page.line(
                "  → ",
                DIM,
                &format!("{name} {}", excerpt(&arguments.to_string(), EXCERPT)),
            ),
        }
    }

    /// Nothing of a call is cut here, since a person is to approve it.
    fn question(&mut self, question: &Question) {
        let QuestionKind::Approval { arguments, .. } = &question.kind else { return };
        self.page.line("  ? ", WARNING, &format!("{question} (question {})", question.id));
        for (name, value) in arguments.as_object().into_iter().flatten() {
            match value.as_str().filter(|text| text.contains('\n')) {
                Some(text) => {
                    self.page.line("    ", Style::new(), &format!("{name}:"));
                    text.lines().for_each(|line| self.page.line("    │ ", Style::new(), line));
                }
                None => self.page.line("    ", Style::new(), &format!("{name}: {value}")),
            }
        }
    }

    fn result(&mut self, name: &str, text: &str, is_error: bool, files: &[String]) {
        let (mark, style) = if is_error { ("  ✗ ", FAILED) } else { ("  ← ", DIM) };
        if text.trim().contains('\n') {
            self.page.line(mark, style, name);
            self.block(style, text);
        } else {
            self.page.line(mark, style, &format!("{name}: {}", excerpt(text, EXCERPT)));
        }
        for file in files.iter().take(LINES) {
            self.page.line("  + ", Style::new(), &self.workspace.join(file).to_string_lossy());
        }
    }

    /// Several lines, without the middle of many.
    fn block(&mut self, style: Style, text: &str) {
        let hidden = LINES / 2..text.lines().count().saturating_sub(LINES / 2);
        for (number, line) in text.lines().enumerate() {
            if !hidden.contains(&number) {
                self.page.line(
                    "    │ ",
                    style,
                    &folkmoot_core::types::text::shorten(line, EXCERPT),
                );
            } else if number == hidden.start {
                self.page.line(
                    "    │ ",
                    style,
                    &format!("… {} more", counted(hidden.len() as u64, "line")),
                );
            }
        }
    }

    fn retry(&mut self, reason: &str, delay_ms: u64) {
        let discarded = if mem::take(&mut self.streamed).is_empty() {
            ""
        } else {
            "the text above is discarded; "
        };
        let seconds = delay_ms as f64 / 1000.0;
        self.page.line(
            "  ! ",
            WARNING,
            &format!("{reason}; {discarded}trying again in {seconds:.1} s"),
        );
    }

    fn closing(&mut self, Stop { kind, detail, .. }: &Stop, usage: Usage, turns: u32) {
        let failed = kind.is_failure();
        let tokens = tokens(usage);
        let line =
            format!("Stopped ({kind}) after {}: {detail} · {tokens}", counted(turns, "turn"));
        self.page.line("", Style::new(), "");
        self.page.line("", if failed { ERROR } else { Style::new().bold() }, &line);
    }
}

/// A speaker, after the inner teams that it is in.
fn path(within: &[String], speaker: &str) -> String {
    match within {
        // A subagent is a team of one, under its own name.
        [alone] if alone == speaker => format!("› {speaker}"),
        teams => teams.iter().map(|team| format!("{team} › ")).chain([speaker.into()]).collect(),
    }
}

fn tokens(usage: Usage) -> String {
    let about = if usage.estimated { "about " } else { "" };
    let cost = usage.cost.map(|cost| format!(" · cost {cost:.4}")).unwrap_or_default();
    format!("{about}{} tokens in, {} out{cost}", usage.input_tokens, usage.output_tokens)
}

fn why(by: &str, reason: Option<&str>, fallback: bool) -> String {
    match reason {
        _ if fallback => format!("chosen by {by}, as a fallback"),
        Some(reason) => format!("{by}: {}", excerpt(reason, EXCERPT)),
        None if ["round-robin", "sequence", "parallel", "swarm", "graph"].contains(&by) => {
            String::new()
        }
        None => format!("chosen by {by}"),
    }
}
