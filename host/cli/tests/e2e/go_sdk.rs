//! What is particular to Go plugins: the snapshot from which each call starts, and `net/http`.

use std::{fs, future, sync::Arc};

use axum::{Router, routing::get};
use serde_json::{Value, json};
use tokio::sync::Barrier;

use crate::support::*;

/// Returns a project whose plugin has these grants, and a variable that it may be granted.
fn project(grants: &str) -> Project {
    let mut project = Project::with_team(&format!(
        "models.default = {{ provider = 'scripted', script = 'script.toml' }}
         agents = [{{ name = 'ann' }}]
         [plugins.guest]\n{grants}"
    ));
    project.write("script.toml", "replies = []");
    project.variables.push(("TEST_COLOUR", "blue".into()));
    assert_succeeds(&mut project.command(&["plugin", "new", "guest", "--lang", "go"]));
    project
}

fn build(project: &Project, source: impl AsRef<[u8]>) -> Output {
    project.write("guest/plugin.go", source);
    Project::output(&mut project.command_with_own_env(&["plugin", "build", "guest"]))
}

#[test]
#[ignore = "needs Go"]
fn the_standard_library_works_in_a_call() {
    // This answers only when two requests are under way together.
    let barrier = Arc::new(Barrier::new(2));
    let meet = async move || {
        barrier.wait().await;
        "m"
    };
    let routes = Router::new()
        .route("/meet", get(meet))
        .route("/text", get(async || "ab".repeat(5_000)))
        .route("/never", get(future::pending::<()>));
    let site = HttpServer::new(routes);
    let address = &site.address;
    let project = project(&format!(
        "http = ['{address}']\nenv = ['TEST_COLOUR']\nmounts = {{ '/data' = 'data' }}\ntimeout = '5m'"
    ));
    project.write("data/note.txt", "é");
    let source = fs::read(repository().join("tests/guests/go/plugin.go")).expect("a guest");
    let built = build(&project, source);
    assert_eq!(built.code, Some(0), "{built:?}");
    assert_lacks(built.stderr, "warning");
    let call = |tool, arguments| project.call(tool, arguments).expect("a result");

    let observe = || call("observe", json!({})).parse::<Value>().expect("JSON");
    let first = observe();
    let second = observe();
    for key in ["random", "secure", "time"] {
        assert_ne!(first[key], second[key]);
    }
    assert_eq!(first["entry"], 499_999 % 7);
    assert_eq!(first["slept"], true);
    assert_eq!(first["variable"], "blue");
    assert_eq!(first["file"], "é");

    let fetch = |path, goroutines, times| {
        let url = format!("http://{address}/{path}");
        call("fetch", json!({ "url": url, "goroutines": goroutines, "times": times }))
    };
    assert_eq!(fetch("meet", 2, 1), r#"{"m":2}"#);
    // These are more requests than the host has handles, and enough bytes to collect garbage.
    assert_eq!(fetch("text", 10, 110), r#"{"a":5500000,"b":5500000}"#);
    let never = json!({ "URL": format!("http://{address}/never") });
    assert_eq!(call("give_up", never), "true true \u{fffd}");
}

#[test]
#[ignore = "needs Go"]
fn a_plugin_that_reads_its_environment_as_it_starts_does_so_in_each_call() {
    let project = project("env = ['TEST_COLOUR']");
    let source = r#"package main
        import ("context"; "os"; "folkmoot")
        var colour = os.Getenv("TEST_COLOUR")
        func init() {
            folkmoot.RegisterTool("colour", "", func(context.Context, struct{}) (string, error) { return colour, nil })
        }
        func main() {}"#;
    assert_has(build(&project, source).stderr, "reads the environment variable TEST_COLOUR");
    assert_eq!(project.call("colour", json!({})), Ok("blue".into()));

    let source = source.replace(r#""os""#, r#""time""#);
    let source = source.replace(r#"os.Getenv("TEST_COLOUR")"#, "time.Now().String()");
    assert_has(build(&project, source).stderr, "reads the clock");
}

#[test]
#[ignore = "needs Go"]
fn a_mistake_fails_the_build() {
    let project = project("");
    fs::remove_file(project.path("guest/plugin_test.go")).expect("the scaffold has a test");
    build(&project, "package other").assert_fails(1, "it is not a main package");
    build(&project, "package main\nfunc main() {}").assert_fails(1, "it has no tool");
    let panics = build(&project, "package main\nfunc main() {}\nfunc init() { panic(`early`) }");
    panics.assert_fails(1, "panic: early");
    assert_has(panics.stderr, "plugin.go:3");
}
