//! Reads the messages of a chat, with editing and history.

use std::sync::Arc;

use parking_lot::Mutex;
use rustyline::{Behavior, Config, Editor, error::ReadlineError, history::FileHistory};

use super::HistoryFile;

pub(crate) struct LineEditor {
    /// Its own history has every line of this chat, and is never saved.
    editor: Arc<Mutex<Editor<(), FileHistory>>>,
    history_file: HistoryFile,
}

impl LineEditor {
    pub(crate) fn new(history_file: HistoryFile) -> rustyline::Result<Self> {
        // The prompt goes to the terminal itself, and not into a stdout that is redirected.
        let config =
            Config::builder().auto_add_history(true).behavior(Behavior::PreferTerm).build();
        let editor = Editor::with_history(config, history_file.read())?;
        Ok(Self { editor: Arc::new(editor.into()), history_file })
    }

    /// Reads a text that is not blank, starting from `draft`. Returns `None` at Ctrl-D.
    pub(crate) async fn read(&mut self, mut draft: String) -> anyhow::Result<Option<String>> {
        let editor = Arc::clone(&self.editor);
        let read = move || loop {
            match editor.lock().readline_with_initial("> ", (&draft, "")) {
                Ok(text) if !text.trim().is_empty() => return Ok(Some(text)),
                Ok(_) | Err(ReadlineError::Interrupted) => draft.clear(),
                Err(ReadlineError::Eof) => return Ok(None),
                Err(error) => return Err(error),
            }
        };
        let text = tokio::task::spawn_blocking(read).await??;
        if let Some(text) = &text {
            self.history_file.add(text);
        }
        Ok(text)
    }
}
