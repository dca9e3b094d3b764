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

/// Gives back the credentials that it was sent, and passes them to the test.
fn echo() -> (Site, mpsc::Receiver<String>) {
    let (tell, told) = mpsc::channel();
    let answer = async move |uri: Uri, headers: HeaderMap| {
        let seen = format!("{uri} {:?}", headers.get("authorization"));
        _ = tell.send(seen.clone());
        seen
    };
    let redirect = async |Path(host): Path<String>| Redirect::to(&format!("http://{host}/landed"));
    (Site::new(Router::new().route("/to/{host}", get(redirect)).fallback(answer)), told)
}

fn granted(table: &str) -> Project {
    let project = Project::with_team(&format!("[plugins.probe]\n{table}"));
    project.install(probe());
    project
}

fn obey(project: &Project, order: &str) -> Result<String, String> {
    project.call("obey", json!({ "order": order }))
}

#[test]
fn only_granted_hosts_are_reached_and_a_denial_names_the_line() {
    let ((here, _), (there, reached)) = (echo(), echo());
    let (here, there) = (&here.address, &there.address);
    let project = granted(&format!("http = ['{here}']"));
    assert_eq!(
        obey(&project, &format!("fetch http://{here}/to/{here}")),
        Ok("/landed None".into())
    );
    for url in [format!("http://{there}/"), format!("http://{here}/to/{there}")] {
        let denial = obey(&project, &format!("fetch {url}")).expect_err("it is denied");
        assert_has(denial, &format!("http = [\"{there}\"] under [plugins.probe] would allow it"));
    }
    assert!(reached.try_recv().is_err());
}

#[test]
fn a_secret_goes_to_its_host_alone_and_is_never_seen_even_if_echoed() -> anyhow::Result<()> {
    let ((here, at_here), (there, at_there)) = (echo(), echo());
    let (here, there) = (&here.address, &there.address);
    let project = granted(&format!(
        "http = ['{there}']
         secrets = [{{ host = '{here}', header = 'Authorization', value = 'Bearer ${{TEST_KEY}}' }},
                    {{ host = '{here}', query = 'key', value = 'a/literal&one' }}]
         [[agents]]\nname = 'p'\nplugin = 'probe'\ninstructions = 'fetch http://{here}/a?key=forged&b=1'"
    ));
    let story = project.run();
    assert_eq!(at_here.try_recv()?, format!("/a?b=1&key=a%2Fliteral%26one Some(\"Bearer {KEY}\")"));
    assert_eq!(story.said()[0], "/a?b=1&key=[redacted] Some(\"[redacted]\")");
    let stored = project.stored();
    assert!(
        stored.contains(r#""http":[{"request":"#)
            && !stored.contains(KEY)
            && !stored.contains("a/literal")
    );

    obey(&project, &format!("fetch http://{here}/to/{there}")).map_err(anyhow::Error::msg)?;
    assert_eq!(at_there.try_recv()?, "/landed None");
    Ok(())
}

#[test]
fn folders_are_read_only_unless_writable_and_for_tools_alone() -> anyhow::Result<()> {
    let agent = "[[agents]]\nname = 'p'\nplugin = 'probe'\ninstructions = 'read /in/a'";
    let project = granted(&format!(
        "mounts = {{ '/in' = 'in' }}\nwritable_mounts = {{ '/out' = 'out' }}\n{agent}"
    ));
    ["in/a", "out/b"].iter().for_each(|file| project.write(file, "there"));
    assert_eq!(obey(&project, "read /in/a"), Ok("there".into()));
    assert_eq!(
        (obey(&project, "write /out/c"), std::fs::read_to_string(project.path("out/c"))?),
        (Ok("done".into()), "written".into())
    );
    assert_has(obey(&project, "write /in/a").expect_err("read-only"), "writable_mounts = ");
    assert!(obey(&project, "read /in/../team.toml").is_err());
    assert_has(project.run().said()[0], "could not take its turn");
    assert_has(
        obey(&granted(""), "read /in/a").expect_err("no folders"),
        r#"mounts = { "/data" = "FOLDER" } under [plugins.probe]"#,
    );
    Ok(())
}

#[test]
fn settings_and_named_variables_arrive_and_no_others() {
    let project = granted("env = ['REGION', 'UNSET']\nsettings = { units = { metric = true } }");
    project.write(".env", "REGION=north\nOTHER=x");
    assert_eq!(obey(&project, "environment"), Ok(r#"[("REGION", "north")] []"#.into()));
    assert_eq!(obey(&project, "settings"), Ok(r#"{"units":{"metric":true}}"#.into()));
}
