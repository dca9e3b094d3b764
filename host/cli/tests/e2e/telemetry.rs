//! The spans that the command sends to an OTLP collector on loopback.

use std::sync::mpsc;

use axum::{Router, body::Bytes, routing::post};
use opentelemetry_proto::tonic::{
    collector::trace::v1::ExportTraceServiceRequest, trace::v1::Span,
};
use prost::Message as _;

use crate::support::*;

/// Runs a scripted team with these environment variables, and returns the spans that it sends.
fn collect_spans(variables: &[(&str, &str)]) -> anyhow::Result<Vec<Span>> {
    let (sender, bodies) = mpsc::channel();
    let site = HttpServer::new(
        Router::new().route("/v1/traces", post(async move |body: Bytes| _ = sender.send(body))),
    );
    let script = "replies = [{ agent = 'ann', calls = [{ name = 'get_state', arguments = { key = 'private' } }] }, { agent = 'ann', text = 'private' }]";
    let project = Project::scripted(
        "name = 'shop'\nagents = [{ name = 'ann', instructions = 'Use ${TEST_KEY}.', tools = ['get_state'] }]",
        script,
    );
    let mut command = project.command(&["run", ".", "A private task."]);
    Project::output(
        command
            .env("OTEL_EXPORTER_OTLP_ENDPOINT", format!("http://{}", site.address))
            .envs(variables.iter().copied()),
    );
    let requests =
        bodies.try_iter().map(ExportTraceServiceRequest::decode).collect::<Result<Vec<_>, _>>()?;
    Ok(requests
        .into_iter()
        .flat_map(|request| request.resource_spans)
        .flat_map(|resource| resource.scope_spans)
        .flat_map(|scope| scope.spans)
        .collect())
}

fn attribute(span: &Span, key: &str) -> String {
    format!("{:?}", span.attributes.iter().find(|attribute| attribute.key == key))
}

#[test]
fn runs_turns_model_calls_and_tools_nest_and_hold_no_content() -> anyhow::Result<()> {
    let spans = collect_spans(&[])?;
    let parent = |span: &Span| {
        spans
            .iter()
            .find(|other| other.span_id == span.parent_span_id)
            .map_or("", |parent| &parent.name)
    };
    let outline: Vec<_> = spans
        .iter()
        .map(|span| {
            (&*span.name, parent(span), span.status.as_ref().is_some_and(|status| status.code == 2))
        })
        .collect();
    let model = "chat scripted";
    let turn = "invoke_agent ann";
    let run = "invoke_workflow shop";
    // Each entry has a span's name, its parent's name, and whether it has failed.
    let expected = [
        (model, turn, false),
        ("execute_tool get_state", turn, false),
        (model, turn, false),
        (turn, run, false),
        (model, turn, true),
        (turn, run, false),
        (run, "", true),
    ];
    assert_eq!(outline, expected);
    assert_has(attribute(&spans[0], "gen_ai.usage.input_tokens"), "IntValue");
    assert_has(attribute(&spans[1], "gen_ai.operation.name"), "execute_tool");
    assert!(!format!("{spans:?}").contains("private"));
    Ok(())
}

#[test]
fn content_is_sent_if_asked_for_and_nothing_if_disabled() -> anyhow::Result<()> {
    let sent = collect_spans(&[("OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT", "true")])?;
    assert_has(attribute(&sent[0], "gen_ai.input.messages"), "A private task.");
    assert_has(attribute(&sent[1], "gen_ai.tool.call.arguments"), "private");
    assert_has(attribute(&sent[0], "gen_ai.system_instructions"), "Use [redacted].");
    assert_eq!(collect_spans(&[("OTEL_SDK_DISABLED", "true")])?, []);
    Ok(())
}
