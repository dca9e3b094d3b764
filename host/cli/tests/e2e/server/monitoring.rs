//! The Prometheus metrics.

use super::*;

#[tokio::test]
async fn every_metric_keeps_its_name_and_labels_and_counts_a_run() {
    let project = approval_project();
    let server = ServeProcess::new(&project, &[]);
    let run = server.start_run().await;
    let question = question_path(&run, &server.events(&run).await);
    send(server.post(&question, json!({ "kind": "approve" }))).await;
    server.wait_for("/metrics", r#"stop="turns""#).await;
    server.wait_for("/metrics", "folkmoot_runs{state=\"running\"} 0\n").await;

    let text = server.get("/metrics").send().await.unwrap().text().await.unwrap();
    for sample in [
        "teams 1",
        r#"runs{state="queued"} 0"#,
        r#"runs_finished_total{stop="waiting"} 1"#,
        r#"runs_finished_total{stop="turns"} 1"#,
        "runs_refused_total 0",
        "model_calls_total 2",
        "model_retries_total 0",
        r#"tool_calls_total{outcome="ok"} 1"#,
        r#"tool_calls_total{outcome="error"} 0"#,
    ] {
        assert_has(&text, &format!("\nfolkmoot_{sample}\n"));
    }
    assert_has(&text, "\nfolkmoot_model_seconds_total ");
    let usage = server.events(&run).await.end()["usage"].clone();
    for direction in ["input", "output"] {
        let count = &usage[format!("{direction}_tokens")];
        assert_has(
            &text,
            &format!("\nfolkmoot_tokens_total{{direction=\"{direction}\"}} {count}\n"),
        );
    }
}

#[tokio::test]
async fn the_content_type_is_openmetrics_only_if_the_caller_asks_for_it() {
    let project = approval_project();
    let server = ServeProcess::new(&project, &[]);
    for (accept, content_type) in [
        ("*/*", "text/plain"),
        (
            "application/openmetrics-text;version=1.0.0,text/plain;q=0.5",
            "application/openmetrics-text",
        ),
    ] {
        let response = server.get("/metrics").header("accept", accept).send().await.unwrap();
        assert_has(response.headers()["content-type"].to_str().unwrap(), content_type);
        assert!(response.text().await.unwrap().ends_with("# EOF\n"));
    }
}
