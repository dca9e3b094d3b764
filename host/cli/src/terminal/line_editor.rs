//! Reads the messages of a chat, with editing and history.

use std::sync::Arc;

use parking_lot::Mutex;
use rustyline::{Behavior, Config, Editor, error::ReadlineError, history::MemHistory};

/// Its history is never written to a file, because a message may hold a secret.
pub(crate) struct LineEditor(Arc<Mutex<Editor<(), MemHistory>>>);

impl LineEditor {
    pub(crate) fn new() -> rustyline::Result<Self> {
        // The prompt goes to the terminal itself, and not into a stdout that is redirected.
        let config =
            Config::builder().auto_add_history(true).behavior(Behavior::PreferTerm).build();
        Ok(Self(Arc::new(Editor::with_history(config, MemHistory::new())?.into())))
    }

    /// Reads a text that is not blank, starting from `draft`. Returns `None` at Ctrl-D.
    pub(crate) async fn read(&self, mut draft: String) -> anyhow::Result<Option<String>> {
        let editor = Arc::clone(&self.0);
        let read = move || loop {
            match editor.lock().readline_with_initial("> ", (&draft, "")) {
                Ok(text) if !text.trim().is_empty() => return Ok(Some(text)),
                Ok(_) | Err(ReadlineError::Interrupted) => draft.clear(),
                Err(ReadlineError::Eof) => return Ok(None),
                Err(error) => return Err(error),
            }
        };
        Ok(tokio::task::spawn_blocking(read).await??)
    }
}
