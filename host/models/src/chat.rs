//! OpenAI's Chat Completions, and the many servers that speak it.

mod calls;
mod reply;
mod request;

pub(crate) use reply::Assembly;
pub(crate) use request::body;
