//! A stored run, and the one file to which it can be exported.

use std::{collections::BTreeMap, path::Path};

use base64::{Engine as _, prelude::BASE64_STANDARD};
use folkmoot_core::journal::{self, Entry};
use serde::{Deserialize, Serialize};

use crate::{
    Content, Error, Event, FileError, Question, Stop, Team, files::Files, team_file::Origin,
};

const FORMAT: u32 = 2;
const SIZE_LIMIT: u64 = 1 << 30;

/// A run as it was when it was read, with the earlier runs of its conversation.
#[derive(Clone, Debug)]
pub struct Recording {
    pub(crate) run: journal::SessionHistory,
    /// If it comes from an export, that one's plugins.
    plugins: Option<Plugins>,
}

/// In base64, by their paths from the team's folder.
type Plugins = BTreeMap<String, String>;

#[derive(Serialize, Deserialize)]
struct Export<Journal> {
    folkmoot_export: u32,
    journals: Vec<Journal>,
    plugins: Plugins,
}

impl Recording {
    pub(crate) fn stored(run: journal::SessionHistory) -> Self {
        Self { run, plugins: None }
    }

    /// Reads a file that holds an [`export`](Self::export).
    ///
    /// # Errors
    ///
    /// If it is something else, is damaged, or comes from a later Folkmoot.
    pub fn import(path: impl AsRef<Path>) -> Result<Self, Error> {
        #[derive(Deserialize)]
        struct Head {
            folkmoot_export: u32,
        }
        let path = path.as_ref();
        let refuse = |fault: String| Error::from(FileError::new(path, fault));
        let unreadable = |error| refuse(format!("it is not a whole export of a run: {error}"));
        let bytes = Files::Disk.bytes(path, SIZE_LIMIT)?;
        let json = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes);
        let format = serde_json::from_slice::<Head>(json).map_err(unreadable)?.folkmoot_export;
        if format > FORMAT {
            return Err(refuse(format!(
                "it has format {format}, and this Folkmoot reads up to {FORMAT}; upgrade Folkmoot"
            )));
        }
        let Export::<Vec<Entry>> { journals, plugins, .. } =
            serde_json::from_slice(json).map_err(unreadable)?;
        let run = journal::SessionHistory::from_journals(journals)
            .ok_or_else(|| refuse("it holds no run".into()))?;
        Ok(Self { run, plugins: Some(plugins) })
    }

    /// The run as one piece of JSON, with all that a replay on another machine needs: its team's
    /// files without their keys, and its agent and selector plugins as they are now.
    ///
    /// # Errors
    ///
    /// If one of those plugins is gone.
    pub fn export(&self) -> Result<String, Error> {
        let plugins = self.origin().map_or(Ok(BTreeMap::new()), |origin| self.plugins(&origin))?;
        let plugins =
            plugins.into_iter().map(|(path, wasm)| (path, BASE64_STANDARD.encode(wasm))).collect();
        let export =
            Export { folkmoot_export: FORMAT, journals: self.run.journals().collect(), plugins };
        Ok(serde_json::to_string(&export).expect("a record has string keys only"))
    }

    /// The run's id.
    pub fn id(&self) -> &str {
        self.run.id()
    }

    /// Its team's name.
    pub fn team(&self) -> &str {
        &self.run.header().team
    }

    /// The conversation that it is part of.
    pub fn session(&self) -> Option<&str> {
        self.run.header().session.as_deref()
    }

    /// Whom it is for.
    pub fn user(&self) -> Option<&str> {
        self.run.header().user.as_deref()
    }

    /// The folder in which its code ran, if its team runs any.
    pub fn workspace(&self) -> Option<&Path> {
        self.run.header().workspace.as_deref().map(Path::new)
    }

    /// Its task.
    pub fn task(&self) -> &Content {
        self.run.task()
    }

    /// Why it ended or was parked. `None` if it is going, or its process died.
    pub fn stop(&self) -> Option<&Stop> {
        self.run.stop()
    }

    /// Its [`Outcome::answer`](crate::Outcome::answer), or what that would be if it ended now.
    ///
    /// # Errors
    ///
    /// If the journal is damaged.
    pub fn answer(&self) -> Result<Option<Content>, Error> {
        Ok(self.run.answer()?)
    }

    /// What it waits for a person to answer, in the order asked.
    pub fn questions(&self) -> Vec<Question> {
        self.run.questions()
    }

    /// The parts in which `team` differs from the one that the run had, such as ``the agent `PM` ``.
    pub fn changes(&self, team: &Team) -> Vec<String> {
        team.changes_since(self.run.fingerprint())
    }

    /// Its events as one story, however often it was resumed.
    ///
    /// # Errors
    ///
    /// If the journal is damaged.
    pub fn events(&self) -> Result<Vec<Event>, Error> {
        Ok(self.run.events()?)
    }

    pub(crate) fn is_imported(&self) -> bool {
        self.plugins.is_some()
    }

    pub(crate) fn origin(&self) -> Result<Origin, Error> {
        let in_code = |_| {
            Error::Usage(format!(
                "the team of the run {} was built in code, not from a file",
                self.id()
            ))
        };
        Origin::deserialize(&self.run.fingerprint().origin).map_err(in_code)
    }

    /// Its agent and selector plugins. An export never makes this read a file.
    pub(crate) fn plugins(&self, origin: &Origin) -> Result<BTreeMap<String, Vec<u8>>, Error> {
        let read = |name: &String| match &self.plugins {
            Some(plugins) => plugins
                .get(name)
                .and_then(|text| BASE64_STANDARD.decode(text).ok())
                .ok_or_else(|| FileError::new(name.as_ref(), "the export lacks this plugin")),
            None => Files::Disk.component(&origin.folder().join(name)),
        };
        origin.plugins.iter().map(|name| Ok((name.clone(), read(name)?))).collect()
    }
}
