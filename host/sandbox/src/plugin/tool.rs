//! A function of a `.py` file as a tool.

use std::sync::Arc;

use async_trait::async_trait;
use folkmoot_core::{
    builtin::files_written,
    role::{ExecutorError, Tool, ToolContext},
    types::{Content, Level, ToolOutput, ToolSpec},
};
use serde_json::{Value, json};

use super::{LoadedFile, Role, content::GuestContent, outputs, parse_result};

pub(super) struct FunctionTool {
    pub(super) plugin: Arc<LoadedFile>,
    pub(super) spec: ToolSpec,
}

#[async_trait]
impl Tool for FunctionTool {
    fn spec(&self) -> &ToolSpec {
        &self.spec
    }

    fn writes_files(&self) -> bool {
        true
    }

    fn uses_workspace(&self) -> bool {
        self.plugin.file.uses_workspace
    }

    async fn call(&self, arguments: Value, context: &ToolContext) -> ToolOutput {
        let result = self.run(arguments, context).await;
        result.unwrap_or_else(|error| ToolOutput::error(format!("The tool failed: {error}")))
    }
}

impl FunctionTool {
    async fn run(
        &self,
        arguments: Value,
        context: &ToolContext,
    ) -> Result<ToolOutput, ExecutorError> {
        let own_folder = if self.plugin.file.uses_workspace {
            None
        } else {
            Some(tempfile::tempdir().map_err(ExecutorError::new)?)
        };
        let folder = own_folder.as_ref().map_or(context.workspace(), |folder| folder.path());
        let request = json!({
            "role": "tool",
            "name": self.spec.name(),
            "arguments": arguments,
            "caller": context.caller(),
            "user": context.user(),
            "session": context.session(),
            "idempotency_key": context.idempotency_key(),
        });
        let mut call = self.plugin.new_call(Role::Tool(context.clone()), request);
        let execution = self.plugin.run(&mut call, folder).await?;
        let mut output = match parse_result(&call, &execution).and_then(GuestContent::check) {
            Ok(content) => ToolOutput::ok(content),
            Err(message) => ToolOutput::error(message),
        };
        call.log_output(&execution, output.is_error).await;

        if execution.files.is_empty() {
            return Ok(output);
        }
        let mut error = None;
        output.files = execution.files;
        if let Some(folder) = own_folder {
            let saved =
                outputs::save(&self.plugin, folder, output.files, context.workspace()).await;
            output.files = saved.paths;
            error = saved.error;
        }
        report_files(&mut output, error, context).await;
        Ok(output)
    }
}

/// Says where a call's files are now. This is added to the result only for a model, because a
/// script or a program parses the result.
async fn report_files(output: &mut ToolOutput, error: Option<String>, context: &ToolContext) {
    let mut notes = Vec::from_iter(files_written(&output.files));
    if let Some(error) = error {
        let warning = format!(
            "Not every file that it wrote was kept: {}. `writable_mounts` gives a plugin a folder of \
             its own.",
            error.trim_end_matches('.')
        );
        context.log(Level::Warn, &warning).await;
        notes.push(format!("[{warning}]"));
    }
    let is_in_run = context.team().is_some();
    if !is_in_run {
        for file in &output.files {
            let line = format!("wrote {}", context.workspace().join(file).display());
            context.log(Level::Info, &line).await;
        }
    } else if !context.is_from_code() {
        let text = format!("{}\n{}", output.content, notes.join("\n"));
        output.content = Content::from(text).with_images(output.content.images().to_vec());
    }
}
