//! OpenAI's Chat Completions API, which many other servers also implement.

mod reply;
mod request;

pub(crate) use reply::Parser;
pub(crate) use request::body;
