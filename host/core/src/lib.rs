//! The core of Folkmoot: messages, events, the role traits and the turn loop.
//!
//! This crate knows nothing of wasmtime, HTTP, SQL or the terminal. Programs depend on
//! `folkmoot-host`, which re-exports the stable part of it.
//!
//! It has eight layers. Each imports only those above it here, and `tests/layers.rs` checks that.
//!
//! | Layer | Holds |
//! |---|---|
//! | [`types`] | Plain data: content, messages, events, usage and errors |
//! | [`journal`] | The records of a run, the traits of their store, and the state that they add up to |
//! | [`model`] | The `Model` trait, its requests, and how much of the chat a model sees |
//! | [`role`] | The traits of agents, tools, selectors, hooks, executors and people, and their contexts |
//! | [`builtin`] | The agents, tools and selectors that come with Folkmoot |
//! | [`team`] | A team's description, its checks, its patterns and its stop conditions |
//! | [`engine`] | The turn loop and its steps |
//! | [`run`] | Starting, resuming, replaying and following a run |

pub mod builtin;
pub mod engine;
pub mod journal;
pub mod model;
pub mod role;
pub mod run;
pub mod team;
pub mod types;
