//! What an agent's model is sent, and how its turn ends.

use folkmoot_host::{
    AfterTools, Member, ModelReply, Provider, Remote, Scripted, SpeakerFilter, View,
};
use serde_json::json;

use crate::support::*;

/// What ann is sent at her fourth turn, of a chat with bob and cy.
async fn seen_through(view: View) -> String {
    let ann = talker("ann").with_instructions("Be ann.").with_view(view);
    let story = play(team([ann, talker("bob"), talker("cy")]).max_turns(10)).await;
    lines(story.requests.last().expect("a request")).join("\n")
}

#[tokio::test]
async fn a_view_narrows_the_chat_and_keeps_the_instructions_and_the_task() {
    let summary = (0..9).fold(Scripted::new(), |script, _| script.says("ann", "the gist"));
    for (view, kept, dropped) in [
        (View::new(), &["ann 1", "cy 3"][..], &[][..]),
        (View::new().last(2), &["bob 3", "cy 3"], &["ann 3", "cy 2"]),
        (View::new().first(1).last(1), &["ann 1", "cy 3"], &["bob 1", "bob 3"]),
        (View::new().tokens(1), &["cy 3"], &["bob 3"]),
        (View::new().last(2).summary_by(summary), &["the gist", "cy 3"], &["bob 1"]),
        (View::new().only_from([SpeakerFilter::all("bob")]), &["ann 1", "bob 1", "bob 3"], &["cy"]),
    ] {
        let seen = seen_through(view).await;
        assert!(seen.starts_with("system: Be ann.\nuser: Begin."), "{seen}");
        assert!(
            kept.iter().all(|text| seen.contains(text))
                && !dropped.iter().any(|text| seen.contains(text)),
            "{kept:?} {seen}"
        );
    }
}

#[tokio::test]
async fn a_chat_that_is_too_long_is_shrunk_and_stays_so() -> anyhow::Result<()> {
    let long = |mark: &str| Reply::text(&mark.repeat(400));
    let too_long = Reply::error(400, "This model's maximum context length is 8 tokens");
    let server = Server::new([
        long("a"),
        long("b"),
        long("c"),
        too_long,
        Reply::text("fits"),
        Reply::text("too"),
    ]);
    let model =
        Remote::builder(Provider::OpenAi, "m").base_url(&server.url).stream(false).build()?;
    let story = play(team([Member::new("ann").with_model(model)]).max_turns(5)).await;
    assert_eq!(story.said()[3..], ["fits", "too"]);
    let sent: Vec<_> = server.requests().iter().map(|request| lines(request).concat()).collect();
    assert!(
        sent[3].contains("aaa")
            && sent[4..].iter().all(|text| text.contains("Begin.") && !text.contains("aaa")),
        "{sent:?}"
    );
    Ok(())
}

#[tokio::test]
async fn a_turn_ends_on_the_result_or_reflects_on_it() {
    let ann = |after| {
        scripted("ann", [call("divide", json!({ "a": 6, "b": 2 })), ModelReply::new("It is 3.")])
            .with_tool(divide())
            .after_tools(after)
    };
    let story = play(
        team([ann(AfterTools::Result).result_format("{tool_name} gave {result}")]).max_turns(1),
    )
    .await;
    assert_eq!((story.said(), story.requests.len()), (vec!["divide gave 3"], 1));
    let story = play(team([ann(AfterTools::Reflect)]).max_turns(1)).await;
    assert_eq!(
        (story.said(), &story.requests[1]["tool_choice"]),
        (vec!["It is 3."], &json!("none"))
    );
}

#[tokio::test]
async fn a_structured_answer_is_mended_a_bounded_number_of_times() {
    let properties = json!({ "score": { "type": "integer" } });
    let schema = json!({ "type": "object", "properties": properties, "required": ["score"] });
    let judge = |answers: &[&str]| {
        team([saying("judge", answers).with_output_schema(schema.clone()).max_repairs(1)])
            .max_turns(1)
    };
    let story = play(judge(&["{}", "```json\n{\"score\": 4}\n```"])).await;
    assert_eq!(story.said(), [r#"{"score": 4}"#]);
    assert_eq!(story.requests[0]["response_format"]["json_schema"]["schema"], schema);
    assert_has(lines(&story.requests[1]).last().expect("a message"), "score");

    let story = play(judge(&["no", "never", r#"{"score": 4}"#])).await;
    assert_eq!((story.said().len(), story.stop()), (0, "error"));
    assert_has(story.detail(), "does not fit its output schema");
}

#[test]
fn a_mistake_in_these_keys_is_given_at_its_line() {
    for (keys, reason) in [
        ("context = { lats = 2 }", "3:13: unknown key `lats`"),
        ("context = { last = 0 }", "3:20: `last` must be at least 1"),
        ("context = { from = ['nobody'] }", "3:21: there is no agent `nobody`"),
        ("context = { last = 2, summary = 'absent' }", "3:33: there is no model `absent`"),
        ("output_schema = { type = 7 }", "3:17: `output_schema` is invalid"),
        ("output_schema = 'script.toml'", "script.toml: it is not JSON"),
        ("handoffs = ['nobody']", "3:13: there is no agent `nobody`"),
        ("handoffs = [{ too = 'ann' }]", "expected a name, or a table of `to`"),
        ("approve = ['absent']", "3:12: there is no tool of this agent called `absent`"),
        ("kind = 'human'\ntools = ['recall']", "`tools` does not go with kind = \"human\""),
    ] {
        Project::scripted(&format!("[[agents]]\nname = 'ann'\n{keys}"), "")
            .cli(&["check", "."])
            .assert_fails(2, reason);
    }
}
