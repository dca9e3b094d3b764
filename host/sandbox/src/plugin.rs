//! Makes tools, a selector, an agent and a hook of a `.py` file. `guest/_sandbox/plugin` is the
//! other side.

mod content;
mod host_calls;
mod neighbours;
mod outputs;
mod roles;
mod tool;

use std::{fmt, path::Path, sync::Arc};

use folkmoot_core::{
    model::{Model, View},
    role::{Agent, Execution, ExecutionRequest, ExecutorError, Hook, Selector, Tool},
    types::{Point, ToolSpec},
};
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::{Value, json};

pub(crate) use host_calls::{PluginCall, PluginOperation};
pub use neighbours::{ModuleSource, Modules, PythonModule};

use crate::{
    requirement::{Requirement, RequirementError},
    sandbox::Sandbox,
};
use host_calls::Role;
use roles::{PythonAgent, PythonHook, PythonSelector};
use tool::FunctionTool;

/// The packages whose names for tools are in `guest/_sandbox/plugin/frameworks.py`, and our own.
const STOOD_IN_FOR: [&str; 7] = [
    "agent-framework",
    "autogen-core",
    "folkmoot",
    "google-adk",
    "langchain",
    "langchain-core",
    "openai-agents",
];

/// A `.py` file that is to be a plugin.
#[derive(Clone, Debug)]
pub struct PluginFile {
    /// Its name, without the extension.
    pub name: String,
    /// Its code.
    pub source: String,
    /// Whether its tools work in the run's workspace, and not in an empty folder.
    pub uses_workspace: bool,
    /// How often its agent or its selector may ask a model or call a tool in one turn.
    pub max_calls: u32,
}

/// What a `.py` file offers.
#[derive(Clone)]
pub struct PythonPlugin {
    loaded: Arc<LoadedFile>,
    description: Arc<Description>,
}

/// Why a `.py` file could not be run. The message is usually a traceback.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{0}")]
pub struct LoadError(String);

/// A plugin's file, and the sandbox that has its grants.
struct LoadedFile {
    sandbox: Sandbox,
    file: PluginFile,
    /// Calls get the neighbours as they were read at first, whatever happens to their files.
    modules: Modules,
}

/// What the guest reports about the file.
#[derive(Deserialize)]
struct Description {
    tools: Vec<ToolDescription>,
    has_selector: bool,
    has_agent: bool,
    hook_points: Vec<Point>,
    warnings: Vec<String>,
}

#[derive(Deserialize)]
struct ToolDescription {
    name: String,
    description: String,
    parameters: Value,
}

impl Sandbox {
    /// Runs a `.py` file to find out what it offers. The file may import from `neighbours`.
    ///
    /// # Errors
    ///
    /// If the file cannot be run.
    pub async fn plugin(
        self,
        file: PluginFile,
        neighbours: &dyn ModuleSource,
    ) -> Result<PythonPlugin, LoadError> {
        let mut loaded = LoadedFile { sandbox: self, file, modules: Modules::new() };
        let folder = tempfile::tempdir().map_err(LoadError::new)?;
        let mut call = PluginCall::new(Role::Loading, json!({}), neighbours, 0);
        let execution = loaded.run(&mut call, folder.path()).await.map_err(LoadError::new)?;
        let description = parse_result(&call, &execution).map_err(LoadError)?;
        loaded.modules = call.modules;
        Ok(PythonPlugin { loaded: Arc::new(loaded), description: Arc::new(description) })
    }

    /// Makes the tools that read, write, edit and search the workspace's files. They run in this
    /// sandbox, so they have its folders, its protections and its limits.
    ///
    /// # Errors
    ///
    /// If the limits are too low for any script.
    pub async fn file_tools(self) -> Result<Vec<Arc<dyn Tool>>, LoadError> {
        let source = include_str!("guest/file_tools.py").into();
        let file = PluginFile { name: "files".into(), source, uses_workspace: true, max_calls: 0 };
        Ok(self.plugin(file, &Modules::new()).await?.tools())
    }
}

impl PluginFile {
    /// Returns the packages that a plugin's source declares as in PEP 723, without those for which
    /// the sandbox has its own stand-ins.
    ///
    /// # Errors
    ///
    /// If the declaration is malformed.
    pub fn packages(source: &str) -> Result<Vec<Requirement>, RequirementError> {
        let mut packages = Requirement::declared_in(source)?;
        packages.retain(|package| !STOOD_IN_FOR.contains(&package.name().as_str()));
        Ok(packages)
    }
}

impl PythonPlugin {
    /// A tool for each function that can be one.
    pub fn tools(&self) -> Vec<Arc<dyn Tool>> {
        let new_tool = |ToolDescription { name, description, parameters }: &ToolDescription| {
            let spec = ToolSpec::new(name, description, parameters.clone());
            Arc::new(FunctionTool { plugin: Arc::clone(&self.loaded), spec }) as _
        };
        self.description.tools.iter().map(new_tool).collect()
    }

    /// Its selector, if it has one. That may ask `model`, which sees the chat through `view`.
    pub fn selector(&self, model: Option<Arc<dyn Model>>, view: View) -> Option<Arc<dyn Selector>> {
        let plugin = Arc::clone(&self.loaded);
        self.description.has_selector.then(|| Arc::new(PythonSelector { plugin, model, view }) as _)
    }

    /// Its agent, if it has one.
    pub fn agent(&self) -> Option<Arc<dyn Agent>> {
        self.description.has_agent.then(|| Arc::new(PythonAgent(Arc::clone(&self.loaded))) as _)
    }

    /// Its hook, if it has one.
    pub fn hook(&self) -> Option<Arc<dyn Hook>> {
        let points = self.description.hook_points.clone();
        if points.is_empty() {
            return None;
        }
        Some(Arc::new(PythonHook { plugin: Arc::clone(&self.loaded), points }))
    }

    /// The functions that cannot be tools, and the imports and names that are missing.
    pub fn warnings(&self) -> &[String] {
        &self.description.warnings
    }

    /// The neighbours that it imports.
    pub fn modules(&self) -> &Modules {
        &self.loaded.modules
    }
}

impl fmt::Debug for PythonPlugin {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = &self.loaded.file.name;
        formatter.debug_struct("PythonPlugin").field("name", name).finish_non_exhaustive()
    }
}

impl LoadError {
    fn new(cause: impl ToString) -> Self {
        Self(cause.to_string())
    }
}

impl LoadedFile {
    fn new_call(&self, role: Role, request: Value) -> PluginCall<'_> {
        PluginCall::new(role, request, &self.modules, self.file.max_calls)
    }

    async fn run(
        &self,
        call: &mut PluginCall<'_>,
        folder: &Path,
    ) -> Result<Execution, ExecutorError> {
        let mut request = ExecutionRequest::new(&self.file.source, folder);
        request.argv = vec![format!("{}.py", self.file.name)];
        if let Role::Tool(context) = &call.role {
            request.context = Some(context.clone());
        }
        self.sandbox.run(&request, Some(call)).await
    }
}

/// Returns the result that the guest sent, or else the text that explains why it sent none.
fn parse_result<T: DeserializeOwned>(
    call: &PluginCall,
    execution: &Execution,
) -> Result<T, String> {
    if execution.limit.is_none()
        && let Some(json) = &call.result
        && let Ok(result) = serde_json::from_slice(json)
    {
        return Ok(result);
    }
    Err(match execution.stderr.trim() {
        "" => format!("It exited with status {}.", execution.exit_code),
        stderr => stderr.into(),
    })
}
