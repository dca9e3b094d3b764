//! Loads WebAssembly components and `.py` files for a team that is built in code.
//!
//! A team file loads its own plugins. In code, load each with [`Host::plugin`], grant it what it
//! needs with [`PluginOptions`], and add its tools, agent, selector or hook to the team.
//!
//! ```no_run
//! # use folkmoot_host::{Host, PluginOptions};
//! # async fn example(host: Host) -> Result<(), Box<dyn std::error::Error>> {
//! let options = PluginOptions::default().http("api.example.com")?;
//! let plugin = host.plugin("plugins/weather.wasm", options).await?;
//! for tool in plugin.tools() {
//!     println!("{}", tool.spec().name());
//! }
//! # Ok(())
//! # }
//! ```

mod neighbours;
mod options;

use std::{
    fmt,
    path::{Path, PathBuf},
    sync::Arc,
};

use folkmoot_core::{
    model::{Model, View},
    role::{Agent, Hook, Selector, Tool},
    types::text::suggest,
};
use folkmoot_sandbox::{PluginFile, PythonPlugin};

pub use options::PluginOptions;

use crate::{
    catalog::relabel,
    error::{Error, FileError},
    files::Files,
    host::Host,
};
use neighbours::Neighbours;

/// A loaded component or `.py` file. Each call of it gets a fresh instance, with only what it was
/// granted.
///
/// [`Host::plugin`] loads one.
#[derive(Clone)]
pub struct Plugin {
    name: String,
    pub(crate) hash: String,
    /// The files that a `.py` file imports from beside it.
    pub(crate) imported_files: Vec<PathBuf>,
    code: Code,
    hook: Option<Arc<dyn Hook>>,
    tools: Vec<Arc<dyn Tool>>,
    warnings: Vec<FileError>,
}

#[derive(Clone)]
enum Code {
    Component(folkmoot_plugins::Plugin),
    Python(PythonPlugin),
}

pub(crate) fn is_python(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension == "py")
}

impl Plugin {
    pub(crate) async fn load(
        host: &Host,
        files: &Files,
        path: PathBuf,
        mut options: PluginOptions,
    ) -> Result<Self, Error> {
        host.protected_files().add_plugin(&path);
        options.grants.policy = Some(host.protected_files());
        let name = path.file_stem().unwrap_or_default().to_string_lossy().into_owned();
        let mut plugin = if is_python(&path) {
            Self::load_python(host, files, &path, name, &options).await?
        } else {
            Self::load_component(host, &path, files.component(&path)?, name, &options).await?
        };
        for (tool, description) in &options.descriptions {
            plugin.set_description(&path, tool, description);
        }
        if plugin.roles().is_empty() && plugin.warnings.is_empty() {
            plugin.warnings.push(FileError::new(&path, "it has no tools, and plays no role"));
        }
        Ok(plugin)
    }

    async fn load_component(
        host: &Host,
        path: &Path,
        wasm: Vec<u8>,
        name: String,
        options: &PluginOptions,
    ) -> Result<Self, Error> {
        if options.has_packages() {
            return Err(FileError::new(path, "`packages` is only for a .py file").into());
        }
        if options.uses_workspace {
            return Err(FileError::new(path, "`workspace` is only for a .py file").into());
        }
        let file_error = |error| FileError::new(path, error);
        let runtime = host.runtime()?;
        let grants = options.grants.clone();
        let component =
            folkmoot_plugins::Plugin::load(&runtime, &name, &wasm, options.limits(), grants)
                .await
                .map_err(file_error)?;

        let mut plugin = Self::new(name, component.hash(), Code::Component(component.clone()));
        plugin.add_tools(path, component.tools().await.map_err(file_error)?);
        plugin.hook = component.hook().await.map_err(file_error)?.map(|hook| Arc::new(hook) as _);
        Ok(plugin)
    }

    async fn load_python(
        host: &Host,
        files: &Files,
        path: &Path,
        name: String,
        options: &PluginOptions,
    ) -> Result<Self, Error> {
        let source = files.text(path)?;
        let mut hasher = blake3::Hasher::new();
        hasher.update(source.as_bytes());
        let declared =
            PluginFile::packages(&source).map_err(|error| FileError::new(path, error))?;
        let mut sandbox_options = options.sandbox(&name);
        sandbox_options.settings.packages.extend(declared);
        // A missing Python runtime is reported as this file's error, so that components still load.
        let sandbox =
            host.sandbox(sandbox_options).await.map_err(|error| FileError::new(path, error))?;
        let folder = path.parent().unwrap_or(path);
        let neighbours = Neighbours { files, folder };
        let file = PluginFile {
            name: name.clone(),
            source,
            uses_workspace: options.uses_workspace,
            max_calls: options.limits().max_calls,
        };
        let python = sandbox.0.clone().plugin(file, &neighbours).await.map_err(|traceback| {
            // An old version of a package is a likely cause.
            let warnings: String = sandbox.warnings().iter().map(|it| format!("\n{it}")).collect();
            FileError::new(path, format!("it cannot be run:\n{traceback}{warnings}"))
        })?;

        let mut imported_files = Vec::new();
        for module in python.modules().values() {
            hasher.update(format!("\0{}\0{}", module.file, module.source).as_bytes());
            let file = folder.join(&module.file);
            host.protected_files().add_plugin(&file);
            imported_files.push(file);
        }
        let warnings = sandbox.warnings().iter().chain(python.warnings());
        Ok(Self {
            imported_files,
            tools: python.tools(),
            hook: python.hook(),
            warnings: warnings.map(|warning| FileError::new(path, warning)).collect(),
            ..Self::new(name, hasher.finalize().to_string(), Code::Python(python))
        })
    }

    fn new(name: String, hash: String, code: Code) -> Self {
        Self {
            name,
            hash,
            imported_files: Vec::new(),
            code,
            hook: None,
            tools: Vec::new(),
            warnings: Vec::new(),
        }
    }

    /// Adds the tools, and a warning for each function that could not be one.
    fn add_tools(&mut self, path: &Path, tools: Vec<Result<Arc<dyn Tool>, impl fmt::Display>>) {
        for tool in tools {
            match tool {
                Ok(tool) => self.tools.push(tool),
                Err(skipped) => self.warnings.push(FileError::new(path, skipped)),
            }
        }
    }

    fn set_description(&mut self, path: &Path, name: &str, description: &str) {
        if let Some(tool) = self.tools.iter_mut().find(|tool| tool.spec().name() == name) {
            *tool = relabel(tool, name, description);
            return;
        }
        let hint = suggest(name, self.tools.iter().map(|tool| tool.spec().name()));
        let warning = FileError::new(path, format!("it has no tool `{name}` to describe"));
        self.warnings.push(warning.with_hint(hint));
    }

    /// Its file's name, without the extension.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The roles that it can play, from among `tools`, `selector`, `agent` and `hook`.
    pub fn roles(&self) -> Vec<&'static str> {
        let roles = [
            ("tools", !self.tools.is_empty()),
            ("selector", self.selector().is_some()),
            ("agent", self.agent().is_some()),
            ("hook", self.hook.is_some()),
        ];
        roles.into_iter().filter(|(_, can_play)| *can_play).map(|(role, _)| role).collect()
    }

    /// The WIT interfaces that it imports. A `.py` file has none.
    pub fn imports(&self) -> Vec<String> {
        match &self.code {
            Code::Component(component) => component.imports(),
            Code::Python(_) => Vec::new(),
        }
    }

    /// The exports and functions that could not be made tools, and what a `.py` file lacks.
    pub fn warnings(&self) -> &[FileError] {
        &self.warnings
    }

    /// Its tools.
    pub fn tools(&self) -> impl Iterator<Item = Arc<dyn Tool>> {
        self.tools.iter().cloned()
    }

    /// The plugin as a selector, if it is one.
    pub fn selector(&self) -> Option<impl Selector + use<>> {
        self.new_selector(None, View::new())
    }

    /// The plugin as a selector that may ask `model`, if it is a selector. The model sees the chat
    /// through `view`.
    pub fn selector_with_model(
        &self,
        model: Arc<dyn Model>,
        view: View,
    ) -> Option<impl Selector + use<>> {
        self.new_selector(Some(model), view)
    }

    fn new_selector(&self, model: Option<Arc<dyn Model>>, view: View) -> Option<Arc<dyn Selector>> {
        match &self.code {
            Code::Component(component) => Some(Arc::new(component.selector(model, view)?)),
            Code::Python(python) => python.selector(model, view),
        }
    }

    /// Whether it is a selector that imports the function for asking a model.
    ///
    /// A `.py` file, or a component made from Python or JavaScript, imports every function, even
    /// those it never calls.
    pub fn selector_can_ask_model(&self) -> bool {
        match &self.code {
            Code::Component(component) => component.selector_can_ask_model(),
            Code::Python(_) => self.selector().is_some(),
        }
    }

    /// The plugin as an agent, if it is one.
    pub fn agent(&self) -> Option<impl Agent + use<>> {
        match &self.code {
            Code::Component(component) => Some(Arc::new(component.agent()?) as Arc<dyn Agent>),
            Code::Python(python) => python.agent(),
        }
    }

    /// The plugin as a hook, if it is one.
    pub fn hook(&self) -> Option<impl Hook + use<>> {
        self.hook.clone()
    }
}

impl fmt::Debug for Plugin {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_struct("Plugin")
            .field("name", &self.name)
            .field("roles", &self.roles())
            .finish_non_exhaustive()
    }
}
