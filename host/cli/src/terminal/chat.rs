//! Renders a run's events as a chat for people to read.

use std::{
    collections::HashMap,
    io::{self, IsTerminal as _},
    mem,
    path::PathBuf,
};

use anstyle::{AnsiColor, Style};
use folkmoot_core::types::{
    USER,
    text::{counted, shorten},
};
use folkmoot_host::{
    Answer, Event, Question, QuestionKind,
    event::{Level, Stop, Usage},
};
use serde::Serialize;
use serde_json::{Value, json};

use super::{DIM, ERROR, WARNING, excerpt, layout::Layout, seconds};

const PLAIN: Style = Style::new();
const FAILED: Style = AnsiColor::Red.on_default();

const INFO_PREFIX: &str = "  · ";
const WARNING_PREFIX: &str = "  ! ";
const FILE_PREFIX: &str = "  + ";
const BLOCK_PREFIX: &str = "    │ ";

/// How many characters are shown of each line of a tool's arguments or result.
const MAX_LINE_LENGTH: usize = 300;
/// How many lines are shown of a script or a result.
const MAX_LINES: usize = 30;

#[derive(Default)]
pub(super) struct ChatView {
    pub(super) shows_debug_logs: bool,
    pub(super) shows_steps: bool,
    /// Whether the reader has typed the user's messages, and waits at a prompt after each run.
    is_conversation: bool,
    layout: Layout,
    workspace: PathBuf,
    /// Text is streamed only in a turn with one speaker. The deltas of several would interleave.
    has_one_speaker: bool,
    /// The part of the current message that has been shown already.
    streamed: String,
    /// The heading of each tool call that has no result yet, by the call's id.
    call_headings: HashMap<String, String>,
}

impl ChatView {
    pub(super) fn join_conversation(&mut self) {
        self.is_conversation = true;
        if io::stdout().is_terminal() {
            self.layout.render_markdown();
        }
    }

    /// Returns the text to print for the next event.
    pub(super) fn render(&mut self, event: &Event) -> String {
        match event {
            Event::RunStarted { run, team, models, workspace, .. } => {
                self.workspace = workspace.clone().unwrap_or_default().into();
                if !self.is_conversation {
                    self.run_started(run, team, models);
                }
            }
            Event::SpeakerSelected { speakers, by, reason, fallback, within, .. } => {
                let note = selection_note(by, reason.as_deref(), *fallback);
                if within.is_empty() {
                    self.has_one_speaker = speakers.len() == 1;
                }
                // One speaker of an inner team gets no heading yet if others may be speaking too.
                if self.has_one_speaker || speakers.len() != 1 {
                    self.layout.heading(&speaker_path(within, &speakers.join(", ")), &note);
                }
            }
            Event::TextDelta { text, within, .. } if self.has_one_speaker && within.is_empty() => {
                self.streamed += text;
                self.layout.text(text);
            }
            Event::ModelReply { source, remark, usage, duration_ms, step, within, .. } => {
                if let Some(source) = source {
                    let speaker = speaker_path(within, source);
                    if let Some(remark) = remark {
                        self.finish_text(&speaker, remark.text());
                    }
                    if self.shows_steps {
                        self.layout.switch_to(&speaker);
                    }
                }
                if self.shows_steps {
                    let time = seconds(*duration_ms);
                    self.info(&format!("step {step} · {} · {time}", describe_usage(*usage)));
                }
            }
            Event::Message { source, .. } if self.is_conversation && source == USER => {}
            Event::Message { source, content, within, .. } => {
                self.finish_text(&speaker_path(within, source), content.text());
                for image in content.images() {
                    self.layout.line(FILE_PREFIX, DIM, image.media_type());
                }
            }
            Event::ToolCall { source, id, name, arguments, within, .. } => {
                let heading =
                    self.call_headings.entry(id.clone()).or_insert(speaker_path(within, source));
                self.layout.switch_to(heading);
                self.tool_call(name, arguments);
            }
            Event::ToolResult { source, id, name, content, is_error, files, .. } => {
                let heading = self.call_headings.remove(id);
                self.layout.switch_to(heading.as_ref().unwrap_or(source));
                self.tool_result(name, content.text(), *is_error, files);
            }
            Event::Question(question) => self.question(question),
            Event::Answer { answer: Answer::Approve, .. } => self.info("approved"),
            Event::Answer { answer: Answer::Deny(_), .. } => self.info("denied"),
            Event::ModelRetry { reason, delay_ms, .. } => self.model_retry(reason, *delay_ms),
            Event::Log { level, text, .. } => self.log(*level, text),
            Event::Hook { hook, point, action, reason, .. } => {
                let mut line = format!("{hook}: {} {}", variant_name(action), variant_name(point));
                if let Some(reason) = reason {
                    line += &format!(": {}", excerpt(reason, MAX_LINE_LENGTH));
                }
                self.info(&line);
            }
            Event::RunFinished { stop, usage, turns, .. } => {
                self.run_finished(stop, *usage, *turns);
            }
            _ => {}
        }
        self.layout.take()
    }

    fn run_started(&mut self, run: &str, team: &str, models: &[String]) {
        let mut line = format!("{team} · run {run}");
        for model in models {
            line += " · ";
            line += if model == "scripted" { "scripted replies" } else { model };
        }
        self.layout.line("", DIM, &line);
    }

    /// Shows the part of a text that has not been streamed, or all of it if it differs from that.
    fn finish_text(&mut self, speaker: &str, text: &str) {
        self.layout.switch_to(speaker);
        let streamed = mem::take(&mut self.streamed);
        if let Some(rest) = text.strip_prefix(&streamed) {
            self.layout.text(rest.trim_end());
        } else {
            self.layout.end_line();
            self.layout.text(text.trim_end());
        }
        self.layout.end_line();
    }

    fn tool_call(&mut self, name: &str, arguments: &Value) {
        if matches!(name, "run_code" | "run_shell")
            && let Some(code) = arguments["code"].as_str()
        {
            self.layout.line("  → ", DIM, name);
            self.block(DIM, code);
        } else {
            let arguments = excerpt(&arguments.to_string(), MAX_LINE_LENGTH);
            self.layout.line("  → ", DIM, &format!("{name} {arguments}"));
        }
    }

    fn tool_result(&mut self, name: &str, text: &str, is_error: bool, files: &[String]) {
        let prefix = if is_error { "  ✗ " } else { "  ← " };
        let style = if is_error { FAILED } else { DIM };
        if text.trim().contains('\n') {
            self.layout.line(prefix, style, name);
            self.block(style, text);
        } else {
            self.layout.line(prefix, style, &format!("{name}: {}", excerpt(text, MAX_LINE_LENGTH)));
        }
        for file in files.iter().take(MAX_LINES) {
            self.layout.line(FILE_PREFIX, PLAIN, &self.workspace.join(file).to_string_lossy());
        }
    }

    /// Shows a question about a tool call. Nothing is shortened, because a person must answer it.
    fn question(&mut self, question: &Question) {
        let details: Vec<String> = match &question.kind {
            QuestionKind::Approval { .. } => Vec::new(),
            QuestionKind::Form { message, schema, .. } => message
                .lines()
                .map(Into::into)
                .chain(super::form::describe_fields(schema))
                .collect(),
            QuestionKind::Link { message, url, .. } => {
                message.lines().chain([url.as_str()]).map(Into::into).collect()
            }
            QuestionKind::SignIn { server, .. } => vec![format!(
                "Run `folkmoot mcp login {server}`, with `--user` if the run has one."
            )],
            _ => return,
        };
        self.layout.line("  ? ", WARNING, &format!("{question} (question {})", question.id));
        for line in details {
            self.layout.line("    ", PLAIN, &line);
        }
        let QuestionKind::Approval { arguments, .. } = &question.kind else { return };
        let Some(arguments) = arguments.as_object() else { return };
        for (name, value) in arguments {
            if let Some(text) = value.as_str()
                && text.contains('\n')
            {
                self.layout.line("    ", PLAIN, &format!("{name}:"));
                for line in text.lines() {
                    self.layout.line(BLOCK_PREFIX, PLAIN, line);
                }
            } else {
                self.layout.line("    ", PLAIN, &format!("{name}: {value}"));
            }
        }
    }

    fn model_retry(&mut self, reason: &str, delay_ms: u64) {
        let discarded = if self.streamed.is_empty() { "" } else { "the text above is discarded; " };
        self.streamed.clear();
        let delay = delay_ms as f64 / 1000.0;
        let line = format!("{reason}; {discarded}trying again in {delay:.1} s");
        self.layout.line(WARNING_PREFIX, WARNING, &line);
    }

    fn log(&mut self, level: Level, text: &str) {
        for line in text.lines() {
            if level >= Level::Warn {
                self.layout.line(WARNING_PREFIX, WARNING, line);
            } else if level > Level::Debug || self.shows_debug_logs {
                self.info(line);
            }
        }
    }

    fn run_finished(&mut self, Stop { kind, detail, .. }: &Stop, usage: Usage, turns: u32) {
        self.streamed.clear();
        if self.is_conversation && !kind.is_failure() && !kind.is_resumable() {
            return self.layout.line("", PLAIN, "");
        }
        let style = if kind.is_failure() { ERROR } else { PLAIN.bold() };
        let turns = counted(turns, "turn");
        let line = format!("Stopped ({kind}) after {turns}: {detail} · {}", describe_usage(usage));
        self.layout.line("", PLAIN, "");
        self.layout.line("", style, &line);
    }

    fn info(&mut self, text: &str) {
        self.layout.line(INFO_PREFIX, DIM, text);
    }

    /// Shows a text of several lines. If there are too many, the middle ones are left out.
    fn block(&mut self, style: Style, text: &str) {
        let hidden = MAX_LINES / 2..text.lines().count().saturating_sub(MAX_LINES / 2);
        for (index, line) in text.lines().enumerate() {
            if !hidden.contains(&index) {
                self.layout.line(BLOCK_PREFIX, style, &shorten(line, MAX_LINE_LENGTH));
            } else if index == hidden.start {
                let count = counted(hidden.len() as u64, "line");
                self.layout.line(BLOCK_PREFIX, style, &format!("… {count} more"));
            }
        }
    }
}

/// Returns a speaker's name, after the names of the inner teams that it belongs to.
fn speaker_path(within: &[String], speaker: &str) -> String {
    match within {
        // A subagent is a team of one that has the member's own name.
        [team] if team == speaker => format!("› {speaker}"),
        teams => teams.iter().map(|team| format!("{team} › ")).chain([speaker.into()]).collect(),
    }
}

/// Says why a speaker was chosen. The patterns with a fixed order need no explanation.
fn selection_note(by: &str, reason: Option<&str>, is_fallback: bool) -> String {
    if is_fallback {
        format!("chosen by {by}, as a fallback")
    } else if ["sequence", "parallel", "graph"].contains(&by) {
        String::new()
    } else if let Some(reason) = reason
        && by != "model"
    {
        format!("{by}: {}", excerpt(reason, MAX_LINE_LENGTH))
    } else if ["round-robin", "swarm", "transitions", "rules"].contains(&by) {
        String::new()
    } else {
        format!("chosen by {by}")
    }
}

pub(crate) fn describe_usage(usage: Usage) -> String {
    let about = if usage.estimated { "about " } else { "" };
    let cost = usage.cost.map(|cost| format!(" · cost {cost:.4}")).unwrap_or_default();
    format!("{about}{} tokens in, {} out{cost}", usage.input_tokens, usage.output_tokens)
}

/// Returns an enum's serialized name, with spaces in place of underscores.
fn variant_name(variant: &impl Serialize) -> String {
    json!(variant).as_str().unwrap_or_default().replace('_', " ")
}
