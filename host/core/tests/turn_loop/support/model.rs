//! A scripted model, and the readable form in which it reports its requests.

use std::{
    sync::atomic::{AtomicUsize, Ordering},
    time::Duration,
};

use async_trait::async_trait;
use folkmoot_core::{
    model::{Model, ModelMessage, ModelProgress, ModelRequest},
    types::{ModelError, ModelErrorKind, ModelReply},
};
use serde::{Deserialize, Serialize};
use serde_json::Value;

/// A model that gives its replies in order, and rejects any request after the last.
pub(crate) struct Scripted {
    replies: Vec<Result<ModelReply, ModelErrorKind>>,
    /// If this is `None`, the request's ordinal picks the reply.
    calls: Option<AtomicUsize>,
    word_delay: Option<Duration>,
}

impl Scripted {
    /// Starts from its first reply in every run. A resumed run continues after the replies that it
    /// has recorded, and a request that is retried gets the same reply again.
    pub(crate) fn new(replies: impl IntoIterator<Item = ModelReply>) -> Self {
        Self { replies: replies.into_iter().map(Ok).collect(), calls: None, word_delay: None }
    }

    pub(crate) fn saying(texts: &[&str]) -> Self {
        Self::new(texts.iter().copied().map(ModelReply::new))
    }

    /// Gives each result to one call only, whichever run makes it, as a real server would.
    pub(crate) fn one_per_call(
        results: impl IntoIterator<Item = Result<ModelReply, ModelErrorKind>>,
    ) -> Self {
        Self { replies: results.into_iter().collect(), calls: Some(0.into()), word_delay: None }
    }

    /// Streams each reply a word at a time, with this delay before each word.
    pub(crate) fn with_word_delay(self, delay: Duration) -> Self {
        Self { word_delay: Some(delay), ..self }
    }
}

#[async_trait]
impl Model for Scripted {
    fn name(&self) -> &str {
        "scripted"
    }

    async fn complete(
        &self,
        request: &ModelRequest,
        progress: &mut ModelProgress,
    ) -> Result<ModelReply, ModelError> {
        if progress.is_inspected() {
            progress.sending(&Request::from(request).to_json());
        }
        let index = match &self.calls {
            Some(calls) => calls.fetch_add(1, Ordering::Relaxed),
            None => request.ordinal(),
        };
        let reply = match self.replies.get(index) {
            Some(Ok(reply)) => reply,
            Some(Err(kind)) => return Err(ModelError::new(*kind, "as scripted")),
            None => return Err(ModelError::new(ModelErrorKind::Rejected, "the script has ended")),
        };
        if let Some(delay) = self.word_delay {
            for word in reply.content.text().split_inclusive(' ') {
                tokio::time::sleep(delay).await;
                progress.text(word).await;
            }
        } else {
            progress.text(reply.content.text()).await;
        }
        Ok(reply.clone())
    }

    fn body(&self, request: &ModelRequest) -> Option<Vec<u8>> {
        Some(Request::from(request).to_json())
    }
}

/// A request as a [`Scripted`] model received it.
#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Request {
    /// The instructions and the messages, each as `source: text`. The source is `system`, `user`,
    /// `assistant`, `tool`, `tool error`, or the name of another member.
    pub(crate) lines: Vec<String>,
    /// The wire names of the tools on offer.
    pub(crate) tools: Vec<String>,
    pub(crate) forbids_calls: bool,
    pub(crate) output_schema: Option<Value>,
}

impl Request {
    pub(crate) fn text(&self) -> String {
        self.lines.join("\n")
    }

    fn to_json(&self) -> Vec<u8> {
        serde_json::to_vec(self).expect("plain data")
    }
}

impl From<&ModelRequest> for Request {
    fn from(request: &ModelRequest) -> Self {
        let instructions = request.instructions().map(|text| format!("system: {text}"));
        Self {
            lines: instructions.into_iter().chain(request.messages().map(line)).collect(),
            tools: request.tools().iter().map(|tool| tool.wire_name().to_owned()).collect(),
            forbids_calls: request.forbids_calls(),
            output_schema: request.output_schema().cloned(),
        }
    }
}

fn line(message: ModelMessage) -> String {
    let text = message.text();
    match message {
        ModelMessage::User { speaker: Some(speaker), .. } => format!("{speaker}: {text}"),
        ModelMessage::Assistant { calls: [], .. } => format!("assistant: {text}"),
        ModelMessage::Assistant { calls, .. } => {
            format!("assistant: {text}[tool calls: {}]", calls.len())
        }
        ModelMessage::Tool { is_error: true, .. } => format!("tool error: {text}"),
        ModelMessage::Tool { .. } => format!("tool: {text}"),
        _ => format!("user: {text}"),
    }
}
