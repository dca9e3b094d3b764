//! Presents a run as an A2A task. The run's id is the task's id, and its session is the context.

use a2a::{Artifact, Message, Part, Role, Task, TaskState, TaskStatus};
use folkmoot_host::{
    Answer, Content, Event, Question, QuestionKind, Recording, StopKind, event::Stop,
};

use crate::error::ApiError;

/// Returns the task of a run that has stopped in this way, or is still working if `stop` is `None`.
/// Its history has the latest `history_length` messages, or all of them.
pub(super) fn from_run(
    run: &Recording,
    stop: Option<&Stop>,
    history_length: Option<i32>,
) -> Result<Task, ApiError> {
    let events = run.events()?;
    let mut history: Vec<_> = events
        .iter()
        .enumerate()
        .filter_map(|(index, event)| message(run, index + 1, event))
        .collect();
    if let Some(length) = history_length.and_then(|length| usize::try_from(length).ok()) {
        history.drain(..history.len().saturating_sub(length));
    }

    let status = status(run, stop, &events);
    let answer = if status.state == TaskState::Completed { run.answer()? } else { None };
    Ok(Task {
        id: run.id().into(),
        context_id: context_id(run),
        status,
        artifacts: answer.map(|answer| vec![answer_artifact(&answer)]),
        history: Some(history),
        metadata: None,
    })
}

pub(super) fn context_id(run: &Recording) -> String {
    run.session().unwrap_or(run.id()).into()
}

/// Converts the run's event of this number, or returns `None` if it is not a message.
pub(super) fn message(run: &Recording, number: usize, event: &Event) -> Option<Message> {
    let Event::Message { source, content, turn, .. } = event else { return None };
    let role = if *turn == 0 { Role::User } else { Role::Agent };
    let mut message = task_message(run, &number.to_string(), role, parts(content));
    message.metadata = Some([("source".into(), source.as_str().into())].into());
    Some(message)
}

/// Reads a caller's text as the answer to a question. Only `approve` or `yes` approves a tool call.
pub(super) fn parse_answer(question: &Question, text: &str) -> Answer {
    let is_form = matches!(question.kind, QuestionKind::Form { .. });
    let is_values = is_form && text.trim_start().starts_with('{');
    if is_values || !(is_form || question.kind.is_yes_or_no()) {
        return Answer::Text(text.into());
    }
    match text.trim().to_lowercase().as_str() {
        "approve" | "yes" => Answer::Approve,
        _ => Answer::Deny(text.into()),
    }
}

fn status(run: &Recording, stop: Option<&Stop>, events: &[Event]) -> TaskStatus {
    let state = state(stop);
    let text = match state {
        TaskState::InputRequired => run.questions().first().map(|open| prompt(open, events)),
        TaskState::Failed => stop.map(|stop| stop.detail.clone()),
        _ => None,
    };
    let id_suffix = format!("{}-status", events.len());
    let message =
        text.map(|text| task_message(run, &id_suffix, Role::Agent, vec![Part::text(text)]));
    TaskStatus { state, message, timestamp: None }
}

fn state(stop: Option<&Stop>) -> TaskState {
    let Some(stop) = stop else { return TaskState::Working };
    match stop.kind {
        StopKind::Waiting => TaskState::InputRequired,
        StopKind::Cancelled => TaskState::Canceled,
        StopKind::Stalled => TaskState::Failed,
        kind if kind.is_resumable() => TaskState::Failed,
        _ => TaskState::Completed,
    }
}

/// Returns the text that asks the caller for an answer.
fn prompt(question: &Question, events: &[Event]) -> String {
    let after_visit = "Answer `approve` afterwards, or say why not.";
    match (&question.kind, last_agent_message(events)) {
        (QuestionKind::Approval { arguments, .. }, _) => {
            format!("Waiting for {question}, with {arguments}. Answer `approve`, or say why not.")
        }
        (QuestionKind::Form { message, schema, .. }, _) => {
            format!("{message} Answer with JSON that fits {schema}, or say why not.")
        }
        (QuestionKind::Link { message, url, .. }, _) => {
            format!("{message} Open {url}. {after_visit}")
        }
        (QuestionKind::SignIn { url, .. }, _) => {
            format!("Waiting for {question}. Open /{url} on this server. {after_visit}")
        }
        (QuestionKind::Message, Some(text)) => text.into(),
        _ => format!("Waiting for {question}."),
    }
}

fn last_agent_message(events: &[Event]) -> Option<&str> {
    events.iter().rev().find_map(|event| match event {
        Event::Message { content, turn: 1.., .. } => Some(content.text()),
        _ => None,
    })
}

/// The message's id comes from the run's, so it is the same each time the task is read.
fn task_message(run: &Recording, id_suffix: &str, role: Role, parts: Vec<Part>) -> Message {
    Message {
        message_id: format!("{}-{id_suffix}", run.id()),
        task_id: Some(run.id().into()),
        context_id: Some(context_id(run)),
        ..Message::new(role, parts)
    }
}

fn answer_artifact(answer: &Content) -> Artifact {
    Artifact {
        artifact_id: "answer".into(),
        name: Some("answer".into()),
        description: None,
        parts: parts(answer),
        metadata: None,
        extensions: None,
    }
}

fn parts(content: &Content) -> Vec<Part> {
    let mut parts = vec![Part::text(content.text())];
    for image in content.images() {
        parts.push(Part::raw(image.to_bytes()).with_media_type(image.media_type()));
    }
    parts
}
