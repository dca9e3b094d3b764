//! Runs as Temporal workflows. Programs depend on `folkmoot-host` with its feature `temporal`.
//!
//! The workflow only says that there is to be another turn, and Temporal says which worker takes
//! it. All else is in the journal, so no payload holds a word of the chat.

mod client;
mod turns;
mod worker;
mod workflow;

pub use client::{Temporal, TemporalBuilder, TemporalError};
pub use turns::Activities;
pub use worker::work;
