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
    routing::{get, post},
};
use serde_json::{Value, json};

use crate::support::*;

fn copy_of(example: &str) -> Project {
    let project = Project::new();
    succeed(
        Command::new("cp")
            .arg("-r")
            .arg(repository().join("examples").join(example).join("."))
            .arg(project.path("")),
    );
    project
}

#[test]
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
    let site = Site::new(
        Router::new().route("/v1/search", get(search)).route("/v1/forecast", get(forecast)),
    );
    let (project, host) = (copy_of("weather"), &site.address);
    let real = r#"http = ["geocoding-api.open-meteo.com", "api.open-meteo.com"]"#;
    let mock = format!(
        "http = ['{host}']\nsettings = {{ geocoding_url = 'http://{host}', forecast_url = 'http://{host}' }}"
    );
    let team = fs::read_to_string(project.path("team.toml"))?;
    assert_has(&team, real);
    project.write("team.toml", team.replace(real, &mock));

    assert_eq!(project.run().results(), ["Oslo, Norway: snow, -2.5 °C, wind 11.0 km/h"]);
    assert_has(
        project.call("get_weather", json!({ "city": "Oslo&count=1" })).expect_err("no such place"),
        "No place is called",
    );
    Ok(())
}

struct Prometheus(Child);

impl Drop for Prometheus {
    fn drop(&mut self) {
        _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

/// Refuses what Jira Cloud refuses: no credential, and a description that is not a document.
fn jira() -> (Site, mpsc::Receiver<Value>) {
    let (tell, created) = mpsc::channel();
    let status = |headers: &HeaderMap, is_sound, success| match headers.get("authorization") {
        Some(given) if *given == format!("Basic {KEY}") => {
            if is_sound {
                success
            } else {
                StatusCode::BAD_REQUEST
            }
        }
        _ => StatusCode::UNAUTHORIZED,
    };
    let search = async move |headers: HeaderMap, Json(body): Json<Value>| {
        let old = json!({ "key": "OPS-1", "fields": { "summary": "Disk full", "status": { "name": "To Do" } } });
        let issues = if body["jql"].to_string().contains("Disk") { vec![old] } else { vec![] };
        (
            status(&headers, body["fields"].is_array(), StatusCode::OK),
            Json(json!({ "issues": issues, "isLast": true })),
        )
    };
    let create = async move |headers: HeaderMap, Json(body): Json<Value>| {
        let is_sound = body["fields"]["description"]["type"] == "doc"
            && !body.to_string().contains(r#""text":"""#);
        _ = tell.send(body);
        (
            status(&headers, is_sound, StatusCode::CREATED),
            Json(json!({ "id": "10002", "key": "OPS-2" })),
        )
    };
    (
        Site::new(
            Router::new()
                .route("/rest/api/3/search/jql", post(search))
                .route("/rest/api/3/issue", post(create)),
        ),
        created,
    )
}

#[test]
#[ignore = "needs Debian's prometheus"]
fn cluster_monitor_finds_the_busiest_pod_and_opens_a_ticket() -> anyhow::Result<()> {
    let metrics = "pod_cpu_percent{pod=\"web-1\"} 12\npod_cpu_percent{pod=\"checkout-1\",owner=\"a@example.com\"} 97\n";
    let (pods, (jira, created)) =
        (Site::new(Router::new().fallback(async move || metrics)), jira());
    let (project, address) =
        (copy_of("cluster-monitor"), TcpListener::bind("127.0.0.1:0")?.local_addr()?);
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
    project.write(".env", format!("PROMETHEUS_URL=http://{address}\nPROMETHEUS_HOST={address}\nJIRA_URL=http://{host}\nJIRA_HOST={host}\nJIRA_TOKEN={KEY}"));

    let deadline = Instant::now() + Duration::from_secs(120);
    while !project
        .call("query_metrics", json!({ "query": "pod_cpu_percent" }))
        .is_ok_and(|text| text.starts_with("2 series"))
    {
        anyhow::ensure!(Instant::now() < deadline, "Prometheus has scraped nothing");
        std::thread::sleep(Duration::from_millis(500));
    }
    let story = project.run();
    let results = story.results();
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
        project.call("search_issues", json!({ "words": "Disk" })),
        Ok("OPS-1 (To Do): Disk full".into())
    );
    assert_has(
        project.call("query_metrics", json!({ "query": "sum(" })).expect_err("bad PromQL"),
        "parse error",
    );
    Ok(())
}
