//! Anthropic's Messages.

mod effort;
mod reply;
mod request;

pub(crate) use effort::Effort;
pub(crate) use reply::Assembly;
pub(crate) use request::body;
