//! Goes between a model and its tools until the model answers in words.

use std::sync::Arc;

use super::{AfterTools, Turn};
use crate::{
    Content, Level, ModelRequest, TurnError,
    journal::Ending,
    message::{CUT_OFF, Round},
    text::counted,
};

const CALLS_CUT_OFF: &str =
    "Your reply was cut off at the output limit, so no tool was called. Try again with less text.";

/// A request as it grows over one answer.
struct Exchange {
    request: ModelRequest,
    /// Whether text is shown as it arrives, and the member remembers its tool use.
    is_public: bool,
    rounds_left: u32,
    /// Whether the last reply came from the record.
    is_recalled: bool,
}

impl Turn {
    /// The member's message, which has passed its output schema if it has one.
    pub(super) async fn answer_to(&mut self, request: ModelRequest) -> Result<Content, TurnError> {
        let seat = Arc::clone(&self.seat);
        let mut exchange = self.exchange(request, true);
        exchange.request.output_schema =
            seat.output_schema.as_ref().map(|output| Arc::clone(&output.schema));
        let mut repairs_left = seat.member.max_repairs;
        loop {
            let answer = self.go_on(&mut exchange).await?;
            let output = seat.output_schema.as_ref().filter(|_| self.ending.is_words());
            let reasons = match output.map(|output| output.check(&answer)) {
                None => return Ok(answer),
                Some(Ok(json)) => return Ok(json),
                Some(Err(reasons)) => reasons,
            };
            // A run that failed here is given new tries when it is resumed.
            if repairs_left == 0 && !exchange.is_recalled {
                return Err(TurnError::Malformed { member: seat.member.name().into(), reasons });
            }
            repairs_left = repairs_left.saturating_sub(1);
            self.context
                .log(Level::Warn, &format!("the answer does not fit the output schema: {reasons}"))
                .await;
            let correction = format!(
                "That does not fit the schema: {reasons}. Answer again, with the JSON alone."
            );
            exchange.request = exchange.request.with_assistant(answer).with_user(correction);
        }
    }

    pub(super) async fn ask_in_private(
        &mut self,
        request: ModelRequest,
    ) -> Result<Content, TurnError> {
        let mut exchange = self.exchange(request, false);
        self.go_on(&mut exchange).await
    }

    fn exchange(&self, mut request: ModelRequest, is_public: bool) -> Exchange {
        request.tools = Arc::clone(self.seat.toolbox.specs());
        Exchange {
            request,
            is_public,
            rounds_left: self.seat.member.tool_rounds(),
            is_recalled: false,
        }
    }

    async fn go_on(&mut self, exchange: &mut Exchange) -> Result<Content, TurnError> {
        let seat = Arc::clone(&self.seat);
        let (member, request) = (&seat.member, &mut exchange.request);
        let model = member.model.as_deref().ok_or_else(|| TurnError::failed("it has no model"))?;
        let mut warned = false;
        loop {
            request.forbids_calls = exchange.rounds_left == 0 && member.after_tools.is_some();
            let step =
                self.context.complete(model, request, &member.view, exchange.is_public).await?;
            let (key, reply) = (step.key, step.reply);
            exchange.is_recalled = step.is_recalled;
            if reply.calls.is_empty() {
                if reply.cut_off {
                    // On a line of its own, so that no marker above it counts.
                    return Ok(format!("{}\n\n{CUT_OFF}", reply.content).trim_start().into());
                }
                self.last_reply = Some((key, reply.clone()));
                return Ok(reply.content);
            }
            if exchange.rounds_left == 0 {
                let limit = counted(member.tool_rounds(), "tool round");
                return Ok(format!("[Stopped at the limit of {limit}.]").into());
            }
            exchange.rounds_left -= 1;
            if reply.cut_off {
                self.context
                    .log(Level::Warn, "tool calls were cut off at the model's output limit")
                    .await;
                *request = std::mem::take(request).with_user(CALLS_CUT_OFF);
                continue;
            }

            let results = self.run_calls(&key, &reply.calls).await?;
            let round = Round { reply, outputs: results.outputs };
            if exchange.is_public {
                self.rounds.push((key, round.clone()));
            }
            if results.has_handed_off {
                return Ok(round.reply.content);
            }
            if exchange.is_public
                && exchange.rounds_left == 0
                && member.after_tools == Some(AfterTools::Result)
            {
                self.ending = Ending::Results;
                return Ok(seat.result_format.message(&round));
            }
            // The model is told of a tripped breaker once. If it only tries again, it is stuck.
            if results.all_tripped && std::mem::replace(&mut warned, true) {
                return Ok(
                    "[Stopped because the same tool calls kept failing or repeating.]".into()
                );
            }
            *request = std::mem::take(request).with_round(round);
        }
    }
}
