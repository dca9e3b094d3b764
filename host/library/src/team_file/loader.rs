//! Loads a team's file, and the files of the teams inside it.

use std::{
    path::{self, Path, PathBuf},
    sync::Arc,
};

use folkmoot_core::{
    model::Model,
    team::{Team, TeamBuilder, TeamSource},
    types::{ConfigPath, TeamError, secrets::Secrets},
};
use folkmoot_distribution::LOCK_FILE;
use futures_util::{FutureExt as _, future::BoxFuture};
use serde_json::json;

use super::{
    agent::OutputSchema,
    autogen::is_autogen_file,
    document::Document,
    file_set::FileSet,
    mcp,
    members::{MemberResolver, Resources},
    models::Models,
    options::LoadOptions,
    plugins::Plugins,
    stored_file::StoredFile,
    team::{TeamTable, default_name},
    tools::ToolLoader,
    variables::Variables,
};
use crate::{
    error::{Error, FileError},
    mcp::McpServer,
    memory::Memory,
    origin::Origin,
    tool::Tools,
};

/// The most inner teams that one team may have, counting each use of a file.
const INNER_TEAM_LIMIT: usize = 100;
/// The name under which a run stores the hash of its team file. It must never change.
const FILE_PART: &str = "the team file";
/// The same, for a team that has no file.
const SETTINGS_PART: &str = "the team's settings";

pub(super) struct Loader<'a> {
    options: &'a LoadOptions,
    file_set: &'a FileSet,
    origin: Origin,
    /// The canonical paths of the teams around the one that is being loaded, outermost first.
    outer_teams: Vec<PathBuf>,
    inner_team_count: usize,
    /// See [`TeamSource::files`].
    dependencies: Vec<PathBuf>,
    /// A note for each file whose MCP servers were not asked for their tools.
    unchecked: Vec<FileError>,
}

pub(super) struct LoadedTeam {
    pub(super) team: Team,
    /// A note for each file whose MCP servers were not asked for their tools.
    pub(super) unchecked: Vec<FileError>,
}

/// The result of loading one file. The lists include the teams inside it.
struct LoadedFile {
    team: Team,
    agent_names: Vec<String>,
    /// The selector plugins that may ask a model.
    asking_selectors: Vec<String>,
}

/// What an inner team inherits from the teams around it.
struct Inherited {
    variables: Variables,
    models: Models,
    memory: Memory,
}

impl<'a> Loader<'a> {
    pub(super) fn new(options: &'a LoadOptions, file_set: &'a FileSet) -> Result<Self, FileError> {
        // A translation's root exists only in memory, so a run must remember the JSON instead.
        let named = if file_set.autogen.is_some() { &options.path } else { &file_set.root };
        let absolute = path::absolute(named).map_err(|error| FileError::new(named, error))?;
        let origin = Origin {
            path: absolute.to_string_lossy().into(),
            model: options.model.as_deref().map(with_absolute_script),
            root: file_set.stored_name(&file_set.root),
            ..Origin::default()
        };
        let mut dependencies = vec![named.clone()];
        dependencies.extend(file_set.autogen.iter().map(|autogen| autogen.grants_path().into()));
        Ok(Self {
            options,
            file_set,
            origin,
            outer_teams: Vec::new(),
            inner_team_count: 0,
            dependencies,
            unchecked: Vec::new(),
        })
    }

    pub(super) async fn load(mut self) -> Result<LoadedTeam, Error> {
        let inherited = Inherited {
            variables: self.outermost_variables(),
            models: Models::with_parts(self.options.parts.clone()),
            memory: self.options.host.memory(),
        };
        let loaded = self.load_file(&self.file_set.root, &inherited).await?;
        Ok(LoadedTeam { team: loaded.team, unchecked: self.unchecked })
    }

    /// Loads only the outermost file's tools.
    pub(super) async fn tools(self) -> Result<Tools, Error> {
        let path = &self.file_set.root;
        let text = self.file_set.files.text(path)?;
        let mut document = Document::new(path, &text)?;
        document.retain(|key| !["models", "memory"].contains(&key));
        let mut variables = self.outermost_variables().for_file(path);
        document.expand(&mut variables)?;
        let table = document.parse()?;

        let plugins = self.tool_loader(&document, &table).load_all(&mut variables).await?;
        let warnings = plugins.warnings().into_iter().map(|warning| self.file_set.locate(warning));
        let tools =
            Tools::new(self.options.host.clone(), path, &plugins.catalog, warnings.collect());
        Ok(tools.with_secrets(Secrets::new(self.secrets(&document, &variables))))
    }

    /// Reads only one of the outermost file's MCP servers.
    pub(super) fn mcp_server(self, name: &str) -> Result<McpServer, Error> {
        let path = &self.file_set.root;
        let text = self.file_set.files.text(path)?;
        let mut document = Document::new(path, &text)?;
        document.retain(|key| key == "mcp");
        document.expand(&mut self.outermost_variables().for_file(path))?;
        let table: TeamTable = document.parse()?;
        Ok(mcp::find(&self.options.host, &document, &table.mcp, name)?)
    }

    /// Loads only the model that judges an evaluation.
    pub(super) fn judge_model(self) -> Result<Arc<dyn Model>, Error> {
        let path = &self.file_set.root;
        let text = self.file_set.files.text(path)?;
        let mut document = Document::new(path, &text)?;
        let replacement = self.options.model.as_deref();
        document.retain(|key| key == "models" && replacement.is_none());
        let mut variables = self.outermost_variables().for_file(path);
        document.expand(&mut variables)?;
        let table: TeamTable = document.parse()?;

        let models =
            Models::default().extended(&table.models, replacement, &document, &mut variables)?;
        models.judge_model().ok_or_else(|| {
            FileError::new(path, "there is no model to judge with")
                .with_hint("add a [models.judge] table".to_owned())
                .into()
        })
    }

    /// The future is boxed because this is recursive: it is called again for each inner team.
    fn load_file<'b>(
        &'b mut self,
        path: &'b Path,
        outer: &'b Inherited,
    ) -> BoxFuture<'b, Result<LoadedFile, Error>> {
        async move {
            let text = self.file_set.files.text(path)?;
            let mut document = Document::new(path, &text)?;
            let stored = StoredFile::new(&document, self.file_set.autogen_secrets())?;
            // Unused tables are dropped first, so that their variables need not be set.
            document.retain(|key| self.uses(key));
            let mut variables = outer.variables.for_file(path);
            document.expand(&mut variables)?;
            let mut table: TeamTable = document.parse()?;
            if self.file_set.is_described(path) {
                for model in table.models.values_mut() {
                    model.use_server_from(&mut variables)?;
                }
            }

            if table.users.is_some() && !self.outer_teams.is_empty() {
                let message = "`users` cannot limit an inner team; put it in the outermost file";
                let error = TeamError::new(ConfigPath::top("users"), message);
                return Err(document.locate(&error).into());
            }

            let mut own = self.extend_inherited(outer, &table, &document, variables)?;
            let unchecked_before = self.unchecked.len();
            let plugins = self.load_tools(&document, &mut table, &mut own).await?;
            let mut resources = self.load_resources(&document, &table, &own).await?;
            resources.are_tools_known = self.unchecked.len() == unchecked_before;
            if let Some(name) = table.selector_plugin()
                && plugins.selector_can_ask_model(name)
            {
                resources.asking_selectors.push(name.into());
            }
            own.models.check_scripts(resources.requesters())?;

            self.add_dependencies(&document, &own.models, &plugins, &resources);
            let source = self.team_source(path, stored, &table, &plugins);
            let builder = self.builder(&document, &table, &own.variables).source(source);
            let is_inner = !self.outer_teams.is_empty();
            let team = MemberResolver::new(&table, &own.models, &plugins, &resources, is_inner)
                .add_to(builder)
                .and_then(TeamBuilder::build)
                .map_err(|error| document.locate(&error))?;
            let Resources { agent_names, asking_selectors, .. } = resources;
            Ok(LoadedFile { team, agent_names, asking_selectors })
        }
        .boxed()
    }

    /// Whether this load needs a top-level key of the file.
    fn uses(&self, key: &str) -> bool {
        match key {
            "models" => self.options.model.is_none(),
            "mcp" | "a2a" | "memory" | "documents" | "skills" | "web" | "code" | "hooks" => {
                !self.options.is_for_replay()
            }
            _ => true,
        }
    }

    fn outermost_variables(&self) -> Variables {
        let mut variables = Variables::default();
        variables.overrides = self.file_set.autogen_secrets().cloned().unwrap_or_default();
        variables.environment = self.options.environment.clone();
        variables.is_for_replay = self.options.is_for_replay();
        variables.reads_dotenv = self.file_set.reads_dotenv;
        variables
    }

    /// Adds a file's own models and memory to those that it inherits.
    fn extend_inherited(
        &self,
        outer: &Inherited,
        table: &TeamTable,
        document: &Document,
        mut variables: Variables,
    ) -> Result<Inherited, Error> {
        let replacement = self.options.model.as_deref();
        let models = outer.models.extended(&table.models, replacement, document, &mut variables)?;
        let memory = match &table.memory {
            Some(memory) => memory.build(&self.options.host, document, &mut variables)?,
            None => outer.memory.clone(),
        };
        Ok(Inherited { variables, models, memory })
    }

    fn tool_loader<'b>(&self, document: &'b Document<'b>, table: &'b TeamTable) -> ToolLoader<'b>
    where
        'a: 'b,
    {
        ToolLoader { options: self.options, file_set: self.file_set, document, table }
    }

    /// Loads the plugins and tools that a file names, and describes them in the origin. The prompts
    /// of MCP servers are added to its agents' instructions.
    async fn load_tools(
        &mut self,
        document: &Document<'_>,
        table: &mut TeamTable,
        own: &mut Inherited,
    ) -> Result<Plugins, Error> {
        let file_name = if self.outer_teams.is_empty() {
            String::new()
        } else {
            self.file_set.stored_name(document.path())
        };
        let loader = self.tool_loader(document, table);
        let (mut plugins, prompts) =
            loader.load_named(&file_name, &mut own.variables, &own.memory).await?;
        if !self.options.connects_to_mcp {
            self.unchecked.extend(loader.assume_mcp_tools(&mut plugins));
        }

        if !prompts.is_empty() {
            mcp::add_prompts(table, &prompts);
            self.origin.prompts.insert(file_name.clone(), prompts);
        }

        let mut stored_tools = Vec::new();
        for entry in plugins.catalog.with_namesakes(&table.tool_references()) {
            stored_tools.push(self.origin.store_tool(&entry.source, &*entry.tool));
        }
        self.origin.tools.insert(file_name, stored_tools);
        for path in table.replayed_plugins().flat_map(|name| plugins.files(name)) {
            self.origin.plugins.insert(self.file_set.stored_name(path));
        }
        Ok(plugins)
    }

    /// Loads the inner teams and output schemas that a file's agents name.
    async fn load_resources(
        &mut self,
        document: &Document<'_>,
        table: &TeamTable,
        own: &Inherited,
    ) -> Result<Resources, Error> {
        let mut resources = Resources::new(table);
        self.outer_teams.push(canonical(document.path()));
        for (agent_path, agent) in table.all_agents() {
            if let Some(written) = &agent.team {
                let path = self.file_set.files.team_file_at(document.resolve(written));
                self.check_inner_team(&path, agent_path.key("team"))
                    .map_err(|error| document.locate(&error))?;
                let inner = self.load_file(&path, own).await?;
                resources.teams.insert(written.clone(), inner.team);
                resources.agent_names.extend(inner.agent_names);
                resources.asking_selectors.extend(inner.asking_selectors);
            }
            if let Some(OutputSchema::File(written)) = &agent.output_schema {
                let path = document.resolve(written);
                let text = self.file_set.files.text(&path)?;
                let schema = serde_json::from_str(&text)
                    .map_err(|error| FileError::new(&path, format!("it is not JSON: {error}")))?;
                resources.schemas.insert(written.clone(), schema);
                self.origin.files.insert(self.file_set.stored_name(&path), text);
            }
        }
        self.outer_teams.pop();
        Ok(resources)
    }

    /// Counts an inner team, and checks that it can be loaded. `named_at` is the key that names it.
    fn check_inner_team(&mut self, file: &Path, named_at: ConfigPath) -> Result<(), TeamError> {
        self.inner_team_count += 1;
        let message = if is_autogen_file(file) {
            "an inner team is a .toml file; `folkmoot import` writes one".into()
        } else if let Err(error) = self.file_set.files.text(file) {
            format!("cannot read {}: {}", file.display(), error.message())
        } else if self.outer_teams.contains(&canonical(file)) {
            "this team would be inside itself".into()
        } else if self.outer_teams.len() >= Team::DEPTH_LIMIT as usize {
            format!("teams may lie at most {} deep", Team::DEPTH_LIMIT)
        } else if self.inner_team_count > INNER_TEAM_LIMIT {
            format!("a team may have at most {INNER_TEAM_LIMIT} teams inside it")
        } else {
            return Ok(());
        };
        Err(TeamError::new(named_at, message))
    }

    fn add_dependencies(
        &mut self,
        document: &Document,
        models: &Models,
        plugins: &Plugins,
        resources: &Resources,
    ) {
        self.dependencies.push(document.path().into());
        self.dependencies.extend(["plugins", LOCK_FILE, ".env"].map(|name| document.resolve(name)));
        self.dependencies.extend(plugins.imported_files());
        self.dependencies.extend(models.scripts.iter().cloned());
        self.dependencies.extend(resources.schemas.keys().map(|schema| document.resolve(schema)));
    }

    /// Adds a file to the origin, and returns what its team must know about where it came from.
    fn team_source(
        &mut self,
        path: &Path,
        stored: StoredFile,
        table: &TeamTable,
        plugins: &Plugins,
    ) -> TeamSource {
        self.origin.files.insert(self.file_set.stored_name(path), stored.text);
        let mut source = TeamSource::default();
        source.users.clone_from(&table.users);
        source.hashes = plugins.hashes(&table.tool_references(), table.role_plugins());
        // A run's own copy cannot have changed, although redacting has given it another hash.
        if !self.file_set.is_stored {
            let part = if self.options.has_file() { FILE_PART } else { SETTINGS_PART };
            source.hashes.insert(part.into(), stored.hash);
        }
        if let Some(hash) = stored.former_hash {
            source.former_hashes.insert(FILE_PART.into(), hash);
        }
        // The outermost team is finished last, when the origin has every file.
        if self.outer_teams.is_empty() && self.options.has_file() {
            source.origin = json!(self.origin);
            source.files = self.dependencies.clone();
        }
        source
    }

    fn builder(
        &self,
        document: &Document,
        table: &TeamTable,
        variables: &Variables,
    ) -> TeamBuilder {
        let name = table.name.clone().unwrap_or_else(|| default_name(document.path()));
        let mut builder = Team::builder(name);
        if !self.outer_teams.is_empty() {
            builder = builder.inner();
        }
        self.secrets(document, variables).into_iter().fold(builder, TeamBuilder::secret)
    }

    fn secrets(&self, document: &Document, variables: &Variables) -> Vec<String> {
        let mut secrets = document.secrets();
        secrets.extend(variables.secrets().map(String::from));
        // A run finds its team again by this path, so nothing in the path may be redacted.
        secrets.retain(|secret| !self.origin.path.contains(secret));
        secrets
    }
}

/// Makes the path in `scripted/PATH` absolute, so that a stored run finds it from any folder.
fn with_absolute_script(model: &str) -> String {
    match model.strip_prefix("scripted/").map(path::absolute) {
        Some(Ok(script)) => format!("scripted/{}", script.display()),
        _ => model.into(),
    }
}

fn canonical(path: &Path) -> PathBuf {
    path.canonicalize().unwrap_or_else(|_| path.into())
}
