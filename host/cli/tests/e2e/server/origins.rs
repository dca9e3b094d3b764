//! `--allow-origin`.

use super::*;

const SITE: &str = "https://app.example";

#[tokio::test]
async fn only_an_allowed_site_passes_a_preflight_and_it_still_needs_a_token() {
    let project = approval_project();
    let server = ServeProcess::new(&project, &["--allow-origin", "https://App.example:443/"]);
    let preflight = |origin| {
        server
            .request(Method::OPTIONS, "/v1/runs")
            .header("origin", origin)
            .header("access-control-request-method", "POST")
            .header("access-control-request-headers", "authorization, content-type")
    };
    let allowed = preflight(SITE).send().await.unwrap();
    assert_eq!(allowed.headers()["access-control-allow-methods"], "POST");
    assert_eq!(allowed.headers()["access-control-allow-headers"], "authorization, content-type");

    for (request, status) in [
        (preflight(SITE), 200),
        (server.start_request().header("origin", SITE), 201),
        (server.request(Method::GET, "/v1/runs").header("origin", SITE), 401),
        (preflight("http://app.example"), 403),
        (preflight("https://app.example.other.example"), 403),
        (server.start_request().header("origin", "null"), 403),
    ] {
        let response = request.send().await.unwrap();
        assert_eq!(response.status(), status);
        let reader = response.headers().get("access-control-allow-origin");
        assert_eq!(reader.is_some_and(|reader| reader == SITE), status != 403);
        assert!(!response.headers().contains_key("access-control-allow-credentials"));
    }
    assert_eq!(project.cli(&["runs", "list"]).stdout.lines().count(), 1);
}

#[test]
fn an_origin_is_one_site() {
    let project = approval_project();
    for origin in ["*", "null", "app.example", "https://*.example", "https://app.example/chat"] {
        project.cli(&["serve", ".", "--allow-origin", origin]).assert_fails(2, "write one site");
    }
}
