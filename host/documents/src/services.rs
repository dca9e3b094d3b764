//! What a collection needs from the host that it runs in.

use std::path::{Path, PathBuf};

use async_trait::async_trait;
use folkmoot_core::role::{Executor, ExecutorError};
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

    /// This is called as a slow step begins or advances, and with `None` when the step ends.
    fn show_progress(&self, progress: Option<Progress>);
}

/// How far a slow step has come.
#[derive(Clone, Copy, Debug)]
pub struct Progress {
    /// What is being done, in words for people.
    pub step: &'static str,
    /// How many documents or passages are done.
    pub done: u64,
    /// How many there are.
    pub total: u64,
}

/// Reports a step's progress, and its end when it is dropped.
pub(crate) struct ProgressStep<'a> {
    services: &'a dyn Services,
    progress: Progress,
}

impl<'a> ProgressStep<'a> {
    pub(crate) fn begin(services: &'a dyn Services, step: &'static str, total: usize) -> Self {
        let progress = Progress { step, done: 0, total: total as u64 };
        services.show_progress(Some(progress));
        Self { services, progress }
    }

    pub(crate) fn advance(&mut self, count: usize) {
        self.progress.done += count as u64;
        self.services.show_progress(Some(self.progress));
    }
}

impl Drop for ProgressStep<'_> {
    fn drop(&mut self) {
        self.services.show_progress(None);
    }
}
