//! Alternates between a model and its tools until the model answers in text.

use std::{iter, mem, sync::Arc};

use futures_util::FutureExt as _;

use super::{
    model_call::{self, KeyedReply},
    tool_round,
    turn::Speaker,
};
use crate::{
    builtin::{ReadLongResult, SearchTools},
    model::ModelRequest,
    role::{ContextHost as _, TurnError},
    types::{AfterTools, CUT_OFF, Content, Ending, Level, ModelReply, ToolRound, text::counted},
};

const CALLS_CUT_OFF: &str =
    "Your reply was cut off at the output limit, so no tool was called. Try again with less text.";
const STUCK: &str = "[Stopped because the same tool calls kept failing or repeating.]";
/// This many rounds that only search for tools do not count toward a turn's limit. A member that has
/// one round could otherwise never call what it finds.
const FREE_SEARCHES: u32 = 5;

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
    free_searches_left: u32,
    is_last_reply_recorded: bool,
}

impl<'a> ToolLoop<'a> {
    fn new(speaker: &'a Speaker, mut request: ModelRequest, is_public: bool) -> Self {
        request.tools = speaker.member.first_offer();
        let rounds_left = speaker.member.config.tool_rounds();
        let free_searches_left =
            if speaker.member.config.searches_tools { FREE_SEARCHES } else { 0 };
        Self {
            speaker,
            request,
            is_public,
            rounds_left,
            free_searches_left,
            is_last_reply_recorded: false,
        }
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
            self.count_round(&reply);
            if reply.cut_off {
                let warning = "tool calls were cut off at the model's output limit";
                speaker.participant.log(Level::Warn, warning).await;
                self.request = mem::take(&mut self.request).with_user(CALLS_CUT_OFF);
                continue;
            }

            let results = tool_round::run(speaker, &key, &reply.calls).boxed().await?;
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

    fn count_round(&mut self, reply: &ModelReply) {
        let only_searches = reply.calls.iter().all(|call| call.name == SearchTools::NAME);
        if only_searches && self.free_searches_left > 0 {
            self.free_searches_left -= 1;
        } else {
            self.rounds_left -= 1;
        }
    }

    fn offer_found_tools(&mut self, round: &ToolRound) {
        let found = iter::zip(&round.reply.calls, &round.outputs)
            .filter(|(call, output)| call.name == SearchTools::NAME && !output.is_error)
            .flat_map(|(_, output)| SearchTools::found_in(output.content.text()));
        for name in found {
            self.offer(name);
        }
    }

    fn offer(&mut self, name: &str) {
        if let Some(spec) = self.speaker.member.toolbox.spec(name)
            && !self.request.tools.contains(spec)
        {
            self.request.tools = self.request.tools.iter().chain([spec]).cloned().collect();
        }
    }

    async fn ask_model(&mut self) -> Result<KeyedReply, TurnError> {
        let Speaker { participant, member, .. } = self.speaker;
        let config = &member.config;
        let model = config.model.as_deref().ok_or_else(|| TurnError::failed("it has no model"))?;
        if participant.has_long_results() {
            self.offer(ReadLongResult::NAME);
        }
        self.request.forbids_calls = self.rounds_left == 0 && config.after_tools.is_some();
        let may_call = !self.request.tools().is_empty() && !self.request.forbids_calls;
        self.request.is_last = self.speaker.is_last && !may_call;
        let keyed =
            model_call::complete(participant, model, &self.request, &config.view, self.is_public)
                .await?;
        self.is_last_reply_recorded = keyed.is_recorded;
        Ok(keyed)
    }
}
