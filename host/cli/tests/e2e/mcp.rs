//! The Model Context Protocol, as a client and as a server.
#![expect(clippy::unwrap_used, reason = "a failure here is a failed test")]

mod conformance;
mod http;
mod instructions;
mod malformed;
mod mock;
mod oauth;
mod python_sdk;
mod questions;
mod resources_and_prompts;
pub(crate) mod sdk_server;
mod serving;
mod sse;
mod stdio;
mod team_file;

use folkmoot_host::{Member, ModelReply, mcp::McpTools};
use serde_json::json;

use crate::support::{CapturedRun, Project, call, run_team, scripted, team};

/// Runs a team in which one member calls these tools, one after another.
async fn run_calls(server: &McpTools, tools: &[&str]) -> CapturedRun {
    let calls = tools.iter().enumerate().map(|(n, tool)| call(tool, json!({ "n": n })));
    let member = scripted("ann", calls.chain([ModelReply::new("Done.")]));
    run_team(team([server.tools().fold(member, Member::with_tool)]).max_turns(1)).await
}

fn names(server: &McpTools) -> Vec<String> {
    server.tools().map(|tool| tool.spec().name().into()).collect()
}

/// Returns a project whose team file starts with `servers`. Its agent has `tools`, and is scripted
/// to call each of `called`.
fn project(servers: &str, tools: &[&str], called: &[&str]) -> Project {
    let project = Project::with_team(&format!(
        "max_turns = 1\n{servers}\n[models.default]\nprovider = 'scripted'\nscript = 'script.toml'\n\
         [[agents]]\nname = 'ann'\ntools = {tools:?}\n"
    ));
    let calls = called
        .iter()
        .map(|tool| format!("[[replies]]\nagent = 'ann'\ncalls = [{{ name = '{tool}' }}]\n"));
    let script = calls.collect::<String>() + "[[replies]]\nagent = 'ann'\ntext = 'Done.'\n";
    project.write("script.toml", script);
    project
}
