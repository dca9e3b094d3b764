//! Teams loaded from `team.toml`, from the same keys as JSON, or from AutoGen's JSON.
//!
//! ```
//! use folkmoot_host::Host;
//!
//! # #[tokio::main(flavor = "current_thread")]
//! # async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! # let scratch = tempfile::tempdir()?;
//! # let folder = scratch.path();
//! let text = r#"
//!     name = "review"
//!     agents = [{ name = "Editor", kind = "human" }]
//! "#;
//! std::fs::write(folder.join("team.toml"), text)?;
//!
//! let host = Host::builder().store_in_memory().build()?;
//! let team = host.team_file(folder).load().await?;
//! assert_eq!(team.name(), "review");
//! # Ok(())
//! # }
//! ```

// Each group of modules imports only from itself and from the groups above it.

// Reading TOML: positions, variables and secrets.
mod document;
mod options;
mod parts;
mod secrets;
mod values;
mod variables;

// The tables of a team file. Each module has a table's keys and makes what the table describes.
// Editors show the comments on those keys, through the JSON Schema. `team` is the top level.
mod a2a;
mod agent;
mod code;
mod context;
mod documents;
mod embeddings;
mod grants_file;
mod graph;
mod mcp;
mod memory;
mod model;
mod models;
mod planner;
mod plugin;
mod plugins;
mod script;
mod selector;
mod skills;
mod stop;
mod team;

// From the tables to a `TeamBuilder`.
mod members;
mod pattern;

// From the files to a `Team`.
mod autogen;
mod description;
mod file_set;
mod former_hash;
mod loader;
mod pinned_plugins;
mod stored_file;
mod tools;

use std::{
    collections::BTreeMap,
    fmt,
    path::{Path, PathBuf},
    sync::Arc,
};

use folkmoot_core::{model::Model, role::Tool, team::Team};
use schemars::generate::SchemaSettings;
use serde_json::{Value, json};

use crate::{
    error::{Error, FileError},
    files::Files,
    host::Host,
    mcp::{Connections, McpServer},
    origin::Origin,
    run::Recording,
    sandbox::SandboxOptions,
    tool::Tools,
};
use description::Description;
use document::Document;
use file_set::FileSet;
pub(crate) use grants_file::{SUFFIX as GRANTS_SUFFIX, is_grants_file};
use loader::Loader;
use options::{LoadOptions, Source};
pub use parts::Part;
use team::TeamTable;
use variables::Variables;

/// A team file, and the options for loading it. [`Host::team_file`] makes one.
///
/// ```no_run
/// use folkmoot_host::Host;
///
/// # #[tokio::main(flavor = "current_thread")]
/// # async fn main() -> Result<(), folkmoot_host::Error> {
/// let team = Host::new()?
///     .team_file("teams/review")
///     .model("ollama/qwen3")
///     .on_warning(|warning| eprintln!("{warning}"))
///     .load()
///     .await?;
/// # Ok(())
/// # }
/// ```
#[must_use]
pub struct TeamFile {
    options: LoadOptions,
}

impl Host {
    /// Starts loading a `.toml` file, the `team.toml` in a folder, or AutoGen's `.json`.
    pub fn team_file(&self, path: impl Into<PathBuf>) -> TeamFile {
        TeamFile { options: LoadOptions::new(self.clone(), path.into()) }
    }

    /// Starts loading a team from the keys of a team file, given as JSON.
    ///
    /// An agent's `team` may be such an object too. `${NAME}` is plain text. A model with no
    /// `base_url` takes the one in its provider's usual variable. Paths are relative to `folder`, whose
    /// plugins are loaded only [if you ask](TeamFile::read_plugins). Such a team counts as
    /// [built in code](Error::TeamBuiltInCode).
    ///
    /// ```
    /// # use folkmoot_host::{Host, serde_json::json};
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), folkmoot_host::Error> {
    /// let host = Host::builder().store_in_memory().build()?;
    /// let keys = json!({ "name": "review", "agents": [{ "name": "Editor", "kind": "human" }] });
    /// let team = host.team_from_json(keys, ".").load().await?;
    /// assert_eq!(team.name(), "review");
    /// # Ok(())
    /// # }
    /// ```
    pub fn team_from_json(&self, team: Value, folder: impl AsRef<Path>) -> TeamFile {
        self.team_in(folder.as_ref(), Source::Description(team))
    }

    /// Starts loading a team from one of AutoGen's components. It is called `name` unless it has a
    /// name of its own, and counts as [built in code](Error::TeamBuiltInCode).
    ///
    /// In place of a model client, a tool, an agent or a condition, the JSON may name a [`Part`], as
    /// `{"provider": "folkmoot.Part", "config": {"part": NAME}}`.
    pub fn team_from_autogen(
        &self,
        component: Value,
        name: impl Into<String>,
        folder: impl AsRef<Path>,
    ) -> TeamFile {
        self.team_in(folder.as_ref(), Source::AutoGen { component, name: name.into() })
    }

    /// Starts loading the file that a run's team came from, as that file is now.
    ///
    /// # Errors
    ///
    /// If that team was [built in code](Error::TeamBuiltInCode), or its file no longer exists.
    pub fn team_file_of(&self, recording: &Recording) -> Result<TeamFile, Error> {
        let origin = recording.origin()?;
        let path = Path::new(&origin.path);
        if !path.exists() {
            let error = FileError::new(path, "the run's team is no longer here");
            return Err(error.with_hint("--team says where it is now".to_owned()).into());
        }
        Ok(self.team_file_at(&origin))
    }

    /// Loads a run's team as it was then, only to [replay](Self::replay) it. Its agent and selector
    /// plugins come from the export if the run was imported, and otherwise from their files.
    ///
    /// # Errors
    ///
    /// If that team was [built in code](Error::TeamBuiltInCode), or one of those plugins no longer
    /// exists.
    pub async fn recorded_team(&self, recording: &Recording) -> Result<Team, Error> {
        let origin = recording.origin()?;
        let file = self.team_file_at(&origin).for_replay(recording);
        let files = FileSet::stored(recording, &origin)?;
        Ok(Loader::new(&file.options, &files)?.load().await?.team)
    }

    fn team_in(&self, folder: &Path, source: Source) -> TeamFile {
        let mut file = self.team_file(folder.join(folkmoot_autogen::TEAM_FILE));
        file.options.source = source;
        file
    }

    fn team_file_at(&self, origin: &Origin) -> TeamFile {
        let mut file = self.team_file(&origin.path);
        file.options.model = origin.model.clone();
        file
    }
}

impl TeamFile {
    /// Returns a JSON Schema of `team.toml`, for editors. It describes the keys and their types, but
    /// not which keys may be used together.
    pub fn schema() -> Value {
        // TOML editors read draft 7.
        SchemaSettings::draft07().into_generator().into_root_schema_for::<TeamTable>().into()
    }

    /// Replaces every model with this one, given as `provider/name`.
    pub fn model(mut self, model: impl Into<String>) -> Self {
        self.options.model = Some(model.into());
        self
    }

    /// Reads this text in place of the file's own.
    pub(crate) fn unsaved_text(mut self, text: &str) -> Self {
        self.options.source = Source::Unsaved(text.into());
        self
    }

    /// Leaves out the packages under `[code]`, for a team that is only inspected.
    pub(crate) fn without_packages(mut self) -> Self {
        self.options.installs_packages = false;
        self
    }

    /// Adds a tool that the file's agents may name.
    pub fn tool(mut self, tool: impl Tool + 'static) -> Self {
        self.options.tools.push(Arc::new(tool));
        self
    }

    /// Adds one of your program's own roles. The team refers to it by `name`, which takes priority
    /// over a plugin or a tool of that name, and which no model sees.
    pub fn part(mut self, name: impl Into<String>, part: Part) -> Self {
        Arc::make_mut(&mut self.options.parts).insert(name.into(), part);
        self
    }

    /// Sets whether a team [from JSON](Host::team_from_json) loads the plugins in its folder. By
    /// default it does not, since a program's own `plugins` may have nothing to do with Folkmoot.
    pub fn read_plugins(mut self, read: bool) -> Self {
        self.options.description_has_plugins = read;
        self
    }

    /// Reads `${NAME}` and the providers' usual variables from these, and not from the process's own.
    pub fn environment(mut self, variables: BTreeMap<String, String>) -> Self {
        self.options.environment = Some(Arc::new(variables));
        self
    }

    /// Calls `listener` for each problem that does not stop the team from running, such as a broken
    /// plugin that it does not use. By default these warnings go to `tracing`.
    pub fn on_warning(mut self, listener: impl Fn(&FileError) + Send + Sync + 'static) -> Self {
        self.options.on_warning = Box::new(listener);
        self
    }

    /// Loads the team only to [replay](Host::replay) this run. It then needs no key, starts no
    /// server, and grants no host or folder. If the run's models were replaced, so are the team's.
    pub fn for_replay(mut self, recording: &Recording) -> Self {
        let origin = recording.origin().unwrap_or_default();
        self.options.model = self.options.model.or(origin.model.clone());
        self.options.replayed = Some(origin);
        self
    }

    /// Reads the file, loads its plugins, starts its MCP servers, and checks all that can be checked
    /// without calling a model.
    ///
    /// # Errors
    ///
    /// The first error that is found.
    pub async fn load(self) -> Result<Team, Error> {
        Ok(self.load_with_notes().await?.0)
    }

    /// Checks the team without starting or contacting any MCP server, as `folkmoot check` does.
    ///
    /// Returns the team, and notes on what could not be checked without those servers. Use that team
    /// only to look at: its MCP tools cannot be called, and settings that name them are left out.
    ///
    /// # Errors
    ///
    /// The first error that is found.
    pub async fn inspect(mut self) -> Result<(Team, Vec<FileError>), Error> {
        self.options.connects_to_mcp = false;
        self.load_with_notes().await
    }

    /// Loads only the tools that the file's agents could name, with their settings and grants.
    ///
    /// # Errors
    ///
    /// The first error that is found.
    pub async fn tools(self) -> Result<Tools, Error> {
        let files = FileSet::open(&self.options)?;
        Loader::new(&self.options, &files)?.tools().await.map_err(|error| files.locate_error(error))
    }

    /// Reads only one of the file's `[mcp]` tables. The server is neither started nor contacted.
    ///
    /// # Errors
    ///
    /// If there is no such table, or it is invalid.
    pub fn mcp_server(self, name: &str) -> Result<McpServer, Error> {
        let files = FileSet::open(&self.options)?;
        Loader::new(&self.options, &files)?
            .mcp_server(name)
            .map_err(|error| files.locate_error(error))
    }

    /// Reaches the team's MCP servers through these connections.
    pub(crate) fn mcp_connections(mut self, connections: Arc<Connections>) -> Self {
        self.options.mcp = connections;
        self
    }

    /// Loads only the model that judges an evaluation. That is the [replacement](Self::model) if there
    /// is one, or else the file's `[models.judge]`, or else its `[models.default]`.
    ///
    /// # Errors
    ///
    /// If there is no such model, or the file's models are invalid.
    pub fn judge_model(self) -> Result<Arc<dyn Model>, Error> {
        let files = FileSet::open(&self.options)?;
        Loader::new(&self.options, &files)?.judge_model().map_err(|error| files.locate_error(error))
    }

    /// Makes the model that `provider/name` stands for, as [`model`](Self::model) does, but with no
    /// team file. Its key and its server come from the environment, and no `.env` is read.
    ///
    /// # Errors
    ///
    /// If the provider is unknown, or needs a key that is not set.
    pub fn model_from_env(host: &Host, name: &str) -> Result<Arc<dyn Model>, Error> {
        let file = host.team_file("team.toml").model(name);
        Loader::new(&file.options, &FileSet::empty(&file.options.path))?.judge_model()
    }

    async fn load_with_notes(self) -> Result<(Team, Vec<FileError>), Error> {
        let files = FileSet::open(&self.options)?;
        let loader = Loader::new(&self.options, &files)?;
        let loaded = loader.load().await.map_err(|error| files.locate_error(error))?;
        Ok((loaded.team, loaded.unchecked))
    }
}

impl SandboxOptions {
    /// Reads the keys of a team file's `[code]` table from JSON. Paths are relative to `folder`.
    ///
    /// # Errors
    ///
    /// If a key is unknown or its value is invalid.
    pub fn from_json(settings: Value, folder: impl AsRef<Path>) -> Result<Self, Error> {
        let path = folder.as_ref().join(folkmoot_autogen::TEAM_FILE);
        let label = Path::new("the sandbox");
        let description = Description::new(label, &path, json!({ "code": settings }))?;
        let text = Files::Memory(description.files()).text(&path)?;
        let read = || {
            let mut document = Document::new(&path, &text)?;
            document.expand(&mut Variables::default())?;
            let table: TeamTable = document.parse()?;
            table.code.options(&document).map_err(|error| document.locate(&error))
        };
        read().map_err(|error| description.locate(error).into())
    }
}

impl fmt::Debug for TeamFile {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_struct("TeamFile")
            .field("path", &self.options.path)
            .field("model", &self.options.model)
            .finish_non_exhaustive()
    }
}
