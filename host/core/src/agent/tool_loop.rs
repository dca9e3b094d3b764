//! Goes between a model and its tools until the model answers in words.

use std::sync::Arc;

use super::Turn;
use crate::{Content, Level, ModelRequest, TurnError, message::Round, text::counted};

const CUT_OFF: &str = "[Cut off at the model's output limit.]";
const CALLS_CUT_OFF: &str =
    "Your reply was cut off at the output limit, so no tool was called. Try again with less text.";

impl Turn {
    /// With `public`, text is shown as it arrives and the member remembers its tool use.
    pub(super) async fn converse(
        &mut self,
        mut request: ModelRequest,
        public: bool,
    ) -> Result<Content, TurnError> {
        let seat = Arc::clone(&self.seat);
        let model =
            seat.member.model.as_deref().ok_or_else(|| TurnError::failed("it has no model"))?;
        request.tools = Arc::clone(seat.toolbox.specs());
        let mut rounds_left = seat.member.limits.rounds;
        let mut warned = false;
        loop {
            let (key, reply) = self.context.complete(model, &mut request, public).await?;
            if reply.calls.is_empty() {
                if reply.cut_off {
                    // On a line of its own, so that no marker above it counts.
                    return Ok(format!("{}\n\n{CUT_OFF}", reply.content).trim_start().into());
                }
                self.last_reply = Some((key, reply.content.clone()));
                return Ok(reply.content);
            }
            if rounds_left == 0 {
                let limit = counted(seat.member.limits.rounds, "tool round");
                return Ok(format!("[Stopped at the limit of {limit}.]").into());
            }
            rounds_left -= 1;
            if reply.cut_off {
                self.context
                    .log(Level::Warn, "tool calls were cut off at the model's output limit")
                    .await;
                request = request.with_user(CALLS_CUT_OFF);
                continue;
            }

            let results = self.run_calls(&key, &reply.calls).await?;
            let round = Round { reply, outputs: results.outputs };
            if public {
                self.rounds.push((key, round.clone()));
            }
            // The model is told of a tripped breaker once. If it only tries again, it is stuck.
            if results.all_tripped && std::mem::replace(&mut warned, true) {
                let note = "[Stopped because the same tool calls kept failing or repeating.]";
                return Ok(note.into());
            }
            request = request.with_round(round);
        }
    }
}
