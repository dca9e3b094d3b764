//! Anthropic's Messages API.

mod effort;
mod reply;
mod request;

pub(crate) use reply::Parser;
pub(crate) use request::body;
