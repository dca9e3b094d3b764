//! The summary that replaces the part of a chat that a view leaves out.

use std::slice;

use serde::{Deserialize, Serialize};
use serde_json::json;

use super::{
    ContextWindow, Item, ModelRequest, Perspective, RequestPart, differing_parts,
    window::{Budget, units},
};
use crate::types::{Content, State, Transcript, summarize_tool_use};

/// Where a member or a selector keeps its summary.
const STATE_KEY: &str = "folkmoot:summary";
/// In bytes. A model that rambles must not fill the state or the context.
const SIZE_LIMIT: usize = 32 << 10;

/// A summary of the start of a chat.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Summary {
    /// The index of the first message that the summary does not cover. In the stored state, the
    /// index also counts messages that were not loaded.
    pub(super) upto: usize,
    text: Content,
}

impl Summary {
    pub(crate) fn new(upto: usize, text: &Content) -> Self {
        Self { upto, text: text.shortened(SIZE_LIMIT) }
    }

    /// The summary in this state, unless it ends before `transcript` starts.
    pub(crate) fn load(state: &State, transcript: &Transcript) -> Option<Self> {
        let stored = Self::deserialize(state.get(STATE_KEY)?).ok()?;
        Some(Self { upto: stored.upto.checked_sub(transcript.skipped())?, ..stored })
    }

    pub(crate) fn save(&self, state: &mut State, transcript: &Transcript) {
        let stored = Self { upto: self.upto + transcript.skipped(), text: self.text.clone() };
        state.apply([(STATE_KEY.into(), json!(stored))]);
    }

    /// Whether a window leaves out messages that its summary does not cover.
    pub(crate) fn is_due(window: &ContextWindow<'_>, transcript: &Transcript) -> bool {
        let has_chat = window.request.items.iter().any(|item| matches!(item, Item::Transcript(_)));
        has_chat && window.excerpt(transcript, window.budget()).has_gap
    }

    /// The request for a window's next summary, and the `upto` that this summary will have.
    pub(crate) fn request(
        window: &ContextWindow<'_>,
        transcript: &Transcript,
    ) -> (ModelRequest, usize) {
        // Less is kept than would fit, so that the next summary is not due at once.
        let tokens = window.budget().tokens.map(|tokens| tokens / 3 * 2);
        let budget = Budget { messages: window.view.last, tokens };
        let left_out = window.excerpt(transcript, budget).left_out(transcript);
        let start = window.summary.as_ref().map_or(0, |summary| summary.upto).max(left_out.start);

        // This walks from the end, so that the cost does not grow with what is summarised already.
        let perspective = &window.request.perspective;
        let newest_first: Vec<_> = units::of(window.view, transcript, perspective)
            .rev()
            .take_while(|unit| unit.index >= start)
            .filter(|unit| unit.index < left_out.end)
            .collect();

        let mut request = instructions().with_user(format!("The task: {}", transcript.task()));
        if let Some(earlier) = &window.summary {
            request = request.with_user(earlier.message());
        }
        for unit in newest_first.iter().rev() {
            request = request.with_user(as_plain_text(&unit.item, perspective));
        }
        (request.with_user("Write the summary."), left_out.end)
    }

    /// Whether the request with this hash asked for a summary.
    pub(crate) fn was_requested_by(request_hash: &str) -> bool {
        let summary_hash = instructions().hash();
        let mut differences = differing_parts(request_hash, &summary_hash);
        differences.all(|part| part != RequestPart::Instructions)
    }

    pub(super) fn message(&self) -> Content {
        format!("[A summary of the earlier messages:]\n{}", self.text).into()
    }
}

/// A stored summary is recognised by the hash of these instructions, so they must never change.
fn instructions() -> ModelRequest {
    ModelRequest::new().with_instructions(include_str!("summary.txt").trim_end())
}

/// Plain text makes the model read the chat, where real messages would make it join in.
fn as_plain_text(item: &Item, perspective: &Perspective) -> Content {
    let viewer = perspective.requester.member().unwrap_or_default();
    let line = |source: &str, tool_use: &str, text: &str| {
        format!("{source}: {}", [tool_use, text].join("\n").trim()).into()
    };
    match item {
        Item::Message(message) => {
            let rounds = if perspective.is_own(message) { &message.rounds[..] } else { &[] };
            let tool_use = summarize_tool_use(rounds, "", &message.content);
            line(message.source(), &tool_use, message.content.text())
        }
        Item::Round(round) => {
            line(viewer, &summarize_tool_use(slice::from_ref(round), "", &Content::default()), "")
        }
        Item::Assistant(text) | Item::User(text) | Item::Task(text) => {
            line(viewer, "", text.text())
        }
        Item::Transcript(_) => Content::default(),
    }
}
