//! Has a model summarise the part of the chat that a view leaves out.

use serde::{Deserialize, Serialize};
use serde_json::json;

use super::{
    View,
    frame::{Frame, Space},
};
use crate::{
    Content, Context, Model, ModelRequest, TurnError,
    message::findings,
    model::{Item, Reader},
};

/// Where the reader keeps its summary.
const STATE_KEY: &str = "folkmoot:summary";
/// A model that rambles must not fill its reader's state or its context.
const LIMIT: usize = 32 << 10;

/// What stands for the start of a chat.
#[derive(Serialize, Deserialize)]
pub(crate) struct Summary {
    /// The first message that it does not cover.
    pub(super) upto: usize,
    text: Content,
}

impl Summary {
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
        frame.summary = self.state(STATE_KEY).and_then(|kept| Summary::deserialize(kept).ok());
        let space = frame.space();
        let holds_chat = frame.request.items.iter().any(|item| matches!(item, Item::Transcript(_)));
        if !holds_chat || !frame.window(&transcript, space).has_gap {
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
        let request = ModelRequest::new().with_instructions(include_str!("summary.txt").trim_end());
        let request = lines
            .into_iter()
            .rev()
            .fold(request, ModelRequest::with_user)
            .with_user("Write the summary.");

        let whole = View::new();
        let asked = self.frame(model, &request, &whole);
        let text = self.call(model, asked, false).await?.reply.content.shortened(LIMIT);
        let summary = Summary { upto: left_out.end, text };
        self.state.apply([(STATE_KEY.into(), json!(summary))]);
        Ok(Frame { summary: Some(summary), ..frame })
    }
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
