//! The request that runs code with no team.

use std::{num::NonZeroUsize, path::PathBuf, sync::Arc};

use folkmoot_core::engine::{StandaloneContext, StandaloneTool};
use folkmoot_host::{
    Error, Execution, ExecutionRequest, Executor as _, Host, Sandbox, SandboxOptions,
    message::Image, team_file::Part,
};
use lru::LruCache;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tokio::sync::OnceCell;

use crate::{
    callback::{Definition, Owner},
    failure::Failure,
    request::Request,
};

/// How many different settings are kept ready.
const CACHE_SIZE: NonZeroUsize = NonZeroUsize::new(16).expect("it is not zero");

#[derive(Deserialize)]
pub(crate) struct Execute {
    code: String,
    language: Language,
    /// The keys of a team file's `[code]` table.
    settings: Value,
    /// What the paths in the settings are relative to.
    folder: PathBuf,
    workspace: PathBuf,
    /// Where the variables are kept. The app owns it, so they outlive this process.
    private_folder: PathBuf,
    /// A shorter time limit than that of the settings, such as `5s`.
    timeout: Option<String>,
    #[serde(default)]
    tools: Vec<Definition>,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Language {
    Python,
    Sh,
    #[serde(alias = "javascript")]
    Js,
}

#[derive(Serialize)]
pub(crate) struct Executed {
    #[serde(flatten)]
    execution: Execution,
    images: Vec<Image>,
}

/// The sandboxes that have been prepared, by their settings.
pub(crate) struct Sandboxes(Mutex<LruCache<String, Arc<OnceCell<Sandbox>>>>);

impl Default for Sandboxes {
    fn default() -> Self {
        Self(Mutex::new(LruCache::new(CACHE_SIZE)))
    }
}

impl Sandboxes {
    pub(crate) async fn execute(
        &self,
        host: &Host,
        request: &Arc<Request>,
        params: Execute,
    ) -> Result<Executed, Failure> {
        let sandbox = self.prepare(host, params.settings, params.folder, params.language).await?;
        let mut tools_for_code = Vec::new();
        for definition in params.tools {
            if let Part::Tool(tool) = definition.into_part(Owner::Request(Arc::clone(request))) {
                tools_for_code.push(StandaloneTool::new(tool).map_err(Failure::usage)?);
            }
        }
        let mut script = match params.language {
            Language::Python => ExecutionRequest::new(params.code, &params.workspace),
            Language::Sh => ExecutionRequest::shell(params.code, &params.workspace),
            Language::Js => ExecutionRequest::javascript(params.code, &params.workspace),
        };
        if let Some(text) = params.timeout {
            let invalid = |error| Failure::usage(format!("`timeout` is invalid: {error}"));
            script.timeout = Some(humantime::parse_duration(&text).map_err(invalid)?);
        }
        let unique = host.new_workspace_path();
        let context = StandaloneContext {
            idempotency_key: unique.file_name().unwrap_or_default().to_string_lossy().into(),
            workspace: params.workspace,
            private_folder: Some(params.private_folder),
            tools_for_code,
            log: Arc::new(|_, _| {}),
        };
        let run = |context| {
            script.context = Some(context);
            sandbox.execute(script)
        };
        let execution = context.enter(run).await.map_err(Failure::host)?;
        Ok(Executed { images: execution.images.clone(), execution })
    }

    async fn prepare(
        &self,
        host: &Host,
        settings: Value,
        folder: PathBuf,
        language: Language,
    ) -> Result<Sandbox, Failure> {
        // JavaScript has a sandbox of its own, so that it never waits for the Python runtime.
        let is_javascript = matches!(language, Language::Js);
        let key = json!([settings, folder.to_string_lossy(), is_javascript]).to_string();
        let cell = Arc::clone(self.0.lock().get_or_insert(key, Arc::default));
        let prepare = || async {
            let options =
                SandboxOptions::from_json(settings, folder).map_err(|error| match error {
                    Error::Invalid(error) => Failure::usage(error),
                    other => other.into(),
                })?;
            let options = if is_javascript { options.javascript_only() } else { options };
            Ok::<_, Failure>(host.sandbox(options).await?)
        };
        cell.get_or_try_init(prepare).await.cloned()
    }
}
