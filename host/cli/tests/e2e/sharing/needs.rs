//! What a plugin declares, and the grants that are written for it.

use serde_json::Value;

use super::*;

const NEEDS: &str = r#"
http = ["api.example.com", "{url}"]
env = ["TZ"]
mounts = { "/in" = "The reports" }
secrets.token = { host = "{url}", header = "Authorization", scheme = "Bearer" }
settings.url = { description = "Your site" }
settings.limit = { default = 10 }
"#;

fn team_and_plugin(needs: &str) -> Project {
    let team = new_team(TEAM);
    team.write("reports/a.txt", "");
    publish(&team, 1, needs, "shelf/counter.wasm");
    team
}

fn grants(team: &Project) -> Value {
    toml::from_str::<Value>(&read(team, "team.toml")).unwrap()["plugins"]["counter"].take()
}

#[test]
fn inspect_shows_the_needs() {
    let team = team_and_plugin(NEEDS);
    let shown = succeed(&team, "inspect shelf/counter.wasm").stdout;
    assert_has(
        shown,
        "version: 0.1.0\nneeds:
  the setting `limit`, by default 10
  the setting `url` (Your site)
  requests to api.example.com
  requests to the host in `url`
  the secret `token`, in the header Authorization of requests to the host in `url`
  a folder to read at /in (The reports)
  the environment variable TZ
roles:",
    );
    let json: Value = succeed(&team, "inspect shelf/counter.wasm --json").stdout.parse().unwrap();
    assert_eq!(json["needs"]["http"], json!(["api.example.com", "{url}"]));
}

#[test]
fn only_the_grants_that_are_accepted_are_written() {
    let team = team_and_plugin(NEEDS);
    assert_refused(&team, "add shelf/counter.wasm", 2, "requests to api.example.com: --yes");
    for missing in ["--set url=VALUE", "--mount /in=FOLDER", "--env TZ"] {
        assert_refused(&team, "add shelf/counter.wasm --yes", 2, missing);
    }
    assert_refused(&team, "add shelf/counter.wasm --set limt=1", 2, "`limit`");
    assert_refused(&team, "add shelf/counter.wasm --no-grants --set limit=ten", 1, "like 10");
    assert_refused(&team, "add shelf/counter.wasm --no-grants --mount /in=none", 1, "not a folder");

    succeed(&team, "add shelf/counter.wasm --no-grants");
    assert_eq!(read(&team, "team.toml"), TEAM);

    let flags = "--yes --set url=https://shop.example.com:8443/api --mount /in=reports --env TZ";
    let added = succeed(&team, &format!("add shelf/counter.wasm {flags}"));
    assert_has(added.stderr, "Set PLUGIN_COUNTER_TOKEN");
    let expected = json!({
        "settings": { "limit": 10, "url": "https://shop.example.com:8443/api" },
        "http": ["api.example.com", "shop.example.com:8443"],
        "secrets": [{
            "host": "shop.example.com:8443",
            "header": "Authorization",
            "value": "Bearer ${PLUGIN_COUNTER_TOKEN}",
        }],
        "mounts": { "/in": "reports" },
        "env": ["TZ"],
    });
    assert_eq!(grants(&team), expected);
    team.write(".env", "PLUGIN_COUNTER_TOKEN=0123456789");
    assert_eq!(number(&team), Ok("1".into()));

    succeed(&team, "add shelf/counter.wasm");
    assert_eq!(grants(&team), expected);
    let moved = "add shelf/counter.wasm --set url=new.example.com";
    assert_refused(&team, moved, 2, "requests to the host in `url`: --yes");
    succeed(&team, "remove counter");
    assert_eq!(read(&team, "team.toml"), TEAM);
    assert!(!team.path("plugins/counter.wasm").exists());
}

#[test]
#[ignore = "needs python3"]
fn a_person_is_asked_about_each_need() {
    let team = team_and_plugin(NEEDS);
    let mut terminal = Terminal::open(&team.command(&["plugin", "add", "shelf/counter.wasm"]));
    for (question, answer) in [
        ("`limit` (Enter for the default):", ""),
        ("`url` (Enter for none):", "shop.example.com"),
        ("Grant requests to api.example.com?", "n"),
        ("which is shop.example.com?", "y"),
        ("Grant the secret", "no"),
        ("at /in (Enter for none):", "reports"),
        ("Grant the environment variable TZ?", "n"),
    ] {
        terminal.expect(question);
        terminal.press(&format!("{answer}\n"));
    }
    terminal.expect("It is not granted the environment variable TZ.");
    assert_eq!(terminal.exit_status(), Some(0));
    let expected = json!({
        "settings": { "limit": 10, "url": "shop.example.com" },
        "http": ["shop.example.com"],
        "mounts": { "/in": "reports" },
    });
    assert_eq!(grants(&team), expected);
}

#[test]
fn a_declaration_grants_nothing() {
    let server = HttpServer::new(axum::Router::new().fallback(async || "reached"));
    let team = new_team(TEAM);
    team.write("probe.wasm", fs::read(probe()).unwrap());
    team.write("plugin.toml", format!("needs.http = ['{}']", server.address));
    succeed(&team, "push probe.wasm shelf/probe.wasm --manifest plugin.toml");
    let get = || team.call("obey", json!({ "order": format!("fetch http://{}/", server.address) }));

    succeed(&team, "add shelf/probe.wasm --no-grants");
    assert_has(get().unwrap_err(), "[plugins.probe]");
    succeed(&team, "add shelf/probe.wasm --yes");
    assert_has(get().unwrap(), "reached");
}

#[test]
fn a_plugins_text_stays_text() {
    let needs = r#"
        settings.a = { default = ["${TEST_KEY}", { b = "$${TEST_KEY}" }], description = "\u001b[2J" }
        secrets.key = { host = "example.com", query = "${TEST_KEY}" }"#;
    let team = team_and_plugin(needs);
    team.write("team.toml", format!("{TEAM}task = '${{PLUGIN_COUNTER_KEY}}'\n"));
    assert_lacks(succeed(&team, "add shelf/counter.wasm --yes").stderr, "\u{1b}");
    let grants = grants(&team);
    assert_eq!(grants["settings"]["a"], json!(["$${TEST_KEY}", { "b": "$$${TEST_KEY}" }]));
    assert_eq!(grants["secrets"][0]["query"], "$${TEST_KEY}");
    assert_eq!(grants["secrets"][0]["value"], "${PLUGIN_COUNTER_KEY_2}");
}

#[test]
fn a_wrong_manifest_is_refused_with_its_cause() {
    let author = Project::new();
    author.write("built.wasm", component(1));
    for (manifest, cause) in [
        ("version = '1'", "line 1"),
        ("\nneeds.htpp = []", "line 2: unknown field `htpp`"),
        ("needs.http = ['https://example.com']", "is not a host"),
        ("needs.http = ['${KEY}.example.com']", "is not a host"),
        ("needs.http = ['{url}']", "no [needs.settings.url]"),
        ("needs.mounts = { data = '' }", "not an absolute path"),
        ("needs.secrets.a = { host = '*.example.com', query = 'a' }", "for one host"),
        ("needs.secrets.a = { host = 'example.com' }", "either `header` or `query`"),
        ("needs.secrets.a = { host = 'a.com', header = 'A', scheme = '${KEY}' }", "is not a name"),
    ] {
        author.write("plugin.toml", manifest);
        plugin(&author, "push built.wasm out.wasm --manifest plugin.toml").assert_fails(1, cause);
    }
}

#[test]
fn an_update_that_needs_more_stops_and_says_what() {
    let team = team_and_plugin("http = ['*.example.com', 'declined.test']");
    team.write("team.toml", format!("{TEAM}plugins.counter.http = ['*.example.com']\n"));
    succeed(&team, "add shelf/counter.wasm --no-grants");
    assert_has(succeed(&team, "update").stderr, "`counter` is up to date");

    publish(&team, 2, "http = ['a.example.com', 'declined.test']", "shelf/counter.wasm --force");
    succeed(&team, "update");
    assert_eq!(number(&team), Ok("2".into()));

    publish(&team, 3, "http = ['a.example.com', 'more.test']", "shelf/counter.wasm --force");
    assert_refused(&team, "update", 2, "requests to more.test");
    succeed(&team, "update counter --yes");
    assert_eq!(number(&team), Ok("3".into()));
    assert_eq!(grants(&team), json!({ "http": ["*.example.com", "more.test"] }));

    publish(&team, 2, "", "shelf/counter.wasm --force");
    assert_refused(&team, "update", 1, "0.2.0, which is older than 0.3.0");
}

#[test]
fn grants_join_a_team_file_however_it_is_written() {
    let needs = "http = ['b.test']\nsecrets.key = { host = 'c.test', query = 'key' }";
    for tables in [
        "plugins = { counter = { http = ['a.test'] } }\n",
        "[plugins.counter]\r\nhttp = [\r\n  'a.test', # Ours.\r\n]\r\n",
        "[plugins.counter]\nhttp = ['a.test']\n[[plugins.counter.secrets]]\nhost = 'a.test'\nquery = 'k'\nvalue = '${TEST_KEY}'",
    ] {
        let team = team_and_plugin(needs);
        team.write("team.toml", format!("\u{feff}{TEAM}{tables}"));
        team.write(".env", "PLUGIN_COUNTER_KEY=0123456789");
        succeed(&team, "add shelf/counter.wasm --yes");
        let text = read(&team, "team.toml");
        assert_has(&text, "# Only one so far.");
        assert_eq!(text.contains("# Ours.\r\n"), tables.contains("# Ours."));
        assert_eq!(grants(&team)["http"], json!(["a.test", "b.test"]));
        assert_eq!(number(&team), Ok("1".into()));
    }
}

#[test]
#[ignore = "downloads Python"]
fn a_python_file_declares_its_needs_in_a_comment() {
    let source = "# /// script\n# [tool.folkmoot]\n# version = '1.2.0'\n\
                  # needs.settings.count = { default = 7 }\n# ///\n\
                  import folkmoot\ndef number() -> int:\n    return folkmoot.settings()['count']\n";
    let team = Project::with_team(TEAM);
    team.write("shelf/counter.py", source);
    assert_has(succeed(&team, "inspect shelf/counter.py").stdout, "`count`, by default 7");
    succeed(&team, "add shelf/counter.py --yes");
    // This is how git checks it out on Windows.
    team.write("plugins/counter.py", source.replace('\n', "\r\n"));
    assert_eq!(number(&team), Ok("7".into()));

    team.write("shelf/_shapes.py", "");
    team.write("shelf/counter.py", "import os, _shapes as shapes");
    plugin(&team, "push shelf/counter.py out.py").assert_fails(2, "imports `_shapes`");
}
