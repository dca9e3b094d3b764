//! The agent role, and the turn that an agent is given.

mod breaker;
mod calls;
mod inner_team;
mod output_schema;
mod results;
mod tool_loop;

use std::sync::Arc;

use async_trait::async_trait;
use serde_json::Value;

pub(crate) use output_schema::OutputSchema;
pub use results::AfterTools;
pub(crate) use results::ResultFormat;

use crate::{
    Content, Context, Level, Member, Message, ModelReply, ModelRequest, Point, ToolCall,
    ToolOutput, ToolSpec, TurnError,
    context::contain,
    hook::Ruling,
    journal::{Changes, Ending, Key, Said, Words, storable},
    message::Round,
    run::{Contribution, Nests},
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
    last_reply: Option<(Key, ModelReply)>,
    ending: Ending,
    caller: Caller,
}

/// What a turn leaves behind.
pub(crate) struct Spoken {
    pub(crate) contribution: Contribution,
    pub(crate) said: Said,
    pub(crate) state: Changes,
    pub(crate) shared: Changes,
}

impl Spoken {
    /// A message with nothing behind it.
    pub(crate) fn plain(message: Message) -> Self {
        let said = Said::new(&message.source, Words::Content(message.content.clone()));
        let contribution = Contribution {
            member: Arc::clone(&message.source),
            messages: vec![message],
            nests: Nests::new(),
        };
        Self { contribution, said, state: Changes::new(), shared: Changes::new() }
    }
}

#[async_trait]
impl<A: Agent + ?Sized> Agent for Arc<A> {
    async fn take_turn(&self, turn: &mut Turn) -> Result<Content, TurnError> {
        A::take_turn(self, turn).await
    }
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
    pub fn context(&self) -> &Context {
        &self.context
    }

    /// The same, to change the state or take a step.
    pub fn context_mut(&mut self) -> &mut Context {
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
        self.answer_to(request).await
    }

    /// Asks the member's model in private. If the request offers tools, they are run until the
    /// model answers in words.
    ///
    /// # Errors
    ///
    /// If the member has no model, or the model or the store fails.
    pub async fn ask(&mut self, request: ModelRequest) -> Result<Content, TurnError> {
        self.ask_in_private(request).await
    }

    /// Calls one of the member's tools, with the same checks as a model's call. A handoff takes
    /// effect when the turn ends.
    ///
    /// # Errors
    ///
    /// If the store fails, or the call waits for a person. The tool's own failure is in the output.
    pub async fn call_tool(
        &mut self,
        name: &str,
        arguments: Value,
    ) -> Result<ToolOutput, TurnError> {
        let key = self.context.next_step();
        let secrets = self.context.recorder().secrets();
        let call = ToolCall::new(secrets.scrub(name), secrets.scrub_json(storable(arguments)));
        Ok(self.run_calls(&key, &[call]).await?.outputs.remove(0))
    }

    /// Lets a member speak. An agent's own failure becomes its message.
    pub(crate) async fn take(
        seat: Arc<Seat>,
        context: Context,
        number: u32,
        nests: Nests,
    ) -> Result<Spoken, TurnError> {
        let source = Arc::clone(&seat.member.name);
        if let (Some(team), None) = (&seat.member.team, &seat.member.report) {
            return inner_team::take_turn(source, team, context, &nests).await;
        }
        let breaker = Breaker::new(&seat.member.limits);
        let caller = Caller::new(
            Arc::clone(&context.room),
            Arc::clone(&seat),
            context.transcript().clone(),
            nests,
        );
        let (rounds, last_reply, ending) = Default::default();
        let mut turn = Self { context, seat, breaker, rounds, last_reply, ending, caller };
        let content = match turn.speak().await {
            Err(TurnError::Failed(reason)) => turn.give_up(reason).await,
            other => other?,
        };

        let Self { context, rounds, last_reply, ending, caller, .. } = turn;
        let (key, reply) = last_reply.filter(|(_, reply)| reply.content == content).unzip();
        let words = key.map_or_else(|| Words::Content(content.clone()), Words::Reply);
        let ((keys, rounds), (nests, visits)): ((_, Vec<_>), _) =
            (rounds.into_iter().unzip(), caller.into_visits());
        let message =
            Message::new(Arc::clone(&source), Arc::clone(&context.room.within), number, content);
        let messages = vec![message.after(rounds.into(), ending.clone(), reply.as_ref())];
        Ok(Spoken {
            said: Said { source: source.to_string(), words, rounds: keys, ending, visits },
            contribution: Contribution { member: source, messages, nests },
            state: context.state.changes,
            shared: context.shared.changes,
        })
    }

    /// The agent's message, as the hooks leave it.
    async fn speak(&mut self) -> Result<Content, TurnError> {
        let (key, seat) = (self.context.key.clone(), Arc::clone(&self.seat));
        let ruling = self.context.site(&key).ask(Point::BeforeTurn, Vec::new).await?;
        let content = match (ruling, &seat.member) {
            (Ruling::Blocked(reason), _) => return Err(TurnError::Failed(reason)),
            (Ruling::Answered(content), _) => content,
            (_, Member { agent: Some(agent), .. }) => {
                contain(agent.take_turn(self)).await.map_err(TurnError::Failed)??
            }
            (_, Member { team: Some(team), report: Some(prompt), .. }) => {
                self.report(team, prompt).await?
            }
            _ => self.answer().await?,
        };
        let content = match &self.ending {
            Ending::Handoff { to, tool } => seat.toolbox.handoff_message(tool, content, to),
            Ending::Words | Ending::Results => content,
        };
        let content = self.context.recorder().secrets().scrub_content(content);
        match self.context.site(&key).ask(Point::AfterTurn, || vec![content.to_string()]).await? {
            Ruling::Unchanged => Ok(content),
            Ruling::Rewritten(mut texts) => Ok(texts.remove(0).into()),
            Ruling::Answered(content) => Ok(content),
            Ruling::Blocked(reason) => Err(TurnError::Failed(reason)),
        }
    }

    /// The message of a turn that failed, which changes nothing else.
    async fn give_up(&mut self, reason: String) -> Content {
        let reason = self.context.recorder().secrets().scrub(reason);
        self.context.state.changes.clear();
        self.context.shared.changes.clear();
        self.ending = Ending::Words;
        self.context.log(Level::Error, &format!("the turn failed: {reason}")).await;
        format!("[{} could not take its turn: {}]", self.seat.member.name, shorten(&reason, 500))
            .into()
    }
}
