//! The lead's review of the progress, which its model writes as JSON before each step.
//!
//! The keys are those of Magentic-One's progress ledger, so that replies that were recorded for
//! AutoGen can be used here.

use serde::Deserialize;
use serde_json::{Value, json};

use crate::types::{
    mentioned,
    text::{quoted, shorten},
};

#[derive(Debug, PartialEq)]
pub(super) enum Review {
    Finished,
    Unfinished { is_stalled: bool, member: String, instruction: String },
}

#[derive(Deserialize)]
struct Ledger {
    is_request_satisfied: Judgement<bool>,
    is_in_loop: Judgement<bool>,
    is_progress_being_made: Judgement<bool>,
    /// A team of one needs no name here.
    next_speaker: Option<Judgement<Option<String>>>,
    instruction_or_question: Judgement<Option<String>>,
}

#[derive(Deserialize)]
#[serde(expecting = "an object with `reason` and `answer`")]
struct Judgement<T> {
    /// It is required because a model judges better after it has given a reason.
    #[serde(rename = "reason")]
    _reason: serde::de::IgnoredAny,
    answer: T,
}

impl Review {
    /// Reads a reply, or says what is wrong with it.
    pub(super) fn parse(reply: &str, members: &[&str]) -> Result<Self, String> {
        let json = outermost_braces(reply).ok_or("it holds no JSON object")?;
        let ledger: Ledger = serde_json::from_str(json)
            .map_err(|error| shorten(&error.to_string(), 300).into_owned())?;
        if ledger.is_request_satisfied.answer {
            return Ok(Self::Finished);
        }
        let named = ledger.next_speaker.and_then(|speaker| speaker.answer).unwrap_or_default();
        let candidates =
            if members.len() == 1 { members.into() } else { mentioned(&named, members) };
        let [member] = candidates[..] else {
            return Err(format!("`next_speaker` must name one of {}", quoted(members)));
        };
        Ok(Self::Unfinished {
            is_stalled: ledger.is_in_loop.answer || !ledger.is_progress_being_made.answer,
            member: member.into(),
            instruction: ledger.instruction_or_question.answer.unwrap_or_default(),
        })
    }
}

/// The JSON Schema of a review, for providers that can enforce one.
pub(super) fn schema(members: &[&str]) -> Value {
    let yes_or_no = judgement(&json!({ "type": "boolean" }));
    object(&json!({
        "is_request_satisfied": yes_or_no,
        "is_in_loop": yes_or_no,
        "is_progress_being_made": yes_or_no,
        "next_speaker": judgement(&json!({ "type": "string", "enum": members })),
        "instruction_or_question": judgement(&json!({ "type": "string" })),
    }))
}

fn judgement(answer: &Value) -> Value {
    object(&json!({ "reason": { "type": "string" }, "answer": answer }))
}

/// The schema of an object that has exactly these properties.
fn object(properties: &Value) -> Value {
    let required: Vec<_> = properties.as_object().into_iter().flat_map(|all| all.keys()).collect();
    json!({
        "type": "object",
        "properties": properties,
        "required": required,
        "additionalProperties": false,
    })
}

/// Models put fences and remarks around their JSON, and some think aloud first.
fn outermost_braces(reply: &str) -> Option<&str> {
    let reply = reply.split_once("</think>").map_or(reply, |(_, after)| after);
    reply.get(reply.find('{')?..=reply.rfind('}')?)
}

#[cfg(test)]
mod tests {
    use super::*;

    const MEMBERS: [&str; 2] = ["Ann", "Bob"];

    fn ledger(is_satisfied: bool, speaker: &Value) -> String {
        let judged = |answer| json!({ "reason": "because", "answer": answer });
        let ledger = json!({
            "is_request_satisfied": judged(json!(is_satisfied)),
            "is_in_loop": judged(json!(true)),
            "is_progress_being_made": judged(json!(true)),
            "next_speaker": judged(speaker.clone()),
            "instruction_or_question": judged(json!("Count {them}.")),
        });
        ledger.to_string()
    }

    #[test]
    fn a_review_is_found_among_other_words() {
        let json = ledger(false, &json!("bob"));
        for reply in [
            format!("```json\r\n{json}\r\n```"),
            format!("Here it is: {json} Good luck!"),
            format!("<think>Is it {{done}}?</think>{json}"),
        ] {
            let instruction = "Count {them}.".into();
            let expected =
                Review::Unfinished { is_stalled: true, member: "Bob".into(), instruction };
            assert_eq!(Review::parse(&reply, &MEMBERS), Ok(expected), "{reply}");
        }
    }

    #[test]
    fn a_speaker_is_needed_only_if_there_is_a_step_and_a_choice() {
        assert_eq!(Review::parse(&ledger(true, &Value::Null), &MEMBERS), Ok(Review::Finished));
        assert!(Review::parse(&ledger(false, &Value::Null), &["Ann"]).is_ok());
        for speaker in [Value::Null, json!("Cy"), json!("Ann and Bob")] {
            let problem = Review::parse(&ledger(false, &speaker), &MEMBERS);
            assert_eq!(problem, Err("`next_speaker` must name one of `Ann`, `Bob`".into()));
        }
    }

    #[test]
    fn what_is_not_a_review_is_refused() {
        let wrong_type = ledger(false, &json!("Ann")).replace("false", "\"false\"");
        for reply in ["", "} 好 {", "}{", "{}", "{\"is_request_satisfied\": true}", &wrong_type] {
            assert!(Review::parse(reply, &MEMBERS).is_err(), "{reply}");
        }
    }
}
