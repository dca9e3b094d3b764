//! Has a model summarise the part of the chat that a view leaves out.

use serde::{Deserialize, Serialize};
use serde_json::json;

use super::{
    View,
    frame::{Frame, Space},
};
use crate::{
    Content, Context, Model, ModelRequest, Transcript, TurnError,
    message::findings,
    model::{Item, Reader, RequestPart},
    state::State,
};

/// Where the reader keeps its summary.
const STATE_KEY: &str = "folkmoot:summary";
/// A model that rambles must not fill its reader's state or its context.
const LIMIT: usize = 32 << 10;

/// What stands for the start of a chat.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Summary {
    /// The first message that it does not cover. As stored, this counts skipped messages too.
    pub(super) upto: usize,
    text: Content,
}

impl Summary {
    /// The one that a reader has kept, unless it ends before `transcript` starts.
    pub(super) fn kept(state: &State, transcript: &Transcript) -> Option<Self> {
        let kept = Self::deserialize(state.get(STATE_KEY)?).ok()?;
        Some(Self { upto: kept.upto.checked_sub(transcript.skipped())?, ..kept })
    }

    pub(super) fn message(&self) -> Content {
        format!("[A summary of the earlier messages:]\n{}", self.text).into()
    }
}

impl Context {
    /// Gives a frame its summary, brought up to date if too much has gathered since the last.
    pub(crate) async fn summarise<'a>(
        &mut self,
        own: &dyn Model,
        mut frame: Frame<'a>,
    ) -> Result<Frame<'a>, TurnError> {
        let Some(model) = &frame.view.summary else { return Ok(frame) };
        let (model, transcript) = (model.as_deref().unwrap_or(own), self.transcript().clone());
        frame.summary = Summary::kept(&self.state, &transcript);
        let space = frame.space();
        let holds_chat = frame.request.items.iter().any(|item| matches!(item, Item::Transcript(_)));
        let is_due = || holds_chat && frame.window(&transcript, space).has_gap;
        if !self.summarised_in_other_revision().unwrap_or_else(is_due) {
            return Ok(frame);
        }
        let less =
            Space { messages: frame.view.last, tokens: space.tokens.map(|tokens| tokens / 3 * 2) };
        let left_out = frame.window(&transcript, less).between(&transcript);
        let from = frame.summary.as_ref().map_or(0, |summary| summary.upto).max(left_out.start);

        let reader = &frame.request.reader;
        let units =
            frame.view.units(&transcript, reader).rev().take_while(|unit| unit.index >= from);
        let mut lines: Vec<_> = units
            .filter(|unit| unit.index < left_out.end)
            .map(|unit| line(&unit.item, reader))
            .collect();
        lines.extend(frame.summary.as_ref().map(Summary::message));
        lines.push(format!("The task: {}", transcript.task()).into());
        let request = lines
            .into_iter()
            .rev()
            .fold(empty_request(), ModelRequest::with_user)
            .with_user("Write the summary.");

        let whole = View::new();
        let asked = self.frame(model, &request, &whole);
        let text = self.call(model, asked, false).await?.reply.content.shortened(LIMIT);
        let summary = Summary { upto: left_out.end, text };
        let kept = Summary { upto: summary.upto + transcript.skipped(), ..summary.clone() };
        self.state.apply([(STATE_KEY.into(), json!(kept))]);
        Ok(Frame { summary: Some(summary), ..frame })
    }

    /// Whether the next step is a summary, if a release with other prompts has taken that step.
    /// Their length decides when a summary is due, so the record must decide here.
    fn summarised_in_other_revision(&self) -> Option<bool> {
        let past = &self.recorder().past;
        if !past.is_of_other_revision() {
            return None;
        }
        let recorded = &past.reply(&self.peek_step())?.request;
        let summary = empty_request().fingerprint();
        let mut differences = ModelRequest::differences(recorded, &summary);
        Some(differences.all(|part| part != RequestPart::Instructions))
    }
}

/// A stored summary is known by the hash of these instructions, so they must never change.
fn empty_request() -> ModelRequest {
    ModelRequest::new().with_instructions(include_str!("summary.txt").trim_end())
}

/// As plain text, so that the model reads the chat and does not join it.
fn line(item: &Item, reader: &Reader) -> Content {
    let own = reader.member.as_deref().unwrap_or_default();
    let (source, found, words) = match item {
        Item::Heard(message) => {
            let rounds = if reader.said(message) { &message.rounds[..] } else { &[] };
            (message.source(), findings(rounds, "", &message.content), message.content.text())
        }
        Item::Round(round) => {
            (own, findings(std::slice::from_ref(round), "", &Content::default()), "")
        }
        Item::Assistant(words) | Item::User(words) | Item::Task(words) => {
            (own, String::new(), words.text())
        }
        Item::Transcript(_) => return Content::default(),
    };
    format!("{source}: {}", [&found, words].join("\n").trim()).into()
}
