//! The traits that keep workspaces' files: for other machines, and as they were at earlier turns.

use std::{collections::BTreeMap, io, path::Path};

use async_trait::async_trait;

use super::StoreError;

/// The name of a run's [private folder](crate::role::ToolContext::private_folder), which is inside
/// the workspace that the host has made for its session.
pub const PRIVATE_FOLDER: &str = ".folkmoot";

/// The hash of each file's content, by its path. `None` means that the file was removed.
pub type FileHashes = BTreeMap<String, Option<String>>;

/// Keeps the files of workspaces where every machine can read them.
///
/// Nothing in it is ever overwritten, and the journal says which content is current. So a worker
/// that has lost its run cannot damage that run's files.
#[async_trait]
pub trait WorkspaceStore: Send + Sync {
    /// Writes these files of a workspace into a folder.
    async fn download(
        &self,
        workspace: &str,
        files: &FileHashes,
        folder: &Path,
    ) -> Result<(), StoreError>;

    /// Stores whatever in a folder differs from `known`, and returns the changes.
    async fn upload(
        &self,
        workspace: &str,
        known: &FileHashes,
        folder: &Path,
    ) -> Result<FileHashes, StoreError>;

    /// Deletes all that a workspace has ever held.
    async fn delete(&self, workspace: &str) -> Result<(), StoreError>;
}

/// Keeps earlier versions of the folders that a host has made for its runs, so that a fork can start
/// from one. A workspace in a [`WorkspaceStore`] does not need this.
#[async_trait]
pub trait FolderVersions: Send + Sync {
    /// Keeps a folder as it is now, and returns the version's name.
    async fn save(&self, folder: &Path) -> io::Result<String>;

    /// Fills a new folder with a version of `folder`, or with what that holds now.
    async fn restore(&self, folder: &Path, version: Option<&str>, to: &Path) -> io::Result<()>;
}
