//! A result that is longer than a member's limit.

use std::fs;

use async_trait::async_trait;
use folkmoot_core::{
    builtin::FnTool,
    model::{Model, ModelMessage, ModelProgress, ModelRequest},
    role::{Tool, ToolContext},
    run::RunOptions,
    team::Member,
    types::{ModelError, ModelReply, ToolOutput, ToolSpec},
};
use serde_json::{Value, json};

use crate::support::*;

fn long_text() -> String {
    format!("{}NEEDLE{}", "é".repeat(500), "x".repeat(500))
}

fn dump() -> FnTool {
    FnTool::new("dump", "", async |_: Pair| Ok::<_, String>(long_text()))
}

/// Gives its replies in order, with `ID` in their arguments replaced by the id of the first result.
struct Reader(Vec<ModelReply>);

#[async_trait]
impl Model for Reader {
    fn name(&self) -> &str {
        "reader"
    }

    async fn complete(
        &self,
        request: &ModelRequest,
        _: &mut ModelProgress,
    ) -> Result<ModelReply, ModelError> {
        let is_own = |message: &ModelMessage| matches!(message, ModelMessage::Assistant { .. });
        let mut reply = self.0[request.messages().filter(is_own).count()].clone();
        let mut results = request.messages().filter(|it| matches!(it, ModelMessage::Tool { .. }));
        if let Some(id) = results.next().and_then(|result| result.text().split('"').nth(1)) {
            assert!(request.tools().iter().any(|tool| tool.name() == "read_long_result"));
            for call in reply.calls.iter_mut().filter(|call| call.arguments["id"] == "ID") {
                call.arguments["id"] = id.into();
            }
        } else {
            assert!(request.tools().iter().all(|tool| tool.name() != "read_long_result"));
        }
        Ok(reply)
    }
}

fn reader(after_dump: impl IntoIterator<Item = ModelReply>) -> Member {
    let replies = [call("dump", pair(0, 0))].into_iter().chain(after_dump).collect();
    Member::new("ann").with_model(Reader(replies)).with_tool(dump()).max_tool_output(21)
}

fn read(arguments: Value) -> ModelReply {
    call("read_long_result", arguments)
}

#[tokio::test]
async fn a_model_sees_the_start_and_reads_the_rest_in_this_run_or_a_later_one() -> anyhow::Result<()>
{
    let ann = reader([
        read(json!({ "id": "ID", "start": 997, "length": 7 })),
        read(json!({ "id": "ID", "start": 1506 })),
        read(json!({ "id": "other" })),
        ModelReply::new("one"),
        read(json!({ "id": "ID", "find": "NEEDLE" })),
        read(json!({ "id": "ID", "find": "NEEDLE", "start": 1001 })),
        ModelReply::new("two"),
    ]);
    let team = team([ann]).max_turns(1).build()?;
    let host = TestHost::new();
    let run =
        async || CapturedRun::of(host.start(&team, RunOptions::new("Go.").session("s"))).await;

    let first = run().await;
    let results = first.results();
    assert!(results[0].starts_with("éééééééééé\n[Cut at byte 20 of 1506."), "{results:?}");
    assert_eq!(results[1], "[Bytes 996 to 1003 of 1506:]\nééNEE");
    assert_eq!(results[2], "The result has only 1506 bytes.");
    assert_has(results[3], "None of your results");

    let second = run().await;
    assert_eq!(second.results()[0], "[Bytes 996 to 1017 of 1506:]\nééNEEDLExxxxxxxxxxx");
    assert_has(second.results()[1], "not in the result");
    for run in [first, second] {
        let replayed = host.replay(&team, run.id()).await;
        assert_eq!((replayed.stop(), replayed.results()), ("turns", run.results()));
    }
    Ok(())
}

struct UsesWorkspace(ToolSpec);

#[async_trait]
impl Tool for UsesWorkspace {
    fn spec(&self) -> &ToolSpec {
        &self.0
    }

    fn uses_workspace(&self) -> bool {
        true
    }

    async fn call(&self, _: Value, _: &ToolContext) -> ToolOutput {
        ToolOutput::ok("")
    }
}

#[tokio::test]
async fn a_run_with_a_workspace_has_the_whole_result_as_a_file() -> anyhow::Result<()> {
    let ann = reader([ModelReply::new("done")]).with_tool(UsesWorkspace(ToolSpec::new(
        "other",
        "",
        json!({}),
    )));
    let run = run_team(team([ann]).max_turns(1)).await;
    let file = run.all("tool_result")[0]["files"][0].as_str().unwrap_or_default();
    assert_has(run.results()[0], &format!("All of it is in the file {file}."));
    let workspace = run.texts("run_started", "workspace")[0];
    assert_eq!(fs::read_to_string(format!("{workspace}/{file}"))?, long_text());
    Ok(fs::remove_dir_all(workspace)?)
}
