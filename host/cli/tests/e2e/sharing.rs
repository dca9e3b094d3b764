//! `plugin add`, `update`, `remove`, `push` and `inspect`, and the lock file.

#![expect(clippy::unwrap_used, reason = "a failure here is a failed test")]

mod files;
mod needs;
mod registry;

use std::{collections::BTreeMap, fs};

use serde_json::json;

use crate::support::*;

const TEAM: &str = "# The shop's team.
agents = [{ name = 'ann', kind = 'human' }]   # Only one so far.
";

/// Returns a component whose tool `number` gives this number.
fn component(number: u32) -> Vec<u8> {
    let text = format!(
        r#"(component
            (core module $module (func (export "number") (result i32) i32.const {number}))
            (core instance $instance (instantiate $module))
            (func (export "number") (result u32) (canon lift (core func $instance "number"))))"#
    );
    wat::parse_str(text).unwrap()
}

/// Returns a team with a cache of its own, as on another machine.
fn new_team(text: &str) -> Project {
    let mut project = Project::with_team(text);
    project.variables.push(("FOLKMOOT_CACHE", project.path("cache").display().to_string()));
    project
}

/// Returns a new team with only the files that git would have.
fn clone(team: &Project) -> Project {
    let clone = new_team(&read(team, "team.toml"));
    clone.write("plugins.lock", read(team, "plugins.lock"));
    clone
}

/// Runs `folkmoot plugin` with these words.
fn plugin(project: &Project, words: &str) -> Output {
    let words = shlex::split(&format!("plugin {words}")).unwrap();
    project.cli(&words.iter().map(String::as_str).collect::<Vec<_>>())
}

#[track_caller]
fn succeed(project: &Project, words: &str) -> Output {
    let output = plugin(project, words);
    assert_eq!(output.code, Some(0), "{words}: {output:?}");
    output
}

/// Pushes version `0.NUMBER.0` of the plugin. `target` may be followed by flags.
#[track_caller]
fn publish(author: &Project, number: u32, needs: &str, target: &str) -> String {
    author.write("built.wasm", component(number));
    author.write("plugin.toml", format!("version = '0.{number}.0'\n[needs]\n{needs}"));
    succeed(author, &format!("push built.wasm --manifest plugin.toml {target}"))
        .stdout
        .trim()
        .into()
}

fn number(team: &Project) -> Result<String, String> {
    team.call("number", json!({}))
}

fn read(project: &Project, name: &str) -> String {
    fs::read_to_string(project.path(name)).unwrap()
}

/// Checks that a command fails for this reason, and changes none of the team's files.
#[track_caller]
fn assert_refused(team: &Project, words: &str, code: i32, reason: &str) {
    let files = || {
        let plugins = fs::read_dir(team.path("plugins")).into_iter().flatten();
        let plugins = plugins.map(|entry| entry.unwrap().path());
        let paths = plugins.chain(["team.toml", "plugins.lock"].map(|name| team.path(name)));
        paths.map(|path| (path.clone(), fs::read(path).ok())).collect::<BTreeMap<_, _>>()
    };
    let before = files();
    plugin(team, words).assert_fails(code, reason);
    assert!(files() == before, "`{words}` changed a file");
}
