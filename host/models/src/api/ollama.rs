//! Ollama's own API.

mod reply;
mod request;

pub(crate) use reply::Parser;
pub(crate) use request::body;
