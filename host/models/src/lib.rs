//! Model providers: one module for each API, on a shared HTTP transport.
//!
//! A [`Provider`] names an API and its quirks. Each API's `request` writes an `Ask` as a body, and its
//! `reply` puts the frames of an answer together.

mod anthropic;
mod ask;
mod assembly;
mod bedrock;
mod catalog;
mod chat;
mod cloud;
mod credentials;
mod embeddings;
mod gemini;
mod ollama;
mod provider;
mod remote;
mod responses;
mod schema;
mod scripted;
mod thinking;
mod transport;

pub use catalog::EXAMPLE_MODEL;
pub use embeddings::Embeddings;
pub use provider::Provider;
pub use remote::{Remote, RemoteBuilder};
pub use scripted::Scripted;
pub use transport::SettingError;
