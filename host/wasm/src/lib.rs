//! WebAssembly components behind Folkmoot's role traits.

mod guest;
mod limits;
mod plugin;
mod raw;
mod runtime;

pub use limits::Limits;
pub use plugin::{LoadError, Plugin};
pub use runtime::Runtime;
