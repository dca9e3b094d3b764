//! Everything that differs between Linux, macOS and Windows. No other crate asks which it is on.

#[cfg(feature = "console")]
pub mod console;
mod errno;
pub mod files;
pub mod memory;
mod metadata;
pub mod names;
#[cfg(feature = "process-group")]
pub mod process_group;
pub mod program;

pub use errno::Errno;
pub use metadata::{FileId, Metadata};
