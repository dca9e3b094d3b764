//! A request to a model, as an agent or a selector in another language sends it.

use serde::{Deserialize, Serialize};

use crate::{model::ModelRequest, types::Transcript};

/// The SDKs' `Request`. Journals hold it as JSON, so no name in it may change.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Prompt {
    instructions: String,
    /// Whether the model sees the chat so far.
    transcript: bool,
    /// Each message's role and text. They come after the chat.
    messages: Vec<(String, String)>,
    /// Whether the caller's tools are offered.
    tools: bool,
}

impl Prompt {
    /// Makes the request, for a caller in this chat.
    pub fn to_request(&self, chat: &Transcript) -> ModelRequest {
        let mut request = ModelRequest::new().with_instructions(&*self.instructions);
        if self.transcript {
            request = request.with_transcript(chat);
        }
        for (role, text) in &self.messages {
            request = if role == "user" {
                request.with_user(&**text)
            } else {
                request.with_assistant(&**text)
            };
        }
        if self.tools { request.with_tools() } else { request }
    }
}
