//! The `plugins/` folder beside a team file, and the `[plugins]` tables.

use std::collections::BTreeMap;

use folkmoot_core::{Place, text::quoted};

use super::{document::Document, schema, variables::Variables};
use crate::{Error, Host, Mistake, Plugin, Problem, catalog::Catalog, folder::Folder};

/// The plugins that a team needs, and the tools that it may name.
pub(super) struct Plugins {
    folder: Folder,
    pub(super) catalog: Catalog,
    /// From sources other than the folder.
    pub(super) warnings: Vec<Problem>,
}

impl Plugins {
    /// Any file may hold a tool, so with `all` every one is loaded, and otherwise only those named.
    pub(super) async fn load(
        host: &Host,
        document: &Document<'_>,
        file: &schema::File,
        variables: &mut Variables,
        all: bool,
    ) -> Result<Self, Error> {
        let mut folder = Folder::list(&document.beside("plugins"))?;
        if let Some(stray) =
            file.plugins.keys().find(|name| folder.names().all(|known| known != *name))
        {
            return Err(document
                .problem(&missing(&folder, stray, Place::top("plugins").key(stray)))
                .into());
        }
        let selector = file.selector.as_ref().and_then(|selector| selector.plugin.as_deref());
        let named: Vec<_> = file
            .agents
            .iter()
            .filter_map(|agent| agent.plugin.as_deref())
            .chain(selector)
            .chain(file.hooks.iter().map(String::as_str))
            .collect();
        let mut tables = BTreeMap::new();
        for (name, table) in &file.plugins {
            tables.insert(name.as_str(), table.options(name, document, variables)?);
        }
        let options = |name: &str| {
            (all || named.contains(&name)).then(|| tables.get(name).cloned().unwrap_or_default())
        };
        folder.load(host, options).await?;
        if let Some((_, problem)) =
            folder.broken.iter().find(|(name, _)| named.contains(&name.as_str()))
        {
            return Err(problem.clone().into());
        }
        Ok(Self { catalog: folder.catalog(), folder, warnings: Vec::new() })
    }

    pub(super) fn problems(&self) -> Vec<Problem> {
        [self.folder.problems(), self.warnings.clone()].concat()
    }

    /// The plugin that `place` names, in one of its roles.
    pub(super) fn role<T>(
        &self,
        name: &str,
        place: Place,
        role: &str,
        cast: fn(&Plugin) -> Option<T>,
    ) -> Result<T, Mistake> {
        let plugin = self
            .folder
            .loaded
            .get(name)
            .ok_or_else(|| missing(&self.folder, name, place.clone()))?;
        cast(plugin).ok_or_else(|| {
            Mistake::new(
                place,
                format!("the plugin `{name}` does not export folkmoot:plugin/{role}@1"),
            )
            .or_hint("`folkmoot plugin inspect FILE` shows its roles")
        })
    }

    pub(super) fn tools(
        &self,
        name: &str,
        place: Place,
    ) -> Result<Vec<std::sync::Arc<dyn crate::Tool>>, Mistake> {
        self.catalog.find(name, place).map_err(|mistake| match &self.folder.broken[..] {
            [] => mistake
                .or_hint("put the .wasm or .py file that has it in plugins/, beside this file"),
            broken => mistake.or_hint(format!(
                "it may be in {}, which did not load",
                quoted(broken.iter().map(|(name, _)| name))
            )),
        })
    }

    /// By name, so that a resumed run can tell which has changed.
    pub(super) fn hashes(&self) -> BTreeMap<&str, String> {
        self.folder
            .loaded
            .iter()
            .map(|(name, plugin)| (name.as_str(), plugin.hash.clone()))
            .collect()
    }
}

fn missing(folder: &Folder, name: &str, place: Place) -> Mistake {
    Mistake::unknown(place, "plugin", name, folder.names())
        .or_hint(format!("put {name}.wasm in plugins/, beside this file"))
}
