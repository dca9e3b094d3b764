//! Reads a team's file, and those of the teams inside it.

use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

use folkmoot_core::team::TeamSource;
use folkmoot_core::types::{ConfigPath, secrets::Secrets};
use futures_util::{FutureExt as _, future::BoxFuture};
use serde_json::json;

use super::{
    Origin, TeamFile,
    agent::Schema,
    autogen::Export,
    cast::{Cast, Supplies},
    code,
    document::Document,
    first_hash, mcp,
    models::Models,
    origin::StandIn,
    plugins::Plugins,
    schema, secrets,
    variables::Variables,
};
use crate::{
    Error, FileError, GetState, Memory, Model, RunCode, SetState, Team, TeamBuilder, TeamError,
    Tool, Tools, files::Files,
};

/// The most team files that one team may be made of, counting each use.
const FILE_LIMIT: usize = 100;
/// What a team file is called among the parts of its team.
const FILE_PART: &str = "the team file";

/// The files of a team, and which of them is the outermost.
pub(super) struct Source {
    pub(super) files: Files,
    pub(super) root: PathBuf,
    pub(super) export: Option<Export>,
    /// Whether it may come from another machine.
    pub(super) is_foreign: bool,
    /// Whether these are the files that a run stored.
    pub(super) is_stored: bool,
}

impl Source {
    pub(super) fn new(files: Files, root: PathBuf) -> Self {
        Self { files, root, export: None, is_foreign: false, is_stored: false }
    }

    pub(super) fn explain(&self, error: Error) -> Error {
        match error {
            Error::Invalid(problem) => self.trace(problem).into(),
            other => other,
        }
    }

    fn trace(&self, problem: FileError) -> FileError {
        self.export.iter().fold(problem, |problem, export| export.trace(problem))
    }

    /// A file's name in an [`Origin`].
    fn name(&self, path: &Path) -> String {
        let inside = self.root.parent().and_then(|folder| path.strip_prefix(folder).ok());
        inside.unwrap_or(path).to_string_lossy().into()
    }
}

pub(super) struct Loader<'a> {
    options: &'a TeamFile,
    source: &'a Source,
    origin: Origin,
    /// The files that are being read, outermost first.
    open: Vec<PathBuf>,
    count: usize,
    /// See [`Team::files`].
    files: Vec<PathBuf>,
    /// A note for each file whose MCP servers were not asked for their tools.
    unchecked: Vec<FileError>,
}

/// A team file as a run stores it: unexpanded, with its secrets masked, and without its comments,
/// where people leave old keys.
struct Stored {
    text: String,
    hash: String,
    /// See [`first_hash`].
    first_hash: Option<String>,
}

/// What an inner team has from those around it.
struct Heritage {
    variables: Variables,
    models: Models,
    memory: Memory,
}

impl<'a> Loader<'a> {
    pub(super) fn new(options: &'a TeamFile, source: &'a Source) -> Result<Self, FileError> {
        let named = if source.export.is_some() { &options.path } else { &source.root };
        let path = std::path::absolute(named).map_err(|error| FileError::new(named, error))?;
        let (path, model, root) = (
            path.to_string_lossy().into(),
            options.model.as_deref().map(anchored),
            source.name(&source.root),
        );
        let origin = Origin { path, model, root, ..Origin::default() };
        Ok(Self {
            options,
            source,
            origin,
            open: Vec::new(),
            count: 0,
            files: vec![named.clone()],
            unchecked: Vec::new(),
        })
    }

    pub(super) async fn team(self) -> Result<Team, Error> {
        Ok(self.inspect().await?.0)
    }

    /// Gives notes of what could not be checked too.
    pub(super) async fn inspect(mut self) -> Result<(Team, Vec<FileError>), Error> {
        let heritage = self.heritage();
        let (team, _) = self.read_team(&self.source.root, &heritage).await?;
        Ok((team, self.unchecked))
    }

    pub(super) async fn tools(self) -> Result<Tools, Error> {
        let (path, mut variables) =
            (&self.source.root, self.heritage().variables.beside(&self.source.root));
        let text = self.source.files.text(path)?;
        let mut document = Document::new(path, &text)?;
        document.retain(|key| !["models", "memory"].contains(&key));
        document.expand(&mut variables)?;
        let plugins = self.plugins(&document, &document.parse()?, &mut variables, true).await?;
        let problems =
            plugins.problems().into_iter().map(|problem| self.source.trace(problem)).collect();
        let tools = Tools::new(self.options.host.clone(), path, &plugins.catalog, problems);
        Ok(tools.masking(Secrets::new(self.secrets(&document, &variables))))
    }

    pub(super) fn judge(self) -> Result<Arc<dyn Model>, Error> {
        let (path, mut variables) =
            (&self.source.root, self.heritage().variables.beside(&self.source.root));
        let text = self.source.files.text(path)?;
        let mut document = Document::new(path, &text)?;
        document.retain(|key| key == "models" && self.options.model.is_none());
        document.expand(&mut variables)?;
        let models =
            Models::default().with(&document, &document.parse()?, self.options, &mut variables)?;
        let none = || {
            FileError::new(path, "there is no model to judge with")
                .with_hint("add a [models.judge] table".to_owned())
        };
        Ok(models.judge().ok_or_else(none)?)
    }

    fn heritage(&self) -> Heritage {
        let given = self.source.export.as_ref().map(|export| export.translation.secrets.clone());
        let variables = Variables::new(
            given.unwrap_or_default(),
            self.options.recorded.is_some(),
            !self.source.is_foreign,
        );
        Heritage { variables, models: Models::default(), memory: self.options.host.memory() }
    }

    /// Gives the names of all its agents too, and of those of the teams inside it.
    fn read_team<'b>(
        &'b mut self,
        path: &'b Path,
        outer: &'b Heritage,
    ) -> BoxFuture<'b, Result<(Team, Vec<String>), Error>> {
        async move {
            let (options, is_live) = (self.options, self.options.recorded.is_none());
            let text = self.source.files.text(path)?;
            let mut document = Document::new(path, &text)?;
            let stored = self.stored(&document)?;
            let unchecked_before = self.unchecked.len();
            // What is not used is not read, so that its keys need not be set.
            document.retain(|key| match key {
                "models" => options.model.is_none(),
                "mcp" | "a2a" | "memory" | "code" | "hooks" => is_live,
                _ => true,
            });
            let mut variables = outer.variables.beside(path);
            document.expand(&mut variables)?;
            let file: schema::File = document.parse()?;

            let models = outer.models.with(&document, &file, options, &mut variables)?;
            let memory = match &file.memory {
                Some(table) => table.memory(&options.host, &document, &mut variables)?,
                None => outer.memory.clone(),
            };
            let plugins = self.tools_and_roles(&document, &file, &mut variables, &memory).await?;
            let heritage = Heritage { variables, models, memory };
            let mut supplies = Supplies::of(&file);
            self.open.push(identity(path));
            self.read_supplies(&document, &file, &heritage, &mut supplies).await?;
            self.open.pop();
            supplies.knows_tools = self.unchecked.len() == unchecked_before;
            heritage.models.check_scripts(&supplies.names)?;

            self.files.extend([path.into(), document.beside("plugins"), document.beside(".env")]);
            self.files.extend(
                heritage
                    .models
                    .scripts
                    .iter()
                    .cloned()
                    .chain(supplies.schemas.keys().map(|schema| document.beside(schema))),
            );
            let mut parts = plugins.parts(&file);
            // A run's own copy is unchanged, though masking has given it another hash.
            if !self.source.is_stored {
                parts.insert(FILE_PART.into(), stored.hash);
            }
            self.origin.files.insert(self.source.name(path), stored.text);
            let mut source = TeamSource::default();
            source.hashes = parts;
            source.former_hashes.extend(stored.first_hash.map(|hash| (FILE_PART.into(), hash)));
            let builder = self.builder(path, &file, source);
            let secrets = self.secrets(&document, &heritage.variables);
            let builder = secrets.into_iter().fold(builder, TeamBuilder::secret);
            let cast =
                Cast::new(&file, &heritage.models, &plugins, &supplies, !self.open.is_empty());
            let team = cast.team(builder).and_then(TeamBuilder::build);
            Ok((team.map_err(|mistake| document.problem(&mistake))?, supplies.names))
        }
        .boxed()
    }

    fn stored(&self, document: &Document) -> Result<Stored, FileError> {
        let write = |table: &toml::Table| {
            toml::to_string(table).map_err(|error| FileError::new(document.path(), error))
        };
        let mut table: toml::Table = document.parse()?;
        let translated = self.source.export.as_ref().map(|export| &export.translation.secrets);
        let first_hash = first_hash::of(table.clone(), translated);
        secrets::mask(&mut table);
        // Before all arguments are masked, so that a change in one is noticed.
        let hash = blake3::hash(write(&table)?.as_bytes()).to_string();
        secrets::mask_arguments(&mut table);
        Ok(Stored { text: write(&table)?, hash, first_hash })
    }

    fn secrets(&self, document: &Document, variables: &Variables) -> Vec<String> {
        let mut secrets = document.secrets();
        secrets.extend(variables.secrets().map(String::from));
        // A run finds its team again by this path, which masking would spoil.
        secrets.retain(|secret| !self.origin.path.contains(secret));
        secrets
    }

    fn builder(&self, path: &Path, file: &schema::File, mut source: TeamSource) -> TeamBuilder {
        let builder = Team::builder(file.name.clone().unwrap_or_else(|| folder_name(path)));
        if !self.open.is_empty() {
            return builder.inner().source(source);
        }
        source.origin = json!(self.origin);
        source.files = self.files.clone();
        builder.source(source)
    }

    /// Reads the other files that its agents name.
    async fn read_supplies(
        &mut self,
        document: &Document<'_>,
        file: &schema::File,
        heritage: &Heritage,
        supplies: &mut Supplies,
    ) -> Result<(), Error> {
        for (place, agent) in file.everyone() {
            if let Some(named) = &agent.team {
                let path = self.source.files.team_at(document.beside(named));
                self.admit(&path, place.key("team"))
                    .map_err(|mistake| document.problem(&mistake))?;
                let (team, names) = self.read_team(&path, heritage).await?;
                supplies.teams.insert(named.clone(), team);
                supplies.names.extend(names);
            }
            if let Some(Schema::File(named)) = &agent.output_schema {
                let path = document.beside(named);
                let text = self.source.files.text(&path)?;
                let schema = serde_json::from_str(&text)
                    .map_err(|error| FileError::new(&path, format!("it is not JSON: {error}")))?;
                supplies.schemas.insert(named.clone(), schema);
                self.origin.files.insert(self.source.name(&path), text);
            }
        }
        Ok(())
    }

    fn admit(&mut self, inner: &Path, place: ConfigPath) -> Result<(), TeamError> {
        self.count += 1;
        let fault = match self.source.files.text(inner) {
            _ if super::autogen::is_export(inner) => {
                "an inner team is a .toml file; `folkmoot import` writes one".into()
            }
            Err(problem) => format!("cannot read {}: {}", inner.display(), problem.message()),
            _ if self.open.contains(&identity(inner)) => "this team would be inside itself".into(),
            _ if self.open.len() >= Team::DEPTH_LIMIT as usize => {
                format!("teams may lie at most {} deep", Team::DEPTH_LIMIT)
            }
            _ if self.count > FILE_LIMIT => {
                format!("a team may have at most {FILE_LIMIT} teams inside it")
            }
            _ => return Ok(()),
        };
        Err(TeamError::new(place, fault))
    }

    /// Everything that the file's agents may name, with a record of what they do.
    async fn tools_and_roles(
        &mut self,
        document: &Document<'_>,
        file: &schema::File,
        variables: &mut Variables,
        memory: &Memory,
    ) -> Result<Plugins, Error> {
        let wanted = file.tools();
        let mut plugins = self
            .plugins(document, file, variables, wanted.iter().any(|tool| *tool != code::TOOL))
            .await?;
        let name =
            if self.open.is_empty() { String::new() } else { self.source.name(document.path()) };
        if let Some(recorded) = &self.options.recorded {
            let tools = recorded.tools.get(&name).into_iter().flatten();
            for tool in
                Vec::from_iter(tools.filter(|tool| !plugins.catalog.has_source(&tool.source)))
            {
                plugins.catalog.add(&tool.source, [recorded.stand_in(tool)]);
            }
        } else {
            plugins
                .problems()
                .into_iter()
                .for_each(|problem| (self.options.on_warning)(&self.source.trace(problem)));
            let sandbox = code::sandbox(&self.options.host, document, file).await?;
            plugins
                .catalog
                .add("sandbox", sandbox.map(|sandbox| Arc::new(RunCode::new(sandbox)) as _));
        }
        // Ours give way to a plugin's of the same name. Only a replay can still lack `run_code`.
        let unrecorded_code = StandIn::named(code::TOOL);
        let ours: [Arc<dyn Tool>; _] = [
            Arc::new(GetState),
            Arc::new(SetState),
            Arc::new(memory.remember()),
            Arc::new(memory.recall()),
            Arc::new(unrecorded_code),
        ];
        let is_missing =
            |name: &str| wanted.contains(&name) && plugins.catalog.matching(name).next().is_none();
        let ours: Vec<_> = ours.into_iter().filter(|tool| is_missing(tool.spec().name())).collect();
        plugins.catalog.add("folkmoot", ours);
        if !self.options.connects {
            let note = mcp::assume(document, &file.mcp, &wanted, &mut plugins);
            self.unchecked.extend(note.map(|note| self.source.trace(note)));
        }

        let named = plugins.catalog.behind(&wanted);
        let described = named.map(|(source, tool)| self.origin.describe(source, &**tool)).collect();
        self.origin.tools.insert(name, described);
        self.origin
            .plugins
            .extend(plugins.paths(file.players()).map(|path| self.source.name(path)));
        Ok(plugins)
    }

    /// With `tools`, every source of tools is read.
    async fn plugins(
        &self,
        document: &Document<'_>,
        file: &schema::File,
        variables: &mut Variables,
        tools: bool,
    ) -> Result<Plugins, Error> {
        let mut plugins =
            Plugins::load(self.options, &self.source.files, document, file, variables, tools)
                .await?;
        mcp::load(document, &file.mcp, tools && self.options.connects, &mut plugins).await?;
        for (name, table) in &file.a2a {
            plugins
                .catalog
                .add(name, table.tools(name).map_err(|mistake| document.problem(&mistake))?);
        }
        plugins.catalog.add("program", self.options.tools.iter().cloned());
        Ok(plugins)
    }
}

/// A replacement for the models that means the same from any folder.
fn anchored(model: &str) -> String {
    let script = model.strip_prefix("scripted/").and_then(|path| std::path::absolute(path).ok());
    script.map_or_else(|| model.into(), |path| format!("scripted/{}", path.display()))
}

fn identity(path: &Path) -> PathBuf {
    path.canonicalize().unwrap_or_else(|_| path.into())
}

pub(super) fn folder_name(file: &Path) -> String {
    let folder = identity(&Path::new(".").join(file).with_file_name(""));
    folder.file_name().map_or("team".into(), |name| name.to_string_lossy().into())
}
