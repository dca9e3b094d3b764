//! Tests of the turn loop, through the core's public API.
//!
//! Teams are built in code, their models are scripted, and their runs are kept in an
//! [`InMemoryStore`](folkmoot_core::journal::InMemoryStore). A test that needs a team file, the
//! command, a plugin or a database belongs in `host/cli/tests/e2e`.

mod answers;
mod conditions;
mod context;
mod control;
mod crashes;
mod fan_out;
mod nesting;
mod patterns;
mod people;
mod planner;
mod replaying;
mod resuming;
mod sessions;
mod starting;
mod stopping;
mod streaming;
mod support;
mod tools;
