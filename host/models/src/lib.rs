//! Model providers: one module each, on a shared HTTP transport.

mod openai;
mod scripted;
mod transport;

pub use openai::{OpenAi, OpenAiBuilder};
pub use scripted::Scripted;
pub use transport::SettingError;
