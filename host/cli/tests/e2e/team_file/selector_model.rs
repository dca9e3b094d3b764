//! Which model a team file gives to its selector plugin.

use serde_json::json;

use crate::support::*;

/// The agents are people, so the team has a model only if its selector gets one.
const TEAM: &str = "pattern = 'selector'\nmax_turns = 1\n\
    agents = [{ name = 'ann', kind = 'human' }, { name = 'bob', kind = 'human' }]";
const SCRIPT: &str = "replies = [{ agent = 'probe', text = 'bob' }]";

fn chosen(captured: &CapturedRun) -> &serde_json::Value {
    &captured.all("speaker_selected")[0]["speakers"]
}

#[test]
fn a_plugin_that_cannot_ask_gets_no_model_and_no_scripted_replies() {
    let project = Project::scripted(&format!("{TEAM}\nselector = {{ plugin = 'probe' }}"), "");
    project.install(&repository().join("tests/fixtures/wit-1.0.0/probe.wasm"));
    let captured = project.events(&["run", ".", "speak bob"]);
    assert_eq!(captured.events[0]["models"], json!([]));
    assert_eq!(chosen(&captured), &json!(["bob"]));

    project.write("script.toml", SCRIPT);
    project.cli(&["check", "."]).assert_fails(2, "there is no agent `probe`");
}

#[test]
fn a_team_with_no_model_loads_and_its_plugin_fails_only_when_it_asks() {
    let project = Project::with_team(&format!("{TEAM}\nselector = {{ plugin = 'probe' }}"));
    project.install(probe());
    assert_eq!(chosen(&project.events(&["run", ".", "speak bob"])), &json!(["bob"]));

    let captured = project.events(&["run", ".", "ask"]);
    assert_has(captured.log(), "the selector `probe` failed");
    assert_has(captured.log(), "it has no model");
    assert_eq!(chosen(&captured), &json!(["ann"]));
}

#[test]
fn the_model_flag_gives_the_plugin_its_model() {
    let project = Project::with_team(&format!("{TEAM}\nselector = {{ plugin = 'probe' }}"));
    project.install(probe());
    project.write("script.toml", SCRIPT);
    let captured = project.events(&["run", ".", "ask", "--model", "scripted/script.toml"]);
    assert_eq!(chosen(&captured), &json!(["bob"]));
}

#[test]
fn an_unknown_model_is_an_error_at_its_key() {
    let selector = "[selector]\nplugin = 'probe'\nmodel = 'defualt'";
    let project = Project::scripted(&format!("{TEAM}\n{selector}"), SCRIPT);
    project.install(probe());
    project.cli(&["check", "."]).assert_fails(2, "team.toml:6:9: there is no model `defualt`");
}

#[test]
fn an_inner_teams_plugin_gets_the_outer_teams_model_and_script() {
    let project = Project::scripted(
        "max_turns = 1\nagents = [{ name = 'panel', team = 'panel.toml' }]",
        SCRIPT,
    );
    project.write("panel.toml", format!("{TEAM}\nselector = {{ plugin = 'probe' }}"));
    project.install(probe());
    let captured = project.events(&["run", ".", "ask"]);
    assert_eq!(captured.all("speaker_selected")[1]["speakers"], json!(["bob"]), "{captured:?}");
}

#[test]
fn the_context_key_limits_what_the_plugins_model_sees() {
    let server = ModelServer::new(["bob", "Second.", "ann", "Third."].map(Reply::text));
    let project = Project::with_team(&format!(
        "pattern = 'selector'\nmax_turns = 2\nagents = [{{ name = 'ann' }}, {{ name = 'bob' }}]
         selector = {{ plugin = 'probe', context = {{ from = ['ann'] }} }}
         models.default = {{ provider = 'openai', model = 'm', base_url = '{}' }}",
        server.url
    ));
    project.install(probe());
    assert_eq!(project.events(&["run", ".", "ask\nask"]).speakers(), ["bob", "ann"]);
    let second_choice = lines(&server.requests()[2]).join("\n");
    assert_has(&second_choice, "Question 1");
    assert!(!second_choice.contains("Second."), "{second_choice}");
}
