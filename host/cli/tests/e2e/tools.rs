//! How the tool loop's requests look in Chat Completions, and how its approvals are stored.

use folkmoot_host::{FnTool, ModelReply, Tool as _, team::AfterTools};
use serde_json::json;

use crate::support::*;

#[tokio::test]
async fn failed_calls_and_any_tool_name_are_sent_in_a_form_that_servers_accept() {
    let search = FnTool::new("搜索工具", "", async |_: Pair| Ok::<_, String>("found"));
    let wire_name = search.spec().wire_name().to_owned();
    let calls = call("divide", json!("{\"a\": 1")).call("divide", json!({ "a": 1, "b": 0 }));
    let ann =
        scripted("ann", [calls, ModelReply::new("done")]).with_tool(search).with_tool(divide());
    let captured = run_team(team([ann]).max_turns(1)).await;
    assert_eq!(captured.requests[0]["tools"][0]["function"]["name"], wire_name);
    assert_eq!(captured.requests[1]["messages"][1]["tool_calls"][0]["function"]["arguments"], "{}");
    assert_eq!(lines(&captured.requests[1])[3], "tool: Error: division by zero");
}

#[tokio::test]
async fn consecutive_messages_to_a_model_are_joined_under_their_speakers_names() {
    let captured = run_team(team(["ann", "bob", "cy"].map(talker)).max_turns(3)).await;
    assert_eq!(lines(&captured.requests[2]), ["user: Begin.\n\nann: ann 1\n\nbob: bob 1"]);
}

#[tokio::test]
async fn a_reflection_forbids_calls_and_asks_for_the_output_schema() {
    let properties = json!({ "score": { "type": "integer" } });
    let schema = json!({ "type": "object", "properties": properties, "required": ["score"] });
    let replies = [call("divide", json!({ "a": 6, "b": 2 })), ModelReply::new(r#"{"score": 3}"#)];
    let ann = scripted("ann", replies)
        .with_tool(divide())
        .after_tools(AfterTools::Reflect)
        .with_output_schema(schema.clone());
    let captured = run_team(team([ann]).max_turns(1)).await;
    assert_eq!(captured.requests[1]["tool_choice"], "none");
    assert_eq!(captured.requests[1]["response_format"]["json_schema"]["schema"], schema);
}

#[test]
fn an_approval_stored_with_a_float_as_an_integer_still_applies() {
    let project = Project::scripted(
        "max_turns = 1
         agents = [{ name = 'ann', tools = ['set_state'], approve = ['set_state'], after_tools = 'result' }]",
        "replies = [{ agent = 'ann', calls = [{ name = 'set_state', arguments = { key = 'k', value = 10.0 } }] }]",
    );
    let waiting = project.run();
    assert_eq!(waiting.all("question")[0]["arguments"]["value"], json!(10.0));
    // Revision 0 stored a float with no fraction as an integer.
    let update = r#"UPDATE records SET body = replace(body, '"value":10.0', '"value":10')
                    WHERE body LIKE '%"asked"%'"#;
    project.alter_store(update, update);
    let stored = project.events(&["runs", "show", waiting.run()]);
    assert_eq!(stored.all("question")[0]["arguments"]["value"], json!(10));
    assert_eq!(project.events(&["resume", waiting.run(), "--approve"]).stop(), "turns");
}
