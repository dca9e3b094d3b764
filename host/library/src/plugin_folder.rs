//! Loads plugins, singly or by the folder. A broken plugin never keeps the others from loading.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};

use futures_util::{StreamExt as _, stream};

use crate::{
    catalog::Catalog,
    error::{Error, FileError},
    files::Files,
    host::Host,
    plugin::{Plugin, PluginOptions},
};

/// How many files are read and compiled at once.
const CONCURRENT_LOADS: usize = 4;

impl Host {
    /// Loads a `.wasm` or `.py` plugin, for a team that is built in code.
    ///
    /// # Errors
    ///
    /// If the file is not a plugin that this host can run.
    pub async fn plugin(
        &self,
        path: impl Into<PathBuf>,
        options: PluginOptions,
    ) -> Result<Plugin, Error> {
        Plugin::load(self, &Files::Disk, path.into(), options).await
    }

    /// Deletes the machine code of a component from the cache, as for a build that a newer one has
    /// replaced. A plugin that is loaded keeps working.
    ///
    /// # Errors
    ///
    /// If this machine cannot run WebAssembly.
    pub fn forget_component(&self, wasm: &[u8]) -> Result<(), Error> {
        self.runtime()?.forget_component(wasm);
        Ok(())
    }
}

pub(crate) struct PluginFolder {
    /// These are sorted by name.
    files: Vec<PluginFile>,
    pub(crate) loaded: BTreeMap<String, Plugin>,
    pub(crate) broken: Vec<BrokenPlugin>,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct PluginFile {
    /// The file's name without its extension.
    name: String,
    path: PathBuf,
}

pub(crate) struct BrokenPlugin {
    pub(crate) name: String,
    pub(crate) error: FileError,
}

impl PluginFolder {
    /// Finds the plugins in a folder, without loading any.
    pub(crate) fn list(source: &Files, folder: &Path) -> Result<Self, FileError> {
        let mut files: Vec<_> = source.list(folder)?.into_iter().filter_map(plugin_file).collect();
        files.sort();
        let mut broken = Vec::new();
        for pair in files.windows(2) {
            let PluginFile { name, path } = &pair[0];
            if *name == pair[1].name {
                let message = format!("{name}.wasm has the same name, so neither is loaded");
                let error = FileError::new(path, message);
                broken.push(BrokenPlugin { name: name.clone(), error });
            }
        }
        Ok(Self { files, loaded: BTreeMap::new(), broken })
    }

    /// Loads each plugin for whose name `options_for` returns options.
    pub(crate) async fn load(
        &mut self,
        host: &Host,
        source: &Files,
        options_for: impl Fn(&str) -> Option<PluginOptions>,
    ) -> Result<(), Error> {
        let mut loads = Vec::new();
        for PluginFile { name, path } in &self.files {
            if self.broken.iter().any(|broken| broken.name == *name) {
                continue;
            }
            let Some(options) = options_for(name) else { continue };
            let load = Plugin::load(host, source, path.clone(), options);
            loads.push(async move { (name.clone(), load.await) });
        }
        let mut results = stream::iter(loads).buffered(CONCURRENT_LOADS);
        while let Some((name, result)) = results.next().await {
            match result {
                Ok(plugin) => _ = self.loaded.insert(name, plugin),
                Err(Error::Invalid(error)) => self.broken.push(BrokenPlugin { name, error }),
                Err(error) => return Err(error),
            }
        }
        Ok(())
    }

    pub(crate) fn names(&self) -> impl Iterator<Item = &str> {
        self.files.iter().map(|file| file.name.as_str())
    }

    pub(crate) fn path(&self, name: &str) -> Option<&Path> {
        self.files.iter().find(|file| file.name == name).map(|file| file.path.as_path())
    }

    pub(crate) fn catalog(&self) -> Catalog {
        let mut catalog = Catalog::default();
        for (name, plugin) in &self.loaded {
            catalog.add(name, plugin.tools());
        }
        catalog
    }

    /// The errors of the broken plugins, followed by the warnings of the loaded ones.
    pub(crate) fn warnings(&self) -> Vec<FileError> {
        let errors = self.broken.iter().map(|broken| &broken.error);
        errors.chain(self.loaded.values().flat_map(Plugin::warnings)).cloned().collect()
    }
}

fn plugin_file(path: PathBuf) -> Option<PluginFile> {
    let (name, extension) = path.file_name()?.to_str()?.rsplit_once('.')?;
    // Editors and macOS leave hidden files that have a plugin's extension.
    if !matches!(extension, "wasm" | "py") || name.is_empty() || name.starts_with('.') {
        return None;
    }
    // Such a file is a module for the plugins to import.
    if extension == "py" && name.starts_with('_') {
        return None;
    }
    Some(PluginFile { name: name.into(), path })
}
