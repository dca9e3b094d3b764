//! A stored run, with all that is needed to go on with it or to run it again.

use std::sync::Arc;

use serde_json::Value;

use super::{Entry, Files, Key, Past, Record, Store, StoreError, Storyteller};
use crate::{Content, Event, Question, Stop, Team, run::Minutes, state::State};

/// A run as it was when it was read. Cloning it copies nothing.
#[derive(Clone, Debug)]
pub struct Recording {
    pub(crate) past: Arc<Past>,
    /// The runs before it in its conversation, oldest first.
    pub(crate) earlier: Arc<[Past]>,
}

impl Recording {
    /// Reads the run whose id starts with `prefix`.
    #[doc(hidden)]
    pub async fn read(store: &dyn Store, prefix: &str) -> Result<Self, StoreError> {
        let past = Past::read(store, prefix).await?;
        let mut earlier = past.header.earlier_runs();
        while earlier.read_one_more(store).await?.is_some() {}
        Ok(Self::new(past, earlier.into()))
    }

    /// Reads that run without the earlier ones of its conversation. That is enough to say what
    /// happened in it, and not enough to resume, replay or export it.
    #[doc(hidden)]
    pub async fn read_alone(store: &dyn Store, prefix: &str) -> Result<Self, StoreError> {
        Ok(Self::new(Past::read(store, prefix).await?, Vec::new()))
    }

    pub(crate) fn new(past: Past, earlier: Vec<Past>) -> Self {
        Self { past: past.into(), earlier: earlier.into() }
    }

    /// Reads what has been stored since, and says whether there was anything.
    #[doc(hidden)]
    pub async fn refresh(&mut self, store: &dyn Store) -> Result<bool, StoreError> {
        let tail = store.read(self.id(), self.past.entries().len()).await?;
        let is_news = !tail.is_empty();
        self.extend(tail);
        Ok(is_news)
    }

    pub(crate) fn extend(&mut self, entries: Vec<Entry>) {
        if !entries.is_empty() {
            Arc::make_mut(&mut self.past).extend(entries);
        }
    }

    /// The name and the files of its workspace, if a depot keeps that.
    #[doc(hidden)]
    pub fn deposits(&self) -> Result<Option<(&str, Files)>, StoreError> {
        let Some(name) = &self.header().depot else { return Ok(None) };
        // The store is not trusted to name a path.
        if name.is_empty() || !name.bytes().all(|byte| byte.is_ascii_hexdigit()) {
            return Err(StoreError::damaged(self.id(), "its workspace has no proper name"));
        }
        let mut all = Files::new();
        for past in self.conversation().filter(|past| past.header.depot.as_ref() == Some(name)) {
            for entry in past.entries() {
                if let Record::Deposited { files } = &entry.record {
                    all.extend(files.clone());
                }
            }
        }
        Ok(Some((name, all)))
    }

    /// The runs of its conversation, oldest first, and so itself last.
    pub(crate) fn conversation(&self) -> impl Iterator<Item = &Past> {
        self.earlier.iter().chain([&*self.past])
    }

    /// The journals of its conversation, oldest first, and so its own last.
    #[doc(hidden)]
    pub fn journals(&self) -> impl Iterator<Item = &[Entry]> {
        self.conversation().map(Past::entries)
    }

    /// The opposite of [`journals`](Self::journals). `None` if they are not those of runs.
    #[doc(hidden)]
    pub fn from_journals(journals: Vec<Vec<Entry>>) -> Option<Self> {
        let mut earlier = journals.into_iter().map(Past::new).collect::<Option<Vec<_>>>()?;
        Some(Self::new(earlier.pop()?, earlier))
    }

    /// How to load its team again; null if that did not come from a file.
    #[doc(hidden)]
    pub fn origin(&self) -> &Value {
        &self.past.provenance().origin
    }

    /// The run's id.
    pub fn id(&self) -> &str {
        &self.past.header.run
    }

    /// Its team's name, and the rest of what was known when it began.
    #[doc(hidden)]
    pub fn header(&self) -> &super::Header {
        &self.past.header
    }

    /// Its task.
    pub fn task(&self) -> &Content {
        &self.past.task
    }

    /// Why it ended or was parked. `None` if it is going, or its process died.
    pub fn stop(&self) -> Option<&Stop> {
        self.past.ending(&Key::default())
    }

    /// Its [`Outcome::answer`](crate::Outcome::answer), or what that would be if it ended now.
    ///
    /// # Errors
    ///
    /// If the journal is damaged.
    pub fn answer(&self) -> Result<Option<Content>, StoreError> {
        let task = self.task().clone();
        let mut minutes = Minutes::of_task(Key::default(), None, task, &State::default());
        minutes.restore(&self.past)?;
        Ok(minutes.answer(&self.past.provenance().stop_words).cloned())
    }

    /// What it waits for a person to answer, in the order asked.
    pub fn questions(&self) -> Vec<Question> {
        self.past.open_questions().into_iter().map(|(_, question)| question.clone()).collect()
    }

    /// The parts in which `team` differs from the one that the run had, such as ``the agent `PM` ``.
    pub fn changes(&self, team: &Team) -> Vec<String> {
        self.past.provenance().changes(&team.0.provenance)
    }

    /// Its events as one story, however often it was resumed.
    ///
    /// # Errors
    ///
    /// If the journal is damaged.
    pub fn events(&self) -> Result<Vec<Event>, StoreError> {
        let Some((last, earlier)) = self.past.entries().split_last() else { return Ok(Vec::new()) };
        let earlier = earlier.iter().filter(|entry| !entry.is_finish());
        Storyteller::default().tell(&self.past, earlier.chain([last]).cloned())
    }
}
