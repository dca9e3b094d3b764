//! The folder in which a run's code works, and how its files follow the run to another machine.

use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

use async_trait::async_trait;
use tokio::sync::Mutex;

use super::{Setting, options::Furnisher};
use crate::{
    journal::{Files, Header, Record, Recording, StoreError},
    secrets::Secrets,
};

/// Keeps the files of workspaces where every machine can have them.
///
/// Nothing in it is ever overwritten, and the journal says what is current. So a worker that has
/// lost its run cannot spoil that run's files.
#[async_trait]
pub trait Depot: Send + Sync {
    /// Puts these files of a workspace into a folder.
    async fn fetch(&self, workspace: &str, files: &Files, folder: &Path) -> Result<(), StoreError>;

    /// Stores whatever in a folder differs from `known`, and gives the changes.
    async fn deposit(
        &self,
        workspace: &str,
        known: &Files,
        folder: &Path,
    ) -> Result<Files, StoreError>;

    /// Deletes all that a workspace has ever held.
    async fn delete(&self, workspace: &str) -> Result<(), StoreError>;
}

pub(crate) struct Workspace {
    pub(crate) folder: PathBuf,
    mirror: Option<Mutex<Mirror>>,
}

/// What a depot has of a workspace.
struct Mirror {
    depot: Arc<dyn Depot>,
    name: String,
    files: Files,
    is_fetched: bool,
}

impl Workspace {
    pub(super) fn of(run: &Recording, setting: &Setting) -> Result<Self, StoreError> {
        let Some((name, files)) = run.deposits()? else {
            return Ok(Self::in_place(run.header(), &setting.workspaces));
        };
        let depot = Arc::clone(setting.depot()?);
        let mirror = Mirror { depot, name: name.into(), files, is_fetched: false };
        Ok(Self { folder: setting.workspaces.join(name), mirror: Some(mirror.into()) })
    }

    /// One whose files are in its folder, and nowhere else.
    pub(super) fn in_place(header: &Header, workspaces: &Path) -> Self {
        let folder =
            header.workspace.as_ref().map_or_else(|| workspaces.join(&header.run), Into::into);
        Self { folder, mirror: None }
    }

    /// Called before the folder is used.
    pub(crate) async fn fetch(&self) -> Result<(), StoreError> {
        let Some(mirror) = &self.mirror else { return Ok(()) };
        let mut mirror = mirror.lock().await;
        if !mirror.is_fetched {
            mirror.depot.fetch(&mirror.name, &mirror.files, &self.folder).await?;
            mirror.is_fetched = true;
        }
        Ok(())
    }

    /// Called afterwards. Changes are recorded before the next are looked for, and so in order.
    pub(crate) async fn deposit<Stored: Future<Output = Result<(), StoreError>>>(
        &self,
        secrets: &Secrets,
        record: impl FnOnce(Record) -> Stored,
    ) -> Result<(), StoreError> {
        let Some(mirror) = &self.mirror else { return Ok(()) };
        let mut mirror = mirror.lock().await;
        let changed = mirror.depot.deposit(&mirror.name, &mirror.files, &self.folder).await?;
        // A file whose name holds a secret is kept under the masked name, which the model is told.
        let mut files = Files::new();
        for (path, content) in changed {
            let stored = files.entry(secrets.scrub(path)).or_default();
            *stored = content.or(stored.take());
        }
        if !files.is_empty() {
            record(Record::Deposited { files: files.clone() }).await?;
            mirror.files.extend(files);
        }
        Ok(())
    }

    /// Puts in the files that come with a task.
    pub(super) async fn furnish<Stored: Future<Output = Result<(), StoreError>>>(
        &self,
        furnish: Option<Box<Furnisher>>,
        secrets: &Secrets,
        record: impl FnOnce(Record) -> Stored,
    ) -> Result<(), StoreError> {
        let Some(furnish) = furnish else { return Ok(()) };
        self.fetch().await?;
        furnish(&self.folder)
            .map_err(|error| StoreError::workspace(self.folder.display(), error))?;
        self.deposit(secrets, record).await
    }
}
