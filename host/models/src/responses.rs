//! OpenAI's Responses.

mod reply;
mod request;

pub(crate) use reply::Assembly;
pub(crate) use request::body;
