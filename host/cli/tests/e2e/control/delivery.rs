//! Events reach the reader once each, however slow the reader or the store.

use std::{process::Stdio, sync::Arc, time::Duration};

use folkmoot_host::*;
use serde_json::json;
use tokio::sync::Notify;

use crate::support::*;

/// Streams far more fragments than a run may be ahead of its reader.
struct Verbose(Arc<Notify>);

#[async_trait]
impl Model for Verbose {
    fn name(&self) -> &str {
        "verbose"
    }

    async fn complete(
        &self,
        _: &ModelRequest,
        progress: &mut ModelProgress,
    ) -> Result<ModelReply, ModelError> {
        for _ in 0..1000 {
            progress.text("word ").await;
        }
        self.0.notify_one();
        Ok(ModelReply::new("word ".repeat(1000)))
    }
}

#[tokio::test]
async fn a_models_stream_does_not_wait_for_the_reader() -> anyhow::Result<()> {
    let streamed = Arc::new(Notify::new());
    let ann = Member::new("ann").with_model(Verbose(Arc::clone(&streamed)));
    let run = host().run(&team([ann]).max_turns(1).build()?, "Begin.");
    tokio::time::timeout(Duration::from_secs(60), streamed.notified()).await?;
    let story = Story::of(run).await;
    assert_eq!(story.texts("text_delta", "text").concat(), story.said()[0]);
    Ok(())
}

#[tokio::test]
async fn an_inner_timeout_while_the_reader_is_behind_loses_no_event() -> anyhow::Result<()> {
    let many_calls = (0..100)
        .fold(ModelReply::default(), |reply, a| reply.call("divide", json!({ "a": a, "b": 1 })));
    let ann = scripted("ann", vec![many_calls; 9]).with_tool(divide());
    let timeout = Duration::from_millis(200);
    let inner = team([ann]).stop(StopCondition::timeout(timeout)).build()?;
    let outer = team([Member::new("desk").with_team(inner), talker("bob")]).max_turns(2).build()?;
    let host = host();
    let run = host.run(&outer, "Begin.");
    tokio::time::sleep(timeout * 3).await;
    let mut live = Story::of(run).await;
    live.events.retain(|event| event["type"] != "text_delta");
    assert_eq!(json!(live.events), json!(host.recording(live.run()).await?.events()?));
    assert_eq!(live.said(), ["bob 1"]);
    Ok(())
}

#[tokio::test]
async fn a_message_that_could_not_be_stored_is_not_the_answer() -> anyhow::Result<()> {
    let project = Project::new();
    let host = Host::builder().store(project.path("runs.db")).build()?;
    let team = team([talker("ann")]).max_turns(2).build()?;
    host.run(&team, "Makes the store.").finish().await;
    rusqlite::Connection::open(project.path("runs.db"))?.execute_batch(
        "CREATE TRIGGER refuse BEFORE INSERT ON records
         WHEN new.key = '2' AND new.body ->> 'type' = 'committed'
         BEGIN SELECT raise(ABORT, 'no room'); END",
    )?;
    let outcome = host.run(&team, "Begin.").finish().await;
    assert_eq!(outcome.stop.kind, StopKind::Error);
    assert_eq!((outcome.turns, outcome.answer), (1, Some("ann 1".into())));
    Ok(())
}

#[test]
fn the_commands_run_goes_on_while_nobody_reads_its_output() -> anyhow::Result<()> {
    let server = Server::new([Reply::text(&"word ".repeat(4000))]);
    let project = Project::with_team(&server.team("max_turns = 1", ""));
    let mut command = project.command(&["run", ".", "Begin.", "--json"]);
    // Its fragments are far more than a pipe holds.
    let child = command.stdout(Stdio::piped()).spawn()?;
    server.next_request();
    let is_stored =
        comes_true(|| project.cli(&["runs", "show", "--json"]).stdout.contains("model_reply"));
    assert!(child.wait_with_output()?.status.success() && is_stored);
    Ok(())
}
