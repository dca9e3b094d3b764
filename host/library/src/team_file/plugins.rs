//! The `plugins/` folder beside a team file.

use std::{collections::BTreeMap, fs, io, path::Path, sync::Arc};

use folkmoot_core::{Place, text::quoted};

use super::{TeamFile, document::Document, schema, values::Maybe as _};
use crate::{Error, Mistake, Plugin, PluginLimits, Problem, Tool};

/// The plugins that a team needs, and the tools that it may name.
pub(super) struct Plugins {
    /// Every file's name. Those that are not needed are not loaded.
    names: Vec<String>,
    loaded: BTreeMap<String, Plugin>,
    broken: Vec<String>,
    /// Each with where it comes from.
    tools: Vec<(String, Arc<dyn Tool>)>,
}

impl Plugins {
    pub(super) async fn load(
        loader: &TeamFile,
        document: &Document<'_>,
        file: &schema::File,
    ) -> Result<Self, Error> {
        let folder = document.beside("plugins");
        let names = list(&folder).map_err(|error| Problem::new(&folder, error))?;
        let tools =
            loader.tools.iter().map(|tool| ("the program".into(), Arc::clone(tool))).collect();
        let mut plugins = Self { names, loaded: BTreeMap::new(), broken: Vec::new(), tools };
        if let Some(stray) = file.plugins.keys().find(|name| !plugins.names.contains(name)) {
            return Err(document
                .problem(&plugins.missing(stray, Place::top("plugins").key(stray)))
                .into());
        }

        let selector = file.selector.as_ref().and_then(|selector| selector.plugin.as_ref());
        let named: Vec<_> =
            file.agents.iter().filter_map(|agent| agent.plugin.as_ref()).chain(selector).collect();
        // Any file may hold a tool, so one tool that is named means that all are read.
        let uses_tools = file
            .agents
            .iter()
            .any(|agent| agent.tools.iter().any(|tool| tool != super::code::TOOL));
        for name in plugins.names.iter().filter(|name| uses_tools || named.contains(name)) {
            let limits = file.plugins.get(name).map(limits).unwrap_or_default();
            match loader.host.plugin(folder.join(format!("{name}.wasm")), limits).await {
                Ok(plugin) => {
                    plugins.tools.extend(plugin.tools().map(|tool| (format!("{name}.wasm"), tool)));
                    plugins.loaded.insert(name.clone(), plugin);
                }
                Err(Error::Invalid(problem)) if !named.contains(&name) => {
                    (loader.on_warning)(&problem);
                    plugins.broken.push(format!("{name}.wasm"));
                }
                Err(error) => return Err(error),
            }
        }
        Ok(plugins)
    }

    pub(super) fn add_tool(&mut self, source: &str, tool: Arc<dyn Tool>) {
        self.tools.push((source.into(), tool));
    }

    /// The plugin that `place` names, in one of its roles.
    pub(super) fn role<T>(
        &self,
        name: &str,
        place: &Place,
        role: &str,
        cast: fn(&Plugin) -> Option<T>,
    ) -> Result<T, Mistake> {
        let plugin =
            self.loaded.get(name).ok_or_else(|| self.missing(name, place.key("plugin")))?;
        cast(plugin).ok_or_else(|| {
            Mistake::new(
                place.key("plugin"),
                format!("the plugin `{name}` does not export folkmoot:plugin/{role}@1"),
            )
            .or_hint(format!("in Rust, mark a function with #[{role}]"))
        })
    }

    pub(super) fn tool(&self, name: &str, place: Place) -> Result<Arc<dyn Tool>, Mistake> {
        let found: Vec<_> =
            self.tools.iter().filter(|(_, tool)| tool.spec().name() == name).collect();
        match found[..] {
            [(_, tool)] => Ok(Arc::clone(tool)),
            [] if !self.broken.is_empty() => {
                Err(Mistake::new(place, format!("there is no tool `{name}`"))
                    .or_hint(format!("it may be in {}, which did not load", quoted(&self.broken))))
            }
            [] => Err(Mistake::unknown(
                place,
                "tool",
                name,
                self.tools.iter().map(|(_, tool)| tool.spec().name()),
            )
            .or_hint("put the .wasm file that has it in plugins/, beside this file")),
            _ => {
                let sources = quoted(found.iter().map(|(source, _)| source));
                Err(Mistake::new(place, format!("the tool `{name}` is in each of {sources}"))
                    .or_hint("keep only one"))
            }
        }
    }

    /// By name, so that a resumed run can tell which has changed.
    pub(super) fn hashes(&self) -> BTreeMap<&str, String> {
        self.loaded.iter().map(|(name, plugin)| (name.as_str(), plugin.component.hash())).collect()
    }

    fn missing(&self, name: &str, place: Place) -> Mistake {
        Mistake::unknown(place, "plugin", name, self.names.iter().map(String::as_str))
            .or_hint(format!("put {name}.wasm in plugins/, beside this file"))
    }
}

/// The names of a folder's `.wasm` files, in order. Hidden ones are editors' and Finder's litter.
fn list(folder: &Path) -> io::Result<Vec<String>> {
    let mut names = Vec::new();
    if folder.is_dir() {
        for entry in fs::read_dir(folder)? {
            let file = entry?.file_name();
            let name = file.to_str().and_then(|file| file.strip_suffix(".wasm"));
            names.extend(
                name.filter(|name| !name.is_empty() && !name.starts_with('.')).map(String::from),
            );
        }
    }
    names.sort();
    Ok(names)
}

fn limits(table: &schema::Plugin) -> PluginLimits {
    PluginLimits::default()
        .maybe(table.fuel, PluginLimits::fuel)
        .maybe(table.memory.map(|size| size.0), PluginLimits::memory)
        .maybe(table.timeout.map(|span| span.0), PluginLimits::timeout)
        .maybe(table.max_calls, PluginLimits::max_calls)
}
