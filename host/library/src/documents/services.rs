//! Lends a collection of documents the host's sandbox, its protected files and its progress listener.

use std::path::{Path, PathBuf};

use async_trait::async_trait;
use folkmoot_core::{
    role::{Executor, ExecutorError},
    types::ProgressCallback,
};
use folkmoot_documents::Services;
use folkmoot_wasm::files::{FilePolicy as _, FileRules};

use crate::{host::Host, sandbox::SandboxOptions};

pub(super) struct HostServices(pub(super) Host);

#[async_trait]
impl Services for HostServices {
    fn file_rules(&self, folder: &Path) -> Option<Box<dyn FileRules>> {
        self.0.protected_files().rules(folder, false)
    }

    async fn sandbox(
        &self,
        mounts: Vec<(String, PathBuf)>,
    ) -> Result<Box<dyn Executor>, ExecutorError> {
        let mut options = SandboxOptions::for_parsers();
        for (guest_path, folder) in mounts {
            options = options.mount(&guest_path, folder).map_err(ExecutorError::new)?;
        }
        Ok(Box::new(self.0.sandbox(options).await.map_err(ExecutorError::new)?))
    }

    fn on_progress(&self) -> ProgressCallback<'_> {
        self.0.progress_listener()
    }
}
