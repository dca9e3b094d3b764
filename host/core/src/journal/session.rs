//! A stored run with the earlier runs of its session: all that a resume or a replay needs.

use std::{path::PathBuf, sync::Arc};

use super::{
    ChatState, EarlierRuns, Entry, FileHashes, Header, History, Key, PRIVATE_FOLDER, Record, Store,
    StoreError, TeamFingerprint, events_of,
};
use crate::types::{Content, Event, Question, State, Stop};

/// A run as it was when it was read. It is cheap to clone.
#[derive(Clone, Debug)]
pub struct SessionHistory {
    pub(crate) run: Arc<History>,
    /// The runs before it in its session, oldest first.
    pub(crate) earlier: Arc<[History]>,
}

impl SessionHistory {
    /// Reads the run whose id starts with `prefix`, and the earlier runs of its session.
    ///
    /// # Errors
    ///
    /// If there is not exactly one such run, or the store cannot be read.
    pub async fn read(store: &dyn Store, prefix: &str) -> Result<Self, StoreError> {
        let run = History::read(store, prefix).await?;
        let mut earlier = EarlierRuns::before(&run.header);
        while earlier.read_one_more(store).await?.is_some() {}
        Ok(Self::new(run, earlier.into()))
    }

    /// Reads that run without the earlier ones. That is enough to say what happened in it.
    ///
    /// # Errors
    ///
    /// As [`read`](Self::read).
    pub async fn read_alone(store: &dyn Store, prefix: &str) -> Result<Self, StoreError> {
        Ok(Self::new(History::read(store, prefix).await?, Vec::new()))
    }

    pub(crate) fn new(run: History, earlier: Vec<History>) -> Self {
        Self { run: run.into(), earlier: earlier.into() }
    }

    /// Whether it reaches back to the first run of its session.
    pub fn is_whole(&self) -> bool {
        let oldest = &self.earlier.first().unwrap_or(&self.run).header;
        oldest.follows.is_none() && oldest.inherited_journals().is_empty()
    }

    /// Reads what has been stored since, and says whether there was anything.
    ///
    /// # Errors
    ///
    /// If the run is gone, or the store cannot be read.
    pub async fn refresh(&mut self, store: &dyn Store) -> Result<bool, StoreError> {
        let new_entries = store.read(self.id(), self.run.entries().len()).await?;
        let has_grown = !new_entries.is_empty();
        self.extend(new_entries);
        Ok(has_grown)
    }

    pub(crate) fn extend(&mut self, entries: Vec<Entry>) {
        if !entries.is_empty() {
            Arc::make_mut(&mut self.run).extend(entries);
        }
    }

    /// The name and the files of its workspace, if a [`WorkspaceStore`](super::WorkspaceStore)
    /// keeps them.
    ///
    /// # Errors
    ///
    /// If the stored name is not one that a run would have made.
    pub fn uploaded_files(&self) -> Result<Option<(&str, FileHashes)>, StoreError> {
        self.uploaded_files_after(self.run.entries())
    }

    /// As [`uploaded_files`](Self::uploaded_files), when the run had stored only these entries.
    pub(crate) fn uploaded_files_after(
        &self,
        entries: &[Entry],
    ) -> Result<Option<(&str, FileHashes)>, StoreError> {
        let Some(name) = &self.header().workspace_key else { return Ok(None) };
        self.check_workspace_name(name)?;
        let sharing =
            self.earlier.iter().filter(|run| run.header.workspace_key.as_ref() == Some(name));
        let mut all = FileHashes::new();
        for entry in sharing.flat_map(History::entries).chain(entries) {
            if let Record::FilesUploaded { files } = &entry.record {
                all.extend(files.clone());
            }
        }
        Ok(Some((name, all)))
    }

    /// The path of its private folder, from the folder that holds the host's workspaces.
    ///
    /// # Errors
    ///
    /// As [`uploaded_files`](Self::uploaded_files).
    pub fn private_folder(&self) -> Result<PathBuf, StoreError> {
        Ok([self.own_folder()?, PRIVATE_FOLDER].iter().collect())
    }

    /// The name of the folder that the host has made for its session. That holds the private
    /// folder, and is the workspace too unless the user has chosen another.
    pub(crate) fn own_folder(&self) -> Result<&str, StoreError> {
        let owner = self.header().private_folder_owner();
        self.check_workspace_name(owner)?;
        Ok(owner)
    }

    /// The name becomes part of a path, and the store is not trusted to choose one.
    fn check_workspace_name(&self, name: &str) -> Result<(), StoreError> {
        if name.is_empty() || !name.bytes().all(|byte| byte.is_ascii_hexdigit()) {
            return Err(StoreError::damaged(self.id(), "its workspace has no proper name"));
        }
        Ok(())
    }

    fn runs(&self) -> impl Iterator<Item = &History> {
        self.earlier.iter().chain([&*self.run])
    }

    /// The journals of its session, oldest first. Its own is the last.
    pub fn journals(&self) -> impl Iterator<Item = &[Entry]> {
        self.runs().map(History::entries)
    }

    /// The opposite of [`journals`](Self::journals). `None` if they are not those of runs.
    pub fn from_journals(journals: Vec<Vec<Entry>>) -> Option<Self> {
        let runs = journals.into_iter().map(History::from_entries);
        let mut runs = runs.collect::<Option<Vec<_>>>()?;
        Some(Self::new(runs.pop()?, runs))
    }

    /// The fingerprint of the team that the run had last.
    pub fn fingerprint(&self) -> &TeamFingerprint {
        self.run.latest_fingerprint()
    }

    /// The run's id.
    pub fn id(&self) -> &str {
        &self.run.header.run
    }

    /// What was known when it began, such as its team's name.
    pub fn header(&self) -> &Header {
        &self.run.header
    }

    /// Its task.
    pub fn task(&self) -> &Content {
        &self.run.task
    }

    /// Why the run stopped. `None` if it is still running, or its process died.
    pub fn stop(&self) -> Option<&Stop> {
        self.run.stop(&Key::ROOT)
    }

    /// Its [`Outcome::answer`](crate::run::Outcome::answer), or what that would be if it ended now.
    ///
    /// # Errors
    ///
    /// If the journal is damaged.
    pub fn answer(&self) -> Result<Option<Content>, StoreError> {
        let mut chat = ChatState::for_task(Key::ROOT, None, self.task().clone(), &State::default());
        chat.restore(self.run.records())?;
        Ok(chat.answer(&self.fingerprint().stop_words).cloned())
    }

    /// The questions that wait for an answer, in the order asked.
    pub fn questions(&self) -> Vec<Question> {
        self.run.open_questions().into_iter().map(|(_, question)| question.clone()).collect()
    }

    /// The events that a fork has from its source, up to the turn that it takes afresh.
    ///
    /// # Errors
    ///
    /// If the journal is damaged.
    pub fn kept_events(&self) -> Result<Vec<Event>, StoreError> {
        events_of(self.run.kept_entries(), self.run.records())
    }

    /// Its events as those of one unbroken run, however often it was resumed.
    ///
    /// # Errors
    ///
    /// If the journal is damaged.
    pub fn events(&self) -> Result<Vec<Event>, StoreError> {
        let Some((last, earlier)) = self.run.entries().split_last() else { return Ok(Vec::new()) };
        let earlier = earlier.iter().filter(|entry| !entry.is_finish());
        events_of(earlier.chain([last]), self.run.records())
    }

    /// The last event to show for a run whose owner died before it could store its end.
    pub fn interruption(&self) -> Event {
        Event::RunFinished {
            stop: Stop::error("the run was interrupted: its process died, or its store failed"),
            usage: self.run.usage(),
            turns: self.run.turns(),
        }
    }
}
