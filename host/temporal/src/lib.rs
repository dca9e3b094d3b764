//! Runs as Temporal workflows. Programs depend on `folkmoot-host` with its feature `temporal`.
//!
//! The workflow only decides that a run takes another turn, and Temporal decides which worker takes
//! it. Everything else is in the journal, so no payload holds any text of the chat.

mod activities;
mod client;
mod error;
mod payloads;
mod worker;
mod workflow;

pub use activities::Activities;
pub use client::{Temporal, TemporalBuilder};
pub use error::TemporalError;
pub use worker::run_worker;
