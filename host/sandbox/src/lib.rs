//! Runs untrusted Python and JavaScript, on CPython and QuickJS compiled to WebAssembly.
//!
//! [`Sandbox::prepare`] downloads and compiles the interpreter, imports the usual libraries once,
//! and saves its memory as an image. Each script then starts from a fresh copy of that image. The
//! Python that runs inside, around a script, is in `src/guest`, and the shell, the codecs and
//! node are in `programs`. Programs depend on `folkmoot-host` instead of this crate.

mod plugin;
mod prepare;
mod process;
mod requirement;
mod sandbox;
mod settings;

pub use plugin::{LoadError, ModuleSource, Modules, PluginFile, PythonModule, PythonPlugin};
pub use prepare::{MissingInstaller, PrepareError, Source};
pub use requirement::{Installable, Requirement, RequirementError, script_metadata};
pub use sandbox::Sandbox;
pub use settings::Settings;
