//! A plugin, as embedders see it.

use std::{path::PathBuf, sync::Arc, time::Duration};

use crate::{Agent, Error, Host, Problem, Selector, Tool};

/// A loaded WebAssembly plugin. Each call of it gets a fresh instance, with nothing granted.
#[derive(Clone)]
pub struct Plugin {
    component: folkmoot_wasm::Plugin,
    tools: Vec<Arc<dyn Tool>>,
}

impl Plugin {
    pub(crate) async fn load(
        host: &Host,
        path: PathBuf,
        limits: PluginLimits,
    ) -> Result<Self, Error> {
        let (runtime, file) = (host.runtime()?, path.clone());
        let compile = tokio::task::spawn_blocking(move || {
            let name = file.file_stem().unwrap_or_default().to_string_lossy();
            folkmoot_wasm::Plugin::load(&runtime, &name, &file, limits.0)
        });
        let component = compile.await.map_err(|panic| Problem::new(&path, panic))?;
        let component = component.map_err(|error| Problem::new(&path, error))?;
        let tools = component.tools().await.map_err(|error| Problem::new(&path, error))?;
        Ok(Self { component, tools })
    }

    /// Its file's name, without `.wasm`.
    pub fn name(&self) -> &str {
        self.component.name()
    }

    pub(crate) fn hash(&self) -> String {
        self.component.hash()
    }

    /// Its tools.
    pub fn tools(&self) -> impl Iterator<Item = Arc<dyn Tool>> {
        self.tools.iter().cloned()
    }

    /// The plugin as a selector, if it is one.
    pub fn selector(&self) -> Option<impl Selector + use<>> {
        self.component.selector()
    }

    /// The plugin as an agent, if it is one.
    pub fn agent(&self) -> Option<impl Agent + use<>> {
        self.component.agent()
    }
}

/// What one call of a plugin may use.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct PluginLimits(pub(crate) folkmoot_wasm::Limits);

impl PluginLimits {
    /// About one unit for each instruction. The default is 20 billion.
    pub fn fuel(mut self, fuel: u64) -> Self {
        self.0.fuel = fuel;
        self
    }

    /// Bytes of memory. The default is 256 MiB.
    pub fn memory(mut self, bytes: u64) -> Self {
        self.0.memory = bytes;
        self
    }

    /// Its own time, without that of its model and tools. The default is 30 seconds.
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.0.timeout = timeout;
        self
    }

    /// How often an agent may ask its model or call a tool in one turn. The default is 100.
    pub fn max_calls(mut self, calls: u32) -> Self {
        self.0.max_calls = calls;
        self
    }
}
