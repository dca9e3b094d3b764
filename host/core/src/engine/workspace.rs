//! The folder in which a run's code works, and how its files are kept for other machines and for forks.

use std::{
    io,
    path::{Path, PathBuf},
    sync::Arc,
};

use tokio::sync::Mutex;

use crate::{
    journal::{FileHashes, FolderVersions, PRIVATE_FOLDER, Record, StoreError, WorkspaceStore},
    types::secrets::Secrets,
};

/// Puts the files that come with a task into a workspace.
pub(crate) type PrepareWorkspace = Box<dyn FnOnce(&Path) -> io::Result<()> + Send>;

pub(crate) struct Workspace {
    pub(super) folder: PathBuf,
    pub(super) private_folder: PathBuf,
    mirror: Option<Mutex<Mirror>>,
    versions: Option<Mutex<Versions>>,
}

/// How the earlier versions of a run's own folder are kept.
struct Versions {
    keeper: Arc<dyn FolderVersions>,
    folder: PathBuf,
    /// The turn at whose start it was last saved.
    saved_at: Option<u32>,
}

/// What a [`WorkspaceStore`] has of a workspace.
struct Mirror {
    store: Arc<dyn WorkspaceStore>,
    name: String,
    files: FileHashes,
    is_downloaded: bool,
}

impl Workspace {
    /// A workspace whose files are in its folder, and nowhere else.
    pub(crate) fn local(folder: PathBuf, private_folder: PathBuf) -> Self {
        Self { folder, private_folder, mirror: None, versions: None }
    }

    /// Has `keeper` save the run's own folder before each turn that changes it.
    pub(crate) fn with_versions(
        self,
        keeper: Arc<dyn FolderVersions>,
        folder: PathBuf,
        saved_at: Option<u32>,
    ) -> Self {
        Self { versions: Some(Versions { keeper, folder, saved_at }.into()), ..self }
    }

    /// A workspace whose files `store` keeps under this name.
    pub(crate) fn mirrored(
        folder: PathBuf,
        store: Arc<dyn WorkspaceStore>,
        name: &str,
        files: FileHashes,
    ) -> Self {
        let mirror = Mirror { store, name: name.into(), files, is_downloaded: false };
        Self {
            private_folder: folder.join(PRIVATE_FOLDER),
            folder,
            mirror: Some(mirror.into()),
            versions: None,
        }
    }

    /// Call this before the folder is used.
    pub(super) async fn download(&self) -> Result<(), StoreError> {
        let Some(mirror) = &self.mirror else { return Ok(()) };
        let mut mirror = mirror.lock().await;
        if !mirror.is_downloaded {
            mirror.store.download(&mirror.name, &mirror.files, &self.folder).await?;
            mirror.is_downloaded = true;
        }
        Ok(())
    }

    /// Call this before the folder is changed. Only the first call in a turn does anything.
    pub(super) async fn save_version<Stored: Future<Output = Result<(), StoreError>>>(
        &self,
        turn: u32,
        append: impl FnOnce(Record) -> Stored,
    ) -> Result<(), StoreError> {
        let Some(versions) = &self.versions else { return Ok(()) };
        let mut versions = versions.lock().await;
        if versions.saved_at != Some(turn) {
            // The run goes on without the version. Only a fork from this turn is then refused.
            let version = versions.keeper.save(&versions.folder).await.ok();
            append(Record::FolderSaved { turn, version }).await?;
            versions.saved_at = Some(turn);
        }
        Ok(())
    }

    /// Call this after the folder was used. The lock is held until the changes are recorded, so
    /// their records are in order.
    pub(super) async fn upload<Stored: Future<Output = Result<(), StoreError>>>(
        &self,
        secrets: &Secrets,
        append: impl FnOnce(Record) -> Stored,
    ) -> Result<(), StoreError> {
        let Some(mirror) = &self.mirror else { return Ok(()) };
        let mut mirror = mirror.lock().await;
        let changed = mirror.store.upload(&mirror.name, &mirror.files, &self.folder).await?;
        // A file whose name holds a secret is kept under the redacted name, which the model is told.
        let mut files = FileHashes::new();
        for (path, content) in changed {
            let stored = files.entry(secrets.redact(path)).or_default();
            *stored = content.or(stored.take());
        }
        if !files.is_empty() {
            append(Record::FilesUploaded { files: files.clone() }).await?;
            mirror.files.extend(files);
        }
        Ok(())
    }

    pub(crate) async fn write_attachments<Stored: Future<Output = Result<(), StoreError>>>(
        &self,
        prepare: Option<PrepareWorkspace>,
        secrets: &Secrets,
        append: impl Fn(Record) -> Stored,
    ) -> Result<(), StoreError> {
        let Some(prepare) = prepare else { return Ok(()) };
        self.download().await?;
        self.save_version(0, &append).await?;
        prepare(&self.folder)
            .map_err(|error| StoreError::workspace(self.folder.display(), error))?;
        self.upload(secrets, append).await
    }
}
