//! A run's questions as AG-UI's interrupts, and the client's entries as their answers.

use std::collections::VecDeque;

use folkmoot_host::{Answer, Question, QuestionKind};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::error::ApiError;

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct ResumeEntry {
    interrupt_id: String,
    status: ResumeStatus,
    /// It must fit the interrupt's `responseSchema`.
    #[serde(default)]
    payload: Value,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum ResumeStatus {
    Resolved,
    Cancelled,
}

pub(super) enum Decision {
    Answer {
        question: String,
        answer: Answer,
    },
    /// The run cannot go on without an answer that the person will not give.
    Cancel,
}

pub(super) fn describe(question: &Question) -> Value {
    let (reason, schema) = match &question.kind {
        kind if kind.is_yes_or_no() => {
            let properties =
                json!({ "approved": { "type": "boolean" }, "reason": { "type": "string" } });
            let schema =
                json!({ "type": "object", "properties": properties, "required": ["approved"] });
            ("confirmation", schema)
        }
        QuestionKind::Speaker { candidates, .. } => {
            ("input_required", json!({ "type": "string", "enum": candidates }))
        }
        QuestionKind::Form { schema, .. } => ("input_required", schema.clone()),
        _ => ("input_required", json!({ "type": "string" })),
    };
    json!({
        "id": question.id,
        "reason": reason,
        "message": format!("The team waits for {question}."),
        "responseSchema": schema,
        "metadata": question,
    })
}

/// Checks every entry, so that none is acted on if another is wrong.
pub(super) fn decisions(
    entries: &[ResumeEntry],
    open: &[Question],
) -> Result<VecDeque<Decision>, ApiError> {
    let mut open = Vec::from_iter(open);
    let mut decisions = VecDeque::new();
    for entry in entries {
        let Some(index) = open.iter().position(|question| question.id == entry.interrupt_id) else {
            return Err(ApiError::conflict("an `interruptId` names no open interrupt"));
        };
        let question = open.swap_remove(index);
        let Some(answer) = entry.answer_to(question)? else {
            return Ok([Decision::Cancel].into());
        };
        question.check(&answer).map_err(|error| ApiError::unprocessable(error.to_string()))?;
        decisions.push_back(Decision::Answer { question: question.id.clone(), answer });
    }
    Ok(decisions)
}

impl ResumeEntry {
    /// A cancelled question about a tool call is a denial. Any other that is cancelled has no answer.
    fn answer_to(&self, question: &Question) -> Result<Option<Answer>, ApiError> {
        let is_form = matches!(question.kind, QuestionKind::Form { .. });
        let can_deny = is_form || question.kind.is_yes_or_no();
        if matches!(self.status, ResumeStatus::Cancelled) {
            return Ok(can_deny.then(|| Answer::Deny("".into())));
        }
        let payload = &self.payload;
        if is_form {
            return Ok(Some(Answer::Text(payload.to_string().into())));
        }
        Ok(Some(match (payload["approved"].as_bool(), payload.as_str()) {
            (Some(true), _) => Answer::Approve,
            (Some(false), _) => Answer::Deny(payload["reason"].as_str().unwrap_or_default().into()),
            (None, Some(text)) => Answer::Text(text.into()),
            (None, None) => {
                return Err(ApiError::unprocessable(
                    "a `payload` does not fit its `responseSchema`",
                ));
            }
        }))
    }
}
