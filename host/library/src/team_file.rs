//! Loads a team from `team.toml`, or from AutoGen's JSON.

mod agent;
mod autogen;
mod cast;
mod code;
mod document;
mod first_hash;
mod grants;
mod loader;
mod mcp;
mod memory;
mod model;
mod models;
mod origin;
mod pattern;
mod peers;
mod plugins;
mod schema;
mod script;
mod secrets;
mod stop;
mod values;
mod variables;
mod view;

use std::{path::PathBuf, sync::Arc};

use schemars::generate::SchemaSettings;

use crate::{Error, FileError, Host, Model, Recording, Team, Tool, Tools, files::Files};
use loader::{Loader, Source};
pub(crate) use origin::Origin;

/// A team file, and how to load it.
#[must_use]
pub struct TeamFile {
    host: Host,
    path: PathBuf,
    model: Option<String>,
    tools: Vec<Arc<dyn Tool>>,
    on_warning: Box<dyn Fn(&FileError) + Send + Sync>,
    /// For a replay, what the run recorded of its team.
    recorded: Option<Origin>,
    /// Whether its MCP servers are started or reached.
    connects: bool,
}

impl TeamFile {
    pub(crate) fn new(host: Host, path: PathBuf) -> Self {
        let on_warning = Box::new(|problem: &FileError| tracing::warn!(%problem));
        Self {
            host,
            path,
            model: None,
            tools: Vec::new(),
            on_warning,
            recorded: None,
            connects: true,
        }
    }

    pub(crate) fn of(host: Host, origin: Origin) -> Self {
        Self { model: origin.model, ..Self::new(host, origin.path.into()) }
    }

    /// A JSON Schema of `team.toml`, for editors. It knows the keys and their types, and not what
    /// goes with what.
    pub fn schema() -> serde_json::Value {
        // The draft that TOML editors read.
        SchemaSettings::draft07().into_generator().into_root_schema_for::<schema::File>().into()
    }

    /// Replaces every model with this one, given as `provider/name`.
    pub fn model(mut self, model: impl Into<String>) -> Self {
        self.model = Some(model.into());
        self
    }

    /// Adds a tool that the file's agents may name.
    pub fn tool(mut self, tool: impl Tool + 'static) -> Self {
        self.tools.push(Arc::new(tool));
        self
    }

    /// Hears of problems that the team can run with, such as a broken plugin that it does not use.
    /// By default they go to `tracing`.
    pub fn on_warning(mut self, listener: impl Fn(&FileError) + Send + Sync + 'static) -> Self {
        self.on_warning = Box::new(listener);
        self
    }

    /// Loads the team to [replay](Host::replay) this run, and nothing else. It then needs no key,
    /// starts no server, and grants no host or folder. If the run's models were replaced, so are
    /// these.
    pub fn for_replay(mut self, recording: &Recording) -> Self {
        let origin = recording.origin().unwrap_or_default();
        self.model = self.model.or(origin.model.clone());
        self.recorded = Some(origin);
        self
    }

    /// Reads the file, loads its plugins, starts its MCP servers, and checks all that can be known
    /// without a model call.
    ///
    /// # Errors
    ///
    /// The first problem found.
    pub async fn load(self) -> Result<Team, Error> {
        let source = self.source()?;
        Loader::new(&self, &source)?.team().await.map_err(|error| source.explain(error))
    }

    /// Loads the team to look at, and never to run: no MCP server is started or reached. Gives
    /// notes of what could not be checked without them too.
    #[doc(hidden)]
    pub async fn inspect(mut self) -> Result<(Team, Vec<FileError>), Error> {
        self.connects = false;
        let source = self.source()?;
        Loader::new(&self, &source)?.inspect().await.map_err(|error| source.explain(error))
    }

    /// Loads only the tools that the file's agents could name, with their settings and grants.
    ///
    /// # Errors
    ///
    /// The first problem found.
    pub async fn tools(self) -> Result<Tools, Error> {
        let source = self.source()?;
        Loader::new(&self, &source)?.tools().await.map_err(|error| source.explain(error))
    }

    /// Loads only the model that judges in an evaluation.
    #[doc(hidden)]
    pub fn judge(self) -> Result<Arc<dyn Model>, Error> {
        let source = self.source()?;
        Loader::new(&self, &source)?.judge().map_err(|error| source.explain(error))
    }

    /// Makes the model that `provider/name` stands for, as [`model`](Self::model) does, from the
    /// environment alone.
    #[doc(hidden)]
    pub fn model_alone(host: &Host, name: &str) -> Result<Arc<dyn Model>, Error> {
        let file = host.team_file("team.toml").model(name);
        let empty = Files::Memory([(file.path.clone(), Vec::new())].into());
        // As for an export, no `.env` is read, since the user has named no folder.
        let source = Source { is_foreign: true, ..Source::new(empty, file.path.clone()) };
        Loader::new(&file, &source)?.judge()
    }

    pub(crate) async fn load_recorded(self, recording: &Recording) -> Result<Team, Error> {
        let origin = recording.origin()?;
        let texts =
            origin.files.iter().map(|(name, text)| (name.clone(), text.clone().into_bytes()));
        let files = texts
            .chain(recording.plugins(&origin)?)
            .map(|(name, bytes)| (origin.folder().join(name), bytes));
        let source =
            Source::new(Files::Memory(files.collect()), origin.folder().join(&origin.root));
        let source = Source { is_foreign: recording.is_imported(), is_stored: true, ..source };
        Loader::new(&self, &source)?.team().await
    }

    fn source(&self) -> Result<Source, FileError> {
        if autogen::is_export(&self.path) {
            return autogen::source(&self.path, &self.on_warning);
        }
        Ok(Source::new(Files::Disk, Files::Disk.team_at(self.path.clone())))
    }
}
