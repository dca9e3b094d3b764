//! A subagent that is given a list of tasks.

use std::{
    num::NonZeroUsize,
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering},
    },
};

use async_trait::async_trait;
use folkmoot_core::{
    model::{Model, ModelMessage, ModelProgress, ModelRequest},
    role::{Hook, HookError, Moment},
    run::ResumeOptions,
    team::{Member, Subagent, Team},
    types::{AfterTools, ModelError, ModelErrorKind, ModelReply, Verdict},
};
use serde_json::{Value, json};

use crate::support::*;

/// Repeats all that it is sent, and lets other tasks run for longer the more that is.
/// It says nothing to `quiet`.
#[derive(Default)]
struct Echo {
    calls: AtomicUsize,
    running: AtomicUsize,
    most_running: AtomicUsize,
    /// The call that fails, counted from 0.
    failing_call: Option<usize>,
}

#[async_trait]
impl Model for Echo {
    fn name(&self) -> &str {
        "echo"
    }

    async fn complete(
        &self,
        request: &ModelRequest,
        progress: &mut ModelProgress,
    ) -> Result<ModelReply, ModelError> {
        if Some(self.calls.fetch_add(1, Ordering::Relaxed)) == self.failing_call {
            return Err(ModelError::new(ModelErrorKind::Rejected, "not now"));
        }
        let text: String = request.messages().map(ModelMessage::text).collect();
        let running = self.running.fetch_add(1, Ordering::Relaxed) + 1;
        self.most_running.fetch_max(running, Ordering::Relaxed);
        for _ in 0..text.len() * 100 {
            tokio::task::yield_now().await;
        }
        self.running.fetch_sub(1, Ordering::Relaxed);
        let text = if text.contains("quiet") { String::new() } else { text };
        progress.text(&text).await;
        Ok(ModelReply::new(text))
    }
}

fn fanning_out(echo: &Arc<Echo>, at_once: usize, tasks: &[&str]) -> anyhow::Result<Team> {
    let worker = Subagent::new(Member::new("worker").with_model(Arc::clone(echo)))?;
    let boss = scripted("boss", [call("worker", json!({ "tasks": tasks }))])
        .after_tools(AfterTools::Result)
        .with_subagent(worker.fanning_out(NonZeroUsize::try_from(at_once)?));
    Ok(team([boss]).max_turns(1).build()?)
}

#[tokio::test]
async fn tasks_run_separately_and_a_few_at_once_and_their_results_keep_the_order()
-> anyhow::Result<()> {
    let echo = Arc::default();
    let team = fanning_out(&echo, 2, &["the slowest of all", "b", "quiet", "d"])?;
    let run = TestHost::new().run(&team, "Begin.").await;
    let expected = json!([
        { "task": 1, "answer": "the slowest of all" },
        { "task": 2, "answer": "b" },
        { "task": 3, "error": "`worker` gave an empty answer." },
        { "task": 4, "answer": "d" },
    ]);
    assert_eq!(serde_json::from_str::<Value>(run.results()[0])?, expected);
    assert_eq!(run.all("tool_result")[0]["is_error"], false);
    assert_eq!(echo.most_running.load(Ordering::Relaxed), 2);
    assert!(run.all("text_delta").iter().all(|delta| delta["source"] != "worker"));
    Ok(())
}

#[tokio::test]
async fn after_a_models_failure_no_task_is_begun_and_a_resumed_run_does_the_rest()
-> anyhow::Result<()> {
    let echo = Arc::new(Echo { failing_call: Some(1), ..Echo::default() });
    let team = fanning_out(&echo, 1, &["a", "b", "c"])?;
    let host = TestHost::new();
    let failed = host.run(&team, "Begin.").await;
    assert_eq!(failed.stop(), "error");
    assert_eq!(echo.calls.load(Ordering::Relaxed), 2);

    let resumed =
        CapturedRun::of(host.resume(&team, failed.id(), ResumeOptions::new()).await?).await;
    assert_has(
        resumed.results()[0],
        r#"{"task":1,"answer":"a"},{"task":2,"answer":"b"},{"task":3"#,
    );
    assert_eq!(echo.calls.load(Ordering::Relaxed), 4);
    Ok(())
}

#[tokio::test]
async fn a_list_that_is_empty_or_too_long_goes_back_to_the_model() -> anyhow::Result<()> {
    for tasks in [&[][..], &["a"; 101]] {
        let team = fanning_out(&Arc::default(), usize::MAX, tasks)?;
        assert_has(TestHost::new().run(&team, "Begin.").await.results()[0], "Invalid arguments");
    }
    Ok(())
}

/// Blocks every turn of a chat whose task is `b`.
struct NoB;

#[async_trait]
impl Hook for NoB {
    fn name(&self) -> &str {
        "no-b"
    }

    async fn intercept(&self, moment: &Moment) -> Result<Verdict, HookError> {
        let is_b = moment.transcript().task().text() == "b";
        Ok(if is_b { Verdict::Block("not b".into()) } else { Verdict::Proceed })
    }
}

#[tokio::test]
async fn a_task_whose_turn_fails_is_an_error_and_no_answer() -> anyhow::Result<()> {
    let worker = Subagent::new(Member::new("worker").with_model(Echo::default()))?;
    let boss = scripted("boss", [call("worker", json!({ "tasks": ["a", "b"] }))])
        .after_tools(AfterTools::Result)
        .with_subagent(worker.fanning_out(NonZeroUsize::MIN));
    let run = run_team(team([boss]).hook(NoB).max_turns(1)).await;
    assert_has(run.results()[0], r#""answer":"a"},{"task":2,"error":"[worker could not take"#);
    Ok(())
}
