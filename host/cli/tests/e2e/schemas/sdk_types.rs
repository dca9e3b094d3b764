//! Checks our requests against the types of the providers' own Python SDKs.

use std::process::Command;

use folkmoot_host::{
    Content, Provider, RunOptions,
    message::{Image, Pdf},
    model::RemoteBuilder,
};
use serde_json::{Value, json};

use super::{Echo, awkward, object};
use crate::{
    providers::mock::{Answer, Mock, say},
    support::*,
};

struct Api {
    provider: Provider,
    /// Its name in `sdk_types.py`.
    name: &'static str,
    /// The JSON pointer to the first message in a request's body.
    first_message: &'static str,
}

const APIS: [Api; 5] = [
    Api { provider: Provider::OpenAi, name: "chat", first_message: "/messages/0" },
    Api { provider: Provider::OpenAiResponses, name: "responses", first_message: "/input/0" },
    Api { provider: Provider::Anthropic, name: "anthropic", first_message: "/messages/0" },
    Api { provider: Provider::Gemini, name: "gemini", first_message: "/contents/0" },
    Api { provider: Provider::Ollama, name: "ollama", first_message: "/messages/0" },
];

/// Returns the requests of a chat that has an image, a PDF, a successful and a failed tool call, reasoning
/// that is sent back to the model, and an output schema.
async fn chat(provider: Provider, stream: bool) -> Vec<Value> {
    let calls = vec![("divide", json!({ "a": 4, "b": 2 })), ("divide", json!({ "a": 1, "b": 0 }))];
    let answer = r#"{"score":2}"#;
    let mock = Mock::new(provider, [Answer::Say("So.", calls), say("2"), say(answer), say("Bye.")]);
    let ann = mock.member("ann", |model| model.stream(stream));
    let ann = ann.with_instructions("Be brief.").with_tool(divide());
    let bob = mock.member("bob", |model| model.stream(stream));
    let bob = bob.with_output_schema(object(json!({ "score": { "type": "integer" } })));
    let team = team([ann, bob]).max_turns(3).build().unwrap();
    let task = Content::from("Look.").with_images([Image::from_base64(PIXEL).unwrap()]);
    let task = task.with_pdfs([Pdf::new("a.pdf", crate::pdfs::PDF).unwrap()]);
    let captured = run_on(&host(), &team, RunOptions::new(task)).await;
    assert_eq!(captured.said(), ["2", answer, "Bye."], "{provider}: {captured:?}");
    assert!(captured.all("model_retry").is_empty(), "{provider}: {captured:?}");
    mock.requests()
}

async fn first_request(
    provider: Provider,
    schema: Value,
    configure: impl FnOnce(RemoteBuilder) -> RemoteBuilder,
) -> Value {
    let mock = Mock::new(provider, [say("Hello.")]);
    run_team(team([mock.member("ann", configure).with_tool(Echo::new(schema))]).max_turns(1)).await;
    mock.requests().remove(0)
}

/// Returns what is wrong with each body for its API, or null if nothing is.
fn errors(cases: &[(&str, Value)]) -> Vec<Value> {
    let project = Project::new();
    project.write("bodies.json", json!(cases).to_string());
    let mut python = Command::new("python3");
    python.arg(repository().join("tests/clients/sdk_types.py")).arg(project.path("bodies.json"));
    let output = Project::output(&mut python);
    assert_eq!(output.code, Some(0), "{}", output.stderr);
    let errors: Vec<Value> = serde_json::from_str(&output.stdout).unwrap();
    assert_eq!(errors.len(), cases.len());
    errors
}

#[tokio::test]
#[ignore = "needs the providers' Python SDKs"]
async fn our_requests_have_the_official_sdks_types_and_corrupted_ones_do_not() {
    let mut ours = Vec::new();
    let mut corrupted = Vec::new();
    for Api { provider, name: api, first_message } in APIS {
        let mut bodies = [chat(provider, true).await, chat(provider, false).await].concat();
        for effort in ["none", "low", "high"] {
            let configure = |model: RemoteBuilder| model.reasoning_effort(effort);
            bodies.push(first_request(provider, json!({}), configure).await);
        }
        bodies.push(first_request(provider, json!({}), |model| model.temperature(0.5)).await);
        for case in awkward() {
            bodies.push(first_request(provider, case.schema, |model| model).await);
        }
        for (pointer, field, value) in [
            ("", "surplus", json!(1)),
            ("", "tools", json!({})),
            ("/tools/0", "surplus", json!(1)),
            (first_message, "surplus", json!(1)),
            (first_message, "role", json!(1)),
        ] {
            let mut body = bodies[1].clone();
            body.pointer_mut(pointer).unwrap()[field] = value;
            corrupted.push((api, body));
        }
        ours.extend(bodies.into_iter().map(|body| (api, body)));
    }

    let mut of_ours = errors(&[ours.as_slice(), &corrupted].concat());
    let of_corrupted = of_ours.split_off(ours.len());
    of_ours.retain(|error| !error.is_null());
    assert!(of_ours.is_empty(), "{of_ours:#?}");
    for ((api, body), error) in corrupted.iter().zip(of_corrupted) {
        assert!(error.is_string(), "{api} passed {body}");
    }
}
