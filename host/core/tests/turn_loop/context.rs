//! What a member's model is sent, and how the member's turn ends.

use folkmoot_core::{
    model::{SpeakerFilter, View},
    team::Member,
    types::{AfterTools, ModelErrorKind, ModelReply},
};
use serde_json::json;

use crate::support::*;

#[tokio::test]
async fn a_view_narrows_the_chat_and_keeps_the_instructions_and_the_task() {
    let summary_model = Scripted::saying(&["the gist"; 9]);
    for (view, kept, dropped) in [
        (View::new(), &["ann 1", "cy 3"][..], &[][..]),
        (View::new().last(2), &["bob 3", "cy 3"], &["ann 3", "cy 2"]),
        (View::new().first(1).last(1), &["ann 1", "cy 3"], &["bob 1", "bob 3"]),
        (View::new().tokens(1), &["cy 3"], &["bob 3"]),
        (View::new().last(2).summary_by(summary_model), &["the gist", "cy 3"], &["bob 1"]),
        (View::new().only_from([SpeakerFilter::all("bob")]), &["ann 1", "bob 1", "bob 3"], &["cy"]),
    ] {
        let ann = talker("ann").with_instructions("Be ann.").with_view(view);
        let run = run_team(team([ann, talker("bob"), talker("cy")]).max_turns(10)).await;
        let anns_fourth = run.requests.last().expect("a request").text();
        assert!(anns_fourth.starts_with("system: Be ann.\nuser: Begin."), "{anns_fourth}");
        for text in kept {
            assert_has(&anns_fourth, text);
        }
        for text in dropped {
            assert_lacks(&anns_fourth, text);
        }
    }
}

#[tokio::test]
async fn a_chat_that_is_too_long_is_shrunk_for_the_rest_of_the_run() {
    let long = |letter: &str| Ok(ModelReply::new(letter.repeat(400)));
    let model = Scripted::one_per_call([
        long("a"),
        long("b"),
        long("c"),
        Err(ModelErrorKind::ContextOverflow),
        Ok(ModelReply::new("fits")),
        Ok(ModelReply::new("too")),
    ]);
    let run = run_team(team([Member::new("ann").with_model(model)]).max_turns(5)).await;
    assert_eq!(run.said()[3..], ["fits", "too"]);
    assert_eq!(run.requests.len(), 6);
    assert_has(run.requests[3].text(), "aaa");
    for shrunk in &run.requests[4..] {
        assert_has(shrunk.text(), "Begin.");
        assert_lacks(shrunk.text(), "aaa");
    }
}

#[tokio::test]
async fn a_turn_ends_on_the_tools_result_or_reflects_on_it() {
    let ann = scripted("ann", [call("divide", pair(6, 2)), ModelReply::new("It is 3.")])
        .with_tool(divide());

    let reporting =
        ann.clone().after_tools(AfterTools::Result).result_format("{tool_name} gave {result}");
    let run = run_team(team([reporting]).max_turns(1)).await;
    assert_eq!(run.said(), ["divide gave 3"]);
    assert_eq!(run.requests.len(), 1);

    let run = run_team(team([ann.after_tools(AfterTools::Reflect)]).max_turns(1)).await;
    assert_eq!(run.said(), ["It is 3."]);
    assert!(run.requests[1].forbids_calls);
}

#[tokio::test]
async fn a_structured_answer_is_repaired_a_bounded_number_of_times() {
    let properties = json!({ "score": { "type": "integer" } });
    let schema = json!({ "type": "object", "properties": properties, "required": ["score"] });
    let judge = |answers: &[&str]| {
        let judge = saying("judge", answers).with_output_schema(schema.clone()).max_repairs(1);
        team([judge]).max_turns(1)
    };
    let run = run_team(judge(&["{}", "```json\n{\"score\": 4}\n```"])).await;
    assert_eq!(run.said(), [r#"{"score": 4}"#]);
    assert_eq!(run.requests[0].output_schema.as_ref(), Some(&schema));
    assert_has(run.requests[1].lines.last().expect("a message"), "score");

    let run = run_team(judge(&["no", "never", r#"{"score": 4}"#])).await;
    assert_eq!(run.said().len(), 0);
    assert_eq!(run.stop(), "error");
    assert_has(run.detail(), "does not fit its output schema");
}
