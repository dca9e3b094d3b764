//! OpenAI's Responses.

mod extra_body;
mod reply;
mod request;

pub(crate) use extra_body::{left_out, takes_all};
pub(crate) use reply::Assembly;
pub(crate) use request::body;
