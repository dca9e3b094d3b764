//! The programs that a process can run.

use std::sync::Arc;

use folkmoot_wasm::Runtime;
use wasmtime::{InstancePre, Linker, Module, Result, error::Context as _};
use wasmtime_wasi::I32Exit;

use super::{ProcessState, WASI_MODULE, files, host_channel};

/// The error for any other script in a sandbox that has been prepared without Python.
pub(crate) const ONLY_JAVASCRIPT: &str = "this sandbox runs only JavaScript";

/// Python, and the programs that only it starts.
pub(crate) struct PythonPrograms<T> {
    pub(crate) python: T,
    pub(crate) shell: T,
    pub(crate) convert: T,
}

/// The programs' compiled code, linked to the host's functions.
pub(crate) struct Programs {
    pub(crate) runtime: Arc<Runtime>,
    pub(super) node: InstancePre<ProcessState>,
    with_python: Option<PythonPrograms<InstancePre<ProcessState>>>,
}

impl Programs {
    pub(crate) fn new(
        runtime: Arc<Runtime>,
        node: &Module,
        with_python: Option<&PythonPrograms<Module>>,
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
        let with_python = match with_python {
            Some(modules) => Some(PythonPrograms {
                python: linker.instantiate_pre(&modules.python)?,
                shell: linker.instantiate_pre(&modules.shell)?,
                convert: linker.instantiate_pre(&modules.convert)?,
            }),
            None => None,
        };
        Ok(Self { runtime, node: linker.instantiate_pre(node)?, with_python })
    }

    pub(super) fn with_python(&self) -> Result<&PythonPrograms<InstancePre<ProcessState>>> {
        self.with_python.as_ref().context(ONLY_JAVASCRIPT)
    }
}
