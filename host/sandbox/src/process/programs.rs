//! The programs that a process can run.

use std::sync::Arc;

use folkmoot_wasm::Runtime;
use wasmtime::{InstancePre, Linker, Module, Result};
use wasmtime_wasi::I32Exit;

use super::{ProcessState, WASI_MODULE, files, host_channel};

/// The programs' compiled code.
pub(crate) struct Modules {
    pub(crate) python: Module,
    pub(crate) shell: Module,
    pub(crate) convert: Module,
}

/// The same, linked to the host's functions.
pub(crate) struct Programs {
    pub(crate) runtime: Arc<Runtime>,
    pub(super) python: InstancePre<ProcessState>,
    pub(super) shell: InstancePre<ProcessState>,
    pub(super) convert: InstancePre<ProcessState>,
}

impl Programs {
    pub(crate) fn new(runtime: Arc<Runtime>, modules: &Modules) -> Result<Self> {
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
        Ok(Self {
            python: linker.instantiate_pre(&modules.python)?,
            shell: linker.instantiate_pre(&modules.shell)?,
            convert: linker.instantiate_pre(&modules.convert)?,
            runtime,
        })
    }
}
