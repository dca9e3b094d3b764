//! The programs that a process can run.

use std::sync::Arc;

use folkmoot_wasm::{CompiledModule, Runtime};
use serde::Deserialize;
use wasmtime::{Instance, Linker, Result, Store, error::Context as _};
use wasmtime_wasi::I32Exit;

use super::{ProcessState, WASI_MODULE, files, host_channel};

/// The error for any other script in a sandbox that has been prepared without Python.
pub(crate) const ONLY_JAVASCRIPT: &str = "this sandbox runs only JavaScript";

/// Python, and the programs that only it starts.
pub(crate) struct PythonPrograms {
    pub(crate) python: CompiledModule,
    pub(crate) shell: CompiledModule,
    pub(crate) convert: CompiledModule,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Program {
    Python,
    Shell,
    Convert,
    Node,
}

/// The programs' compiled code, and the host's functions that they import.
pub(crate) struct Programs {
    pub(crate) runtime: Arc<Runtime>,
    linker: Linker<ProcessState>,
    node: Arc<CompiledModule>,
    with_python: Option<Arc<PythonPrograms>>,
}

impl Programs {
    pub(crate) fn new(
        runtime: Arc<Runtime>,
        node: Arc<CompiledModule>,
        with_python: Option<Arc<PythonPrograms>>,
    ) -> Result<Self> {
        let mut linker = Linker::new(runtime.engine());
        wasmtime_wasi::p1::add_to_linker_async(&mut linker, |state: &mut ProcessState| {
            &mut state.wasi
        })?;
        linker.allow_shadowing(true);
        // Wasmtime's own `proc_exit` refuses a status above 125.
        linker.func_wrap(WASI_MODULE, "proc_exit", |status: i32| {
            Result::<()>::Err(I32Exit(status).into())
        })?;
        files::add_to_linker(&mut linker)?;
        host_channel::add_to_linker(&mut linker)?;
        Ok(Self { runtime, linker, node, with_python })
    }

    /// This may wait for memory, but runs no guest code.
    pub(super) async fn instantiate(
        &self,
        program: Program,
        store: &mut Store<ProcessState>,
    ) -> Result<Instance> {
        let with_python = || self.with_python.as_deref().context(ONLY_JAVASCRIPT);
        let module = match program {
            Program::Python => &with_python()?.python,
            Program::Shell => &with_python()?.shell,
            Program::Convert => &with_python()?.convert,
            Program::Node => &self.node,
        };
        self.linker.instantiate_async(store, module.load()?).await
    }
}
