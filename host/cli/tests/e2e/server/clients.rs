//! Runs third-party clients against the server. Each is a script in `tests/clients`.

use super::*;

fn run_client(server: &ServeProcess, script: &str) {
    let mut python = Command::new("python3");
    python
        .arg(repository().join("tests/clients").join(script))
        .args([&server.url, TOKEN])
        .current_dir(build_folder());
    assert_succeeds(python.env("NO_PROXY", "127.0.0.1"));
}

pub(super) fn run_node_client(server: &ServeProcess, script: &str) {
    let path = std::env::var_os("PATH").unwrap();
    let tools = std::env::split_paths(&path).find(|folder| folder.ends_with("node_modules/.bin"));
    let tools = tools.expect("a node_modules/.bin on PATH");
    let mut node = Command::new("node");
    node.arg(repository().join("tests/clients").join(script)).args([&server.url, TOKEN]);
    assert_succeeds(node.env_clear().env("PATH", path).env("NODE_PATH", tools.parent().unwrap()));
}

fn count_runs(project: &Project, team: &str) -> usize {
    project.cli(&["runs", "list"]).stdout.matches(team).count()
}

/// Returns four teams: `team` waits for approval, `echo` answers at once, `slow` answers after two
/// seconds, and `broken` fails.
fn teams() -> Project {
    let project = approval_project();
    let model = "max_turns = 1\nagents = [{ name = 'ann' }]\nmodels.default = { provider = 'scripted', script = 'script.toml' }";
    for (name, script) in [
        ("echo", "replies = [{ agent = 'ann', text = 'Hello.' }]"),
        ("slow", SLOW_SCRIPT),
        ("broken", ""),
    ] {
        project.write(&format!("{name}/team.toml"), model);
        project.write(&format!("{name}/script.toml"), script);
    }
    project
}

#[test]
#[ignore = "needs Python's openai"]
fn openais_client_talks_to_a_team() {
    let project = teams();
    // The words of an agent with no tool are streamed if the reply is followed in time, and are then
    // no reasoning. With a tool they always are.
    let echo = std::fs::read_to_string(project.path("echo/team.toml")).expect("it was written");
    project.write("echo/team.toml", echo.replace("'ann' }]", "'ann', tools = ['set_state'] }]"));
    run_client(&ServeProcess::new(&project, &[]), "with_openai.py");
    assert_eq!(count_runs(&project, "broken"), 4, "a failed run was started again");
    assert_eq!(count_runs(&project, "slow"), 2, "a retry after a timeout started a run");
}

#[test]
#[ignore = "needs Node and the packages of .ci/package.json"]
fn langchain_js_talks_to_a_team() {
    let project = teams();
    let server = ServeProcess::new(&project, &[]);
    run_node_client(&server, "with_langchain.js");
    assert_eq!(count_runs(&project, "broken"), 1, "a retry after a failure started a run");
    assert_eq!(count_runs(&project, "slow"), 1, "a retry after a timeout started a run");
}

#[test]
#[ignore = "needs Python's a2a-sdk"]
fn the_a2a_client_sends_streams_gets_answers_and_cancels() {
    run_client(&ServeProcess::new(&teams(), &[]), "with_a2a.py");
}

#[test]
#[ignore = "needs Python's schemathesis"]
fn schemathesis_finds_nothing() {
    run_client(&ServeProcess::new(&teams(), &[]), "with_schemathesis.py");
}

#[test]
#[ignore = "needs Chromium, axe-core and Python's playwright and pytest, and downloads Python"]
fn the_web_page_works_in_a_browser() {
    let mut pytest = Command::new("python3");
    pytest
        .args(["-m", "pytest", "--quiet", "-p", "no:cacheprovider"])
        .arg(repository().join("tests/page"))
        .env("FOLKMOOT_BINARY", env!("CARGO_BIN_EXE_folkmoot"))
        .env("FOLKMOOT_CACHE", build_folder().join("cache"));
    assert_succeeds(pytest.env("NO_PROXY", "127.0.0.1"));
}
