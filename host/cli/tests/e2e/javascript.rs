//! What the JavaScript SDK has beyond the conformance suite: an event loop, the web's globals, npm
//! packages and schemas from libraries.

use std::{
    fs, future,
    process::Command,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
};

use axum::{
    Router,
    extract::{DefaultBodyLimit, State},
    http::Method,
    response::Redirect,
    routing::{any, get},
};
use serde_json::{Value, json};
use tokio::sync::{Barrier, Notify};

use crate::support::*;

struct Site {
    pair: Barrier,
    released: Notify,
    was_asked: AtomicBool,
    first_time_began: Notify,
}

fn start_site() -> HttpServer {
    type Shared = State<Arc<Site>>;
    let site = Site {
        pair: Barrier::new(2),
        released: Notify::new(),
        was_asked: AtomicBool::new(false),
        first_time_began: Notify::new(),
    };
    let pair = async |State(site): Shared| {
        site.pair.wait().await;
        "met"
    };
    let held = async |State(site): Shared| {
        site.released.notified().await;
        "released"
    };
    let second_time = async |State(site): Shared| {
        if !site.was_asked.swap(true, Ordering::SeqCst) {
            site.first_time_began.notify_one();
            future::pending::<()>().await;
        }
        "second"
    };
    let began = async |State(site): Shared| site.first_time_began.notified().await;
    let routes = Router::new()
        .route("/echo", any(async |method: Method, body: String| format!("{method} {body}")))
        .route("/temporary", any(async || Redirect::temporary("/echo")))
        .route("/see-other", any(async || Redirect::to("/echo")))
        .route("/never", get(future::pending::<()>))
        .route("/pair", get(pair))
        .route("/held", get(held))
        .route("/release", get(async |State(site): Shared| site.released.notify_one()))
        .route("/second-time", get(second_time))
        .route("/first-time-began", get(began))
        .layer(DefaultBodyLimit::disable());
    HttpServer::new(routes.with_state(Arc::new(site)))
}

fn build_guest(site: &HttpServer) -> Project {
    let address = &site.address;
    let project = Project::with_team(&format!(
        "max_turns = 1
         models.default = {{ provider = 'scripted', script = 'script.toml' }}
         plugins.web = {{ http = ['{address}'], settings = {{ site = '{address}' }} }}
         agents = [{{ name = 'racer', plugin = 'web' }}]"
    ));
    project.write("script.toml", "replies = [{ agent = 'racer', text = 'asked' }]");
    for file in ["package.json", "plugin.js", "helpers.js"] {
        let source = fs::read(repository().join("tests/guests/javascript/web").join(file));
        project.write(&format!("web/{file}"), source.expect("a guest"));
    }
    let install = ["install", "--ignore-scripts", "--no-audit", "--no-fund"];
    assert_succeeds(Command::new("npm").args(install).current_dir(project.path("web")));
    assert_succeeds(
        &mut project.command_with_own_env(&["plugin", "build", "web", "--out", "plugins"]),
    );
    project
}

/// These share one test, since the guest takes long to build.
#[test]
#[ignore = "needs Node.js and npm's registry"]
fn a_plugin_has_the_web_platform() {
    let site = start_site();
    let project = build_guest(&site);
    check_results(&project);
    check_errors(&project);

    let captured = project.run();
    assert_eq!(captured.said(), ["GET ,slept,released,AbortError,second,asked,POST late"]);
    drop(site);
    let replayed = project.events(&["replay", captured.run()]);
    assert_eq!((replayed.said(), replayed.stop()), (captured.said(), "turns"));
}

fn check_results(project: &Project) {
    let call = |tool, arguments| -> Value {
        project.call(tool, arguments).expect("a result").parse().expect("JSON")
    };
    assert_eq!(call("order", json!({})), json!(["loaded", "now", "microtask", "timer", "tick"]));
    assert_eq!(
        call("globals", json!({})),
        json!([
            "https://example.com/x/b?c=1%202",
            "é你",
            "copied",
            "6869",
            true,
            true,
            [[1, 2], [3]]
        ])
    );
    assert_eq!(call("together", json!({})), json!(["met", "met"]));
    assert_eq!(
        call("posts", json!({})),
        json!([r#"POST {"a":"你"}"#, true, true, "POST kept", "GET "])
    );
    assert_eq!(call("measure", json!({ "word": "abc" })), json!(6));
}

fn check_errors(project: &Project) {
    let fail = |tool, arguments| project.call(tool, arguments).expect_err("an error");
    assert_has(fail("measure", json!({ "word": "rude" })), "word: be polite");
    assert_has(fail("impatient", json!({})), "TimeoutError");
    assert_has(fail("stuck", json!({})), "a promise that can never settle");
    assert_has(fail("refused", json!({})), "under [plugins.web] would allow it");

    let printed = fail("careless", json!({}));
    let (log, error) = printed.split_once("error: ").expect(&printed);
    assert_has(log, "at helpers.js:5");
    assert_has(error, "nothing handled it: Error: no one awaits this");
    assert_lacks(error, "helpers.js");
}

#[test]
#[ignore = "needs Node.js and npm's registry"]
fn a_failed_build_names_its_cause() {
    let project = Project::new();
    for (source, cause) in [
        ("import 'left-pad';", "hint: add its package with `npm install`"),
        ("\nconst id = crypto.randomUUID();", "at plugin.js:2"),
        ("await new Promise((resolve) => setTimeout(resolve));", "its top level awaits a timer"),
    ] {
        project.write("one/plugin.js", source);
        Project::output(&mut project.command_with_own_env(&["plugin", "build", "one"]))
            .assert_fails(1, cause);
    }
}
