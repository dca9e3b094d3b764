//! The files of runs, in their folders or in a bucket.

use std::{
    fs::{self, File},
    io,
    path::{Path, PathBuf},
    sync::Arc,
};

use super::{Host, seed};
use crate::{Error, Recording, StoreError, protection::ProtectedFiles};

impl Host {
    pub(crate) fn protected_files(&self) -> Arc<ProtectedFiles> {
        Arc::clone(&self.0.protected)
    }

    /// A path for the workspace of code that is run outside any run. Nothing is made yet.
    #[doc(hidden)]
    pub fn new_workspace(&self) -> PathBuf {
        self.0.workspaces.join(format!("exec-{}", &blake3::Hash::from(seed()).to_hex()[..16]))
    }

    /// The folder on this machine that has a run's files, if its tools can write any. Files that are in
    /// a bucket are brought there, so call it when the run has stopped.
    ///
    /// # Errors
    ///
    /// If the bucket or the folder cannot be used.
    pub async fn workspace(&self, run: &Recording) -> Result<Option<PathBuf>, Error> {
        let Some((name, files)) = run.run.uploaded_files()? else {
            return Ok(run.workspace().map(Into::into));
        };
        let folder = self.0.workspaces.join(name);
        self.services().require_workspace_store()?.download(name, &files, &folder).await?;
        Ok(Some(folder))
    }

    /// Opens one file of a run's workspace. No path leads out of that.
    ///
    /// # Errors
    ///
    /// If the bucket cannot be used.
    pub async fn open_file(&self, run: &Recording, path: &str) -> Result<Option<File>, Error> {
        let Some((name, mut files)) = run.run.uploaded_files()? else {
            return Ok(run.workspace().and_then(|folder| open_within(folder, path)));
        };
        files.retain(|listed, _| listed == path);
        // Not into the run's own folder, in which its code may be at work.
        let scratch = tempfile::tempdir()
            .map_err(|error| StoreError::workspace("a temporary folder", error))?;
        self.services().require_workspace_store()?.download(name, &files, scratch.path()).await?;
        Ok(open_within(scratch.path(), path))
    }

    /// The one that this host would have made for a run.
    pub(super) async fn delete_workspace(&self, run: &str) -> Result<(), StoreError> {
        // The store is not trusted to name a path.
        if !is_hex(run, 20) {
            return Ok(());
        }
        let folder = self.0.workspaces.join(run);
        match (fs::remove_dir_all(&folder), &self.0.workspace_store) {
            (Err(error), _) if error.kind() != io::ErrorKind::NotFound => {
                Err(StoreError::workspace(folder.display(), error))
            }
            (_, Some(workspace_store)) => workspace_store.delete(run).await,
            (_, None) => Ok(()),
        }
    }
}

/// Whether this is a name that a host gives to a workspace of its own making.
pub(crate) fn is_workspace_name(name: &str) -> bool {
    is_hex(name, 20) || name.strip_prefix("exec-").is_some_and(|id| is_hex(id, 16))
}

fn is_hex(text: &str, length: usize) -> bool {
    text.len() == length && text.bytes().all(|byte| byte.is_ascii_hexdigit())
}

fn open_within(folder: &Path, path: &str) -> Option<File> {
    let folder = folder.canonicalize().ok()?;
    let file = folder
        .join(path)
        .canonicalize()
        .ok()
        .filter(|file| file.starts_with(&folder) && file.is_file())?;
    File::open(file).ok()
}
