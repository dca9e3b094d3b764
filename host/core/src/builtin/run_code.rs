//! The `run_code` tool.

use std::fmt;

use async_trait::async_trait;
use serde_json::{Value, json};

use crate::{
    role::{Execution, ExecutionRequest, Executor, Tool, ToolContext},
    types::{Content, ToolOutput, ToolSpec},
};

pub(super) const NAME: &str = "run_code";
/// The most changed files that a result lists.
const FILES_SHOWN: usize = 50;

/// The tool `run_code`, by which a model runs Python in the run's workspace.
pub struct RunCode {
    spec: ToolSpec,
    executor: Box<dyn Executor>,
}

impl RunCode {
    /// Makes the tool. Its scripts run on `executor`.
    pub fn new(executor: impl Executor + 'static) -> Self {
        let description = format!(
            "{} Your other tools, if you have any, are plain functions in the script, and return \
             their results parsed as JSON where they can be.",
            executor.description()
        );
        let code =
            json!({ "type": "string", "description": "The whole script, with no Markdown fence." });
        let parameters = json!({ "properties": { "code": code }, "required": ["code"] });
        Self { spec: ToolSpec::new(NAME, description, parameters), executor: Box::new(executor) }
    }
}

#[async_trait]
impl Tool for RunCode {
    fn spec(&self) -> &ToolSpec {
        &self.spec
    }

    fn runs_code(&self) -> bool {
        true
    }

    async fn call(&self, arguments: Value, context: &ToolContext) -> ToolOutput {
        let code = arguments["code"].as_str().unwrap_or_default();
        let mut request = ExecutionRequest::new(code, context.workspace());
        request.context = Some(context.clone());
        match self.executor.execute(request).await {
            Ok(execution) => {
                let output =
                    ToolOutput::ok(Content::from(report(&execution)).with_images(execution.images));
                ToolOutput { is_error: execution.exit_code != 0, files: execution.files, ..output }
            }
            Err(error) => ToolOutput::error(format!("The code was not run: {error}")),
        }
    }
}

impl fmt::Debug for RunCode {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("RunCode").finish_non_exhaustive()
    }
}

fn report(Execution { exit_code, stdout, stderr, files, .. }: &Execution) -> String {
    let mut lines: Vec<String> = [stdout, stderr].map(|text| text.trim_end().into()).into();
    if *exit_code != 0 {
        lines.push(format!("[Exit code {exit_code}.]"));
    }
    lines.extend(files_written(files));
    lines.retain(|line| !line.is_empty());
    if lines.is_empty() {
        "[It ran, and printed nothing. Use print() to see a value.]".into()
    } else {
        lines.join("\n")
    }
}

/// The line that tells a model of the files that a call made or changed, if there are any.
pub fn files_written(files: &[String]) -> Option<String> {
    let shown = files[..files.len().min(FILES_SHOWN)].join(", ");
    match files.len() {
        0 => None,
        1..=FILES_SHOWN => Some(format!("[Files written: {shown}]")),
        count => Some(format!("[Files written: {shown}, and {} more]", count - FILES_SHOWN)),
    }
}
