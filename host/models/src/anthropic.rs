//! Anthropic's Messages.

mod reply;
mod request;
mod schema;

pub(crate) use reply::Assembly;
pub(crate) use request::body;
