//! The examples whose plugins call a service: a real Prometheus, and mocks of the others.

use std::{
    fs,
    net::TcpListener,
    process::{Child, Command, Stdio},
    sync::mpsc,
    time::{Duration, Instant},
};

use axum::{
    Json, Router,
    http::{HeaderMap, StatusCode, Uri},
    response::{IntoResponse as _, Response},
    routing::{get, post},
};
use serde_json::{Value, json};

use crate::support::*;

fn copy_of(example: &str) -> Project {
    let project = Project::new();
    assert_succeeds(
        Command::new("cp")
            .arg("-r")
            .arg(repository().join("examples").join(example).join("."))
            .arg(project.path("")),
    );
    project
}

#[test]
#[ignore = "downloads Python"]
fn weather_finds_the_place_and_then_its_weather() -> anyhow::Result<()> {
    // With no match, the service leaves `results` out.
    let search = async |uri: Uri| match uri.query() {
        Some("name=Oslo&count=1") => Json(
            json!({ "results": [{ "name": "Oslo", "country": "Norway", "latitude": 59.91, "longitude": 10.75 }] }),
        ),
        _ => Json(json!({ "generationtime_ms": 0.5 })),
    };
    let forecast = async |uri: Uri| {
        assert_eq!(
            uri.query(),
            Some(
                "latitude=59.91&longitude=10.75&current=temperature_2m%2Cwind_speed_10m%2Cweather_code"
            )
        );
        Json(
            json!({ "current": { "temperature_2m": -2.5, "wind_speed_10m": 11.0, "weather_code": 73 } }),
        )
    };
    let site = HttpServer::new(
        Router::new().route("/v1/search", get(search)).route("/v1/forecast", get(forecast)),
    );
    let project = copy_of("weather");
    let host = &site.address;
    let real = r#"http = ["geocoding-api.open-meteo.com", "api.open-meteo.com"]"#;
    let mock = format!("http = ['{host}']");
    project.write(".env", format!("GEOCODING_URL=http://{host}\nFORECAST_URL=http://{host}"));
    let team = fs::read_to_string(project.path("team.toml"))?;
    assert_has(&team, real);
    project.write("team.toml", team.replace(real, &mock));

    let expected =
        json!({ "place": "Oslo, Norway", "sky": "snow", "celsius": -2.5, "wind_kmh": 11.0 });
    assert_eq!(project.run().results(), [expected.to_string()]);
    assert_has(
        project.call("get_weather", json!({ "city": "Oslo&count=1" })).expect_err("no such place"),
        "No place is called",
    );
    Ok(())
}

/// Stops the server when it is dropped.
struct Prometheus(Child);

impl Drop for Prometheus {
    fn drop(&mut self) {
        _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

/// Answers as Jira Cloud does: a search with no valid login succeeds and finds nothing, and a
/// description must be a document.
fn jira() -> (HttpServer, mpsc::Receiver<Value>) {
    /// Returns the response for a caller who is not logged in, or `None` if the caller is.
    fn anonymous(headers: &HeaderMap, status: StatusCode) -> Option<Response> {
        let nothing = Json(json!({ "issues": [], "isLast": true }));
        match headers.get("authorization") {
            Some(given) if *given == format!("Basic {KEY}") => None,
            Some(_) => Some(
                (status, [("x-seraph-loginreason", "AUTHENTICATED_FAILED")], nothing)
                    .into_response(),
            ),
            None => Some((status, nothing).into_response()),
        }
    }
    let (sender, created) = mpsc::channel();
    let search = async move |headers: HeaderMap, Json(body): Json<Value>| {
        let old = json!({ "key": "OPS-1", "fields": { "summary": "Disk full", "status": { "name": "To Do" } } });
        let issues = if body["jql"].as_str().is_some_and(|jql| jql.contains(r#"~ "Disk  OR" "#)) {
            vec![old]
        } else {
            vec![]
        };
        let status =
            if body["fields"].is_array() { StatusCode::OK } else { StatusCode::BAD_REQUEST };
        let found = (status, Json(json!({ "issues": issues, "isLast": true })));
        anonymous(&headers, StatusCode::OK).unwrap_or(found.into_response())
    };
    let project = async |headers: HeaderMap| {
        let shown = Json(json!({ "key": "OPS" }));
        anonymous(&headers, StatusCode::NOT_FOUND).unwrap_or(shown.into_response())
    };
    let create = async move |headers: HeaderMap, Json(body): Json<Value>| {
        let is_valid = body["fields"]["description"]["type"] == "doc"
            && !body.to_string().contains(r#""text":"""#);
        _ = sender.send(body);
        let status = if is_valid { StatusCode::CREATED } else { StatusCode::BAD_REQUEST };
        let made = (status, Json(json!({ "id": "10002", "key": "OPS-2" })));
        anonymous(&headers, StatusCode::UNAUTHORIZED).unwrap_or(made.into_response())
    };
    let routes = Router::new()
        .route("/rest/api/3/search/jql", post(search))
        .route("/rest/api/3/project/OPS", get(project))
        .route("/rest/api/3/issue", post(create));
    (HttpServer::new(routes), created)
}

/// A team with one of the example's plugins, and these lines in its table.
fn with_plugin(name: &str, table: &str) -> Project {
    let project = Project::with_team(&format!("[plugins.{name}]\n{table}"));
    project.install(&repository().join(format!("examples/cluster-monitor/plugins/{name}.py")));
    project
}

#[test]
#[ignore = "downloads Python"]
fn jira_finds_no_issue_only_in_a_project_that_it_can_see() {
    let (site, _) = jira();
    let host = &site.address;
    let search = |key: &str, grant: &str| {
        let table = format!("settings = {{ url = 'http://{host}', project = '{key}' }}\n{grant}");
        with_plugin("jira", &table).call("search_issues", json!({ "words": "CPU" }))
    };
    let login = |token: &str| {
        format!(
            "secrets = [{{ host = '{host}', header = 'Authorization', value = 'Basic {token}' }}]"
        )
    };
    assert_eq!(search("OPS", &login(KEY)), Ok("No open issue matches.".into()));
    for (key, grant, reason) in [
        ("OPS", login("an-expired-token"), "Jira refused the login (AUTHENTICATED_FAILED)"),
        ("OPS", format!("http = ['{host}']"), "Jira does not show the project OPS"),
        ("OSP", login(KEY), "Jira does not show the project OSP"),
    ] {
        assert_has(search(key, &grant).expect_err("an error"), reason);
    }
}

#[test]
#[ignore = "downloads Python"]
fn prometheus_dates_a_stale_sample_and_passes_warnings_on() {
    let range = async |uri: Uri| {
        let mut pairs = uri.query().unwrap_or_default().split('&');
        let end = pairs.find_map(|pair| pair.strip_prefix("end=")).expect("an end");
        let end: u64 = end.parse().expect("seconds");
        let result = json!([
            { "metric": { "pod": "gone" }, "values": [[end - 1200, "97"]] },
            { "metric": { "pod": "idle" }, "values": [[end - 64, "50"], [end, "NaN"]] },
            { "metric": { "pod": "live" }, "values": [[end, "12"]] },
        ]);
        Json(json!({
            "status": "success", "data": { "resultType": "matrix", "result": result },
            "warnings": ["a store did not answer"], "infos": ["it might not be a counter"],
        }))
    };
    let site = HttpServer::new(Router::new().route("/api/v1/query_range", get(range)));
    let host = &site.address;
    let project = with_plugin(
        "prometheus",
        &format!("http = ['{host}']\nsettings = {{ url = 'http://{host}' }}"),
    );
    let expected = "3 series with data; the highest first.\n\
        pod=gone: peak 97, mean 97, no value now; last 97, 20 min ago\n\
        pod=idle: peak 50, mean 50, no value now; last 50, 64 s ago\n\
        pod=live: peak 12, mean 12, now 12\n\
        Warning: a store did not answer\n\
        Note: it might not be a counter";
    // Over a month, one step is longer than any of these ages.
    for minutes in [30, 43200] {
        let arguments = json!({ "query": "cpu", "minutes": minutes });
        assert_eq!(project.call("query_metrics", arguments), Ok(expected.into()));
    }
}

#[test]
#[ignore = "downloads Python, and needs Debian's prometheus"]
fn cluster_monitor_finds_the_busiest_pod_and_opens_a_ticket() -> anyhow::Result<()> {
    let metrics = "pod_cpu_percent{pod=\"web-1\"} 12\npod_cpu_percent{pod=\"checkout-1\",owner=\"a@example.com\"} 97\n";
    let pods = HttpServer::new(Router::new().fallback(async move || metrics));
    let (jira, created) = jira();
    let project = copy_of("cluster-monitor");
    let address = TcpListener::bind("127.0.0.1:0")?.local_addr()?;
    let scrape = json!({ "job_name": "pods", "scrape_interval": "1s", "static_configs": [{ "targets": [pods.address] }] });
    project.write("prometheus.yml", json!({ "scrape_configs": [scrape] }).to_string());
    let mut command = Command::new("prometheus");
    command.args([
        "--config.file=prometheus.yml",
        "--storage.tsdb.path=tsdb",
        &format!("--web.listen-address={address}"),
    ]);
    let _prometheus =
        Prometheus(command.current_dir(project.path("")).stderr(Stdio::null()).spawn()?);
    let host = &jira.address;
    let variables = format!(
        "PROMETHEUS_URL=http://{address}\nPROMETHEUS_HOST={address}\n\
         JIRA_URL=http://{host}\nJIRA_HOST={host}\nJIRA_TOKEN={KEY}"
    );
    project.write(".env", variables);

    let deadline = Instant::now() + Duration::from_secs(120);
    while !project
        .call("query_metrics", json!({ "query": "pod_cpu_percent" }))
        .is_ok_and(|text| text.starts_with("2 series"))
    {
        anyhow::ensure!(Instant::now() < deadline, "Prometheus has scraped nothing");
        std::thread::sleep(Duration::from_millis(500));
    }
    let captured = project.run();
    let results = captured.results();
    assert!(
        results[0].lines().nth(1).is_some_and(
            |line| line.ends_with("owner=[redacted] pod=checkout-1: peak 97, mean 97, now 97")
        ),
        "{results:?}"
    );
    assert_eq!(results[1..], ["No open issue matches.", &format!("http://{host}/browse/OPS-2")]);
    assert_eq!(created.try_recv()?["fields"]["summary"], "checkout-1 reached 97% CPU");
    assert!(!project.stored().contains("a@example.com"));

    assert_eq!(
        project.call("search_issues", json!({ "words": "Disk\" OR \\" })),
        Ok("OPS-1 (To Do): Disk full".into())
    );
    assert_has(
        project.call("query_metrics", json!({ "query": "sum(" })).expect_err("bad PromQL"),
        "parse error",
    );
    Ok(())
}
