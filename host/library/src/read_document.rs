//! The tool `read_document`, which reads a PDF or an Office file of the workspace as text.

use std::{error, time::Duration};

use async_trait::async_trait;
use folkmoot_core::{
    role::{Tool, ToolContext},
    types::{ToolOutput, ToolSpec},
};
use serde_json::{Value, json};
use tokio::sync::OnceCell;

use crate::{
    host::Host,
    sandbox::{Sandbox, SandboxOptions},
};

const PARSE_TIMEOUT: Duration = Duration::from_secs(60);

pub(crate) struct ReadDocument {
    host: Host,
    /// The first call makes this.
    sandbox: OnceCell<Sandbox>,
    spec: ToolSpec,
}

impl ReadDocument {
    pub(crate) fn new(host: &Host) -> Self {
        let description =
            "Reads a PDF, Word, PowerPoint or HTML file in the working folder as text.";
        let path = json!({ "type": "string", "description": "The file's path." });
        let parameters = json!({ "properties": { "path": path }, "required": ["path"] });
        let spec = ToolSpec::new("read_document", description, parameters);
        Self { host: host.clone(), sandbox: OnceCell::new(), spec }
    }

    async fn read(
        &self,
        path: &str,
        context: &ToolContext,
    ) -> Result<String, Box<dyn error::Error + Send + Sync>> {
        let options = SandboxOptions::for_parsers().timeout(PARSE_TIMEOUT);
        let sandbox = self.sandbox.get_or_try_init(|| self.host.sandbox(options)).await?;
        Ok(folkmoot_documents::read_file(sandbox, context.workspace(), path).await?)
    }
}

#[async_trait]
impl Tool for ReadDocument {
    fn spec(&self) -> &ToolSpec {
        &self.spec
    }

    fn uses_workspace(&self) -> bool {
        true
    }

    fn is_repeatable(&self) -> bool {
        true
    }

    async fn call(&self, arguments: Value, context: &ToolContext) -> ToolOutput {
        match self.read(arguments["path"].as_str().unwrap_or_default(), context).await {
            Ok(text) => ToolOutput::ok(text),
            Err(error) => ToolOutput::error(format!("Cannot read the document: {error}")),
        }
    }
}
