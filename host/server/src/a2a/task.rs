//! A run as an A2A task. Its id is the task's, and its session the context.

use a2a::{Artifact, Message, Part, Role, Task, TaskState, TaskStatus};
use folkmoot_host::{Answer, Content, Event, Question, QuestionKind, Recording, Stop, StopKind};

use crate::Fault;

/// In the state that `stop` gives it, and with at most so many of its latest messages.
pub(super) fn task(
    run: &Recording,
    stop: Option<&Stop>,
    history: Option<i32>,
) -> Result<Task, Fault> {
    let events = run.events()?;
    let mut messages: Vec<_> = events
        .iter()
        .enumerate()
        .filter_map(|(index, event)| message(run, index + 1, event))
        .collect();
    let kept = history.and_then(|count| usize::try_from(count).ok()).unwrap_or(usize::MAX);
    messages.drain(..messages.len().saturating_sub(kept));

    let last = events.iter().rev().find_map(said);
    let (state, words) = match stop.map(|stop| (stop.kind, &stop.detail)) {
        None => (TaskState::Working, None),
        Some((StopKind::Waiting, _)) => (
            TaskState::InputRequired,
            run.questions().first().map(|question| prompt(question, last)),
        ),
        Some((StopKind::Cancelled, _)) => (TaskState::Canceled, None),
        Some((kind, detail)) if kind.is_resumable() || kind == StopKind::Stalled => {
            (TaskState::Failed, Some(detail.clone()))
        }
        Some(_) => (TaskState::Completed, None),
    };
    let answer = if state == TaskState::Completed { run.answer()? } else { None };
    let artifacts = answer.map(|answer| {
        vec![Artifact {
            artifact_id: "answer".into(),
            name: Some("answer".into()),
            description: None,
            parts: parts(&answer),
            metadata: None,
            extensions: None,
        }]
    });
    let note = words.map(|words| {
        within(
            run,
            format!("{}-status", events.len()),
            Message::new(Role::Agent, vec![Part::text(words)]),
        )
    });
    let status = TaskStatus { state, message: note, timestamp: None };
    Ok(Task {
        id: run.id().into(),
        context_id: context(run),
        status,
        artifacts,
        history: Some(messages),
        metadata: None,
    })
}

pub(super) fn context(run: &Recording) -> String {
    run.session().unwrap_or(run.id()).into()
}

/// The event of this number, if it is a message.
pub(super) fn message(run: &Recording, number: usize, event: &Event) -> Option<Message> {
    let Event::Message { source, content, turn, .. } = event else { return None };
    let mut message =
        Message::new(if *turn == 0 { Role::User } else { Role::Agent }, parts(content));
    message.metadata = Some([("source".into(), source.as_str().into())].into());
    Some(within(run, number.to_string(), message))
}

/// What the caller's words say to a question. Only a plain yes approves.
pub(super) fn answer(question: &Question, words: &str) -> Answer {
    match &question.kind {
        QuestionKind::Approval { .. }
            if ["approve", "yes"].contains(&&*words.trim().to_lowercase()) =>
        {
            Answer::Approve
        }
        QuestionKind::Approval { .. } => Answer::Deny(words.into()),
        _ => Answer::Text(words.into()),
    }
}

/// The words of an agent's message.
fn said(event: &Event) -> Option<&str> {
    if let Event::Message { content, turn: 1.., .. } = event { Some(content.text()) } else { None }
}

fn prompt(question: &Question, last: Option<&str>) -> String {
    match (&question.kind, last) {
        (QuestionKind::Approval { arguments, .. }, _) => {
            format!("Waiting for {question}, with {arguments}. Answer `approve`, or say why not.")
        }
        (QuestionKind::Message, Some(last)) => last.into(),
        _ => format!("Waiting for {question}."),
    }
}

fn within(run: &Recording, place: String, message: Message) -> Message {
    Message {
        message_id: format!("{}-{place}", run.id()),
        task_id: Some(run.id().into()),
        context_id: Some(context(run)),
        ..message
    }
}

fn parts(content: &Content) -> Vec<Part> {
    let images = content
        .images()
        .iter()
        .map(|image| Part::raw(image.to_bytes()).with_media_type(image.media_type()));
    [Part::text(content.text())].into_iter().chain(images).collect()
}
