//! A chat inside another's turn: that of an inner team, or of a subagent.

use std::{ptr, sync::Arc};

use futures_util::{FutureExt as _, future::BoxFuture};
use tokio_util::sync::CancellationToken;

use super::{Chat, ChatScope, participant::Participant};
use crate::{
    journal::{ChatState, MessageBody, MessageRecord, Record, SavedChat},
    model::{Item, ModelRequest},
    role::TurnError,
    team::{Member, Subagent, Team},
    types::{Stop, ToolOutput, Transcript},
};

/// Runs an inner chat until it stops, and returns its last state. It is boxed because it recurses.
pub(super) fn run_nested<'a>(
    outer: &'a Arc<ChatScope>,
    team: &'a Team,
    state: ChatState,
) -> BoxFuture<'a, Result<(ChatState, Stop), TurnError>> {
    async move {
        let recorder = &outer.recorder;
        let mut chat = Chat::open(outer.inner(team, state.within.clone()), state)?;
        // A chat that has ended is only restored. A replay takes its turns again, to check them.
        if let Some(stop) = recorder.history.stop(&chat.state.key)
            && !recorder.is_replay()
        {
            return Ok((chat.state, stop.clone()));
        }
        let mut stop = chat.run(&CancellationToken::new()).await?;
        stop.detail = recorder.secrets.redact(stop.detail);
        chat.update_checkpoint();
        let checkpoint = chat.state.checkpoint.clone();
        let record = Record::InnerChatEnded { stop: stop.clone(), checkpoint };
        recorder.append(&chat.state.key, record).await?;
        Ok((chat.state, stop))
    }
    .boxed()
}

/// Lets a team continue the outer chat. All that it says is the turn of the member `name`.
pub(super) async fn speak_as_team(
    participant: &Participant,
    name: &str,
    team: &Team,
    saved: Option<&SavedChat>,
) -> Result<MessageRecord, TurnError> {
    let state = run_for(participant, name, team, saved, participant.transcript.clone()).await?;
    Ok(MessageRecord::new(name, MessageBody::Team(state.key)))
}

/// Lets a member's team discuss the new messages, and returns a request that shows the discussion.
pub(super) async fn discuss_in_private(
    participant: &Participant,
    member: &Member,
    team: &Team,
) -> Result<ModelRequest, TurnError> {
    let outer = &participant.transcript;
    let mut transcript = Transcript::default();
    transcript.push_task(outer.task().clone());
    for message in outer.unseen_by(member.name(), &participant.scope.within) {
        if !ptr::eq(message.content(), outer.task()) {
            transcript.push(message.clone());
        }
    }
    let state = run_for(participant, member.name(), team, None, transcript).await?;

    let mut request = ModelRequest::new().with(Item::Task(state.transcript.task().clone()));
    request.items.extend(state.own_messages().iter().cloned().map(Item::Message));
    Ok(request)
}

/// Runs a member's team, whose changes of the shared state become that member's.
async fn run_for(
    participant: &Participant,
    name: &str,
    team: &Team,
    saved: Option<&SavedChat>,
    transcript: Transcript,
) -> Result<ChatState, TurnError> {
    let key = participant.key.team(name);
    let state =
        ChatState::for_transcript(key, saved, transcript, &participant.states.lock().shared);
    let (state, _) = run_nested(&participant.scope, team, state).await?;
    participant.states.lock().shared.apply(state.shared.changes.clone());
    Ok(state)
}

/// The tool result that a subagent's caller gets.
pub(super) fn subagent_output(subagent: &Subagent, state: &ChatState, stop: &Stop) -> ToolOutput {
    let name = subagent.spec.name();
    let messages = state.own_messages();
    let Some(last) = messages.last() else {
        return ToolOutput::error(format!("`{name}` gave no answer: {}", stop.detail));
    };
    if subagent.returns_all {
        let lines =
            messages.iter().map(|message| format!("{}: {}", message.source, message.content));
        return ToolOutput::ok(lines.collect::<Vec<_>>().join("\n\n"));
    }
    if last.is_empty_reply {
        return ToolOutput::error(format!("`{name}` gave an empty answer."));
    }
    let answer = state.answer(&subagent.team.0.fingerprint.stop_words);
    ToolOutput::ok(answer.cloned().unwrap_or_default())
}
