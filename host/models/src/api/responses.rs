//! OpenAI's Responses API.

mod extra_body;
mod reply;
mod request;

pub(crate) use reply::Parser;
pub(crate) use request::body;
