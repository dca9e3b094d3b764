//! A folder of plugins. One that is broken never keeps the others from loading.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};

use futures_util::{StreamExt as _, stream};

use crate::{Error, FileError, Host, Plugin, PluginOptions, catalog::Catalog, files::Files};

/// How many files are read and compiled at once.
const AT_ONCE: usize = 4;

pub(crate) struct Folder {
    /// Each file, with its name less the extension, in order.
    files: Vec<(String, PathBuf)>,
    pub(crate) loaded: BTreeMap<String, Plugin>,
    pub(crate) broken: Vec<(String, FileError)>,
}

impl Folder {
    pub(crate) fn list(source: &Files, folder: &Path) -> Result<Self, FileError> {
        let named = source.list(folder)?.into_iter().filter_map(|path| {
            let (name, extension) = path.file_name()?.to_str()?.rsplit_once('.')?;
            // Hidden files are editors' and Finder's litter.
            let is_plugin =
                matches!(extension, "wasm" | "py") && !name.is_empty() && !name.starts_with('.');
            is_plugin.then(|| name.to_owned()).map(|name| (name, path))
        });
        let mut files: Vec<_> = named.collect();
        files.sort();
        let mut broken = Vec::new();
        for pair in files.windows(2).filter(|pair| pair[0].0 == pair[1].0) {
            let (name, path) = &pair[0];
            broken.push((
                name.clone(),
                FileError::new(
                    path,
                    format!("{name}.wasm has the same name, so neither is loaded"),
                ),
            ));
        }
        Ok(Self { files, loaded: BTreeMap::new(), broken })
    }

    pub(crate) fn names(&self) -> impl Iterator<Item = &str> {
        self.files.iter().map(|(name, _)| name.as_str())
    }

    pub(crate) fn path(&self, name: &str) -> Option<&Path> {
        self.files.iter().find(|(known, _)| known == name).map(|(_, path)| &**path)
    }

    /// Loads each file for which there are options.
    pub(crate) async fn load(
        &mut self,
        host: &Host,
        source: &Files,
        options: impl Fn(&str) -> Option<PluginOptions>,
    ) -> Result<(), Error> {
        let sound = self
            .files
            .iter()
            .filter(|(name, _)| self.broken.iter().all(|(broken, _)| broken != name));
        let wanted = sound.filter_map(|(name, path)| {
            let loading = Plugin::load(host, source, path.clone(), options(name)?);
            Some(async move { (name.clone(), loading.await) })
        });
        let mut results = stream::iter(wanted.collect::<Vec<_>>()).buffered(AT_ONCE);
        while let Some((name, result)) = results.next().await {
            match result {
                Ok(plugin) => _ = self.loaded.insert(name, plugin),
                Err(Error::Invalid(problem)) => self.broken.push((name, problem)),
                Err(error) => return Err(error),
            }
        }
        Ok(())
    }

    pub(crate) fn catalog(&self) -> Catalog {
        let mut catalog = Catalog::default();
        self.loaded.iter().for_each(|(name, plugin)| catalog.add(name, plugin.tools()));
        catalog
    }

    pub(crate) fn problems(&self) -> Vec<FileError> {
        self.broken
            .iter()
            .map(|(_, problem)| problem)
            .chain(self.loaded.values().flat_map(Plugin::warnings))
            .cloned()
            .collect()
    }
}
