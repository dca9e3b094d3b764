//! Gathers the tools that one team file can name, from all their sources.

use std::sync::Arc;

use folkmoot_core::{
    builtin::{GetState, SetState},
    role::Tool,
    types::{ConfigPath, TeamError},
};

use super::{
    code::{self, FILE_TOOLS, RUN_CODE, RUN_SHELL},
    document::Document,
    file_set::FileSet,
    mcp::{self, Servers},
    options::LoadOptions,
    pinned_plugins,
    plugins::{PluginRequest, Plugins},
    team::TeamTable,
    variables::Variables,
};
use crate::{
    documents::SEARCH_DOCUMENTS,
    error::{Error, FileError},
    files::Files,
    memory::Memory,
    origin::{Origin, ReplayTool},
    read_document::ReadDocument,
    skills::{LOAD_SKILL, Skills},
    web::{FETCH_PAGE, FetchPage},
};

// Runs store the names of these sources, and team files may use them in `SOURCE/NAME`.
const BUILT_IN_SOURCE: &str = "folkmoot";
const PROGRAM_SOURCE: &str = "program";
const SANDBOX_SOURCE: &str = "sandbox";

pub(super) struct ToolLoader<'a> {
    pub(super) options: &'a LoadOptions,
    pub(super) file_set: &'a FileSet,
    pub(super) document: &'a Document<'a>,
    pub(super) table: &'a TeamTable,
}

impl ToolLoader<'_> {
    /// Loads every plugin and server, whether or not an agent names its tools. Of the built-in
    /// tools, it loads those that work outside a run, if an agent names them.
    pub(super) async fn load_all(&self, variables: &mut Variables) -> Result<Plugins, Error> {
        let Self { options, document, table, .. } = self;
        let (mut plugins, _) = self.load_sources(variables, true).await?;
        let references = table.tool_references();
        if let Some(table) = &table.documents {
            let documents = table.build(&options.host, document, variables)?;
            add_if_named(Arc::new(documents.search_documents()), &references, &mut plugins);
        }
        self.add_skills(&references, &mut plugins)?;
        self.add_fetch_page(&references, &mut plugins)?;
        Ok(plugins)
    }

    /// Loads what the file's agents need, including the built-in tools that they name.
    /// `file_name` is the file's key in [`Origin::tools`]. Also returns the MCP prompts that they name.
    pub(super) async fn load_named(
        &self,
        file_name: &str,
        variables: &mut Variables,
        memory: &Memory,
    ) -> Result<(Plugins, Vec<String>), Error> {
        let references = self.table.tool_references();
        let is_known = |name: &&str| *name == RUN_CODE || self.options.parts.contains_key(*name);
        let has_prompts = self.table.all_agents().iter().any(|(_, agent)| agent.prompt.is_some());
        let needs_tools = has_prompts || !references.iter().all(is_known);
        let (mut plugins, servers) = self.load_sources(variables, needs_tools).await?;
        let prompts;
        if let Some(origin) = &self.options.replayed {
            add_replay_tools(origin, file_name, &mut plugins);
            prompts = origin.prompts.get(file_name).cloned().unwrap_or_default();
        } else {
            prompts = mcp::get_prompts(self.document, self.table, &servers).await?;
            for warning in plugins.warnings() {
                (self.options.on_warning)(&self.file_set.locate(warning));
            }
            // Plugins, skills and documents must be kept from the team's files too, so this is done
            // with or without a sandbox.
            let protected_files = self.options.host.protected_files();
            protected_files.add_team(self.document.path(), &self.document.parse()?);
            let skills = self.add_skills(&references, &mut plugins)?;
            self.add_sandbox(&references, skills.as_ref(), &mut plugins).await?;
            self.add_fetch_page(&references, &mut plugins)?;
            add_if_named(
                Arc::new(ReadDocument::new(&self.options.host)),
                &references,
                &mut plugins,
            );
            self.add_documents(&references, variables, &mut plugins).await?;
        }
        add_built_in_tools(&references, memory, &mut plugins);
        Ok((plugins, prompts))
    }

    /// See [`mcp::assume_tools`].
    pub(super) fn assume_mcp_tools(&self, plugins: &mut Plugins) -> Option<FileError> {
        let references = self.table.tool_references();
        let note = mcp::assume_tools(self.document, &self.table.mcp, &references, plugins)?;
        Some(self.file_set.locate(note))
    }

    /// Unless the file `needs_tools`, only the plugins that have a role are loaded, and no server is
    /// started.
    async fn load_sources(
        &self,
        variables: &mut Variables,
        needs_tools: bool,
    ) -> Result<(Plugins, Servers), Error> {
        let Self { options, file_set, document, table } = self;
        let request = PluginRequest {
            tables: &table.plugins,
            required: table
                .role_plugins()
                .filter(|name| !options.parts.contains_key(*name))
                .collect(),
            includes_all: needs_tools,
        };
        let ignores_folder =
            file_set.is_described(document.path()) && !options.description_has_plugins;
        let no_files = Files::Memory(Default::default());
        let files = if ignores_folder { &no_files } else { &file_set.files };
        if !options.is_for_replay() {
            pinned_plugins::restore(&options.host, files, document, table).await?;
        }
        let mut plugins = Plugins::load(request, options, files, document, variables).await?;
        let settings = mcp::check(&options.host, document, &table.mcp)?;
        let mut servers = Servers::new();
        if needs_tools && options.connects_to_mcp {
            servers = mcp::connect(&options.mcp, document, settings).await?;
            mcp::add_tools(document, &servers, &table.tool_references(), &mut plugins);
        }
        for (name, peer) in &table.a2a {
            plugins.catalog.add(name, peer.tools(name).map_err(|error| document.locate(&error))?);
        }
        plugins.catalog.add(PROGRAM_SOURCE, options.tools.iter().cloned());
        Ok((plugins, servers))
    }

    /// The `[code]` table is checked even if no agent runs code.
    async fn add_sandbox(
        &self,
        references: &[&str],
        skills: Option<&Skills>,
        plugins: &mut Plugins,
    ) -> Result<(), Error> {
        let Self { options, document, table, .. } = self;
        let mut sandbox_options =
            table.code.options(document).map_err(|error| document.locate(&error))?;
        if let Some(skills) = skills {
            sandbox_options = skills.mount_in(sandbox_options).map_err(|error| {
                let path = ConfigPath::top("code").key("mounts");
                document.locate(&TeamError::new(path, error.to_string()))
            })?;
        }
        // Plugins and MCP servers often have tools with these names, and theirs take priority.
        let mut names = [&[RUN_SHELL][..], &FILE_TOOLS].concat();
        names.retain(|name| !plugins.catalog.contains(name));
        names.push(RUN_CODE);
        names.retain(|name| references.contains(name));
        if !names.is_empty() {
            let tools = code::tools(&names, sandbox_options, options, document).await?;
            plugins.catalog.add(SANDBOX_SOURCE, tools);
        }
        Ok(())
    }

    /// Returns the skills, if an agent has the tool that loads them.
    fn add_skills(
        &self,
        references: &[&str],
        plugins: &mut Plugins,
    ) -> Result<Option<Skills>, Error> {
        let Some(table) = &self.table.skills else {
            self.refuse_without_table(LOAD_SKILL, "a [skills] table with a `path`", plugins)?;
            return Ok(None);
        };
        let skills = table.build(&self.options.host, self.document)?;
        for warning in skills.warnings() {
            let hint = "this skill is left out".to_owned();
            (self.options.on_warning)(&warning.clone().with_hint(hint));
        }
        Ok(add_if_named(Arc::new(skills.load_skill()), references, plugins).then_some(skills))
    }

    fn add_fetch_page(&self, references: &[&str], plugins: &mut Plugins) -> Result<(), Error> {
        let hosts = self.table.web.hosts().map_err(|error| self.document.locate(&error))?;
        // Making the tool reads the system's proxy settings, which other teams need not wait for.
        if references.contains(&FETCH_PAGE) {
            add_if_named(Arc::new(FetchPage::new(&self.options.host, &hosts)), references, plugins);
        }
        Ok(())
    }

    async fn add_documents(
        &self,
        references: &[&str],
        variables: &mut Variables,
        plugins: &mut Plugins,
    ) -> Result<(), Error> {
        let Self { options, file_set, document, table } = self;
        let Some(table) = &table.documents else {
            return self.refuse_without_table(
                SEARCH_DOCUMENTS,
                "a [documents] table with `paths`",
                plugins,
            );
        };
        let documents = table.build(&options.host, document, variables)?;
        let is_used = add_if_named(Arc::new(documents.search_documents()), references, plugins);
        // A team that is only inspected contacts no server, and an update may ask for embeddings.
        if is_used && options.connects_to_mcp {
            for warning in documents.update().await? {
                let warning = TeamError::new(ConfigPath::top("documents"), warning);
                (options.on_warning)(&file_set.locate(document.locate(&warning)));
            }
        }
        Ok(())
    }

    /// Fails if an agent names a built-in tool whose table is missing, and nothing else can be meant.
    fn refuse_without_table(
        &self,
        tool: &str,
        table: &str,
        plugins: &Plugins,
    ) -> Result<(), Error> {
        let has_other_source = plugins.catalog.contains(tool)
            || self.options.parts.contains_key(tool)
            || self.table.subagent_index(tool).is_some()
            || !self.table.mcp.is_empty();
        for (path, agent) in self.table.all_agents() {
            if !has_other_source && agent.tool_references().any(|name| name == tool) {
                let error = TeamError::new(path.key("tools"), format!("`{tool}` needs {table}"));
                return Err(self.document.locate(&error).into());
            }
        }
        Ok(())
    }
}

/// Adds the tools that a run stored, except for those of the plugins that have really been loaded.
fn add_replay_tools(origin: &Origin, file_name: &str, plugins: &mut Plugins) {
    let stored = origin.tools.get(file_name).into_iter().flatten();
    let missing: Vec<_> = stored.filter(|tool| !plugins.catalog.has_source(&tool.source)).collect();
    for tool in missing {
        plugins.catalog.add(&tool.source, [Arc::new(origin.replay_tool(tool)) as _]);
    }
}

/// Adds the named tools among those that need no table of their own.
fn add_built_in_tools(references: &[&str], memory: &Memory, plugins: &mut Plugins) {
    let built_in: [Arc<dyn Tool>; _] = [
        Arc::new(GetState),
        Arc::new(SetState),
        Arc::new(memory.remember()),
        Arc::new(memory.recall()),
        // By now, only a replay of a run that had no `run_code` can still lack it.
        Arc::new(ReplayTool::named(RUN_CODE)),
    ];
    for tool in built_in {
        add_if_named(tool, references, plugins);
    }
}

/// Adds a built-in tool if it is named, unless another source has a tool of that name. Returns
/// whether it did.
fn add_if_named(tool: Arc<dyn Tool>, references: &[&str], plugins: &mut Plugins) -> bool {
    let name = tool.spec().name();
    let is_wanted = references.contains(&name) && !plugins.catalog.contains(name);
    if is_wanted {
        plugins.catalog.add(BUILT_IN_SOURCE, [tool]);
    }
    is_wanted
}
