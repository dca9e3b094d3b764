//! The hash by which a resumed or replayed run knows that it sends the same request as before.

use std::iter;

use super::ModelRequest;
use crate::types::{ToolSpec, short_digest};

/// A part of a request that is hashed by itself, so that a difference can be named.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum RequestPart {
    Instructions,
    Tools,
    Messages,
    ToolNames,
}

impl RequestPart {
    /// In the order in which journals hold their hashes.
    const ALL: [Self; 4] = [Self::Instructions, Self::Tools, Self::Messages, Self::ToolNames];

    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Instructions => "instructions",
            Self::Tools | Self::ToolNames => "tools",
            Self::Messages => "messages",
        }
    }
}

impl ModelRequest {
    /// The hashes of its parts, joined by `-`. The cost does not grow with the transcript.
    pub(crate) fn hash(&self) -> String {
        let tools = self.tools().iter();
        let specs: Vec<_> = tools
            .clone()
            .map(|tool| (tool.name(), tool.description(), tool.parameters()))
            .collect();
        let names: Vec<_> = tools.map(ToolSpec::name).collect();
        let hashes = [
            short_digest(&self.instructions),
            short_digest(&(specs, self.forbids_calls)),
            short_digest(&self.items),
            short_digest(&names),
        ];
        hashes.join("-")
    }
}

/// The parts in which two requests' hashes differ. A part that only one of them has is skipped.
pub(crate) fn differing_parts(one: &str, other: &str) -> impl Iterator<Item = RequestPart> {
    let parts = iter::zip(one.split('-'), other.split('-')).zip(RequestPart::ALL);
    parts.filter(|((one, other), _)| one != other).map(|(_, part)| part)
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use serde_json::json;

    use super::*;
    use crate::{
        model::Item,
        types::{Ending, Message, ModelReply, ToolOutput, ToolRound, Transcript},
    };

    /// Journals hold these hashes. If they change, no stored run resumes or replays.
    #[test]
    fn the_hash_of_a_request_with_every_kind_of_item_never_changes() {
        let mut reply = ModelReply::new("Looking.").call("look", json!({ "at": 1 }));
        reply.calls[0].id = "call1".into();
        reply.calls[0].opaque = Some(json!("signature"));
        let mut output = ToolOutput::ok("Seen.");
        output.files.push("a.txt".into());
        output.shared.insert("seen".into(), json!(true));
        let round = ToolRound { reply, outputs: vec![output] };

        let mut transcript = Transcript::default();
        transcript.push_task("The task.".into());
        let handoff = Ending::Handoff { to: "bob".into(), tool: "transfer_to_bob".into() };
        for ending in [Ending::Text, Ending::Results, handoff] {
            let message = Message::new("ann".into(), Arc::default(), 1, "Done.".into());
            transcript.push(message.with_rounds([round.clone()].into(), ending));
        }
        let mut request = ModelRequest::new()
            .with_instructions("Be brief.")
            .with_transcript(&transcript)
            .with(Item::Message(transcript[1].clone()))
            .with(Item::Task("The task.".into()))
            .with_user("Well?")
            .with_assistant("Yes.")
            .with_round(round)
            .with_tools();
        request.tools = [ToolSpec::new("look", "Looks.", json!({}))].into();
        assert_eq!(
            request.hash(),
            "4f43691f79397272-cc698ea34d8cbafe-d758ac57e844aa37-c89c97c26b6800f3"
        );
    }
}
