//! The `plugins/` folder beside a team file.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
    sync::Arc,
};

use folkmoot_core::{
    model::{Model, View},
    role::{Agent, Condition, Hook, Selector, Tool},
    types::{ConfigPath, TeamError, text::quoted},
};

use super::{
    document::Document,
    options::LoadOptions,
    parts::{Part, Parts, SelectorWithModel},
    plugin::PluginTable,
    variables::Variables,
};
use crate::{
    catalog::Catalog,
    error::{Error, FileError},
    files::Files,
    plugin::{Plugin, is_python},
    plugin_folder::PluginFolder,
};

/// The plugins of one team file, and every tool that the file may name.
pub(super) struct Plugins {
    folder: PluginFolder,
    /// These take priority over plugins and tools of the same names.
    parts: Parts,
    /// This starts with the plugins' tools, and those of other sources are added later.
    pub(super) catalog: Catalog,
    pub(super) mcp_warnings: Vec<FileError>,
    /// The references that are assumed to be to the tools of MCP servers which were not started.
    pub(super) assumed_tools: Vec<String>,
}

/// Which plugins to load.
pub(super) struct PluginRequest<'a> {
    /// The `[plugins]` tables.
    pub(super) tables: &'a BTreeMap<String, PluginTable>,
    /// The plugins that have a role in the team. It is an error if one of these is broken.
    pub(super) required: Vec<&'a str>,
    /// Whether to load all the others too. Any plugin may hold a tool that the team names.
    pub(super) includes_all: bool,
}

impl Plugins {
    pub(super) async fn load(
        request: PluginRequest<'_>,
        options: &LoadOptions,
        files: &Files,
        document: &Document<'_>,
        variables: &mut Variables,
    ) -> Result<Self, Error> {
        let PluginRequest { tables, required, includes_all } = request;
        let mut folder = PluginFolder::list(files, &document.resolve("plugins"))?;
        // A replay has only the agent and selector plugins, and grants them nothing.
        let is_live = !options.is_for_replay();
        if is_live && let Some(name) = tables.keys().find(|name| folder.path(name).is_none()) {
            let error = no_such_plugin(&folder, name, ConfigPath::top("plugins").key(name));
            return Err(document.locate(&error).into());
        }
        let mut options_by_name = BTreeMap::new();
        for (name, table) in tables {
            let mut plugin_options = table.options(name, document, variables)?;
            if is_live {
                plugin_options = table.add_grants(plugin_options, name, document)?;
            }
            options_by_name.insert(name.as_str(), plugin_options);
        }
        let options_for = |name: &str| {
            if !includes_all && !required.contains(&name) {
                return None;
            }
            Some(options_by_name.get(name).cloned().unwrap_or_default())
        };
        folder.load(&options.host, files, options_for).await?;
        if let Some(broken) = folder.broken.iter().find(|broken| required.contains(&&*broken.name))
        {
            return Err(broken.error.clone().into());
        }
        Ok(Self {
            catalog: folder.catalog(),
            folder,
            parts: options.parts.clone(),
            mcp_warnings: Vec::new(),
            assumed_tools: Vec::new(),
        })
    }

    pub(super) fn warnings(&self) -> Vec<FileError> {
        [self.folder.warnings(), self.mcp_warnings.clone()].concat()
    }

    pub(super) fn agent(
        &self,
        name: &str,
        named_at: ConfigPath,
    ) -> Result<Arc<dyn Agent>, TeamError> {
        match self.parts.get(name) {
            Some(Part::Agent(agent)) => Ok(Arc::clone(agent)),
            _ => Ok(Arc::new(self.role(name, named_at, "agent", Plugin::agent)?)),
        }
    }

    pub(super) fn hook(
        &self,
        name: &str,
        named_at: ConfigPath,
    ) -> Result<Arc<dyn Hook>, TeamError> {
        match self.parts.get(name) {
            Some(Part::Hook(hook)) => Ok(Arc::clone(hook)),
            _ => Ok(Arc::new(self.role(name, named_at, "hook", Plugin::hook)?)),
        }
    }

    /// `model` is the one that the selector may ask, with its view of the chat.
    pub(super) fn selector(
        &self,
        name: &str,
        named_at: ConfigPath,
        model: Option<(Arc<dyn Model>, View)>,
    ) -> Result<Arc<dyn Selector>, TeamError> {
        Ok(match (self.parts.get(name).cloned(), model) {
            (Some(Part::Selector(selector)), Some((model, view))) => {
                Arc::new(SelectorWithModel { selector, model, view })
            }
            (Some(Part::Selector(selector)), None) => selector,
            (_, Some((model, view))) => {
                let with_model = |plugin: &Plugin| plugin.selector_with_model(model, view);
                Arc::new(self.role(name, named_at, "selector", with_model)?)
            }
            (_, None) => Arc::new(self.role(name, named_at, "selector", Plugin::selector)?),
        })
    }

    pub(super) fn condition(
        &self,
        name: &str,
        named_at: ConfigPath,
    ) -> Result<Arc<dyn Condition>, TeamError> {
        match self.parts.get(name) {
            Some(Part::Condition(condition)) => Ok(Arc::clone(condition)),
            _ => Err(TeamError::new(named_at, format!("there is no condition `{name}`"))
                .or_hint("only a program that embeds Folkmoot can supply one")),
        }
    }

    /// Returns a plugin in one of its roles. `named_at` is the key that names the plugin, and
    /// `in_role` returns `None` if the plugin does not have that role.
    fn role<T>(
        &self,
        name: &str,
        named_at: ConfigPath,
        role: &str,
        in_role: impl FnOnce(&Plugin) -> Option<T>,
    ) -> Result<T, TeamError> {
        let Some(plugin) = self.folder.loaded.get(name) else {
            return Err(no_such_plugin(&self.folder, name, named_at));
        };
        in_role(plugin).ok_or_else(|| {
            let message = if self.folder.path(name).is_some_and(is_python) {
                format!("the plugin `{name}` has no function with @{role}")
            } else {
                format!("the plugin `{name}` does not export folkmoot:plugin/{role}@1")
            };
            TeamError::new(named_at, message)
                .or_hint("`folkmoot plugin inspect FILE` shows its roles")
        })
    }

    pub(super) fn selector_can_ask_model(&self, name: &str) -> bool {
        self.parts.contains_key(name)
            || self.folder.loaded.get(name).is_some_and(Plugin::selector_can_ask_model)
    }

    /// Returns the tools that `NAME`, `SOURCE/NAME` or `SOURCE/*` stands for.
    pub(super) fn tools(
        &self,
        reference: &str,
        named_at: ConfigPath,
    ) -> Result<Vec<Arc<dyn Tool>>, TeamError> {
        if let Some(Part::Tool(tool)) = self.parts.get(reference) {
            return Ok(vec![Arc::clone(tool)]);
        }
        self.catalog.find(reference, named_at).map_err(|error| {
            if self.folder.broken.is_empty() {
                return error.or_hint(
                    "put the .wasm or .py file that has it in plugins/, beside this file",
                );
            }
            let names = quoted(self.folder.broken.iter().map(|broken| &broken.name));
            error.or_hint(format!("it may be in {names}, which did not load"))
        })
    }

    /// Returns the hash of each plugin that has one of these tools or roles, so that a resumed run
    /// can say which has changed. Runs store the map's keys, so those must never change.
    pub(super) fn hashes<'a>(
        &self,
        tool_references: &[&str],
        role_plugins: impl Iterator<Item = &'a str>,
    ) -> BTreeMap<String, String> {
        let mut used: Vec<&str> = role_plugins.collect();
        for reference in tool_references {
            used.extend(self.catalog.matching(reference).map(|entry| entry.source.as_str()));
        }
        let plugins = self.folder.loaded.iter().filter(|(name, _)| used.contains(&name.as_str()));
        plugins
            .map(|(name, plugin)| (format!("the plugin `{name}`"), plugin.hash.clone()))
            .collect()
    }

    /// The files that `.py` plugins import from beside them.
    pub(super) fn imported_files(&self) -> impl Iterator<Item = PathBuf> {
        self.folder.loaded.values().flat_map(|plugin| plugin.imported_files.clone())
    }

    /// A plugin's own file, and the files of the modules that it imports from beside it.
    pub(super) fn files(&self, name: &str) -> impl Iterator<Item = &Path> {
        let imported = self.folder.loaded.get(name).into_iter().flat_map(|it| &it.imported_files);
        let modules = imported.filter(|path| is_python(path)).map(PathBuf::as_path);
        self.folder.path(name).into_iter().chain(modules)
    }
}

fn no_such_plugin(folder: &PluginFolder, name: &str, named_at: ConfigPath) -> TeamError {
    TeamError::unknown(named_at, "plugin", name, folder.names())
        .or_hint(format!("put {name}.wasm or {name}.py in plugins/, beside this file"))
}
