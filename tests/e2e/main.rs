//! End-to-end tests, in one binary so that they link once.
//!
//! Those that need another toolchain or a server are ignored by default; `.ci/run` runs them.

mod autogen;
mod cli;
mod context;
mod cost;
mod crashes;
mod evaluation;
mod fixture;
mod images;
mod memory;
mod nesting;
mod patterns;
mod people;
mod postgres;
mod providers;
mod reaching;
mod replaying;
mod resuming;
mod server;
mod sessions;
mod store_faults;
mod stored_runs;
mod telemetry;

mod code;
mod control;
mod examples;
mod exports;
mod grants;
mod hooks;
mod journal;
mod languages;
mod loading;
mod mcp;
mod openai;
mod plugins;
mod python_tools;
mod real_model;
mod sandbox;
mod sandbox_setup;
mod scaffolds;
mod selecting;
mod services;
mod stopping;
mod support;
mod team_file;
mod tools;
