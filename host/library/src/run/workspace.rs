//! Reads and deletes the files of stored runs, whether they are in a folder or in a workspace store.

use std::{
    fs::{self, File},
    io,
    path::{Path, PathBuf},
};

use folkmoot_core::journal::{PRIVATE_FOLDER, RunQuery, SessionHistory, StoreError};

use super::recording::Recording;
use crate::{error::Error, host::Host, workspace_name::is_run_id};

impl Host {
    /// Returns the folder on this machine that has a run's files, if its tools can write any. Files
    /// that are in a bucket are downloaded into that folder, so call this after the run has stopped.
    ///
    /// # Errors
    ///
    /// If the bucket or the folder cannot be used.
    pub async fn workspace(&self, run: &Recording) -> Result<Option<PathBuf>, Error> {
        let Some((name, files)) = run.history.uploaded_files()? else {
            return Ok(run.workspace().map(Into::into));
        };
        let services = self.services();
        let folder = services.workspaces.join(name);
        services.require_workspace_store()?.download(name, &files, &folder).await?;
        Ok(Some(folder))
    }

    /// Opens one file of a run's workspace. Returns `None` if there is no such file, or if the path
    /// leads out of the workspace.
    ///
    /// # Errors
    ///
    /// If the bucket cannot be used.
    pub async fn open_file(&self, run: &Recording, path: &str) -> Result<Option<File>, Error> {
        let Some((name, mut files)) = run.history.uploaded_files()? else {
            return Ok(run.workspace().and_then(|folder| open_within(folder, path)));
        };
        files.retain(|listed, _| listed == path);
        // The run's code may be working in its own folder, so the file is downloaded elsewhere.
        let scratch = tempfile::tempdir()
            .map_err(|error| StoreError::workspace("a temporary folder", error))?;
        self.services().require_workspace_store()?.download(name, &files, scratch.path()).await?;
        Ok(open_within(scratch.path(), path))
    }

    /// As [`open_file`](Self::open_file), but returns `None` if the file has changed since the run's
    /// last record, as it may have in a later run of the session.
    ///
    /// # Errors
    ///
    /// If the store or the bucket cannot be used.
    pub async fn open_unchanged_file(
        &self,
        run: &Recording,
        path: &str,
    ) -> Result<Option<File>, Error> {
        let Some(file) = self.open_file(run, path).await? else { return Ok(None) };
        // A bucket has each run's own version.
        if run.history.uploaded_files()?.is_some() {
            return Ok(Some(file));
        }
        let modified = file.metadata().and_then(|metadata| metadata.modified());
        let mut query = RunQuery::from(1);
        query.id = Some(run.id().into());
        query.since = Some(modified.map_err(|error| StoreError::workspace(path, error))?);
        Ok(if self.runs(query).await?.is_empty() { None } else { Some(file) })
    }

    /// Returns those of `paths` that [`open_file`](Self::open_file) would find, and downloads none.
    ///
    /// # Errors
    ///
    /// If the journal is damaged.
    pub fn existing_files<'a>(
        &self,
        run: &Recording,
        paths: impl IntoIterator<Item = &'a str>,
    ) -> Result<Vec<&'a str>, Error> {
        let uploaded = run.history.uploaded_files()?;
        let exists = |path: &&str| match &uploaded {
            Some((_, files)) => files.get(*path).is_some_and(Option::is_some),
            None => run.workspace().is_some_and(|folder| open_within(folder, path).is_some()),
        };
        Ok(paths.into_iter().filter(exists).collect())
    }

    /// Returns the folder on this machine that holds the variables of a run's session.
    pub(super) async fn private_folder(&self, run: &str) -> Option<PathBuf> {
        let services = self.services();
        let history = SessionHistory::read_alone(&*services.store, run).await.ok()?;
        Some(services.workspaces.join(history.private_folder().ok()?))
    }

    /// Deletes the workspace that this host would have made for a run.
    pub(super) async fn delete_workspace(&self, run: &str) -> Result<(), StoreError> {
        // The id comes from the store, which is not trusted to name a path.
        if !is_run_id(run) {
            return Ok(());
        }
        let services = self.services();
        remove_folder(&services.workspaces.join(run))?;
        if let Some(workspace_store) = &services.workspace_store {
            workspace_store.delete(run).await?;
        }
        Ok(())
    }
}

pub(super) fn remove_folder(folder: &Path) -> Result<(), StoreError> {
    match fs::remove_dir_all(folder) {
        Err(error) if error.kind() != io::ErrorKind::NotFound => {
            Err(StoreError::workspace(folder.display(), error))
        }
        _ => Ok(()),
    }
}

fn open_within(folder: &Path, path: &str) -> Option<File> {
    let folder = folder.canonicalize().ok()?;
    let file = folder.join(path).canonicalize().ok()?;
    // Scripts' variables are not redacted, and are no file of the run.
    let is_private =
        folder.join(PRIVATE_FOLDER).canonicalize().is_ok_and(|it| file.starts_with(it));
    if !file.starts_with(&folder) || is_private || !file.is_file() {
        return None;
    }
    File::open(file).ok()
}
