//! `[web]` and the tool `fetch_page`.

use axum::{Router, http::header::CONTENT_TYPE, response::Redirect, routing::get};
use serde_json::json;

use crate::support::*;

fn project_granted(site: &HttpServer) -> Project {
    let agents = "agents = [{ name = 'ann', tools = ['fetch_page'] }]";
    Project::scripted(&format!("{agents}\nweb.http = ['{}']", site.address), "")
}

fn fetch(project: &Project, site: &HttpServer, path: &str, part: u32) -> Result<String, String> {
    let url = format!("http://{}{path}", site.address);
    project.call("fetch_page", json!({ "url": url, "part": part }))
}

#[track_caller]
fn assert_refused(result: Result<String, String>, reason: &str) {
    assert_has(result.expect_err("the call fails"), reason);
}

#[test]
fn only_granted_hosts_are_read_even_through_a_redirect() {
    let other = HttpServer::new(Router::new().route("/", get("private")));
    let elsewhere = format!("http://{}/", other.address);
    let routes = Router::new()
        .route("/new", get(([(CONTENT_TYPE, "text/plain; charset=ISO-8859-1")], &b"caf\xe9"[..])))
        .route("/old", get(async || Redirect::to("new")))
        .route("/away", get(async move || Redirect::to(&elsewhere)));
    let site = HttpServer::new(routes);
    let project = project_granted(&site);

    assert_eq!(
        fetch(&project, &site, "/old", 1),
        Ok(format!("[http://{}/new]\ncafé", site.address))
    );
    assert_refused(fetch(&project, &other, "/", 1), "[web]");
    assert_refused(
        fetch(&project, &site, "/away", 1),
        &format!("{} is not granted", other.address),
    );
}

#[test]
fn a_long_page_comes_in_parts_and_a_failure_gives_its_cause() {
    let routes = Router::new()
        .route("/long", get("雨".repeat(20_000) + "end"))
        .route("/loop", get(async || Redirect::to("/loop")))
        .route("/logo", get(([(CONTENT_TYPE, "image/png")], "")));
    let site = HttpServer::new(routes);
    let project = project_granted(&site);

    assert_has(fetch(&project, &site, "/long", 2).unwrap_or_default(), "part 2 of 2]\nend");
    assert_refused(fetch(&project, &site, "/long", 3), "its last part is 2");
    assert_refused(fetch(&project, &site, "/loop", 1), "redirects more than 10 times");
    assert_refused(fetch(&project, &site, "/logo", 1), "`image/png`, is not text");
    assert_refused(fetch(&project, &site, "/absent", 1), "404 Not Found");
    assert_refused(project.call("fetch_page", json!({ "url": "news" })), "is not a URL");
}

#[test]
#[ignore = "downloads Python"]
fn the_example_reads_html_as_text_with_its_links() -> anyhow::Result<()> {
    let page = "<style>p {}</style><h1>News</h1><p>See <a href='more?a=1&amp;b=2'>the rest</a>.";
    let site =
        HttpServer::new(Router::new().route("/", get(([(CONTENT_TYPE, "text/html")], page))));
    let project = Project::new();
    for name in ["team.toml", "script.toml"] {
        let text = std::fs::read_to_string(repository().join("examples/reader").join(name))?;
        project.write(name, text.replace("https:", "http:").replace("example.com", &site.address));
    }
    let output = Project::output(&mut project.command_with_own_env(&["run", ".", "--json"]));
    let url = format!("http://{}/", site.address);
    let expected = format!("[{url}]\n# News\n\nSee [the rest]({url}more?a=1&b=2).");
    assert_eq!(output.captured_run().results(), [expected], "{output:?}");
    Ok(())
}
