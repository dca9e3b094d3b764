//! The file that keeps what was typed in chats, for the up arrow.

use std::{env, fs, path::PathBuf};

use etcetera::BaseStrategy as _;
use folkmoot_core::types::secrets::{find, looks_random, words_of};
use folkmoot_host::Team;
use rustyline::history::{FileHistory, History as _};

use super::warning;

/// Only its owner can read it, and it gets no line that may hold a secret.
pub(crate) struct HistoryFile {
    /// This is `None` if the user wants no file, or it cannot be written.
    path: Option<PathBuf>,
    team: Team,
}

impl HistoryFile {
    pub(crate) fn new(team: Team) -> Self {
        let path = match env::var_os("FOLKMOOT_HISTORY") {
            Some(path) if path.is_empty() => None,
            Some(path) => Some(path.into()),
            None => etcetera::choose_base_strategy()
                .ok()
                .map(|home| home.data_dir().join("folkmoot/chat-history")),
        };
        Self { path, team }
    }

    /// A file that is missing or unreadable gives an empty history.
    pub(super) fn read(&self) -> FileHistory {
        let mut history = FileHistory::new();
        if let Some(path) = &self.path {
            _ = history.load(path);
        }
        history
    }

    pub(super) fn add(&mut self, line: &str) {
        // As in a shell, a leading space keeps a line out of the history.
        if line.starts_with(' ') || self.may_hold_secret(line) {
            return;
        }
        let Some(path) = &self.path else { return };
        let append = || {
            if let Some(folder) = path.parent() {
                fs::create_dir_all(folder)?;
            }
            // `append` makes the file private, and keeps the lines that other chats have added.
            let mut addition = FileHistory::new();
            addition.add(line)?;
            addition.append(path)
        };
        if let Err(error) = append() {
            warning(&format!("the history is not kept in {}: {error}", path.display()));
            self.path = None;
        }
    }

    fn may_hold_secret(&self, line: &str) -> bool {
        self.team.redact(line) != line
            || !find("", line).is_empty()
            || words_of(line).any(|word| looks_random(&line[word]))
    }
}
