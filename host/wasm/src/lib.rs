//! WebAssembly plugins and the Python sandbox, behind Folkmoot's role traits.

mod capture;
mod files;
mod grants;
mod guest;
mod limits;
mod network;
mod plugin;
mod raw;
mod runtime;
pub mod sandbox;

pub use files::{Policy, Protection, Rules};
pub use grants::Grants;
pub use limits::Limits;
pub use network::{HostPattern, Secret};
pub use plugin::{LoadError, Plugin, PluginHook};
pub use runtime::Runtime;
