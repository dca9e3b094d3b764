//! What is sent to a model.

use std::{iter, sync::Arc};

use serde_json::Value;

use super::{Item, Reader};
use crate::{
    Content, Image, ToolCall, ToolSpec, Transcript,
    message::{Round, short_digest},
};

/// Put between two of the model's own messages and after a last one, which providers refuse or
/// take as a prefix to complete.
const CONTINUE: &str = "Continue.";
/// Stands for a message that a hook has emptied.
const REMOVED: &str = "(removed)";

/// A conversation for a model to continue. It refers to the transcript and never copies it.
#[derive(Clone, Debug, Default)]
pub struct ModelRequest {
    instructions: Content,
    pub(crate) items: Vec<Item>,
    offers_tools: bool,
    pub(crate) forbids_calls: bool,
    pub(crate) output_schema: Option<Arc<Value>>,
    /// What hooks have made of the messages' texts, in order.
    rewritten: Option<Arc<[String]>>,
    pub(crate) tools: Arc<[ToolSpec]>,
    pub(crate) reader: Reader,
    pub(crate) ordinal: usize,
    pub(crate) adjustments: Option<Value>,
}

/// One message of a [`ModelRequest`].
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum ModelMessage<'a> {
    /// Said to the model.
    #[non_exhaustive]
    User {
        /// The other member who said it. The name belongs in the text, not in a field of its own.
        speaker: Option<&'a str>,
        /// Never blank.
        text: &'a str,
        /// Those that go with it.
        images: &'a [Image],
    },
    /// Said by the model.
    #[non_exhaustive]
    Assistant {
        /// Blank only if there are calls.
        text: &'a str,
        /// Their results follow at once, in this order.
        calls: &'a [ToolCall],
        /// The [`opaque`](crate::ModelReply::opaque) of the reply that this is, unless it was changed.
        opaque: Option<&'a Value>,
    },
    /// The result of a call.
    #[non_exhaustive]
    Tool {
        /// The call.
        call: &'a ToolCall,
        /// Its result, or the reason for its failure.
        text: &'a str,
        /// Those that go with it.
        images: &'a [Image],
        /// Whether it failed.
        is_error: bool,
    },
}

impl<'a> ModelMessage<'a> {
    /// Its text, whoever said it.
    pub fn text(mut self) -> &'a str {
        self.text_mut()
    }

    pub(crate) fn size(self) -> usize {
        let rest = match self {
            Self::Assistant { calls, .. } => {
                calls.iter().map(|call| call.arguments.to_string().len()).sum()
            }
            Self::User { images, .. } | Self::Tool { images, .. } => images.len() * Image::WEIGHT,
        };
        self.text().len() + rest
    }

    fn text_mut(&mut self) -> &mut &'a str {
        let (Self::User { text, .. } | Self::Assistant { text, .. } | Self::Tool { text, .. }) =
            self;
        text
    }
}

impl ModelRequest {
    /// An empty request.
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets the system prompt.
    #[must_use]
    pub fn with_instructions(mut self, instructions: impl Into<Content>) -> Self {
        self.instructions = instructions.into();
        self
    }

    /// Adds the chat so far. The caller's own messages appear as the model's.
    #[must_use]
    pub fn with_transcript(self, transcript: &Transcript) -> Self {
        self.with(Item::Transcript(transcript.clone()))
    }

    /// Adds a message to the model.
    #[must_use]
    pub fn with_user(self, content: impl Into<Content>) -> Self {
        self.with(Item::User(content.into()))
    }

    /// Adds a message from the model.
    #[must_use]
    pub fn with_assistant(self, content: impl Into<Content>) -> Self {
        self.with(Item::Assistant(content.into()))
    }

    /// Offers the calling member's tools.
    #[must_use]
    pub fn with_tools(mut self) -> Self {
        self.offers_tools = true;
        self
    }

    pub(crate) fn with_round(self, round: Round) -> Self {
        self.with(Item::Round(round))
    }

    pub(crate) fn with(mut self, item: Item) -> Self {
        self.items.push(item);
        self
    }

    /// The system prompt, unless it is blank.
    pub fn instructions(&self) -> Option<&str> {
        (!self.instructions.is_blank()).then(|| self.instructions.text())
    }

    /// The tools on offer.
    pub fn tools(&self) -> &[ToolSpec] {
        if self.offers_tools { &self.tools } else { &[] }
    }

    /// Whether the model must answer in words. The tools are still listed, for the history's sake.
    pub fn forbids_calls(&self) -> bool {
        self.forbids_calls
    }

    /// The JSON Schema that the answer must pass. The instructions hold it too, and the run checks
    /// the answer, so a model may ignore this.
    pub fn output_schema(&self) -> Option<&Value> {
        self.output_schema.as_deref()
    }

    /// The member that asks, or `None` for a selector.
    pub fn caller(&self) -> Option<&str> {
        self.reader.member.as_deref()
    }

    /// How many replies this caller has had in this run.
    pub fn ordinal(&self) -> usize {
        self.ordinal
    }

    /// What this model last gave [`Progress::adjust`](crate::Progress::adjust) in this run.
    pub fn adjustments(&self) -> Option<&Value> {
        self.adjustments.as_ref()
    }

    /// The messages, in a shape that every provider accepts: none is blank, every call has its
    /// result, and the model's own never come first, last, or two in a row.
    pub fn messages(&self) -> impl Iterator<Item = ModelMessage<'_>> + Clone {
        let mut said = self.items.iter().flat_map(|item| item.messages(&self.reader)).peekable();
        let mut rewritten = self.rewritten.as_deref().unwrap_or_default().iter();
        let mut needs_prompt = true;
        iter::from_fn(move || {
            let is_prompt =
                |message: &ModelMessage| !matches!(message, ModelMessage::Assistant { .. });
            let mut message = if needs_prompt {
                said.next_if(is_prompt).unwrap_or(ModelMessage::User {
                    speaker: None,
                    text: CONTINUE,
                    images: &[],
                })
            } else {
                said.next()?
            };
            needs_prompt = !is_prompt(&message);
            if let Some(text) = rewritten.next().filter(|text| *text != message.text()) {
                *message.text_mut() = if text.trim().is_empty() { REMOVED } else { text };
                // It may hold what the hook has just taken out.
                if let ModelMessage::Assistant { opaque, .. } = &mut message {
                    *opaque = None;
                }
            }
            Some(message)
        })
    }

    /// The instructions, then the text of each message.
    pub(crate) fn texts(&self) -> Vec<String> {
        iter::once(self.instructions.text())
            .chain(self.messages().map(ModelMessage::text))
            .map(Into::into)
            .collect()
    }

    /// The same request with other [`texts`](Self::texts).
    pub(crate) fn with_texts(&self, mut texts: Vec<String>) -> Self {
        Self { instructions: texts.remove(0).into(), rewritten: Some(texts.into()), ..self.clone() }
    }

    /// In bytes, for an estimate of its tokens.
    pub(crate) fn size(&self) -> usize {
        let tools = self
            .tools()
            .iter()
            .map(|tool| tool.description().len() + tool.parameters().to_string().len());
        self.messages().map(ModelMessage::size).chain(tools).sum::<usize>()
            + self.instructions.text().len()
    }

    /// Tells this request from any other, at a cost that does not grow with the transcript. It has
    /// a hash for each [`RequestPart`].
    pub(crate) fn fingerprint(&self) -> String {
        let specs =
            self.tools().iter().map(|tool| (tool.name(), tool.description(), tool.parameters()));
        let names: Vec<_> = self.tools().iter().map(ToolSpec::name).collect();
        let hashes = [
            short_digest(&self.instructions),
            short_digest(&(Vec::from_iter(specs), self.forbids_calls)),
            short_digest(&self.items),
            short_digest(&names),
        ];
        hashes.join("-")
    }

    /// The parts in which the requests of two fingerprints differ, of those that both have.
    pub(crate) fn differences(one: &str, other: &str) -> impl Iterator<Item = RequestPart> {
        let parts = iter::zip(one.split('-'), other.split('-')).zip(RequestPart::ALL);
        parts.filter(|((one, other), _)| one != other).map(|(_, part)| part)
    }
}

/// What one hash of a request's fingerprint stands for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum RequestPart {
    Instructions,
    Tools,
    Messages,
    ToolNames,
}

impl RequestPart {
    /// In the order in which journals hold them.
    const ALL: [Self; 4] = [Self::Instructions, Self::Tools, Self::Messages, Self::ToolNames];

    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Instructions => "instructions",
            Self::Tools | Self::ToolNames => "tools",
            Self::Messages => "messages",
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::{Message, ModelReply, ToolOutput, journal::Ending};

    /// Journals hold these hashes. If they change, no stored run resumes or replays.
    #[test]
    fn the_hash_of_a_request_with_every_kind_of_item_never_changes() {
        let mut reply = ModelReply::new("Looking.").call("look", json!({ "at": 1 }));
        reply.calls[0].id = "call1".into();
        reply.calls[0].opaque = Some(json!("signature"));
        let mut output = ToolOutput::ok("Seen.");
        output.files.push("a.txt".into());
        output.shared.insert("seen".into(), json!(true));
        let round = Round { reply, outputs: vec![output] };

        let mut transcript = Transcript::default();
        transcript.push_task("The task.".into());
        let handoff = Ending::Handoff { to: "bob".into(), tool: "transfer_to_bob".into() };
        for ending in [Ending::Words, Ending::Results, handoff] {
            let message = Message::new("ann".into(), Arc::default(), 1, "Done.".into());
            transcript.push(message.after([round.clone()].into(), ending, None));
        }
        let mut request = ModelRequest::new()
            .with_instructions("Be brief.")
            .with_transcript(&transcript)
            .with(Item::Heard(transcript[1].clone()))
            .with(Item::Task("The task.".into()))
            .with_user("Well?")
            .with_assistant("Yes.")
            .with_round(round)
            .with_tools();
        request.tools = [ToolSpec::new("look", "Looks.", json!({}))].into();
        assert_eq!(request.fingerprint(), "4f43691f79397272-cc698ea34d8cbafe-d758ac57e844aa37-c89c97c26b6800f3");
    }
}
