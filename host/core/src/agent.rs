//! The agent role, and the turn that an agent is given.

mod breaker;
mod calls;
mod tool_loop;

use std::sync::Arc;

use async_trait::async_trait;
use serde_json::Value;

use crate::{
    Content, Context, Level, Member, Message, ModelRequest, Point, ToolCall, ToolOutput, ToolSpec,
    TurnError,
    context::contain,
    hook::Ruling,
    journal::{Changes, Key, Said, Words, storable},
    message::Round,
    team::Seat,
    text::shorten,
    tool::Caller,
};
use breaker::Breaker;

/// Takes a member's turns. Many runs may share one, so what it must remember goes in
/// [`Context::set_state`].
#[async_trait]
pub trait Agent: Send + Sync {
    /// Gives the message that ends the turn.
    async fn take_turn(&self, turn: &mut Turn) -> Result<Content, TurnError>;
}

/// One member's turn: the chat, and the member's own model and tools.
pub struct Turn {
    context: Context,
    seat: Arc<Seat>,
    breaker: Breaker,
    /// The tool use that the member's model is to remember, by the key of each reply.
    rounds: Vec<(Key, Round)>,
    last_reply: Option<(Key, Content)>,
    caller: Caller,
}

/// What a turn leaves behind.
pub(crate) struct Spoken {
    pub(crate) message: Message,
    pub(crate) said: Said,
    pub(crate) changes: Changes,
    /// The tools that ran without error.
    pub(crate) tools_run: Vec<String>,
}

impl Turn {
    /// The member whose turn it is.
    pub fn member(&self) -> &Member {
        &self.seat.member
    }

    /// The member's tools.
    pub fn tools(&self) -> &[ToolSpec] {
        self.seat.toolbox.specs()
    }

    /// The transcript, state and log.
    pub fn context(&mut self) -> &mut Context {
        &mut self.context
    }

    /// Does what a member with no agent of its own does: gives its model its instructions, the
    /// chat and its tools, and shows the answer as it arrives.
    ///
    /// # Errors
    ///
    /// If the member has no model, or the model or the store fails.
    pub async fn answer(&mut self) -> Result<Content, TurnError> {
        let request = ModelRequest::new()
            .with_instructions(self.seat.member.instructions.clone())
            .with_transcript(self.context.transcript())
            .with_tools();
        self.converse(request, true).await
    }

    /// Asks the member's model in private. If the request offers tools, they are run until the
    /// model answers in words.
    ///
    /// # Errors
    ///
    /// If the member has no model, or the model or the store fails.
    pub async fn ask(&mut self, request: ModelRequest) -> Result<Content, TurnError> {
        self.converse(request, false).await
    }

    /// Calls one of the member's tools, with the same checks as a model's call.
    ///
    /// # Errors
    ///
    /// If the store fails. The tool's own failure is in the output.
    pub async fn call_tool(
        &mut self,
        name: &str,
        arguments: Value,
    ) -> Result<ToolOutput, TurnError> {
        let key = self.context.next_step();
        let secrets = self.context.recorder.secrets();
        let call = ToolCall::new(secrets.scrub(name), secrets.scrub_json(storable(arguments)));
        Ok(self.run_calls(&key, &[call]).await?.outputs.remove(0))
    }

    /// Lets a member speak. An agent's own failure becomes its message.
    pub(crate) async fn take(
        seat: Arc<Seat>,
        context: Context,
        number: u32,
    ) -> Result<Spoken, TurnError> {
        let source = Arc::clone(&seat.member.name);
        let breaker = Breaker::new(&seat.member.limits);
        let caller = Caller::new(
            Arc::clone(&context.recorder),
            Arc::clone(&seat),
            context.transcript().clone(),
        );
        let mut turn =
            Self { context, seat, breaker, rounds: Vec::new(), last_reply: None, caller };
        let content = match turn.speak().await {
            Err(TurnError::Failed(reason)) => {
                let reason = turn.context.recorder.secrets().scrub(reason);
                turn.context.changes.clear();
                turn.context.log(Level::Error, &format!("the turn failed: {reason}")).await;
                format!("[{source} could not take its turn: {}]", shorten(&reason, 500)).into()
            }
            other => other?,
        };

        let words = match turn.last_reply {
            Some((key, reply)) if reply == content => Words::Reply(key),
            _ => Words::Content(content.clone()),
        };
        let (round_keys, rounds) = turn.rounds.into_iter().unzip();
        Ok(Spoken {
            said: Said { source: source.to_string(), words, rounds: round_keys },
            message: Message { source, content, turn: number, rounds },
            changes: turn.context.changes,
            tools_run: turn.caller.into_tools_run(),
        })
    }

    /// The agent's message, as the hooks leave it.
    async fn speak(&mut self) -> Result<Content, TurnError> {
        let key = self.context.key.clone();
        let content = match (
            self.context.site(&key).ask(Point::BeforeTurn, Vec::new).await?,
            self.seat.member.agent.clone(),
        ) {
            (Ruling::Blocked(reason), _) => return Err(TurnError::Failed(reason)),
            (Ruling::Answered(content), _) => content,
            (_, Some(agent)) => {
                contain(agent.take_turn(self)).await.map_err(TurnError::Failed)??
            }
            (_, None) => self.answer().await?,
        };
        let content = self.context.recorder.secrets().scrub_content(content);
        match self.context.site(&key).ask(Point::AfterTurn, || vec![content.to_string()]).await? {
            Ruling::Unchanged => Ok(content),
            Ruling::Rewritten(mut texts) => Ok(texts.remove(0).into()),
            Ruling::Answered(content) => Ok(content),
            Ruling::Blocked(reason) => Err(TurnError::Failed(reason)),
        }
    }
}
