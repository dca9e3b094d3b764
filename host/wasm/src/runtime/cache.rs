//! Keeps compiled code on disk, so that each component is compiled once.

use std::{
    fs,
    hash::{DefaultHasher, Hash as _, Hasher as _},
    io::{self, Write as _},
    path::{Path, PathBuf},
};

use wasmtime::{Engine, component::Component};

use crate::raw;

/// A folder of compiled components, named by the hash of their source.
pub(crate) struct Cache {
    folder: PathBuf,
}

impl Cache {
    /// Each version and configuration of the engine gets a folder of its own under `root`.
    pub(crate) fn new(engine: &Engine, root: PathBuf) -> Self {
        let mut hasher = DefaultHasher::new();
        engine.precompile_compatibility_hash().hash(&mut hasher);
        Self { folder: root.join("compiled").join(format!("{:016x}", hasher.finish())) }
    }

    /// The component, compiled now if the cache has no sound copy.
    pub(crate) fn component(
        &self,
        engine: &Engine,
        wasm: &[u8],
        hash: &blake3::Hash,
    ) -> wasmtime::Result<Component> {
        let path = self.folder.join(format!("{hash}.cwasm"));
        if let Ok(component) = raw::load_component(engine, &path) {
            return Ok(component);
        }
        let component = Component::from_binary(engine, wasm)?;
        if let Err(error) = self.write(&path, &component.serialize()?) {
            tracing::warn!(%error, path = %path.display(), "compiled code was not cached");
        }
        Ok(component)
    }

    /// The file appears whole or not at all, and is never changed in place.
    fn write(&self, path: &Path, bytes: &[u8]) -> io::Result<()> {
        fs::create_dir_all(&self.folder)?;
        let mut file = tempfile::NamedTempFile::new_in(&self.folder)?;
        file.write_all(bytes)?;
        file.as_file().sync_all()?;
        file.persist(path)?;
        Ok(())
    }
}
