//! CPython in WASI, for code that nobody has read.

mod disk;
mod door;
mod machine;
mod prepare;
mod settings;
mod workspace;

use std::{fs::File, path::PathBuf, sync::Arc};

use async_trait::async_trait;
use folkmoot_core::{Execution, Executor, ExecutorError, Job};
use tokio::sync::{Semaphore, mpsc};

pub use prepare::{Preparation, PrepareError, Source};
pub use settings::{Mount, Requirement, Settings};

use crate::network::Network;
use machine::{Python, Session, Start};
use workspace::Listing;

/// Runs each script in a fresh copy of a warmed-up interpreter. Cloning it copies nothing.
#[derive(Clone)]
pub struct Sandbox(Arc<Ready>);

struct Ready {
    python: Python,
    settings: Settings,
    /// What every execution can read, by the path at which it sees it.
    read_only: Vec<(String, PathBuf)>,
    image: File,
    network: Network,
    slots: Arc<Semaphore>,
}

#[async_trait]
impl Executor for Sandbox {
    fn description(&self) -> String {
        self.0.settings.describe()
    }

    async fn execute(&self, job: Job<'_>) -> Result<Execution, ExecutorError> {
        let is_nested = job.context.is_some_and(|context| context.is_from_code());
        let slot =
            if is_nested { None } else { Arc::clone(&self.0.slots).acquire_owned().await.ok() };
        let (door, mut knocks) = mpsc::channel(1);
        let (ready, workspace) = (Arc::clone(&self.0), job.workspace.to_owned());
        // On a thread of its own, since it computes for seconds and reads files directly. It stops
        // when `knocks` is dropped.
        let mut running = tokio::task::spawn_blocking(move || {
            let _slot = slot;
            ready.run(&workspace, door)
        });
        let mut doorman = door::Doorman::new(&self.0, &job);
        let finished = tokio::select! {
            finished = &mut running => finished,
            () = doorman.serve(&mut knocks) => running.await,
        };
        finished
            .map_err(ExecutorError::new)?
            .map_err(|error| ExecutorError::new(format!("{error:#}")))
    }
}

impl Ready {
    fn run(&self, workspace: &std::path::Path, door: door::Door) -> wasmtime::Result<Execution> {
        let before = Listing::open(workspace, self.settings.max_files)?;
        self.python.runtime.cache.keep_out_of(workspace)?;
        let session = Session::new(
            &self.python,
            &self.settings,
            &self.read_only,
            workspace,
            before.usage(),
            door,
        )?;
        let mut execution =
            session.run(Start::Image(&self.image), "_sandbox.script.main()", |_| Ok(()))?;
        execution.files = before.changes(workspace);
        Ok(execution)
    }
}
