//! The agent role, and the turn that an agent is given.

use std::fmt;

use async_trait::async_trait;
use auto_impl::auto_impl;
use serde_json::Value;

use super::{Context, HostRef, TurnError};
use crate::{
    model::ModelRequest,
    types::{Content, MemberInfo, Message, ToolCall, ToolOutput, ToolSpec},
};

/// Takes a member's turns. Many runs may share one, so what it must remember goes in
/// [`Context::set_state`].
///
/// An interrupted turn is run again from its start, with each step answered from the journal. So
/// an agent should reach the outside world only through its [`Turn`].
///
/// ```
/// # use async_trait::async_trait;
/// # use folkmoot_core::{model::*, role::*, types::*};
/// /// Drafts an answer in private, and then improves it.
/// struct Reviser;
///
/// #[async_trait]
/// impl Agent for Reviser {
///     async fn take_turn(&self, turn: &mut Turn) -> Result<Content, TurnError> {
///         let request = ModelRequest::new().with_transcript(&turn.context().transcript());
///         let draft = turn.ask(request.clone()).await?;
///         turn.ask(request.with_assistant(draft).with_user("Make that shorter.")).await
///     }
/// }
/// ```
#[async_trait]
#[auto_impl(Arc)]
pub trait Agent: Send + Sync {
    /// Returns the message that ends the turn.
    async fn take_turn(&self, turn: &mut Turn) -> Result<Content, TurnError>;

    /// Whether a person writes its messages. This changes only how the member is shown.
    fn is_person(&self) -> bool {
        false
    }
}

/// One member's turn: the chat, and the member's own model and tools.
///
/// It can be cloned and sent to another task, and it closes when the agent returns.
///
/// [`answer`](Self::answer), [`ask`](Self::ask) and [`call_tool`](Self::call_tool) are *steps*.
/// Steps run one at a time, in the order in which they were called, so await them in that order or
/// together. Dropping a step's future cancels it.
#[derive(Clone)]
pub struct Turn {
    context: Context,
    member: MemberInfo,
    host: HostRef<dyn TurnHost>,
}

/// What the engine does for a [`Turn`].
#[async_trait]
pub(crate) trait TurnHost: Send + Sync {
    async fn answer(&self) -> Result<Content, TurnError>;
    async fn ask(&self, request: ModelRequest) -> Result<Content, TurnError>;
    async fn call_tool(&self, call: ToolCall) -> Result<ToolOutput, TurnError>;
}

impl Turn {
    pub(crate) fn new(context: Context, member: MemberInfo, host: HostRef<dyn TurnHost>) -> Self {
        Self { context, member, host }
    }

    /// The member whose turn it is.
    pub fn member(&self) -> &MemberInfo {
        &self.member
    }

    /// The member's tools.
    pub fn tools(&self) -> &[ToolSpec] {
        self.member.tools()
    }

    /// The transcript, state and log.
    pub fn context(&self) -> &Context {
        &self.context
    }

    /// The context, for changing the state.
    pub fn context_mut(&mut self) -> &mut Context {
        &mut self.context
    }

    /// The others' messages that the member had not seen when it last spoke.
    pub fn new_messages(&self) -> Vec<Message> {
        let transcript = self.context.transcript();
        let unseen = transcript.unseen_by(self.member.name(), &self.context.chat.within);
        unseen.into_iter().cloned().collect()
    }

    /// Does what a member with no agent does: gives its model its instructions, the chat and its
    /// tools, and streams the answer.
    ///
    /// # Errors
    ///
    /// If the member has no model, or the model or the store fails.
    pub fn answer(&mut self) -> impl Future<Output = Result<Content, TurnError>> + Send + use<> {
        self.host.step(|host| async move { host.answer().await })
    }

    /// Asks the member's model in private. If the request offers tools, they are run until the
    /// model answers in text.
    ///
    /// # Errors
    ///
    /// If the member has no model, or the model or the store fails.
    pub fn ask(
        &mut self,
        request: ModelRequest,
    ) -> impl Future<Output = Result<Content, TurnError>> + Send + use<> {
        self.host.step(|host| async move { host.ask(request).await })
    }

    /// Calls one of the member's tools, with the same checks as a model's call. A handoff takes
    /// effect when the turn ends.
    ///
    /// # Errors
    ///
    /// If the store fails, or the call waits for a person. The tool's own failure is in the output.
    pub fn call_tool(
        &mut self,
        name: &str,
        arguments: Value,
    ) -> impl Future<Output = Result<ToolOutput, TurnError>> + Send + use<> {
        let call = ToolCall::new(name, arguments);
        self.host.step(|host| async move { host.call_tool(call).await })
    }
}

impl fmt::Debug for Turn {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Turn").field("context", &self.context).finish_non_exhaustive()
    }
}
