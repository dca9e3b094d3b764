//! The folder in which a run's code works, and how its files follow the run to another machine.

use std::{
    io,
    path::{Path, PathBuf},
    sync::Arc,
};

use tokio::sync::Mutex;

use crate::{
    journal::{FileHashes, PRIVATE_FOLDER, Record, StoreError, WorkspaceStore},
    types::secrets::Secrets,
};

/// Puts the files that come with a task into a workspace.
pub(crate) type PrepareWorkspace = Box<dyn FnOnce(&Path) -> io::Result<()> + Send>;

pub(crate) struct Workspace {
    pub(super) folder: PathBuf,
    pub(super) private_folder: PathBuf,
    mirror: Option<Mutex<Mirror>>,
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
        Self { folder, private_folder, mirror: None }
    }

    /// A workspace whose files `store` keeps under this name.
    pub(crate) fn mirrored(
        folder: PathBuf,
        store: Arc<dyn WorkspaceStore>,
        name: &str,
        files: FileHashes,
    ) -> Self {
        let mirror = Mirror { store, name: name.into(), files, is_downloaded: false };
        Self { private_folder: folder.join(PRIVATE_FOLDER), folder, mirror: Some(mirror.into()) }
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
        append: impl FnOnce(Record) -> Stored,
    ) -> Result<(), StoreError> {
        let Some(prepare) = prepare else { return Ok(()) };
        self.download().await?;
        prepare(&self.folder)
            .map_err(|error| StoreError::workspace(self.folder.display(), error))?;
        self.upload(secrets, append).await
    }
}
