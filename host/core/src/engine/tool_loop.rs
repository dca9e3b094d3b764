//! Alternates between a model and its tools until the model answers in text.

use std::{iter, mem, sync::Arc};

use super::{
    model_call::{self, KeyedReply},
    tool_round,
    turn::Speaker,
};
use crate::{
    builtin::SearchTools,
    model::ModelRequest,
    role::{ContextHost as _, TurnError},
    types::{AfterTools, CUT_OFF, Content, Ending, Level, ToolRound, text::counted},
};

const CALLS_CUT_OFF: &str =
    "Your reply was cut off at the output limit, so no tool was called. Try again with less text.";
const STUCK: &str = "[Stopped because the same tool calls kept failing or repeating.]";

/// The member's message, which has passed its output schema if it has one.
pub(super) async fn answer(speaker: &Speaker, request: ModelRequest) -> Result<Content, TurnError> {
    let mut tool_loop = ToolLoop::new(speaker, request, true);
    let Some(schema) = &speaker.member.output_schema else { return tool_loop.run().await };
    tool_loop.request.output_schema = Some(Arc::clone(&schema.schema));
    let mut repairs_left = speaker.member.config.max_repairs;
    loop {
        let answer = tool_loop.run().await?;
        if !speaker.draft.lock().ending.is_text() {
            return Ok(answer);
        }
        let reasons = match schema.check(&answer) {
            Ok(json) => return Ok(json),
            Err(reasons) => reasons,
        };
        // A run that failed here gets new tries when it is resumed.
        if repairs_left == 0 && !tool_loop.is_last_reply_recorded {
            let member = speaker.member.config.name().into();
            return Err(TurnError::Malformed { member, reasons });
        }
        repairs_left = repairs_left.saturating_sub(1);
        let warning = format!("the answer does not fit the output schema: {reasons}");
        speaker.participant.log(Level::Warn, &warning).await;
        let correction =
            format!("That does not fit the schema: {reasons}. Answer again, with the JSON alone.");
        tool_loop.request = tool_loop.request.with_assistant(answer).with_user(correction);
    }
}

/// An answer that is not streamed, and whose tool use the member does not remember.
pub(super) async fn ask_in_private(
    speaker: &Speaker,
    request: ModelRequest,
) -> Result<Content, TurnError> {
    ToolLoop::new(speaker, request, false).run().await
}

struct ToolLoop<'a> {
    speaker: &'a Speaker,
    /// Each round's calls and results are added to this request.
    request: ModelRequest,
    /// Whether text is streamed, and the member remembers its tool use.
    is_public: bool,
    rounds_left: u32,
    is_last_reply_recorded: bool,
}

impl<'a> ToolLoop<'a> {
    fn new(speaker: &'a Speaker, mut request: ModelRequest, is_public: bool) -> Self {
        request.tools = speaker.member.first_offer();
        let rounds_left = speaker.member.config.tool_rounds();
        Self { speaker, request, is_public, rounds_left, is_last_reply_recorded: false }
    }

    async fn run(&mut self) -> Result<Content, TurnError> {
        let speaker = self.speaker;
        let config = &speaker.member.config;
        let mut was_refused = false;
        loop {
            let KeyedReply { key, reply, .. } = self.ask_model().await?;
            if reply.calls.is_empty() && reply.cut_off {
                // The note gets a line of its own, so that no stop marker above it counts.
                return Ok(format!("{}\n\n{CUT_OFF}", reply.content).trim_start().into());
            }
            if reply.calls.is_empty() {
                speaker.draft.lock().last_reply = Some((key, reply.content.clone()));
                return Ok(reply.content);
            }
            if self.rounds_left == 0 {
                let limit = counted(config.tool_rounds(), "tool round");
                return Ok(format!("[Stopped at the limit of {limit}.]").into());
            }
            self.rounds_left -= 1;
            if reply.cut_off {
                let warning = "tool calls were cut off at the model's output limit";
                speaker.participant.log(Level::Warn, warning).await;
                self.request = mem::take(&mut self.request).with_user(CALLS_CUT_OFF);
                continue;
            }

            let results = tool_round::run(speaker, &key, &reply.calls).await?;
            let round = ToolRound { reply, outputs: results.outputs };
            if self.is_public {
                speaker.draft.lock().rounds.push(key);
            }
            if results.has_handed_off {
                return Ok(round.reply.content);
            }
            let ends_on_results = self.is_public && config.after_tools == Some(AfterTools::Result);
            if ends_on_results && self.rounds_left == 0 {
                speaker.draft.lock().ending = Ending::Results;
                return Ok(speaker.member.result_format.message(&round));
            }
            // The model is told once that its calls are refused. If it only tries again, it is stuck.
            if results.are_all_refused && was_refused {
                return Ok(STUCK.into());
            }
            was_refused |= results.are_all_refused;
            if config.searches_tools {
                self.offer_found_tools(&round);
            }
            self.request = mem::take(&mut self.request).with_round(round);
        }
    }

    fn offer_found_tools(&mut self, round: &ToolRound) {
        let all = self.speaker.member.toolbox.specs();
        let found = iter::zip(&round.reply.calls, &round.outputs)
            .filter(|(call, output)| call.name == SearchTools::NAME && !output.is_error)
            .flat_map(|(_, output)| SearchTools::found_in(output.content.text()));
        let mut offered = self.request.tools.to_vec();
        for name in found {
            if offered.iter().all(|spec| spec.wire_name() != name) {
                offered.extend(all.iter().find(|spec| spec.wire_name() == name).cloned());
            }
        }
        self.request.tools = offered.into();
    }

    async fn ask_model(&mut self) -> Result<KeyedReply, TurnError> {
        let Speaker { participant, member, .. } = self.speaker;
        let config = &member.config;
        let model = config.model.as_deref().ok_or_else(|| TurnError::failed("it has no model"))?;
        self.request.forbids_calls = self.rounds_left == 0 && config.after_tools.is_some();
        let keyed =
            model_call::complete(participant, model, &self.request, &config.view, self.is_public)
                .await?;
        self.is_last_reply_recorded = keyed.is_recorded;
        Ok(keyed)
    }
}
