//! A tool by which a member hands the chat to another.

use serde_json::json;

use crate::types::{Content, ToolSpec, normalize_name};

/// Lets a member end its turn by naming the next speaker.
#[derive(Clone, Debug)]
#[must_use]
pub struct Handoff {
    pub(crate) to: String,
    tool: Option<String>,
    description: Option<String>,
    pub(super) message: Option<Content>,
}

impl Handoff {
    /// A handoff to a member, or to `user`.
    pub fn to(receiver: impl Into<String>) -> Self {
        Self { to: receiver.into(), tool: None, description: None, message: None }
    }

    /// Names its tool. The default is `transfer_to_` and the receiver in lower case.
    pub fn tool(self, name: impl Into<String>) -> Self {
        Self { tool: Some(name.into()), ..self }
    }

    /// Tells the model when to use it. The default holds the receiver's description.
    pub fn description(self, description: impl Into<String>) -> Self {
        Self { description: Some(description.into()), ..self }
    }

    /// Sets the turn's message. The default is what the model said beside the call.
    pub fn message(self, message: impl Into<Content>) -> Self {
        Self { message: Some(message.into()), ..self }
    }

    /// `about` is the receiver's description.
    pub(crate) fn spec(&self, about: &str) -> ToolSpec {
        let name = self.tool.clone().unwrap_or_else(|| {
            format!("transfer_to_{}", normalize_name(&self.to).replace(' ', "_"))
        });
        let usual = || format!("Hand the chat to {}. {about}", self.to).trim_end().to_owned();
        ToolSpec::new(name, self.description.clone().unwrap_or_else(usual), json!({}))
    }
}
