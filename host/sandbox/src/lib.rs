//! Runs untrusted Python, as CPython compiled to WebAssembly.
//!
//! [`Sandbox::prepare`] downloads and compiles the interpreter, imports the usual libraries once,
//! and saves its memory as an image. Each script then starts from a fresh copy of that image. The
//! Python that runs inside, around a script, is in `src/guest`. Programs depend on `folkmoot-host`
//! instead of this crate.

mod functions;
mod interpreter;
mod prepare;
mod sandbox;
mod settings;

pub use functions::{Functions, FunctionsError, ModuleSource, Modules, PythonModule};
pub use prepare::{MissingInstaller, Preparation, PrepareError, ProgressCallback, Source};
pub use sandbox::Sandbox;
pub use settings::{Requirement, RequirementError, Settings};
