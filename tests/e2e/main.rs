//! End-to-end tests, in one binary so that they link once.
//!
//! Those that need another toolchain or a server are ignored by default; `.ci/run` runs them.

mod cli;
mod control;
mod journal;
mod languages;
mod openai;
mod plugins;
mod real_model;
mod selecting;
mod stopping;
mod support;
mod team_file;
mod tools;
