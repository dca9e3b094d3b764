//! Runs one script: waits for a slot, starts its job, and answers its calls to the host.

mod host_calls;
mod http;
mod install;
mod variables;
mod workspace;

use std::{
    fmt, fs,
    io::Write as _,
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

use async_trait::async_trait;
use folkmoot_core::role::{
    Execution, ExecutionRequest, Executor, ExecutorError, Language, ToolContext,
};
use folkmoot_wasm::{RecordedWasi, files::Folder, memory::MemoryAccount, network::Network};
use serde::Serialize;
use tempfile::NamedTempFile;
use tokio::sync::Semaphore;
use wasmtime::error::Context as _;

pub(crate) use host_calls::{CallError, Response};

use crate::{
    plugin::PluginCall,
    prepare::{Preloaded, PreparedPython},
    process::{
        Clocks, HostChannel, Job, JobConfig, MonotonicClock, ONLY_JAVASCRIPT, Programs, Script,
        WORKSPACE,
    },
    settings::Settings,
};
use host_calls::HostCallHandler;
use install::Installs;
use variables::Variables;
use workspace::FileVersions;

/// Runs each script in a fresh copy of a warmed-up interpreter. Clones share that interpreter, and
/// the limit on parallel scripts.
#[derive(Clone)]
pub struct Sandbox(Arc<SandboxInner>);

struct SandboxInner {
    programs: Arc<Programs>,
    settings: Arc<Settings>,
    python: Option<PreparedPython>,
    network: Arc<Network>,
    /// Each running script holds one permit.
    slots: Arc<Semaphore>,
}

/// What a script's thread needs.
struct ScriptPlan {
    language: Language,
    code: String,
    workspace: PathBuf,
    /// The sandbox's settings, with the script's own time limit if that is shorter.
    settings: Arc<Settings>,
    /// The folder in which its variables are kept, if they are.
    variables: Option<PathBuf>,
    recorded: Option<Arc<RecordedWasi>>,
    /// Whether it is a plugin's agent, selector or hook, which gets no folders.
    is_role: bool,
    /// Whether a model will see its result.
    is_for_model: bool,
    channel: HostChannel,
    account: MemoryAccount,
}

#[async_trait]
impl Executor for Sandbox {
    fn description(&self) -> String {
        self.0.settings.describe()
    }

    fn has_shell(&self) -> bool {
        self.0.python.is_some()
    }

    fn has_javascript(&self) -> bool {
        true
    }

    async fn execute(&self, request: ExecutionRequest) -> Result<Execution, ExecutorError> {
        self.run(&request, None).await
    }
}

impl Sandbox {
    pub(crate) fn new(
        settings: Settings,
        programs: Arc<Programs>,
        python: Option<PreparedPython>,
    ) -> Self {
        let grants = &settings.grants;
        let network = Network::new(&grants.http, &grants.secrets, settings.table.clone());
        let slots = Semaphore::new(settings.max_parallel.get().min(Semaphore::MAX_PERMITS));
        Self(Arc::new(SandboxInner {
            programs,
            settings: Arc::new(settings),
            python,
            network: Arc::new(network),
            slots: Arc::new(slots),
        }))
    }

    /// Says which of its packages have been installed in an old major version.
    pub fn warnings(&self) -> &[String] {
        self.0.python.as_ref().map_or(&[], |python| &python.packages.warnings)
    }

    fn python(&self) -> wasmtime::Result<&PreparedPython> {
        self.0.python.as_ref().context(ONLY_JAVASCRIPT)
    }

    /// With a `plugin`, the code is a `.py` plugin's file.
    pub(crate) async fn run(
        &self,
        request: &ExecutionRequest,
        plugin: Option<&mut PluginCall<'_>>,
    ) -> Result<Execution, ExecutorError> {
        // A plugin's grants include neither its caller's tools nor its caller's packages.
        let context = if plugin.is_none() { request.context.as_ref() } else { None };
        let keeps_variables =
            self.0.settings.keep_variables && request.language == Language::Python;
        let is_javascript = request.language == Language::JavaScript;
        let installs = Installs::restore(self, context.filter(|_| !is_javascript)).await;
        let account = self.0.programs.runtime.open_memory_account();
        let (channel, host_calls) = HostChannel::open();
        let plan = ScriptPlan {
            language: request.language,
            code: request.code.clone(),
            workspace: request.workspace.clone(),
            settings: self.settings_for(request),
            variables: if keeps_variables { context.and_then(variables::folder_of) } else { None },
            recorded: plugin.as_ref().and_then(|plugin| plugin.recorded.clone()),
            is_role: plugin.as_ref().is_some_and(|plugin| plugin.is_role()),
            is_for_model: context.is_some(),
            channel,
            account: account.clone(),
        };
        // A script or an agent may be waiting for a tool, which must not wait for their slots.
        let is_from_code = request.context.as_ref().is_some_and(ToolContext::is_from_code);
        let slot = if plan.is_role || is_from_code {
            None
        } else {
            account.wait_for_slot(Arc::clone(&self.0.slots).acquire_owned()).await
        };
        let mut handler = HostCallHandler::new(self, request, plugin, installs, &plan);

        // The script gets a thread of its own, because it computes for seconds and reads files
        // directly. It is stopped when `host_calls` is dropped.
        let sandbox = self.clone();
        let mut script = tokio::task::spawn_blocking(move || {
            let _slot = slot;
            sandbox.run_blocking(plan)
        });
        let joined = tokio::select! {
            joined = &mut script => joined,
            handled = account.run_nested(handler.handle_all(host_calls, &account)) => {
                // If the handler failed, the script is being stopped. Waiting for it ensures that
                // it has ended, and freed its slot, before the error is reported.
                let joined = script.await;
                handled.map_err(ExecutorError::new)?;
                joined
            }
        };
        let mut execution = joined
            .map_err(ExecutorError::new)?
            .map_err(|error| ExecutorError::new(format!("{error:#}")))?;
        handler.note_denial(&mut execution);
        Ok(execution)
    }

    fn settings_for(&self, request: &ExecutionRequest) -> Arc<Settings> {
        match request.timeout {
            Some(timeout) if timeout < self.0.settings.timeout => {
                Arc::new(Settings { timeout, ..Settings::clone(&self.0.settings) })
            }
            _ => Arc::clone(&self.0.settings),
        }
    }

    fn run_blocking(&self, plan: ScriptPlan) -> wasmtime::Result<Execution> {
        let programs = &self.0.programs;
        let settings = &plan.settings;
        let python =
            if plan.language == Language::JavaScript { None } else { Some(self.python()?) };
        let mounts = python.map_or(&settings.grants.mounts, |python| &python.mounts);
        let image = python.map(|python| &python.image);
        let workspace = self.open_workspace(&plan.workspace)?;
        for mount in mounts.iter().filter(|mount| mount.is_writable) {
            programs.runtime.cache().ensure_outside(&mount.host_path)?;
        }
        let variables = match (plan.variables, image) {
            (Some(folder), Some(image)) => Some(Variables::open(folder, image, settings, mounts)?),
            _ => None,
        };
        let saved = variables.as_ref().and_then(Variables::state);
        // A role's imports draw on its recorded clock, so they must be the same whatever is cached.
        let may_preload =
            plan.language == Language::Python && saved.is_none() && plan.recorded.is_none();
        let preloaded = python
            .filter(|_| may_preload)
            .and_then(|python| python.libraries.for_code(&plan.code, settings.memory));
        let before = FileVersions::take(&workspace, settings.max_files)?;
        let config = JobConfig {
            programs: Arc::clone(programs),
            settings: Arc::clone(settings),
            image: image.cloned(),
            clocks: match (plan.recorded, &variables) {
                (Some(recorded), _) => Clocks::Recorded(recorded),
                (None, Some(variables)) => Clocks::System(variables.clock),
                (None, None) => Clocks::System(MonotonicClock::starting_at(Duration::ZERO)),
            },
            channel: plan.channel,
        };
        let withheld_count = if plan.is_role { settings.grants.mounts.len() } else { 0 };
        let (mounts, withheld) = mounts.split_at(mounts.len() - withheld_count);
        let job = Job::new(config, &workspace, mounts, withheld)?;

        let mut script = Script::new(job, Some(plan.account))?;
        let saved = saved.or(preloaded.as_ref().map(Preloaded::state));
        let mut execution = match python {
            Some(_) => script.run("__import__('_sandbox').script.main()", saved)?,
            None => script.run_node()?,
        };
        if let Some(variables) = variables {
            variables.finish(&mut script, preloaded.as_ref(), &mut execution);
        }
        execution.files = before.changed_files();
        // A script that was stopped may have written only half of an image.
        if plan.is_for_model && execution.limit.is_none() {
            execution.images = workspace::images(&plan.workspace, &execution.files);
        }
        Ok(execution)
    }

    /// Creates the folder if it is missing.
    pub(crate) fn open_workspace(&self, path: &Path) -> wasmtime::Result<Arc<Folder>> {
        let policy = self.0.settings.grants.policy.clone();
        let folder = fs::create_dir_all(path)
            .and_then(|()| Folder::new(path, WORKSPACE, true, policy))
            .with_context(|| format!("cannot use the workspace {}", path.display()))?;
        self.0.programs.runtime.cache().ensure_outside(path)?;
        Ok(Arc::new(folder))
    }

    pub(crate) fn settings(&self) -> &Settings {
        &self.0.settings
    }
}

impl fmt::Debug for Sandbox {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_struct("Sandbox")
            .field("settings", &self.0.settings)
            .finish_non_exhaustive()
    }
}

/// Replaces a file with this value's JSON, so that a crash leaves either the old file or the new.
fn write_atomically(path: &Path, value: &impl Serialize) -> wasmtime::Result<()> {
    let folder = path.parent().unwrap_or(path);
    fs::create_dir_all(folder)?;
    let mut file = NamedTempFile::new_in(folder)?;
    file.write_all(&serde_json::to_vec(value)?)?;
    file.persist(path)?;
    Ok(())
}
