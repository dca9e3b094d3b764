//! A run's questions as MCP's elicitations, and the client's replies as their answers.

use folkmoot_host::{Answer, Event, Question, QuestionKind, Recording};
use rmcp::model::{ElicitRequestParams, ElicitResult, ElicitationAction, ElicitationCapability};
use serde_json::{Value, json};

use crate::error::ApiError;

/// Whether the model that calls the tool may answer. It may not approve anything, since an approval
/// is there so that a person sees what a model is about to do.
pub(super) fn is_for_model(question: &Question) -> bool {
    matches!(question.kind, QuestionKind::Message | QuestionKind::Speaker { .. })
}

/// Says what the run waits for, with what a person needs in order to answer.
pub(super) fn prompt(run: &Recording, question: &Question) -> Result<String, ApiError> {
    let waiting = format!("The team `{}` waits for {question}", run.team());
    Ok(match &question.kind {
        QuestionKind::Approval { arguments, .. } => format!("{waiting}, with {arguments}."),
        QuestionKind::Form { message, .. } | QuestionKind::Link { message, .. } => message.clone(),
        _ => format!("{}{waiting}.", last_message(run)?),
    })
}

/// Returns a paragraph with what a member said last, or nothing if none has spoken.
fn last_message(run: &Recording) -> Result<String, ApiError> {
    for event in run.events()?.iter().rev() {
        if let Event::Message { source, content, turn: 1.., .. } = event {
            return Ok(format!("{source}: {}\n\n", content.text()));
        }
    }
    Ok(String::new())
}

/// Returns `None` if a client with this capability cannot ask the question.
pub(super) fn elicitation(
    question: &Question,
    message: String,
    capability: &ElicitationCapability,
) -> Option<ElicitRequestParams> {
    if let QuestionKind::Link { url, .. } = &question.kind {
        return capability.url.is_some().then(|| ElicitRequestParams::UrlElicitationParams {
            meta: None,
            message,
            url: url.clone(),
            elicitation_id: question.id.clone(),
        });
    }
    // A client that names no mode has forms.
    if capability.form.is_none() && capability.url.is_some() {
        return None;
    }
    let schema = match &question.kind {
        QuestionKind::Message => {
            form("answer", json!({ "type": "string", "title": "Your message" }))
        }
        QuestionKind::Speaker { candidates, .. } => {
            form("answer", json!({ "type": "string", "title": "Who speaks", "enum": candidates }))
        }
        QuestionKind::Approval { .. } => {
            let mut schema = form("approve", json!({ "type": "boolean", "title": "Approve" }));
            schema["properties"]["reason"] = json!({ "type": "string", "title": "If not, why" });
            schema
        }
        QuestionKind::Form { schema, .. } => schema.clone(),
        _ => return None,
    };
    let requested_schema = serde_json::from_value(schema).ok()?;
    Some(ElicitRequestParams::FormElicitationParams { meta: None, message, requested_schema })
}

/// The schema of a form with one field, which must be filled in.
fn form(name: &str, field: Value) -> Value {
    json!({ "type": "object", "properties": { name: field }, "required": [name] })
}

/// Returns `None` if the person has not answered, or the reply does not fit the question.
pub(super) fn answer(question: &Question, reply: &ElicitResult) -> Option<Answer> {
    let values = reply.content.as_ref().unwrap_or(&Value::Null);
    let answer = match (&reply.action, &question.kind) {
        (ElicitationAction::Decline, _) => Answer::Deny("".into()),
        (ElicitationAction::Accept, QuestionKind::Approval { .. }) => {
            if values["approve"].as_bool()? {
                Answer::Approve
            } else {
                Answer::Deny(values["reason"].as_str().unwrap_or_default().into())
            }
        }
        (ElicitationAction::Accept, QuestionKind::Link { .. }) => Answer::Approve,
        (ElicitationAction::Accept, QuestionKind::Form { .. }) => {
            Answer::Text(reply.content.as_ref().unwrap_or(&json!({})).to_string().into())
        }
        (ElicitationAction::Accept, _) => Answer::Text(values["answer"].as_str()?.into()),
        _ => return None,
    };
    question.check(&answer).is_ok().then_some(answer)
}
