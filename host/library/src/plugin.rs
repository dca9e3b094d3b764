//! A plugin, as embedders see it.

mod options;

use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

use folkmoot_core::{
    model::{Model, View},
    types::text::suggest,
};
use folkmoot_wasm::PluginHook;

pub use options::PluginOptions;

use crate::{Agent, Error, FileError, Hook, Host, Selector, Tool, catalog::relabel, files::Files};

/// A loaded component or `.py` file. Each call of it gets a fresh instance, with only what it was
/// granted.
#[derive(Clone)]
pub struct Plugin {
    name: String,
    pub(crate) hash: String,
    /// `None` for a `.py` file.
    component: Option<folkmoot_wasm::Plugin>,
    hook: Option<PluginHook>,
    tools: Vec<Arc<dyn Tool>>,
    problems: Vec<FileError>,
}

type Offered = Vec<Result<Arc<dyn Tool>, String>>;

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
        let (mut plugin, offered) = if path.extension().is_some_and(|extension| extension == "py") {
            Self::load_python(host, &path, files.text(&path)?, name, &options).await?
        } else {
            Self::load_component(host, &path, files.component(&path)?, name, &options).await?
        };
        for tool in offered {
            match tool {
                Ok(tool) => plugin.tools.push(tool),
                Err(reason) => plugin.problems.push(FileError::new(&path, reason)),
            }
        }
        for (name, description) in &options.descriptions {
            match plugin.tools.iter().position(|tool| tool.spec().name() == name) {
                Some(index) => {
                    plugin.tools[index] = relabel(&plugin.tools[index], name, description)
                }
                None => {
                    let hint = suggest(name, plugin.tools.iter().map(|tool| tool.spec().name()));
                    plugin.problems.push(
                        FileError::new(&path, format!("it has no tool `{name}` to describe"))
                            .with_hint(hint),
                    );
                }
            }
        }
        if plugin.roles().is_empty() && plugin.problems.is_empty() {
            plugin.problems.push(FileError::new(&path, "it has no tools, and plays no role"));
        }
        Ok(plugin)
    }

    async fn load_component(
        host: &Host,
        path: &Path,
        wasm: Vec<u8>,
        name: String,
        options: &PluginOptions,
    ) -> Result<(Self, Offered), Error> {
        let broken = |error| FileError::new(path, error);
        if options.is_for_python() {
            return Err(FileError::new(path, "`packages` is only for a .py file").into());
        }
        let runtime = host.runtime()?;
        let grants = options.grants.clone();
        let loading = folkmoot_wasm::Plugin::load(&runtime, &name, &wasm, options.limits(), grants);
        let component = loading.await.map_err(broken)?;
        let (offered, hook) =
            (component.tools().await.map_err(broken)?, component.hook().await.map_err(broken)?);
        Ok((
            Self {
                name,
                hash: component.hash(),
                component: Some(component),
                hook,
                tools: Vec::new(),
                problems: Vec::new(),
            },
            offered,
        ))
    }

    async fn load_python(
        host: &Host,
        path: &Path,
        source: String,
        name: String,
        options: &PluginOptions,
    ) -> Result<(Self, Offered), Error> {
        let hash = blake3::hash(source.as_bytes()).to_string();
        // A runtime that cannot be had is this file's problem too, so that components still load.
        let sandbox = host
            .sandbox(options.sandbox(&name))
            .await
            .map_err(|error| FileError::new(path, error))?;
        let offered = sandbox.functions(format!("{name}.py"), source).await;
        let offered = offered
            .map_err(|traceback| FileError::new(path, format!("it cannot be run:\n{traceback}")))?;
        Ok((
            Self {
                name,
                hash,
                component: None,
                hook: None,
                tools: Vec::new(),
                problems: Vec::new(),
            },
            offered,
        ))
    }

    /// Its file's name, without the extension.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Which of `tools`, `selector`, `agent` and `hook` it is.
    #[doc(hidden)]
    pub fn roles(&self) -> Vec<&'static str> {
        let roles = [
            ("tools", !self.tools.is_empty()),
            ("selector", self.selector().is_some()),
            ("agent", self.agent().is_some()),
            ("hook", self.hook.is_some()),
        ];
        roles.into_iter().filter_map(|(role, is_played)| is_played.then_some(role)).collect()
    }

    /// The interfaces that it imports, if it is a component.
    #[doc(hidden)]
    pub fn imports(&self) -> Vec<String> {
        self.component.iter().flat_map(folkmoot_wasm::Plugin::imports).collect()
    }

    /// The exports and functions that could not be made tools, and why.
    pub fn warnings(&self) -> &[FileError] {
        &self.problems
    }

    /// Its tools.
    pub fn tools(&self) -> impl Iterator<Item = Arc<dyn Tool>> {
        self.tools.iter().cloned()
    }

    /// The plugin as a selector, if it is one.
    pub fn selector(&self) -> Option<impl Selector + use<>> {
        self.component.as_ref()?.selector(None, View::new())
    }

    /// The plugin as a selector that may ask `model`, if it is a selector. The model sees the chat
    /// through `view`.
    pub fn selector_with_model(
        &self,
        model: Arc<dyn Model>,
        view: View,
    ) -> Option<impl Selector + use<>> {
        self.component.as_ref()?.selector(Some(model), view)
    }

    /// Whether it is a selector that imports the function for asking a model.
    ///
    /// A component made from Python or JavaScript imports every function, even those it never calls.
    pub fn selector_can_ask_model(&self) -> bool {
        self.component.as_ref().is_some_and(folkmoot_wasm::Plugin::selector_can_ask_model)
    }

    /// The plugin as an agent, if it is one.
    pub fn agent(&self) -> Option<impl Agent + use<>> {
        self.component.as_ref()?.agent()
    }

    /// The plugin as a hook, if it is one.
    pub fn hook(&self) -> Option<impl Hook + use<>> {
        self.hook.clone()
    }
}
