//! The modules beside a `.py` plugin, which it may import.

use std::collections::BTreeMap;

use serde::Serialize;

/// Python modules, by their dotted names.
pub type Modules = BTreeMap<String, PythonModule>;

/// A Python module or package.
#[derive(Clone, Debug, Serialize)]
pub struct PythonModule {
    /// Its file, relative to the plugin's folder. Tracebacks show this.
    pub file: String,
    /// Its code. A package that has no `__init__.py` has none.
    pub source: String,
    /// Whether other modules can be inside it.
    pub is_package: bool,
}

/// Supplies the modules that a plugin asks for.
pub trait ModuleSource: Sync {
    /// Returns the module with this dotted name, if there is one. The name comes from the guest, so
    /// it may be anything.
    ///
    /// # Errors
    ///
    /// If the module's file cannot be read. The guest raises the message as an `ImportError`.
    fn find(&self, name: &str) -> Result<Option<PythonModule>, String>;
}

impl ModuleSource for Modules {
    fn find(&self, name: &str) -> Result<Option<PythonModule>, String> {
        Ok(self.get(name).cloned())
    }
}
