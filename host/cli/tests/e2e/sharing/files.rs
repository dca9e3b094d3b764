//! Plugins from paths and URLs, their pins and their signatures.

use std::{os::unix::fs::symlink, path::PathBuf};

use axum::{
    Router,
    http::{StatusCode, Uri},
    response::Html,
    routing::get,
};

use super::*;

/// Serves the files in a folder.
fn serve(folder: PathBuf) -> HttpServer {
    let file = async move |uri: Uri| {
        fs::read(folder.join(&uri.path()[1..])).map_err(|_| StatusCode::NOT_FOUND)
    };
    HttpServer::new(Router::new().route("/page.py", get(async || Html("<p>"))).fallback(file))
}

#[test]
fn a_clone_fetches_exactly_what_is_pinned() {
    let author = Project::new();
    let server = serve(author.path("site"));
    publish(&author, 1, "", "site/counter.wasm");
    let team = new_team(TEAM);
    succeed(&team, &format!("add http://{}/counter.wasm", server.address));

    let other = clone(&team);
    assert_eq!(number(&other), Ok("1".into()));

    publish(&author, 2, "", "site/counter.wasm --force");
    let late = clone(&team);
    assert_has(number(&late).unwrap_err(), "and should be sha256:");
    assert!(!late.path("plugins/counter.wasm").exists());

    // Someone else's update arrives as a new lock file.
    succeed(&team, "update");
    other.write("plugins.lock", read(&team, "plugins.lock").replace('\n', "\r\n"));
    assert_eq!(number(&other), Ok("2".into()));
    drop(server);
    assert_eq!(number(&other), Ok("2".into()));
}

#[test]
fn a_file_that_the_user_changed_is_neither_run_nor_lost() {
    let team = new_team(TEAM);
    publish(&team, 1, "", "shelf/counter.wasm");
    succeed(&team, "add shelf/counter.wasm");
    team.write("plugins/counter.wasm", component(9));

    let reason = "it is not the file that plugins.lock pins";
    assert_has(number(&team).unwrap_err(), reason);
    for command in ["update", "remove counter", "add shelf/counter.wasm"] {
        assert_refused(&team, command, 1, reason);
    }
    succeed(&team, "remove counter --keep-file");
    assert_eq!(number(&team), Ok("9".into()));
    assert_refused(&team, "add shelf/counter.wasm", 2, "exists already");
    assert_refused(&team, "remove counter", 2, "has no plugin `counter`");
}

#[test]
fn an_update_keeps_the_users_own_file_of_the_other_kind() {
    let team = new_team(TEAM);
    publish(&team, 1, "", "shelf/counter.wasm");
    succeed(&team, "add shelf/counter.wasm");
    team.write("plugins/counter.py", "# Mine.");
    assert_refused(&team, "update", 1, "both counter.wasm and counter.py");
}

#[test]
fn a_path_is_pinned_from_the_teams_folder() {
    let project = new_team(TEAM);
    project.write("teams/shop/team.toml", TEAM);
    publish(&project, 1, "mounts = { '/in' = '' }", "shelf/counter.wasm");
    succeed(&project, "add shelf/counter.wasm --team teams/shop --mount /in=shelf");
    assert_has(read(&project, "teams/shop/plugins.lock"), r#""../../shelf/counter.wasm""#);
    assert_has(read(&project, "teams/shop/team.toml"), r#""../../shelf""#);

    // A link that leads nowhere must not make the restored file appear at its target.
    let installed = project.path("teams/shop/plugins/counter.wasm");
    fs::remove_file(&installed).unwrap();
    symlink(project.path("elsewhere"), &installed).unwrap();
    project.cli(&["check", "teams/shop"]).assert_fails(2, "counter.wasm");
    assert!(!project.path("elsewhere").exists());
    fs::remove_file(&installed).unwrap();
    assert_eq!(project.cli(&["check", "teams/shop"]).code, Some(0));
    assert!(installed.is_file());
}

#[test]
fn bad_input_installs_nothing() {
    let team = new_team(TEAM);
    let server = serve(team.path("shelf"));
    let site = format!("http://{}", server.address);
    publish(&team, 1, "", "shelf/counter.wasm");
    succeed(&team, "add shelf/counter.wasm");
    team.write("shelf/cut.wasm", &component(1)[..40]);
    team.write("shelf/text.wasm", "hello");
    team.write(
        "shelf/alien.wasm",
        wat::parse_str(r#"(component (import "beam" (func)))"#).unwrap(),
    );
    let zeros = "0".repeat(64);
    for (source, code, reason) in [
        (format!("shelf/counter.wasm --name other --digest {zeros}"), 1, "should be sha256:000"),
        ("shelf/cut.wasm".into(), 1, "damaged"),
        ("shelf/text.wasm".into(), 1, "not a WebAssembly component"),
        ("shelf/alien.wasm".into(), 1, "does not load"),
        ("shelf/none.wasm".into(), 1, "none.wasm"),
        ("shelf/counter.wasm --name ../up".into(), 2, "cannot be a plugin's name"),
        (format!("{site}/counter.wasm"), 2, "has a plugin `counter` from shelf/counter.wasm"),
        (format!("{site}/none.wasm"), 1, "no such file"),
        (format!("{site}/page.py"), 1, "it is a web page"),
        (format!("http://ann:hunter2@{}/a.wasm", server.address), 2, "has a login"),
        ("acme/weather".into(), 2, "name the registry"),
        ("shelf/counter.wasm --team none".into(), 2, "no such team"),
    ] {
        assert_refused(&team, &format!("add {source}"), code, reason);
    }

    team.write("plugins.lock", read(&team, "plugins.lock").replace("s.counter", "s.'../up'"));
    assert_has(number(&team).unwrap_err(), "cannot be a plugin's name");
    team.write("plugins.lock", "format = 2\nnews = true");
    assert_has(number(&team).unwrap_err(), "needs a newer Folkmoot");
}

#[test]
fn a_signature_must_be_by_a_key_that_the_team_names() {
    let team = new_team(TEAM);
    let server = serve(team.path("site"));
    let add = format!("add http://{}/counter.wasm", server.address);
    succeed(&team, "keygen acme");
    succeed(&team, "keygen other");
    plugin(&team, "keygen acme").assert_fails(2, "exists already");

    publish(&team, 1, "", "site/counter.wasm");
    assert_refused(&team, &format!("{add} --key acme.pub"), 1, "it is not signed");
    assert_refused(&team, &format!("{add} --key acme.key"), 1, "not the text of a public key");
    publish(&team, 1, "", "site/counter.wasm --key other.key");
    assert_refused(&team, &format!("{add} --key acme.pub"), 1, "does not match any key");
    publish(&team, 1, "", "site/counter.wasm --key acme.key");
    succeed(&team, &format!("{add} --key acme.pub"));
    assert_eq!(number(&clone(&team)), Ok("1".into()));

    // The old signature is still beside the new file.
    publish(&team, 2, "", "site/counter.wasm --force");
    assert_refused(&team, "update", 1, "does not match any key");
}

#[test]
fn a_key_that_is_named_later_applies_to_what_is_installed() {
    let team = new_team(TEAM);
    succeed(&team, "keygen acme");
    publish(&team, 1, "", "shelf/counter.wasm --key acme.key");
    succeed(&team, "add shelf/counter.wasm");

    let signed_by = format!("signed_by = ['''{}''']\n", read(&team, "acme.pub"));
    team.write("team.toml", format!("{TEAM}{signed_by}"));
    assert_has(number(&team).unwrap_err(), "`folkmoot plugin update counter` checks it");
    succeed(&team, "update counter");
    assert_eq!(number(&team), Ok("1".into()));

    team.write("plugins/own.wasm", component(5));
    team.write("team.toml", format!("{TEAM}[plugins.own]\n{signed_by}"));
    assert_has(number(&team).unwrap_err(), "has no `own` to check");
}

#[test]
fn a_run_of_a_signed_plugin_replays() {
    let agents = "max_turns = 1\nagents = [{ name = 'ann', tools = ['counter/*'] }]";
    let script = "[[replies]]\nagent = 'ann'\ncalls = [{ name = 'number' }]\n\
                  [[replies]]\nagent = 'ann'\ntext = 'One.'";
    let team = Project::scripted(agents, script);
    succeed(&team, "keygen acme");
    publish(&team, 1, "", "shelf/counter.wasm --key acme.key");
    succeed(&team, "add shelf/counter.wasm --key acme.pub");
    let run = team.cli(&["run", ".", "Count."]);
    assert_eq!(run.code, Some(0), "{run:?}");
    let runs: serde_json::Value = team.cli(&["runs", "list", "--json"]).stdout.parse().unwrap();
    let replay = team.cli(&["replay", runs[0]["id"].as_str().unwrap()]);
    assert_eq!(replay.code, Some(0), "{replay:?}");
}
