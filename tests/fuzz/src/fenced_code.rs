//! The code agent runs only what a message has, and answers any message.

use std::sync::Arc;

use anyhow::{Result, ensure};
use async_trait::async_trait;
use folkmoot_core::role::ExecutorError;
use folkmoot_host::{
    CodeAgent, Execution, ExecutionRequest, Executor, Member, RunCode, StopKind, Team,
};
use parking_lot::Mutex;

use crate::Harness;

/// Keeps the code that it is given, and runs none.
#[derive(Clone, Default)]
struct Collector(Arc<Mutex<Vec<String>>>);

#[async_trait]
impl Executor for Collector {
    fn description(&self) -> String {
        "Runs nothing.".into()
    }

    fn has_shell(&self) -> bool {
        true
    }

    fn has_javascript(&self) -> bool {
        true
    }

    async fn execute(&self, request: ExecutionRequest) -> Result<Execution, ExecutorError> {
        self.0.lock().push(request.code);
        Ok(Execution::default())
    }
}

pub(crate) async fn check(harness: &Harness, message: &str) -> Result<()> {
    let collector = Collector::default();
    let runner = Member::new("runner")
        .with_agent(CodeAgent::default())
        .with_tool(RunCode::new(collector.clone()));
    let team = Team::builder("team").member(runner).max_turns(1).build()?;
    let stop = harness.host().build()?.run(&team, message).finish().await.stop;
    ensure!(stop.kind != StopKind::Error, "{}", stop.detail);
    for code in collector.0.lock().iter() {
        ensure!(message.contains("```") || message.contains("~~~"), "{code:?} had no fence");
        let mut words = code.split(|letter: char| !letter.is_ascii_alphanumeric());
        ensure!(words.all(|word| message.contains(word)), "{code:?} is not in the message");
    }
    Ok(())
}
