//! The turns of a planner's lead. Each ends in a plan, a step for a member, or the answer.

mod prompts;
mod review;

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::json;

use super::{
    model_call::{self, KeyedReply},
    question, tool_loop,
    turn::Speaker,
};
use crate::{
    model::ModelRequest,
    role::{ContextHost as _, TurnError},
    team::Planner,
    types::{
        Answer, Content, Ending, Level, MemberInfo, QuestionKind, Stop, StopKind, text::counted,
    },
};
use review::Review;

/// Where the lead keeps its [`Counts`]. This key is stored, so it must never change.
const STATE_KEY: &str = "folkmoot:planner";
/// The approval of a plan is asked for as that of a call of this tool, so every client can show it.
const APPROVAL_TOOL: &str = "follow_plan";
const NOT_APPROVED: &str = "[Stopped because the plan was not approved.]";

/// Returns the lead's message. `has_plan` says whether work on a plan is under way.
pub(super) async fn take_turn(
    speaker: &Speaker,
    planner: &Planner,
    has_plan: bool,
) -> Result<Content, TurnError> {
    let mut lead = Lead { speaker, planner, counts: Counts::default() };
    let message = if has_plan {
        lead.counts = Counts::load(speaker);
        lead.continue_work().await?
    } else {
        lead.plan(prompts::FACTS, prompts::PLAN).await?
    };
    lead.counts.save(speaker);
    Ok(message)
}

struct Lead<'a> {
    speaker: &'a Speaker,
    planner: &'a Planner,
    counts: Counts,
}

/// What the lead carries from turn to turn. The facts and the plan are in the chat.
#[derive(Default, Serialize, Deserialize)]
struct Counts {
    steps: u32,
    stalls: u32,
}

impl Lead<'_> {
    async fn continue_work(&mut self) -> Result<Content, TurnError> {
        if !self.try_take_step() {
            let limit = counted(self.planner.max_steps, "step");
            let detail = format!("the limit of {limit} was reached, so the work may be unfinished");
            let answer = self.answer(prompts::PARTIAL_ANSWER).await?;
            self.end_unfinished(StopKind::Turns, detail);
            return Ok(answer);
        }
        let Review::Unfinished { is_stalled, member, instruction } = self.review().await? else {
            return self.answer(prompts::ANSWER).await;
        };
        // As in AutoGen, a new plan does not reset this count, so a plan that stalls too is
        // replaced sooner.
        let stalls = self.counts.stalls;
        self.counts.stalls = if is_stalled { stalls + 1 } else { stalls.saturating_sub(1) };
        if self.counts.stalls >= self.planner.max_stalls {
            self.warn("the work has stalled, so a new plan is made").await;
            return self.plan(prompts::NEW_FACTS, prompts::NEW_PLAN).await;
        }
        self.speaker.draft.lock().ending = Ending::Assignment { to: member };
        Ok(instruction.into())
    }

    fn end_unfinished(&self, kind: StopKind, detail: impl Into<String>) {
        self.speaker.draft.lock().ending = Ending::Unfinished(Stop::new(kind, detail));
    }

    /// Counts a step, unless none is left.
    fn try_take_step(&mut self) -> bool {
        if self.counts.steps >= self.planner.max_steps {
            return false;
        }
        self.counts.steps += 1;
        true
    }

    async fn plan(&mut self, facts_prompt: &str, plan_prompt: &str) -> Result<Content, TurnError> {
        let mut request = self.request(facts_prompt);
        let facts = self.ask(&request).await?.reply.content;
        request = request.with_assistant(facts.clone()).with_user(plan_prompt);
        loop {
            let plan = self.ask(&request).await?.reply.content;
            let Some(objection) = self.objection_to(&plan).await? else {
                self.speaker.draft.lock().ending = Ending::Plan;
                return Ok(prompts::plan_message(&facts, &plan).into());
            };
            if objection.is_blank() || !self.try_take_step() {
                self.end_unfinished(StopKind::Stalled, "the plan was not approved");
                return Ok(NOT_APPROVED.into());
            }
            request = request.with_assistant(plan).with_user(prompts::revision(&objection));
        }
    }

    /// A person's reason for denying a plan, which may be empty. `None` if the plan may be followed.
    async fn objection_to(&self, plan: &Content) -> Result<Option<Content>, TurnError> {
        if !self.planner.needs_approval {
            return Ok(None);
        }
        let participant = &self.speaker.participant;
        let arguments = json!({ "plan": plan.text() });
        let kind = QuestionKind::Approval { tool: APPROVAL_TOOL.into(), arguments };
        let key = participant.next_step();
        let answer = question::ask_person(participant.recorder(), &key, participant.member(), kind);
        Ok(match answer.await? {
            Answer::Approve => None,
            Answer::Deny(reason) | Answer::Text(reason) => Some(reason),
        })
    }

    async fn review(&self) -> Result<Review, TurnError> {
        let names: Vec<_> = self.members().map(MemberInfo::name).collect();
        let mut request = self.request(&prompts::review(&names));
        request.output_schema = Some(Arc::new(review::schema(&names)));
        let mut attempts_left = self.planner.max_attempts;
        loop {
            let KeyedReply { reply, is_recorded, .. } = self.ask(&request).await?;
            let reasons = match Review::parse(reply.content.text(), &names) {
                Ok(review) => return Ok(review),
                Err(reasons) => reasons,
            };
            attempts_left = attempts_left.saturating_sub(1);
            // A run that failed here gets another try when it is resumed.
            if attempts_left == 0 && !is_recorded {
                let member = self.planner.lead.name().into();
                return Err(TurnError::Malformed { member, reasons });
            }
            self.warn(&format!("the review of the progress cannot be used: {reasons}")).await;
            request = request.with_assistant(reply.content).with_user(prompts::repair(&reasons));
        }
    }

    async fn answer(&self, default_prompt: &str) -> Result<Content, TurnError> {
        let prompt = self.planner.answer_prompt.as_ref().map_or(default_prompt, Content::text);
        tool_loop::answer(self.speaker, self.request(prompt)).await
    }

    fn request(&self, prompt: &str) -> ModelRequest {
        ModelRequest::new()
            .with_instructions(prompts::system(self.members(), self.speaker.instructions().text()))
            .with_transcript(&self.speaker.participant.transcript)
            .with_user(prompt)
    }

    /// Asks the lead's model in private.
    async fn ask(&self, request: &ModelRequest) -> Result<KeyedReply, TurnError> {
        let lead = &self.planner.lead;
        let model = lead.model.as_deref().ok_or_else(|| TurnError::failed("it has no model"))?;
        model_call::complete(&self.speaker.participant, model, request, &lead.view, false).await
    }

    /// The members that can be given a step.
    fn members(&self) -> impl Iterator<Item = &MemberInfo> {
        let everyone = self.speaker.participant.scope.team.0.member_info.iter();
        everyone.filter(|member| member.name() != self.planner.lead.name())
    }

    async fn warn(&self, text: &str) {
        self.speaker.participant.log(Level::Warn, text).await;
    }
}

impl Counts {
    fn load(speaker: &Speaker) -> Self {
        let states = speaker.participant.states();
        let stored = states.own.get(STATE_KEY);
        stored.and_then(|value| Self::deserialize(value).ok()).unwrap_or_default()
    }

    fn save(&self, speaker: &Speaker) {
        speaker.participant.states().own.apply([(STATE_KEY.into(), json!(self))]);
    }
}
