//! Runs the parsers of HTML, PDF, Word and PowerPoint in the sandbox.
//!
//! `parser/parse.py` is the other side.

use std::path::Path;

use folkmoot_core::{
    role::{Execution, ExecutionRequest, Executor, ExecutorError, Limit},
    types::text::repair_json,
};
use serde::Serialize;
use serde_json::json;

use crate::{error::Unreadable, format::Format, passage::Block};

const SCRIPT: &str = include_str!("parser/parse.py");

/// One document to parse.
#[derive(Serialize)]
pub(crate) struct Job<'a> {
    /// Its path in the sandbox.
    pub(crate) path: &'a str,
    pub(crate) format: Format,
    /// Where it was fetched from. The links in such a document are kept.
    pub(crate) url: Option<&'a str>,
}

pub(crate) type Parsed = Result<Vec<Block>, Unreadable>;

/// Returns a result for each job, in order.
///
/// One script parses them all, since importing a parser takes longer than reading most documents.
/// If that script is stopped, another starts at the document that it was reading.
pub(crate) async fn parse(
    sandbox: &dyn Executor,
    jobs: &[Job<'_>],
    workspace: &Path,
) -> Result<Vec<Parsed>, ExecutorError> {
    let mut results = Vec::new();
    while results.len() < jobs.len() {
        let remaining = &jobs[results.len()..];
        let mut request = ExecutionRequest::new(SCRIPT, workspace);
        request.argv.push(json!(remaining).to_string());
        let execution = sandbox.execute(request).await?;

        let output = repair_json(execution.stdout.as_bytes());
        let lines = output.lines().take(remaining.len());
        let finished: Vec<Parsed> =
            lines.map_while(|line| serde_json::from_str(line).ok()).collect();
        // A document is blamed only if it had the script's limits to itself.
        if finished.is_empty() {
            results.push(Err(failure(&execution)));
        }
        results.extend(finished);
    }
    Ok(results)
}

fn failure(execution: &Execution) -> Unreadable {
    Unreadable(match execution.limit {
        Some(Limit::Memory) => "reading it takes too much memory".into(),
        Some(_) => "reading it takes too long".into(),
        None if execution.truncated => "it has too much text".into(),
        None => {
            let cause = execution.stderr.lines().next_back().unwrap_or_default();
            format!("its parser failed: {cause}")
        }
    })
}

#[cfg(test)]
mod tests {
    use async_trait::async_trait;
    use futures_util::FutureExt as _;
    use serde_json::Value;

    use super::*;

    /// Runs out of memory at a document called `bomb`, and gives the path of any other as its text.
    struct Fragile;

    #[async_trait]
    impl Executor for Fragile {
        fn description(&self) -> String {
            String::new()
        }

        async fn execute(&self, request: ExecutionRequest) -> Result<Execution, ExecutorError> {
            let jobs: Vec<Value> = serde_json::from_str(&request.argv[1]).expect("it is JSON");
            let mut execution = Execution::default();
            for job in jobs {
                if job["path"] == "bomb" {
                    execution.limit = Some(Limit::Memory);
                    break;
                }
                execution.stdout += &format!("{}\n", json!({ "Ok": [{ "text": job["path"] }] }));
            }
            Ok(execution)
        }
    }

    #[test]
    fn a_document_that_stops_the_script_costs_no_other() -> Result<(), ExecutorError> {
        let jobs = ["a", "bomb", "b"].map(|path| Job { path, format: Format::Pdf, url: None });
        let results =
            parse(&Fragile, &jobs, Path::new("unused")).now_or_never().expect("nothing waits")?;
        assert_eq!(
            format!("{results:?}"),
            r#"[Ok([Text("a")]), Err(Unreadable("reading it takes too much memory")), Ok([Text("b")])]"#
        );
        Ok(())
    }
}
