//! Runs one script: waits for a slot, starts an interpreter, and answers its calls to the host.

mod host_calls;
mod http;
mod workspace;

use std::{fmt, fs, path::Path, sync::Arc};

use async_trait::async_trait;
use folkmoot_core::role::{Execution, ExecutionRequest, Executor, ExecutorError, ToolContext};
use folkmoot_wasm::{MemoryImage, Mount, files::Folder, memory::MemoryAccount, network::Network};
use serde_json::Value;
use tokio::sync::Semaphore;
use wasmtime::error::Context as _;

use crate::{
    functions::{ModuleSource, Modules},
    interpreter::{HostChannel, Interpreter, Python, Start, WORKSPACE},
    settings::Settings,
};
use host_calls::HostCallHandler;
use workspace::Snapshot;

/// Runs each script in a fresh copy of a warmed-up interpreter. Clones share that interpreter, and
/// the limit on parallel scripts.
#[derive(Clone)]
pub struct Sandbox(Arc<SandboxInner>);

struct SandboxInner {
    python: Python,
    settings: Settings,
    /// The folders that every script sees besides its workspace.
    mounts: Vec<Mount>,
    image: MemoryImage,
    network: Arc<Network>,
    /// Each running script holds one permit.
    slots: Arc<Semaphore>,
}

/// How a script ended.
pub(crate) struct Finished {
    pub(crate) execution: Execution,
    /// The JSON that a `.py` plugin sent back, if it got that far.
    pub(crate) plugin_result: Option<Vec<u8>>,
    /// The neighbours that a `.py` plugin was given.
    pub(crate) modules: Modules,
}

/// What a `.py` plugin is to do, and what it may import.
pub(crate) struct PluginCall<'a> {
    pub(crate) request: Value,
    pub(crate) neighbours: &'a dyn ModuleSource,
}

#[async_trait]
impl Executor for Sandbox {
    fn description(&self) -> String {
        self.0.settings.describe()
    }

    async fn execute(&self, request: ExecutionRequest) -> Result<Execution, ExecutorError> {
        Ok(self.run(request, None).await?.execution)
    }
}

impl Sandbox {
    pub(crate) fn new(
        python: Python,
        settings: Settings,
        mounts: Vec<Mount>,
        image: MemoryImage,
    ) -> Self {
        let grants = &settings.grants;
        let network = Network::new(&grants.http, &grants.secrets, settings.table.clone());
        let network = Arc::new(network);
        let slots = Semaphore::new(settings.max_parallel.get().min(Semaphore::MAX_PERMITS));
        let slots = Arc::new(slots);
        Self(Arc::new(SandboxInner { python, settings, mounts, image, network, slots }))
    }

    /// With a `plugin_call`, the code is a `.py` plugin.
    pub(crate) async fn run(
        &self,
        request: ExecutionRequest,
        plugin_call: Option<PluginCall<'_>>,
    ) -> Result<Finished, ExecutorError> {
        let account = self.0.python.runtime.open_memory_account();
        // A tool that a script calls uses that script's slot, or the two could wait for each other.
        let slot = if request.context.as_ref().is_some_and(ToolContext::is_from_code) {
            None
        } else {
            account.wait_for_slot(Arc::clone(&self.0.slots).acquire_owned()).await
        };
        let is_for_model = request.context.is_some() && plugin_call.is_none();
        let (channel, host_calls) = HostChannel::open();

        // The script gets a thread of its own, because it computes for seconds and reads files
        // directly. It is stopped when `host_calls` is dropped.
        let mut script = tokio::task::spawn_blocking({
            let sandbox = self.clone();
            let workspace = request.workspace.clone();
            let account = account.clone();
            move || {
                let _slot = slot;
                let mut execution = sandbox.run_blocking(&workspace, channel, account)?;
                // A script that was stopped may have written only half of an image.
                if is_for_model && execution.limit.is_none() {
                    execution.images = workspace::images(&workspace, &execution.files);
                }
                wasmtime::Result::<_>::Ok(execution)
            }
        });
        let mut handler = HostCallHandler::new(&self.0, &request, plugin_call);
        let joined = tokio::select! {
            joined = &mut script => joined,
            handled = account.run_nested(handler.handle_all(host_calls)) => {
                // If the handler failed, the script is being stopped. Waiting for it ensures that
                // it has ended, and freed its slot, before the error is reported.
                let joined = script.await;
                handled.map_err(ExecutorError::new)?;
                joined
            }
        };
        let execution = joined
            .map_err(ExecutorError::new)?
            .map_err(|error| ExecutorError::new(format!("{error:#}")))?;
        Ok(Finished { execution, plugin_result: handler.plugin_result, modules: handler.modules })
    }

    fn run_blocking(
        &self,
        workspace: &Path,
        channel: HostChannel,
        account: MemoryAccount,
    ) -> wasmtime::Result<Execution> {
        let SandboxInner { python, settings, mounts, image, .. } = &*self.0;
        let workspace = self.open_workspace(workspace)?;
        for mount in mounts.iter().filter(|mount| mount.is_writable) {
            python.runtime.cache().ensure_outside(&mount.host_path)?;
        }
        let before = Snapshot::take(&workspace, settings.max_files)?;
        let interpreter =
            Interpreter::new(python, settings, mounts, &workspace, channel, Some(account))?;
        let mut execution =
            interpreter.run(Start::Image(image), "_sandbox.script.main()", |_| Ok(()))?;
        execution.files = before.changed_files();
        Ok(execution)
    }

    /// Creates the folder if it is missing.
    pub(crate) fn open_workspace(&self, path: &Path) -> wasmtime::Result<Arc<Folder>> {
        let policy = self.0.settings.grants.policy.clone();
        let folder = fs::create_dir_all(path)
            .and_then(|()| Folder::new(path, WORKSPACE, true, policy))
            .with_context(|| format!("cannot use the workspace {}", path.display()))?;
        self.0.python.runtime.cache().ensure_outside(path)?;
        Ok(Arc::new(folder))
    }

    pub(crate) fn settings(&self) -> &Settings {
        &self.0.settings
    }
}

impl fmt::Debug for Sandbox {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_struct("Sandbox")
            .field("settings", &self.0.settings)
            .finish_non_exhaustive()
    }
}
