//! The `plugins/` folder beside a team file, and the `[plugins]` tables.

use std::{collections::BTreeMap, path::Path};

use folkmoot_core::types::{ConfigPath, text::quoted};

use super::{TeamFile, document::Document, schema, variables::Variables};
use crate::{Error, FileError, Plugin, TeamError, catalog::Catalog, files::Files, folder::Folder};

/// The plugins that a team needs, and the tools that it may name.
pub(super) struct Plugins {
    folder: Folder,
    pub(super) catalog: Catalog,
    /// From sources other than the folder.
    pub(super) warnings: Vec<FileError>,
    /// The tools that are taken to be those of MCP servers which were not asked.
    pub(super) assumed: Vec<String>,
}

impl Plugins {
    /// Any file may hold a tool, so with `all` every one is loaded, and otherwise only those named.
    pub(super) async fn load(
        TeamFile { host, recorded, .. }: &TeamFile,
        files: &Files,
        document: &Document<'_>,
        file: &schema::File,
        variables: &mut Variables,
        all: bool,
    ) -> Result<Self, Error> {
        let (mut folder, is_live) =
            (Folder::list(files, &document.beside("plugins"))?, recorded.is_none());
        if let Some(stray) = file.plugins.keys().find(|name| is_live && folder.path(name).is_none())
        {
            return Err(document
                .problem(&missing(&folder, stray, ConfigPath::top("plugins").key(stray)))
                .into());
        }
        let named: Vec<_> =
            file.players().into_iter().chain(file.hooks.iter().map(String::as_str)).collect();
        let mut tables = BTreeMap::new();
        for (name, table) in &file.plugins {
            let options = table.options(name, document, variables)?;
            tables.insert(
                name.as_str(),
                if is_live { table.grant(options, name, document)? } else { options },
            );
        }
        let options = |name: &str| {
            (all || named.contains(&name)).then(|| tables.get(name).cloned().unwrap_or_default())
        };
        folder.load(host, files, options).await?;
        if let Some((_, problem)) =
            folder.broken.iter().find(|(name, _)| named.contains(&name.as_str()))
        {
            return Err(problem.clone().into());
        }
        Ok(Self { catalog: folder.catalog(), folder, warnings: Vec::new(), assumed: Vec::new() })
    }

    pub(super) fn problems(&self) -> Vec<FileError> {
        [self.folder.problems(), self.warnings.clone()].concat()
    }

    /// The plugin that `place` names, in one of its roles.
    pub(super) fn role<T>(
        &self,
        name: &str,
        place: ConfigPath,
        role: &str,
        cast: fn(&Plugin) -> Option<T>,
    ) -> Result<T, TeamError> {
        let plugin = self
            .folder
            .loaded
            .get(name)
            .ok_or_else(|| missing(&self.folder, name, place.clone()))?;
        cast(plugin).ok_or_else(|| {
            TeamError::new(
                place,
                format!("the plugin `{name}` does not export folkmoot:plugin/{role}@1"),
            )
            .or_hint("`folkmoot plugin inspect FILE` shows its roles")
        })
    }

    pub(super) fn tools(
        &self,
        name: &str,
        place: ConfigPath,
    ) -> Result<Vec<std::sync::Arc<dyn crate::Tool>>, TeamError> {
        self.catalog.find(name, place).map_err(|mistake| match &self.folder.broken[..] {
            [] => mistake
                .or_hint("put the .wasm or .py file that has it in plugins/, beside this file"),
            broken => mistake.or_hint(format!(
                "it may be in {}, which did not load",
                quoted(broken.iter().map(|(name, _)| name))
            )),
        })
    }

    /// The hash of each that the file uses, so that a resumed run can tell which has changed.
    pub(super) fn parts(&self, file: &schema::File) -> BTreeMap<String, String> {
        let sources = file
            .tools()
            .into_iter()
            .flat_map(|tool| self.catalog.matching(tool))
            .map(|(source, _)| source);
        let used = sources.chain(&file.hooks).map(String::as_str).chain(file.players());
        used.filter_map(|name| {
            Some((format!("the plugin `{name}`"), self.folder.loaded.get(name)?.hash.clone()))
        })
        .collect()
    }

    pub(super) fn paths(&self, names: Vec<&str>) -> impl Iterator<Item = &Path> {
        names.into_iter().filter_map(|name| self.folder.path(name))
    }
}

fn missing(folder: &Folder, name: &str, place: ConfigPath) -> TeamError {
    TeamError::unknown(place, "plugin", name, folder.names())
        .or_hint(format!("put {name}.wasm in plugins/, beside this file"))
}
