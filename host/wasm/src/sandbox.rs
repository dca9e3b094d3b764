//! CPython in WASI, for code that nobody has read.

mod door;
mod files;
mod functions;
mod machine;
mod outputs;
mod prepare;
mod settings;
mod workspace;

use std::{
    fs::{self, File},
    path::Path,
    sync::Arc,
};

use async_trait::async_trait;
use folkmoot_core::role::{Execution, ExecutionRequest, Executor, ExecutorError};
use tokio::sync::{Semaphore, mpsc};
use wasmtime::error::Context as _;

pub use prepare::{Preparation, PrepareError, Source};
pub use settings::{Mount, Requirement, Settings};

use crate::{files::Folder, network::Network, runtime::Account};
use machine::{Python, Session, Start};
use workspace::Snapshot;

/// Runs each script in a fresh copy of a warmed-up interpreter. Cloning it copies nothing.
#[derive(Clone)]
pub struct Sandbox(Arc<Ready>);

struct Ready {
    python: Python,
    settings: Settings,
    /// What every execution can see beside its workspace.
    mounts: Vec<Mount>,
    image: File,
    network: Network,
    slots: Arc<Semaphore>,
}

#[async_trait]
impl Executor for Sandbox {
    fn description(&self) -> String {
        self.0.settings.describe()
    }

    async fn execute(&self, job: ExecutionRequest) -> Result<Execution, ExecutorError> {
        Ok(self.run(job, None).await?.0)
    }
}

impl Sandbox {
    /// With an `order`, the code is a `.py` plugin, and may give an answer.
    async fn run(
        &self,
        job: ExecutionRequest,
        order: Option<serde_json::Value>,
    ) -> Result<(Execution, Option<Vec<u8>>), ExecutorError> {
        let is_nested = job.context.as_ref().is_some_and(|context| context.is_from_code());
        let account = self.0.python.runtime.memory.open();
        let slot = Arc::clone(&self.0.slots).acquire_owned();
        let slot = if is_nested { None } else { account.queue_for(slot).await };
        let charged = account.clone();
        let (door, mut knocks) = mpsc::channel(1);
        let (ready, workspace) = (Arc::clone(&self.0), job.workspace.to_owned());
        let is_for_model = job.context.is_some() && order.is_none();
        // On a thread of its own, since it computes for seconds and reads files directly. It stops
        // when `knocks` is dropped.
        let mut running = tokio::task::spawn_blocking(move || {
            let _slot = slot;
            let mut execution = ready.run(&workspace, door, charged)?;
            // A script that was stopped may have left half of one.
            if is_for_model && execution.limit.is_none() {
                execution.images = workspace::images(&workspace, &execution.files);
            }
            wasmtime::Result::<_>::Ok(execution)
        });
        let mut doorman = door::Doorman::new(&self.0, &job, order);
        let finished = tokio::select! {
            finished = &mut running => finished,
            () = account.serve(doorman.serve(&mut knocks)) => running.await,
        };
        let execution = finished
            .map_err(ExecutorError::new)?
            .map_err(|error| ExecutorError::new(format!("{error:#}")))?;
        Ok((execution, doorman.answer))
    }
}

impl Ready {
    fn run(
        &self,
        workspace: &Path,
        door: door::Door,
        account: Account,
    ) -> wasmtime::Result<Execution> {
        let workspace = self.open_workspace(workspace)?;
        for mount in self.mounts.iter().filter(|mount| mount.is_writable) {
            self.python.runtime.cache.keep_out_of(&mount.host)?;
        }
        let before = Snapshot::take(&workspace, self.settings.max_files)?;
        let session = Session::new(&self.python, &self.settings, &self.mounts, &workspace, door)?;
        let mut execution = session.charged_to(account).run(
            Start::Image(&self.image),
            "_sandbox.script.main()",
            |_| Ok(()),
        )?;
        execution.files = before.changes();
        Ok(execution)
    }

    /// Makes it if need be.
    fn open_workspace(&self, path: &Path) -> wasmtime::Result<Arc<Folder>> {
        let policy = self.settings.grants.policy.clone();
        let folder = fs::create_dir_all(path)
            .and_then(|()| Folder::new(path, machine::WORKSPACE, true, policy))
            .with_context(|| format!("cannot use the workspace {}", path.display()))?;
        self.python.runtime.cache.keep_out_of(path)?;
        Ok(Arc::new(folder))
    }
}
