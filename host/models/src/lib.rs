//! Model providers: one module each, on a shared HTTP transport.

mod embeddings;
mod openai;
mod scripted;
mod transport;

pub use embeddings::Embeddings;
pub use openai::{OpenAi, OpenAiBuilder};
pub use scripted::Scripted;
pub use transport::SettingError;
