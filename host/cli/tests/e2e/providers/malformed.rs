//! Replies that do not follow their API's description, and the ids of tool calls.

use folkmoot_host::Provider;
use serde_json::{Value, json};

use super::{
    ann,
    mock::{Answer, Mock, say},
    two_calls,
};
use crate::support::*;

const SIX: &str = r#"{"a":6,"b":2}"#;
const EIGHT: &str = r#"{"a":8,"b":2}"#;

fn streamed(deltas: impl IntoIterator<Item = Value>) -> Answer {
    let choices = deltas.into_iter().map(|delta| json!({ "delta": delta }));
    let choices = choices.chain([json!({ "finish_reason": "stop" })]);
    Answer::Frames(choices.map(|choice| json!({ "choices": [choice] })).collect())
}

/// Returns a stream of call fragments that all have index 0. Each is an id, a name and arguments.
fn fragments(parts: &[[&str; 3]]) -> Answer {
    streamed(parts.iter().map(|[id, name, arguments]| {
        let function = json!({ "name": name, "arguments": arguments });
        json!({ "tool_calls": [{ "index": 0, "id": id, "function": function }] })
    }))
}

#[tokio::test]
async fn streamed_calls_are_repaired_if_they_are_unambiguous() {
    let six = json!(["divide", { "a": 6, "b": 2 }]);
    let eight = json!(["divide", { "a": 8, "b": 2 }]);
    let (start, end) = SIX.split_at(5);
    let cases: [(&[[&str; 3]], Value); 10] = [
        (&[["", "divide", SIX], ["", "divide", EIGHT]], json!([six, eight])),
        (&[["", "divide", SIX], ["", "divide", SIX]], json!([six, six])),
        (&[["", "divide", SIX], ["", "now", ""]], json!([six, ["now", {}]])),
        (&[["", "divide", start], ["", "divide", end], ["", "divide", ""]], json!([six])),
        (&[["c", "divide", "{}"], ["", "", start], ["", "", end]], json!([six])),
        (&[["c", "divide", SIX], ["", "", "{}"]], json!([six])),
        (&[["c", "divide", start], ["", "", end], ["c", "divide", SIX]], json!([six])),
        (&[["c", "divide", ""], ["d", "", start], ["e", "", end]], json!([six])),
        (&[["", "divide", start], ["c", "", end]], json!([six])),
        (&[["c", "divide", SIX], ["", "", EIGHT]], json!([["divide", format!("{SIX}{EIGHT}")]])),
    ];
    for (parts, expected) in cases {
        let mock = Mock::new(Provider::Vllm, [fragments(parts), say("Done.")]);
        let captured = run_team(team([ann(&mock)]).max_turns(1)).await;
        let calls = captured.all("tool_call").into_iter();
        let calls: Value = calls.map(|call| json!([call["name"], call["arguments"]])).collect();
        assert_eq!(calls, expected, "{parts:?}");
        assert_eq!(captured.said(), ["Done."], "{parts:?}: {captured:?}");
    }
}

#[tokio::test]
async fn a_thought_may_have_only_its_closing_tag_and_an_answer_may_mention_that_tag() {
    for (text, answer) in [
        ("Not DONE yet.\n</think>\n\nA draft.", Some("A draft.")),
        ("Try `x`.</think>A draft.", Some("A draft.")),
        ("It ends with </think> and no more.", None),
        ("Write `</think>`.", None),
        ("```\n</think>\n```", None),
        ("Like so: <think>a</think>", None),
        (r#"{"tag":"a</think>"}"#, None),
    ] {
        let mock = Mock::new(Provider::Vllm, [streamed([json!({ "content": text })])]);
        let captured = run_team(team([ann(&mock)]).max_turns(1)).await;
        assert_eq!(captured.said(), [answer.unwrap_or(text)]);
    }
}

#[tokio::test]
async fn a_provider_gets_its_own_ids_back_unless_it_repeats_one() {
    let call = || fragments(&[["functions.divide:0", "divide", SIX]]);
    let mock = Mock::new(Provider::Vllm, [call(), call(), say("Done.")]);
    let captured = run_team(team([ann(&mock)]).max_turns(1)).await;
    assert_eq!(captured.said(), ["Done."], "{captured:?}");
    let messages = &captured.requests[2]["messages"];
    assert_eq!(
        [&messages[2]["tool_call_id"], &messages[4]["tool_call_id"]],
        ["functions.divide:0", captured.texts("tool_call", "id")[1]]
    );

    // These replies have no thinking, so only their ids are stored.
    let call = json!({ "type": "tool_use", "id": "toolu_1", "name": "divide", "input": {} });
    let message = json!({ "type": "message", "content": [call], "stop_reason": "tool_use" });
    let call = json!({ "type": "function_call", "call_id": "call_1", "name": "divide" });
    for (provider, first, id) in [
        (Provider::Anthropic, Answer::Frames(vec![message]), "toolu_1"),
        (Provider::OpenAiResponses, Answer::Frames(vec![json!({ "output": [call] })]), "call_1"),
        (Provider::Mistral, two_calls(), "call00101"),
    ] {
        let mock = Mock::new(provider, [first, say("Done.")]);
        let captured = run_team(team([ann(&mock)]).max_turns(1)).await;
        assert_eq!(captured.said(), ["Done."], "{provider}: {captured:?}");
        assert_eq!(captured.requests[1].to_string().matches(id).count(), 2, "{provider}");
    }
}
