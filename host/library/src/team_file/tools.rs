//! Gathers the tools that one team file can name, from all their sources.

use std::sync::Arc;

use folkmoot_core::{
    builtin::{GetState, SetState},
    role::Tool,
};

use super::{
    code::{self, FILE_TOOLS, RUN_CODE, RUN_SHELL},
    document::Document,
    file_set::FileSet,
    mcp,
    options::LoadOptions,
    plugins::{PluginRequest, Plugins},
    team::TeamTable,
    variables::Variables,
};
use crate::{
    error::{Error, FileError},
    files::Files,
    memory::Memory,
    origin::{Origin, ReplayTool},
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
    /// Loads every plugin and server, whether or not an agent names its tools.
    pub(super) async fn load_all(&self, variables: &mut Variables) -> Result<Plugins, Error> {
        self.load_sources(variables, true).await
    }

    /// Loads what the file's agents need, including the built-in tools that they name.
    /// `file_name` is the file's key in [`Origin::tools`].
    pub(super) async fn load_named(
        &self,
        file_name: &str,
        variables: &mut Variables,
        memory: &Memory,
    ) -> Result<Plugins, Error> {
        let references = self.table.tool_references();
        let is_known = |name: &&str| *name == RUN_CODE || self.options.parts.contains_key(*name);
        let needs_tools = !references.iter().all(is_known);
        let mut plugins = self.load_sources(variables, needs_tools).await?;
        if let Some(origin) = &self.options.replayed {
            add_replay_tools(origin, file_name, &mut plugins);
        } else {
            for warning in plugins.warnings() {
                (self.options.on_warning)(&self.file_set.locate(warning));
            }
            self.add_sandbox(&references, &mut plugins).await?;
        }
        add_built_in_tools(&references, memory, &mut plugins);
        Ok(plugins)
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
    ) -> Result<Plugins, Error> {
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
        let mut plugins = Plugins::load(request, options, files, document, variables).await?;
        let servers = mcp::check(document, &table.mcp)?;
        if needs_tools && options.connects_to_mcp {
            mcp::connect(document, servers, &mut plugins).await?;
        }
        for (name, peer) in &table.a2a {
            plugins.catalog.add(name, peer.tools(name).map_err(|error| document.locate(&error))?);
        }
        plugins.catalog.add(PROGRAM_SOURCE, options.tools.iter().cloned());
        Ok(plugins)
    }

    /// The `[code]` table is checked even if no agent runs code.
    async fn add_sandbox(&self, references: &[&str], plugins: &mut Plugins) -> Result<(), Error> {
        let Self { options, document, table, .. } = self;
        // Plugins must be kept from the team's files too, so this is done with or without a sandbox.
        options.host.protected_files().add_team(document.path(), &document.parse()?);
        let sandbox_options =
            table.code.options(document).map_err(|error| document.locate(&error))?;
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
}

/// Adds the tools that a run stored, except for those of the plugins that have really been loaded.
fn add_replay_tools(origin: &Origin, file_name: &str, plugins: &mut Plugins) {
    let stored = origin.tools.get(file_name).into_iter().flatten();
    let missing: Vec<_> = stored.filter(|tool| !plugins.catalog.has_source(&tool.source)).collect();
    for tool in missing {
        plugins.catalog.add(&tool.source, [Arc::new(origin.replay_tool(tool)) as _]);
    }
}

/// Adds each built-in tool that is named, unless another source has a tool of that name.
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
        let name = tool.spec().name();
        if references.contains(&name) && !plugins.catalog.contains(name) {
            plugins.catalog.add(BUILT_IN_SOURCE, [tool]);
        }
    }
}
