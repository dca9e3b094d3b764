//! The tools `run_code` and `run_shell`.

use std::fmt;

use async_trait::async_trait;
use serde_json::{Value, json};

use crate::{
    role::{Execution, ExecutionRequest, Executor, Language, Tool, ToolContext},
    types::{Content, ToolOutput, ToolSpec},
};

pub(super) const NAME: &str = "run_code";
pub(super) const NO_SHELL: &str = "A shell block was not run: there is no shell, and nothing can be \
                                   installed. Do it in Python, with os, pathlib and shutil and the \
                                   packages that are there.";
/// As in a notebook, code whose first line is one of these is a shell script.
pub(super) const SHELL_MAGICS: [&str; 2] = ["%%sh", "%%bash"];
/// And code whose first line is one of these is JavaScript.
pub(super) const JAVASCRIPT_MAGICS: [&str; 2] = ["%%js", "%%javascript"];
const NO_JAVASCRIPT: &str = "A JavaScript block was not run: this executor has no JavaScript.";
const SHELL_DESCRIPTION: &str = "Runs a bash script in the working folder, and gives what it prints. \
    It has the usual commands for files and text, and python, node, pip and curl, but no other programs. \
    Each script starts afresh, and only files are kept.";
/// The most changed files that a result lists.
const FILES_SHOWN: usize = 50;

/// The tool by which a model runs code in the run's workspace.
pub struct RunCode {
    spec: ToolSpec,
    language: Language,
    executor: Box<dyn Executor>,
}

impl RunCode {
    /// Makes the tool `run_code`. Its Python runs on `executor`.
    pub fn new(executor: impl Executor + 'static) -> Self {
        let description = format!(
            "{} Your other tools, if you have any, are plain functions in the script, and return \
             their results parsed as JSON where they can be.",
            executor.description()
        );
        let spec = ToolSpec::new(NAME, description, parameters());
        Self { spec, language: Language::Python, executor: Box::new(executor) }
    }

    /// Makes the tool `run_shell`, for an executor that [has a shell](Executor::has_shell).
    pub fn shell(executor: impl Executor + 'static) -> Self {
        let spec = ToolSpec::new("run_shell", SHELL_DESCRIPTION, parameters());
        Self { spec, language: Language::Shell, executor: Box::new(executor) }
    }

    fn request(&self, code: &str, context: &ToolContext) -> ExecutionRequest {
        let workspace = context.workspace();
        let request = match code.trim_start().split_once('\n') {
            Some((first, script)) if SHELL_MAGICS.contains(&first.trim_end()) => {
                ExecutionRequest::shell(script, workspace)
            }
            Some((first, script)) if JAVASCRIPT_MAGICS.contains(&first.trim_end()) => {
                ExecutionRequest::javascript(script, workspace)
            }
            _ if self.language == Language::Shell => ExecutionRequest::shell(code, workspace),
            _ => ExecutionRequest::new(code, workspace),
        };
        ExecutionRequest { context: Some(context.clone()), ..request }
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
        let request = self.request(arguments["code"].as_str().unwrap_or_default(), context);
        let language = request.language;
        // These are no failures, so that an executor agent goes on to the blocks after them.
        if language == Language::Shell && !self.executor.has_shell() {
            return ToolOutput::ok(NO_SHELL);
        }
        if language == Language::JavaScript && !self.executor.has_javascript() {
            return ToolOutput::ok(NO_JAVASCRIPT);
        }
        match self.executor.execute(request).await {
            Ok(execution) => {
                let text = report(&execution, language);
                let output = ToolOutput::ok(Content::from(text).with_images(execution.images));
                ToolOutput { is_error: execution.exit_code != 0, files: execution.files, ..output }
            }
            Err(error) => ToolOutput::error(format!("The code was not run: {error}")),
        }
    }
}

impl fmt::Debug for RunCode {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("RunCode").field("language", &self.language).finish_non_exhaustive()
    }
}

fn parameters() -> Value {
    let code =
        json!({ "type": "string", "description": "The whole script, with no Markdown fence." });
    json!({ "properties": { "code": code }, "required": ["code"] })
}

fn report(execution: &Execution, language: Language) -> String {
    let Execution { exit_code, stdout, stderr, files, .. } = execution;
    let mut lines: Vec<String> = [stdout, stderr].map(|text| text.trim_end().into()).into();
    if *exit_code != 0 {
        lines.push(format!("[Exit code {exit_code}.]"));
    }
    lines.extend(files_written(files));
    lines.retain(|line| !line.is_empty());
    match language {
        _ if !lines.is_empty() => lines.join("\n"),
        Language::Python => "[It ran, and printed nothing. Use print() to see a value.]".into(),
        Language::Shell => "[It ran, and printed nothing.]".into(),
        Language::JavaScript => {
            "[It ran, and printed nothing. Use console.log() to see a value.]".into()
        }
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
