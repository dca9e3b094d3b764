use serde::Serialize;

use crate::{Chat, Result, ToolDefinition};

/// An agent's turn.
pub struct Turn {
    pub(crate) chat: Chat,
    pub(crate) host: Box<dyn TurnHost>,
}

/// The real host, or a test's.
pub(crate) trait TurnHost {
    fn name(&self) -> String;
    fn instructions(&self) -> String;
    fn tools(&self) -> Vec<ToolDefinition>;
    fn ask(&self, request: Request) -> Result<String, String>;
    fn call_tool(&self, name: &str, arguments: &str) -> Result<String, String>;
}

impl Turn {
    /// The chat so far.
    pub fn chat(&self) -> &Chat {
        &self.chat
    }

    /// The agent's name in the team.
    pub fn name(&self) -> String {
        self.host.name()
    }

    /// Its `instructions` in the team file.
    pub fn instructions(&self) -> String {
        self.host.instructions()
    }

    /// Its `tools` in the team file.
    pub fn tools(&self) -> Vec<ToolDefinition> {
        self.host.tools()
    }

    /// Asks its model, in private. If the model fails, the run ends, and this does not return.
    ///
    /// # Errors
    ///
    /// If the agent has no model.
    pub fn ask(&self, request: Request) -> Result<String> {
        Ok(self.host.ask(request)?)
    }

    /// Calls one of its tools.
    ///
    /// # Errors
    ///
    /// If the tool fails, or the call is refused.
    pub fn call_tool(&self, name: &str, arguments: impl Serialize) -> Result<String> {
        Ok(self.host.call_tool(name, &serde_json::to_string(&arguments)?)?)
    }
}

/// A conversation for a model to continue.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[must_use]
pub struct Request {
    pub(crate) steps: Vec<Step>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Step {
    Instructions(String),
    Transcript,
    User(String),
    Assistant(String),
    Tools,
}

impl Request {
    /// An empty request.
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets the system prompt.
    pub fn instructions(self, instructions: impl Into<String>) -> Self {
        self.then(Step::Instructions(instructions.into()))
    }

    /// Adds the chat so far, once at most. The agent's own messages appear as the model's.
    pub fn transcript(self) -> Self {
        self.then(Step::Transcript)
    }

    /// Adds a message to the model.
    pub fn user(self, text: impl Into<String>) -> Self {
        self.then(Step::User(text.into()))
    }

    /// Adds a message from the model.
    pub fn assistant(self, text: impl Into<String>) -> Self {
        self.then(Step::Assistant(text.into()))
    }

    /// Offers the agent's tools. The host runs them until the model answers in words.
    pub fn tools(self) -> Self {
        self.then(Step::Tools)
    }

    fn then(mut self, step: Step) -> Self {
        self.steps.push(step);
        self
    }
}
