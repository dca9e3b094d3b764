//! One member's turn, from its first hook to the record of its message.

use std::{mem, sync::Arc};

use async_trait::async_trait;
use futures_util::FutureExt as _;
use parking_lot::Mutex;
use tracing::Instrument as _;

use super::{
    Chat, circuit_breaker::CircuitBreaker, hooks::HookOutcome, inner_chat, lead,
    participant::Participant, tool_loop, tool_round, tool_runner::ToolRunner, trace,
};
use crate::{
    journal::{Key, MessageBody, MessageRecord, StateOwner, TurnRecord},
    model::ModelRequest,
    role::{Agent, ContextHost as _, RoleCall, Turn, TurnError, TurnHost, catch_panic},
    team::CompiledMember,
    types::{
        Content, Ending, Level, MemberInfo, Point, QuestionKind, State, Stop, StopKind,
        TURN_FAILED, ToolCall, ToolOutput, text::shorten,
    },
};

/// Lets one speaker speak, and returns a record of that part of the turn alone. `is_last` says
/// whether the run is sure to end on its reply.
pub(super) async fn run(
    chat: &Chat,
    name: &Arc<str>,
    shared: &State,
    is_last: bool,
) -> Result<TurnRecord, TurnError> {
    let owner = StateOwner::Member(Arc::clone(name));
    let participant = Participant::new(chat, &owner, shared);
    let message = match chat.team().member(name) {
        Some(member) => {
            let span = trace::turn(name, chat.state.turns + 1);
            run_member(chat, member, &participant, is_last).instrument(span).await?
        }
        // A member has handed the chat to the user.
        None => {
            let answer = participant.ask_person(QuestionKind::Message).boxed().await?;
            MessageRecord::new(name, MessageBody::Content(answer))
        }
    };
    let mut states = participant.states.lock();
    Ok(TurnRecord {
        messages: vec![message],
        state: [(owner.to_string(), mem::take(&mut states.own.changes))].into(),
        shared: mem::take(&mut states.shared.changes),
        ..TurnRecord::default()
    })
}

async fn run_member(
    chat: &Chat,
    member: &Arc<CompiledMember>,
    participant: &Arc<Participant>,
    is_last: bool,
) -> Result<MessageRecord, TurnError> {
    let name = member.config.name();
    let saved_chats = chat.state.saved_chats_of(name);
    if let Some(team) = member.config.public_team() {
        let saved = saved_chats.get(name).map(Arc::as_ref);
        return inner_chat::speak_as_team(participant, name, team, saved).boxed().await;
    }
    let speaker = Arc::new(Speaker {
        participant: Arc::clone(participant),
        member: Arc::clone(member),
        tools: Arc::new(ToolRunner::new(participant, member, saved_chats)),
        breaker: Mutex::new(CircuitBreaker::new(&member.config.limits)),
        draft: Mutex::default(),
        is_last,
    });
    let content = match speaker.speak(chat).await {
        Err(TurnError::Failed(reason)) => speaker.give_up(reason).boxed().await,
        other => other?,
    };
    Ok(speaker.message(content))
}

/// A member during its turn.
pub(super) struct Speaker {
    pub(super) participant: Arc<Participant>,
    pub(super) member: Arc<CompiledMember>,
    pub(super) tools: Arc<ToolRunner>,
    pub(super) breaker: Mutex<CircuitBreaker>,
    pub(super) draft: Mutex<MessageDraft>,
    /// Whether the run is sure to end on its reply, if that has no tool call.
    pub(super) is_last: bool,
}

/// What is known of a turn's message before the turn is over.
#[derive(Default)]
pub(super) struct MessageDraft {
    /// As [`MessageRecord::rounds`].
    pub(super) rounds: Vec<Key>,
    /// The latest reply in text. A message that equals it is stored as a reference to it.
    pub(super) last_reply: Option<(Key, Content)>,
    pub(super) ending: Ending,
}

impl Speaker {
    /// The member's message, as the hooks leave it.
    async fn speak(self: &Arc<Self>, chat: &Chat) -> Result<Content, TurnError> {
        let hooks = self.participant.hooks(&self.participant.key);
        let mut content = match hooks.run(Point::BeforeTurn, Vec::new).await? {
            HookOutcome::Blocked(reason) => return Err(TurnError::Failed(reason)),
            HookOutcome::Answered(content) => content,
            HookOutcome::Unchanged | HookOutcome::Rewritten(_) => self.write_message(chat).await?,
        };
        if let Ending::Handoff { to, tool } = &self.draft.lock().ending {
            content = self.member.toolbox.handoff_message(tool, content, to);
        }
        let content = self.participant.secrets().redact_content(content);
        match hooks.run_after_turn(&content).await? {
            HookOutcome::Unchanged => Ok(content),
            HookOutcome::Rewritten(texts) => Ok(content.with_text(&texts[0])),
            HookOutcome::Answered(content) => Ok(content),
            HookOutcome::Blocked(reason) => Err(TurnError::Failed(reason)),
        }
    }

    async fn write_message(self: &Arc<Self>, chat: &Chat) -> Result<Content, TurnError> {
        let config = &self.member.config;
        if let Some(planner) = chat.team().planner_led_by(config.name()) {
            // Unboxed, the future is nested too deep for the compiler to prove it `Send`.
            return lead::take_turn(self, planner, chat.state.has_plan()).boxed().await;
        }
        if let Some(agent) = &config.agent {
            return self.call_agent(&**agent).boxed().await;
        }
        if let (Some(team), Some(prompt)) = (&config.team, &config.report) {
            let request =
                inner_chat::discuss_in_private(&self.participant, config, team).boxed().await?;
            let request = request.with_instructions(self.instructions()).with_user(prompt.clone());
            return tool_loop::answer(self, request).await;
        }
        tool_loop::answer(self, self.default_request()).await
    }

    async fn call_agent(self: &Arc<Self>, agent: &dyn Agent) -> Result<Content, TurnError> {
        let call = RoleCall::default();
        let context = self.participant.context(&call);
        let host = call.refer_to::<dyn TurnHost>(self.clone());
        let info = MemberInfo { instructions: self.instructions(), ..self.member.info.clone() };
        let mut turn = Turn::new(context, info, host);
        call.run(catch_panic(agent.take_turn(&mut turn))).await?.map_err(TurnError::Failed)?
    }

    pub(super) fn instructions(&self) -> Content {
        match &self.participant.recorder().variables {
            Ok(values) => self.member.instructions(values),
            // Such a run stops before any turn.
            Err(_) => Content::default(),
        }
    }

    fn default_request(&self) -> ModelRequest {
        ModelRequest::new()
            .with_instructions(self.instructions())
            .with_transcript(&self.participant.transcript)
            .with_tools()
    }

    /// Drops what a failed turn has changed, and returns the message that says so.
    async fn give_up(&self, reason: String) -> Content {
        let participant = &self.participant;
        let reason = participant.secrets().redact(reason);
        participant.states().own.changes.clear();
        participant.states().shared.changes.clear();
        let name = self.member.config.name();
        // Only a hook can fail a lead's turn, and its team cannot go on without it.
        self.draft.lock().ending = if participant.scope.team.planner_led_by(name).is_some() {
            Ending::Unfinished(Stop::new(StopKind::Hook, format!("{name} was {reason}")))
        } else {
            Ending::Text
        };
        participant.log(Level::Error, &format!("the turn failed: {reason}")).await;
        format!("[{name} {TURN_FAILED}: {}]", shorten(&reason, 500)).into()
    }

    fn message(&self, content: Content) -> MessageRecord {
        let MessageDraft { rounds, last_reply, ending } = mem::take(&mut *self.draft.lock());
        let body = match last_reply {
            Some((key, reply)) if reply == content => MessageBody::Reply(key),
            _ => MessageBody::Content(content),
        };
        let source = self.member.config.name().into();
        MessageRecord { source, body, rounds, ending, subagent_calls: self.tools.subagent_calls() }
    }
}

#[async_trait]
impl TurnHost for Speaker {
    async fn answer(&self) -> Result<Content, TurnError> {
        tool_loop::answer(self, self.default_request()).await
    }

    async fn ask(&self, request: ModelRequest) -> Result<Content, TurnError> {
        tool_loop::ask_in_private(self, request).await
    }

    async fn call_tool(&self, call: ToolCall) -> Result<ToolOutput, TurnError> {
        let key = self.participant.next_step();
        let call = self.tools.make_storable(call);
        Ok(tool_round::run(self, &key, &[call]).await?.outputs.remove(0))
    }
}
