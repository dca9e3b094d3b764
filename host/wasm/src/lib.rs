//! What Folkmoot's plugins and its Python sandbox share: the WebAssembly engine, the cache of
//! compiled code, and the limits and grants that confine a guest.
//!
//! A *guest* is one running instance of a plugin or of the Python interpreter. `folkmoot-plugins`
//! and `folkmoot-sandbox` build on this crate, and it knows nothing of either. Programs depend on
//! `folkmoot-host` instead.

pub mod cache;
mod capture;
mod error;
pub mod files;
mod grants;
pub mod memory;
pub mod network;
mod recorded_wasi;
mod runtime;

pub use capture::OutputCapture;
pub use error::GrantError;
pub use grants::{Grants, Mount};
pub use recorded_wasi::RecordedWasi;
pub use runtime::{
    CompileError, CompiledModule, MemoryImage, MemorySnapshot, Runtime, STACK_SIZE,
    SnapshotTooLarge, SourceLine, SourceLines, StartError, TickGuard,
};
