//! Each event reaches the reader exactly once, however slow the reader is.

use std::{sync::Arc, time::Duration};

use async_trait::async_trait;
use folkmoot_core::{
    model::{Model, ModelProgress, ModelRequest},
    team::{Member, StopCondition},
    types::{ModelError, ModelReply},
};
use serde_json::json;
use tokio::sync::Notify;

use crate::support::*;

#[tokio::test]
async fn a_models_stream_does_not_wait_for_the_reader() -> anyhow::Result<()> {
    let streamed = Arc::new(Notify::new());
    let ann = Member::new("ann").with_model(Verbose { streamed: Arc::clone(&streamed) });
    let run = TestHost::new().start(&team([ann]).max_turns(1).build()?, "Begin.");
    tokio::time::timeout(Duration::from_secs(60), streamed.notified()).await?;
    let run = CapturedRun::of(run).await;
    assert_eq!(run.texts("text_delta", "text").concat(), run.said()[0]);
    Ok(())
}

#[tokio::test]
async fn an_inner_timeout_while_the_reader_is_behind_loses_no_event() -> anyhow::Result<()> {
    let many_calls =
        (0..100).fold(ModelReply::default(), |reply, a| reply.call("divide", pair(a, 1)));
    let ann = scripted("ann", vec![many_calls; 9]).with_tool(divide());
    let timeout = Duration::from_millis(200);
    let inner = team([ann]).stop(StopCondition::timeout(timeout)).build()?;
    let outer = team([Member::new("crew").with_team(inner), talker("bob")]).max_turns(2).build()?;
    let host = TestHost::new();
    let run = host.start(&outer, "Begin.");
    tokio::time::sleep(timeout * 3).await;

    let mut live = CapturedRun::of(run).await;
    live.events.retain(|event| event["type"] != "text_delta");
    assert_eq!(json!(live.events), json!(host.history(live.id()).await.events()?));
    assert_eq!(live.said(), ["bob 1"]);
    Ok(())
}

/// Streams far more fragments than the run's event channel holds.
struct Verbose {
    streamed: Arc<Notify>,
}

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
        self.streamed.notify_one();
        Ok(ModelReply::new("word ".repeat(1000)))
    }
}
