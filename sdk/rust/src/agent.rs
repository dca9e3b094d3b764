//! The argument of an agent's function.

use std::fmt;

use serde::Serialize;

use crate::{Chat, Request, Result, ToolDefinition};

/// One turn of an agent. It gives access to the chat, and to the agent's model and tools.
pub struct Turn {
    pub(crate) chat: Chat,
    pub(crate) host: Box<dyn TurnHost>,
}

/// What a [`Turn`] needs from the host. The real host and the test kit each implement it.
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

    /// The agent's `instructions` in the team file.
    pub fn instructions(&self) -> String {
        self.host.instructions()
    }

    /// The agent's `tools` in the team file.
    pub fn tools(&self) -> Vec<ToolDefinition> {
        self.host.tools()
    }

    /// Calls the agent's model and returns its reply, which is not added to the chat.
    ///
    /// If the model call fails, the run ends and this function does not return.
    ///
    /// # Errors
    ///
    /// If the agent has no model.
    pub fn ask(&self, request: Request) -> Result<String> {
        Ok(self.host.ask(request)?)
    }

    /// Calls one of the agent's tools and returns its result.
    ///
    /// # Errors
    ///
    /// If the tool fails, or the call is refused.
    pub fn call_tool(&self, name: &str, arguments: impl Serialize) -> Result<String> {
        Ok(self.host.call_tool(name, &serde_json::to_string(&arguments)?)?)
    }
}

impl fmt::Debug for Turn {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_struct("Turn")
            .field("name", &self.name())
            .field("chat", &self.chat)
            .finish_non_exhaustive()
    }
}
