//! Model providers for Folkmoot. Programs depend on `folkmoot-host`, which re-exports these types.
//!
//! [`Remote`] is a model behind a [`Provider`]'s HTTP API, and [`Scripted`] is a model that reads
//! its replies from a script.
//!
//! A call to a remote model passes through these modules in order:
//!
//! 1. `request` fits the core's request to what this model accepts.
//! 2. `api` has one module for each API, which writes the body and parses the reply.
//! 3. `transport` sends the body, and retries errors that may be temporary.
//! 4. `attempt_error` classifies the server's errors, and suggests workarounds for a rejected
//!    request. `remote` applies one of them and starts again.

mod adjustments;
mod api;
mod attempt_error;
mod base_url;
mod catalog;
mod cloud;
mod credentials;
mod embeddings;
mod error;
mod json;
mod provider;
mod remote;
mod reply;
mod request;
mod schema;
mod scripted;
mod settings;
mod transport;
mod variables;

pub use catalog::EXAMPLE_MODEL;
pub use embeddings::{Embeddings, LocalModel};
pub use error::SettingError;
pub use provider::Provider;
pub use remote::{Remote, RemoteBuilder};
pub use scripted::Scripted;
