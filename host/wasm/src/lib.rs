//! WebAssembly plugins and the Python sandbox, behind Folkmoot's role traits.

mod capture;
mod guest;
mod limits;
mod network;
mod plugin;
mod raw;
mod runtime;
pub mod sandbox;

pub use limits::Limits;
pub use network::HostPattern;
pub use plugin::{LoadError, Plugin};
pub use runtime::Runtime;
