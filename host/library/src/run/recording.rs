//! A stored run, and the single file to which it can be exported.

use std::{collections::BTreeMap, path::Path};

use base64::{Engine as _, prelude::BASE64_STANDARD};
use folkmoot_core::{
    journal::{Entry, SessionHistory},
    team::Team,
    types::{Content, Event, Question, Stop},
};
use serde::{Deserialize, Serialize};

use crate::{
    error::{Error, FileError},
    files::Files,
    origin::Origin,
};

const EXPORT_FORMAT: u32 = 2;
const EXPORT_SIZE_LIMIT: u64 = 1 << 30;

/// A stored run as it was when it was read, with the earlier runs of its session.
///
/// ```
/// use folkmoot_host::{Host, Member, Scripted, Team};
///
/// # #[tokio::main(flavor = "current_thread")]
/// # async fn main() -> Result<(), folkmoot_host::Error> {
/// # let poet = Member::new("Poet").with_model(Scripted::new().says("Poet", "Snow on the pines."));
/// # let team = Team::builder("haiku").member(poet).max_turns(1).build()?;
/// # let host = Host::builder().store_in_memory().build()?;
/// let run = host.run(&team, "Write about winter.");
/// let id = run.id().to_owned();
/// run.finish().await;
///
/// let recording = host.recording(&id).await?;
/// assert_eq!(recording.task().text(), "Write about winter.");
/// assert_eq!(recording.answer()?, Some("Snow on the pines.".into()));
/// # Ok(())
/// # }
/// ```
#[derive(Clone, Debug)]
pub struct Recording {
    pub(crate) history: SessionHistory,
    /// This is `Some` if the recording was imported.
    imported_plugins: Option<EncodedPlugins>,
}

/// Components in base64, by their paths from the team's folder.
type EncodedPlugins = BTreeMap<String, String>;

#[derive(Serialize, Deserialize)]
struct Export<Entries> {
    folkmoot_export: u32,
    journals: Vec<Entries>,
    plugins: EncodedPlugins,
}

/// The part of an [`Export`] that every format has.
#[derive(Deserialize)]
struct Head {
    folkmoot_export: u32,
}

impl Recording {
    pub(crate) fn stored(history: SessionHistory) -> Self {
        Self { history, imported_plugins: None }
    }

    /// Reads a file that holds an [`export`](Self::export).
    ///
    /// # Errors
    ///
    /// If the file is something else, is damaged, or comes from a later release of Folkmoot.
    pub fn import(path: impl AsRef<Path>) -> Result<Self, Error> {
        let path = path.as_ref();
        let invalid = |reason: String| Error::from(FileError::new(path, reason));
        let unreadable = |error| invalid(format!("it is not a whole export of a run: {error}"));
        let bytes = Files::Disk.bytes(path, EXPORT_SIZE_LIMIT)?;
        let json = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes);
        let format = serde_json::from_slice::<Head>(json).map_err(unreadable)?.folkmoot_export;
        if format > EXPORT_FORMAT {
            return Err(invalid(format!(
                "it has format {format}, and this Folkmoot reads up to {EXPORT_FORMAT}; upgrade Folkmoot"
            )));
        }
        let export: Export<Vec<Entry>> = serde_json::from_slice(json).map_err(unreadable)?;
        let history = SessionHistory::from_journals(export.journals)
            .ok_or_else(|| invalid("it holds no run".into()))?;
        Ok(Self { history, imported_plugins: Some(export.plugins) })
    }

    /// Returns the run as one JSON document, with all that a replay on another machine needs: its
    /// team's files without their keys, and its agent and selector plugins as they are now.
    ///
    /// # Errors
    ///
    /// If one of those plugins no longer exists.
    pub fn export(&self) -> Result<String, Error> {
        let mut plugins = EncodedPlugins::new();
        // A team that was built in code has no origin, and no plugins to export.
        if let Ok(origin) = self.origin() {
            for (path, component) in self.plugins(&origin)? {
                plugins.insert(path, BASE64_STANDARD.encode(component));
            }
        }
        let journals = self.history.journals().collect();
        let export = Export { folkmoot_export: EXPORT_FORMAT, journals, plugins };
        Ok(serde_json::to_string(&export).expect("a record has string keys only"))
    }

    /// The run's id.
    pub fn id(&self) -> &str {
        self.history.id()
    }

    /// The name of the run's team.
    pub fn team(&self) -> &str {
        &self.history.header().team
    }

    /// The session that the run is part of.
    pub fn session(&self) -> Option<&str> {
        self.history.header().session.as_deref()
    }

    /// The user whom the run is for.
    pub fn user(&self) -> Option<&str> {
        self.history.header().user.as_deref()
    }

    /// The id of the run before this one in its session.
    pub fn follows(&self) -> Option<&str> {
        self.history.header().follows.as_deref()
    }

    /// The first turn that the run took itself, if it is a fork.
    pub fn forked_at(&self) -> Option<u32> {
        Some(self.history.header().forked.as_ref()?.turn)
    }

    /// The folder in which the run's code ran, if its team runs any.
    pub fn workspace(&self) -> Option<&Path> {
        self.history.header().workspace.as_deref().map(Path::new)
    }

    /// The run's task.
    pub fn task(&self) -> &Content {
        self.history.task()
    }

    /// Why the run ended or is waiting. This is `None` if it is still going, or its process died.
    pub fn stop(&self) -> Option<&Stop> {
        self.history.stop()
    }

    /// The run's [answer](crate::run::Outcome::answer), or what that would be if it ended now.
    ///
    /// # Errors
    ///
    /// If the journal is damaged.
    pub fn answer(&self) -> Result<Option<Content>, Error> {
        Ok(self.history.answer()?)
    }

    /// The shared state after the run's last finished turn. `team` gives its initial values.
    ///
    /// # Errors
    ///
    /// If the journal is damaged, or was read without the earlier runs of its session.
    pub fn state(&self, team: &Team) -> Result<BTreeMap<String, serde_json::Value>, Error> {
        Ok(folkmoot_core::run::shared_state(team, &self.history)?)
    }

    /// The questions that the run waits for a person to answer, in the order asked.
    pub fn questions(&self) -> Vec<Question> {
        self.history.questions()
    }

    /// The parts in which `team` differs from the team that the run had, such as ``the agent `PM` ``.
    pub fn changes(&self, team: &Team) -> Vec<String> {
        team.changes_since(self.history.fingerprint())
    }

    /// The run's events as one sequence, however often it was resumed.
    ///
    /// # Errors
    ///
    /// If the journal is damaged.
    pub fn events(&self) -> Result<Vec<Event>, Error> {
        Ok(self.history.events()?)
    }

    /// The first of a fork's [`events`](Self::events): its start, its task and the turns that it kept.
    /// Of these, a live fork emits only the start.
    ///
    /// # Errors
    ///
    /// If the journal is damaged.
    pub fn kept_events(&self) -> Result<Vec<Event>, Error> {
        Ok(self.history.kept_events()?)
    }

    pub(crate) fn is_imported(&self) -> bool {
        self.imported_plugins.is_some()
    }

    pub(crate) fn origin(&self) -> Result<Origin, Error> {
        Origin::deserialize(&self.history.fingerprint().origin)
            .map_err(|_| Error::TeamBuiltInCode { run: self.id().into() })
    }

    /// Returns the run's agent and selector plugins, by their paths from the team's folder.
    pub(crate) fn plugins(&self, origin: &Origin) -> Result<BTreeMap<String, Vec<u8>>, Error> {
        origin.plugins.iter().map(|name| Ok((name.clone(), self.plugin(origin, name)?))).collect()
    }

    /// An export is untrusted and may name any path, so it never causes a file to be read.
    fn plugin(&self, origin: &Origin, name: &str) -> Result<Vec<u8>, FileError> {
        let Some(imported) = &self.imported_plugins else {
            return Files::Disk.component(&origin.folder().join(name));
        };
        imported
            .get(name)
            .and_then(|text| BASE64_STANDARD.decode(text).ok())
            .ok_or_else(|| FileError::new(name.as_ref(), "the export lacks this plugin"))
    }
}
