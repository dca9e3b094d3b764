//! What a collection needs from the host that it runs in.

use std::path::{Path, PathBuf};

use async_trait::async_trait;
use folkmoot_core::{
    role::{Executor, ExecutorError},
    types::ProgressCallback,
};
use folkmoot_wasm::files::FileRules;

/// What a [`Collection`](crate::Collection) needs from the host that it runs in.
#[async_trait]
pub trait Services: Send + Sync {
    /// Returns the rules that protect the files in a folder, whose path is canonical. This may block.
    fn file_rules(&self, folder: &Path) -> Option<Box<dyn FileRules>>;

    /// Makes a sandbox that can read each folder at the path beside it, and reach nothing else.
    /// This is called only when a document needs it.
    async fn sandbox(
        &self,
        mounts: Vec<(String, PathBuf)>,
    ) -> Result<Box<dyn Executor>, ExecutorError>;

    /// Returns the listener for the progress of slow steps.
    fn on_progress(&self) -> ProgressCallback<'_>;
}
