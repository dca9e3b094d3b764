//! Saves Python's memory with a slow library imported, for the scripts that import it.
//!
//! These libraries are not in the image, where they would take every script's memory. Each is a
//! snapshot over the image, which is made when a script first needs it. Only Folkmoot's own code runs
//! for that, so no script can leave anything in it.

use std::{
    fs,
    path::{Path, PathBuf},
    sync::Arc,
};

use folkmoot_wasm::{MemoryImage, MemorySnapshot, Mount};
use wasmtime::Result;

use super::{artifacts::CACHE_FOLDER, run_setup_script};
use crate::process::{Programs, SavedState};

/// Each name in `guest/_sandbox/libraries.py`, with the packages that import it. A script gets the
/// first that it needs.
const LIBRARIES: [(&str, &[&str]); 3] = [
    ("sklearn", &["sklearn"]),
    ("scipy", &["scipy", "seaborn", "statsmodels"]),
    ("sympy", &["sympy"]),
];
const MANIFEST: &str = "manifest.json";

/// Makes and finds the snapshots of one image.
pub(crate) struct Libraries {
    programs: Arc<Programs>,
    image: Arc<MemoryImage>,
    mounts: Vec<Mount>,
}

/// A snapshot in the cache.
pub(crate) struct Preloaded {
    pub(crate) folder: PathBuf,
    pub(crate) memory: MemorySnapshot,
}

impl Libraries {
    pub(super) fn new(
        programs: Arc<Programs>,
        image: Arc<MemoryImage>,
        mounts: Vec<Mount>,
    ) -> Self {
        Self { programs, image, mounts }
    }

    /// Returns the snapshot that this code should start from, if there is one that fits in
    /// `memory_limit`. This blocks for seconds the first time.
    pub(crate) fn for_code(&self, code: &str, memory_limit: u64) -> Option<Preloaded> {
        // If the cache cannot be written, or is damaged, the script imports the library itself.
        let preloaded = self.get(needed_by(code)?).ok()?;
        // A small limit is left to the script, which may import much less than the snapshot has.
        (2 * preloaded.memory.memory_size() <= memory_limit).then_some(preloaded)
    }

    fn get(&self, library: &str) -> Result<Preloaded> {
        let name = format!("{CACHE_FOLDER}/libraries/{:.32}-{library}", self.image.hash());
        let cache = self.programs.runtime.cache();
        let folder = cache.folder(name, |folder| self.make(library, folder))?;
        let memory: MemorySnapshot = serde_json::from_slice(&fs::read(folder.join(MANIFEST))?)?;
        memory.check(&folder)?;
        Ok(Preloaded { folder, memory })
    }

    fn make(&self, library: &str, folder: &Path) -> Result<()> {
        let workspace = tempfile::tempdir()?;
        let source = format!("__import__('_sandbox').libraries.preload('{library}')");
        let image = Some(Arc::clone(&self.image));
        let mut script =
            run_setup_script(&self.programs, image, &self.mounts, workspace.path(), &source)?;
        let memory = script.memory_for_any_job()?;
        let snapshot =
            MemorySnapshot::empty(&self.image).save(folder, &self.image, memory, u64::MAX)?;
        Ok(fs::write(folder.join(MANIFEST), serde_json::to_vec(&snapshot)?)?)
    }
}

impl Preloaded {
    pub(crate) fn state(&self) -> SavedState<'_> {
        SavedState { folder: &self.folder, memory: &self.memory, files: &[] }
    }
}

/// A wrong guess costs only some memory, or the time of an ordinary import.
fn needed_by(code: &str) -> Option<&'static str> {
    let statements = code.split(['\n', ';']).map(str::trim_start);
    let mut imported = Vec::new();
    for statement in statements {
        let modules = statement.strip_prefix("import ").or(statement.strip_prefix("from "));
        let paths = modules.unwrap_or_default().split(',');
        imported.extend(paths.filter_map(|path| path.trim().split(['.', ' ']).next()));
    }
    let is_imported = |packages: &[&str]| packages.iter().any(|name| imported.contains(name));
    LIBRARIES.into_iter().find(|(_, packages)| is_imported(packages)).map(|(name, _)| name)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_library_is_found_in_any_form_of_import() {
        assert_eq!(needed_by("import os, scipy.stats as st\r\n"), Some("scipy"));
        assert_eq!(needed_by("x = 1; import sympy"), Some("sympy"));
        assert_eq!(
            needed_by("import scipy\ndef f():\n  from sklearn.svm import SVC"),
            Some("sklearn")
        );
        assert_eq!(needed_by("import my_scipy\n# import sympy\nprint('sklearn')"), None);
    }
}
