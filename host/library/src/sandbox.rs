//! The Python sandbox, as embedders see it.

use std::{num::NonZeroUsize, path::PathBuf, time::Duration};

pub(crate) use folkmoot_wasm::sandbox::PrepareError;
use folkmoot_wasm::sandbox::{Mount, Settings, Source};
pub use folkmoot_wasm::sandbox::{Preparation, Sandbox};

use crate::Error;

/// What code may have and use. By default it has its workspace and nothing else.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct SandboxOptions {
    pub(crate) settings: Settings,
    pub(crate) source: Source,
}

impl SandboxOptions {
    /// Adds a pure-Python package and its dependencies, such as `python-pptx` or `rich>=13`.
    ///
    /// # Errors
    ///
    /// If that is not a name with optional extras and versions.
    pub fn package(mut self, requirement: &str) -> Result<Self, Error> {
        self.settings.packages.push(requirement.parse().map_err(Error::Usage)?);
        Ok(self)
    }

    /// Lets code read `folder`, at an absolute path such as `/data`.
    ///
    /// # Errors
    ///
    /// If there is no such folder, or the path is the sandbox's own.
    pub fn mount(mut self, at: &str, folder: impl Into<PathBuf>) -> Result<Self, Error> {
        self.settings.grants.mounts.push(Mount::new(at, folder.into()).map_err(Error::Usage)?);
        Ok(self)
    }

    /// Lets code fetch from a host: `api.example.com`, `*.example.com`, or either with a port.
    ///
    /// # Errors
    ///
    /// If that is not a host.
    pub fn http(mut self, host: &str) -> Result<Self, Error> {
        self.settings.grants.http.push(host.parse().map_err(Error::Usage)?);
        Ok(self)
    }

    /// Adds a font file, from which matplotlib takes the glyphs that its own fonts lack.
    pub fn font(mut self, file: impl Into<PathBuf>) -> Self {
        self.settings.fonts.push(file.into());
        self
    }

    /// Gives code an environment variable.
    pub fn env(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.settings.grants.env.insert(name.into(), value.into());
        self
    }

    /// About one unit for each instruction. The default is 500 billion.
    pub fn fuel(mut self, fuel: u64) -> Self {
        self.settings.fuel = fuel;
        self
    }

    /// Bytes of memory, the interpreter's own included. The default is 1 GiB.
    pub fn memory(mut self, bytes: u64) -> Self {
        self.settings.memory = bytes;
        self
    }

    /// How long a script may take, sleeps and tool calls included. The default is 60 seconds.
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.settings.timeout = timeout;
        self
    }

    /// Bytes in the workspace and the temporary folder. The default is 1 GiB.
    pub fn disk(mut self, bytes: u64) -> Self {
        self.settings.disk = bytes;
        self
    }

    /// Files and folders in the same. The default is 10,000.
    pub fn max_files(mut self, files: u64) -> Self {
        self.settings.max_files = files;
        self
    }

    /// Bytes kept of stdout, and as many of stderr. The default is 32 KiB.
    pub fn output(mut self, bytes: u64) -> Self {
        self.settings.output = bytes;
        self
    }

    /// How many scripts run at once; others wait. The default is 4.
    pub fn max_parallel(mut self, scripts: NonZeroUsize) -> Self {
        self.settings.max_parallel = scripts;
        self
    }

    /// How many tool calls one script may make. The default is 1,000.
    pub fn max_tool_calls(mut self, calls: u32) -> Self {
        self.settings.max_tool_calls = calls;
        self
    }

    /// If the cache lacks the Python runtime, takes it from this wheel and not from the network.
    pub fn runtime_wheel(mut self, wheel: impl Into<PathBuf>) -> Self {
        self.source = Source::Wheel(wheel.into());
        self
    }
}
