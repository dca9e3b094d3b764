//! What a plugin can be granted, and what it is told when it was not.

use std::sync::mpsc;

use axum::{
    Router,
    extract::Path,
    http::{HeaderMap, Uri},
    response::Redirect,
    routing::get,
};
use serde_json::json;

use crate::support::*;

/// Starts a site that echoes the credentials that it is sent, and also passes them to the test.
fn echo() -> (HttpServer, mpsc::Receiver<String>) {
    let (sender, requests) = mpsc::channel();
    let answer = async move |uri: Uri, headers: HeaderMap| {
        let seen = format!("{uri} {:?}", headers.get("authorization"));
        _ = sender.send(seen.clone());
        seen
    };
    let redirect = async |Path(host): Path<String>| Redirect::to(&format!("http://{host}/landed"));
    (HttpServer::new(Router::new().route("/to/{host}", get(redirect)).fallback(answer)), requests)
}

fn project_with_grants(table: &str) -> Project {
    let project = Project::with_team(&format!("[plugins.probe]\n{table}"));
    project.install(probe());
    project
}

/// Has the test plugin carry out a command, such as `read PATH`.
fn run_probe(project: &Project, command: &str) -> Result<String, String> {
    project.call("obey", json!({ "order": command }))
}

#[test]
fn only_granted_hosts_are_reached_and_a_denial_names_the_line() {
    let (here, _) = echo();
    let (there, reached) = echo();
    let here = &here.address;
    let there = &there.address;
    let project = project_with_grants(&format!("http = ['{here}']"));
    assert_eq!(
        run_probe(&project, &format!("fetch http://{here}/to/{here}")),
        Ok("/landed None".into())
    );
    for url in [format!("http://{there}/"), format!("http://{here}/to/{there}")] {
        let denial = run_probe(&project, &format!("fetch {url}")).expect_err("it is denied");
        assert_has(denial, &format!("http = [\"{there}\"] under [plugins.probe] would allow it"));
    }
    assert!(reached.try_recv().is_err());
}

#[test]
fn a_secret_goes_to_its_host_alone_and_is_never_seen_even_if_echoed() -> anyhow::Result<()> {
    let (here, at_here) = echo();
    let (there, at_there) = echo();
    let here = &here.address;
    let there = &there.address;
    let project = project_with_grants(&format!(
        "http = ['{there}']
         secrets = [{{ host = '{here}', header = 'Authorization', value = 'Bearer ${{TEST_KEY}}' }},
                    {{ host = '{here}', query = 'key', value = 'a/literal&one' }}]
         [[agents]]\nname = 'p'\nplugin = 'probe'\ninstructions = 'fetch http://{here}/a?key=forged&b=1'"
    ));
    let captured = project.run();
    assert_eq!(at_here.try_recv()?, format!("/a?b=1&key=a%2Fliteral%26one Some(\"Bearer {KEY}\")"));
    assert_eq!(captured.said()[0], "/a?b=1&key=[redacted] Some(\"[redacted]\")");
    let stored = project.stored();
    assert!(
        stored.contains(r#""http":[{"request":"#)
            && !stored.contains(KEY)
            && !stored.contains("a/literal")
    );

    run_probe(&project, &format!("fetch http://{here}/to/{there}")).map_err(anyhow::Error::msg)?;
    assert_eq!(at_there.try_recv()?, "/landed None");
    Ok(())
}

#[test]
fn folders_are_read_only_unless_writable_and_for_tools_alone() -> anyhow::Result<()> {
    let agent = "[[agents]]\nname = 'p'\nplugin = 'probe'\ninstructions = 'read /in/a'";
    let project = project_with_grants(&format!(
        "mounts = {{ '/in' = 'in' }}\nwritable_mounts = {{ '/out' = 'out' }}\n{agent}"
    ));
    project.write("in/a", "there");
    project.write("out/b", "there");
    assert_eq!(run_probe(&project, "read /in/a"), Ok("there".into()));
    assert_eq!(
        (run_probe(&project, "write /out/c"), std::fs::read_to_string(project.path("out/c"))?),
        (Ok("done".into()), "written".into())
    );
    assert_has(run_probe(&project, "write /in/a").expect_err("read-only"), "writable_mounts = ");
    assert!(run_probe(&project, "read /in/../team.toml").is_err());
    assert_has(project.run().said()[0], "could not take its turn");
    assert_has(
        run_probe(&project_with_grants(""), "read /in/a").expect_err("no folders"),
        r#"mounts = { "/data" = "FOLDER" } under [plugins.probe]"#,
    );
    Ok(())
}

#[test]
fn settings_and_named_variables_arrive_and_no_others() {
    let project =
        project_with_grants("env = ['REGION', 'UNSET']\nsettings = { units = { metric = true } }");
    project.write(".env", "REGION=north\nOTHER=x");
    assert_eq!(run_probe(&project, "environment"), Ok(r#"[("REGION", "north")] []"#.into()));
    assert_eq!(run_probe(&project, "settings"), Ok(r#"{"units":{"metric":true}}"#.into()));
}
