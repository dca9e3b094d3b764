//! Runs WebAssembly components as Folkmoot's tools, agents, selectors and hooks.
//!
//! [`Plugin::load`] compiles and links a component, and the plugin's methods return it as each role
//! that it can play. Every call gets a fresh instance. `wit/plugin.wit` defines the interface.
//! Programs depend on `folkmoot-host` instead of this crate.

mod guest;
mod limits;
mod plugin;

pub use limits::Limits;
pub use plugin::{LoadError, Plugin, PluginHook, SkippedExport};
