//! End-to-end tests, in one binary so that they link once.
//!
//! They cover team files, the command, plugins, the sandbox, providers and databases. The tests of
//! the turn loop itself are in `host/core/tests/turn_loop`.
//!
//! Tests that need another toolchain or a server are ignored by default; `.ci/run` runs them.

mod autogen;
mod callers;
mod chatting;
mod cli;
mod clouds;
mod code;
mod conformance;
mod connections;
mod context;
mod control;
mod cost;
mod crashes;
mod documents;
mod evaluation;
mod examples;
mod exports;
mod fixture;
mod forks;
mod fuzzing;
mod go_sdk;
mod grants;
mod hooks;
mod images;
mod javascript;
mod journal;
mod languages;
mod loading;
mod manual;
mod mcp;
mod memory;
mod nesting;
mod openai;
mod ordinary_files;
mod patterns;
mod pdfs;
mod people;
mod planner;
mod plugin_dev;
mod plugins;
mod postgres;
mod providers;
mod python_tools;
mod real_model;
mod replaying;
mod resuming;
mod sandbox;
mod sandbox_setup;
mod scaffolds;
mod schemas;
mod selecting;
mod server;
mod services;
mod sessions;
mod setup;
mod sharing;
mod skills;
mod store_failures;
mod stored_runs;
mod support;
mod team_file;
mod telemetry;
mod temporal;
mod tools;
mod usage;
