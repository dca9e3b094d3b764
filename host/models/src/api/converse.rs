//! Amazon Bedrock's Converse API.
//!
//! Claude does not go through Converse, since Bedrock also serves it in Anthropic's own API.

mod reply;
mod request;

pub(crate) use reply::Parser;
pub(crate) use request::body;
