//! One suite for every provider. It runs against mocks that reject what the real servers are known
//! to reject.

mod adjustments;
mod anthropic;
mod api_choice;
mod chat;
pub(crate) mod converse;
mod errors;
mod gemini;
mod malformed;
pub(crate) mod mock;
mod ollama;
mod responses;
mod scripted;

use std::time::Duration;

use folkmoot_host::{
    Content, Handoff, Human, Member, Pattern, Provider, ResumeOptions, RunOptions, StopCondition,
    View, message::Image,
};
use serde_json::{Value, json};

use crate::support::*;
use mock::{Answer, Mock, say};

/// One provider for each API, other than Converse.
const ONE_PER_API: [Provider; 5] = [
    Provider::OpenAi,
    Provider::OpenAiResponses,
    Provider::Anthropic,
    Provider::Gemini,
    Provider::Ollama,
];

fn two_calls() -> Answer {
    Answer::Say(
        "Let me see.",
        vec![("divide", json!({ "a": 234, "b": 2 })), ("divide", json!({ "a": 1, "b": 0 }))],
    )
}

fn ann(mock: &Mock) -> Member {
    mock.member("ann", |model| model).with_tool(divide())
}

#[tokio::test]
async fn text_parallel_calls_and_usage_are_the_same_streamed_or_not() {
    for (provider, stream) in
        Provider::all().flat_map(|provider| [(provider, true), (provider, false)])
    {
        let mock = Mock::new(provider, [two_calls(), say("你好，117。"), say(""), say("Bye.")]);
        let ann = mock
            .member("ann", |model| model.stream(stream))
            .with_instructions("Be brief.")
            .with_tool(divide());
        let captured = run_team(team([ann, saying("bob", &["", "Go on."])]).max_turns(5)).await;
        assert_eq!(
            captured.said(),
            ["你好，117。", "", "", "Go on.", "Bye."],
            "{provider}: {}",
            captured.detail()
        );
        assert_eq!(captured.results(), ["117", "division by zero"]);
        assert_eq!(
            captured.all("model_reply")[0]["usage"],
            json!({ "input_tokens": 10, "output_tokens": 5 }),
            "{provider}"
        );
        assert_eq!(
            captured.texts("text_delta", "text").concat().contains("你好"),
            stream,
            "{provider}"
        );
        assert!(
            captured.all("model_retry").is_empty()
                && !json!(captured.events).to_string().contains("THOUGHT"),
            "{provider}: {captured:?}"
        );
        let sent = mock.requests()[1].to_string();
        assert!(
            ["Be brief.", "Let me see.", "117", "division by zero"]
                .iter()
                .all(|part| sent.contains(part)),
            "{sent}"
        );
    }
}

#[tokio::test]
async fn a_handoff_works_between_every_pair_and_reasoning_goes_back_only_to_its_own_model() {
    for (one, other) in
        Provider::all().flat_map(|one| Provider::all().map(move |other| (one, other)))
    {
        if !ONE_PER_API.contains(&one) && !ONE_PER_API.contains(&other) {
            continue;
        }
        let transfer = |tool| Answer::Say("", vec![(tool, json!({}))]);
        let first = Mock::new(one, [two_calls(), transfer("transfer_to_bob"), say("DONE")]);
        let second = Mock::new(other, [transfer("transfer_to_ann")]);
        let bob = second.member("bob", |model| model).with_handoff(Handoff::to("ann"));
        let stop =
            StopCondition::any([StopCondition::text("THOUGHT"), StopCondition::marker("DONE")]);
        let captured = run_team(
            team([ann(&first).with_handoff(Handoff::to("bob")), bob])
                .pattern(Pattern::Swarm)
                .stop(stop),
        )
        .await;
        assert_eq!(
            (captured.speakers(), captured.all("model_retry").len()),
            (vec!["ann", "bob", "ann"], 0),
            "{one} to {other}: {captured:?}"
        );
        let to_first = first.requests()[2].to_string();
        let to_second = second.requests()[0].to_string();
        assert!(
            to_second.contains("117") && !to_second.contains("THOUGHT"),
            "{one} to {other}: {to_second}"
        );
        assert_eq!(
            to_first.matches("THOUGHT").count(),
            if mock::has_reasoning(one) { 2 } else { 0 },
            "{one}: {to_first}"
        );
    }
}

#[tokio::test]
async fn a_member_whose_model_changes_keeps_its_history_and_not_the_reasoning() -> anyhow::Result<()>
{
    for (one, other) in ONE_PER_API
        .into_iter()
        .flat_map(|one| Provider::all().map(move |other| (one, other)))
        .filter(|(one, other)| one != other)
    {
        let first = Mock::new(one, [two_calls(), Answer::Error(401, json!({}))]);
        let second = Mock::new(other, [say("Done.")]);
        let host = host();
        let team_on = |mock| team([ann(mock)]).max_turns(1).build();
        let failed = CapturedRun::of(host.run(&team_on(&first)?, "Begin.")).await;
        let resumed = host.resume(
            &team_on(&second)?,
            host.recording(failed.run()).await?,
            ResumeOptions::new().accept_changes(true),
        )?;
        let captured = CapturedRun::of(resumed).await;
        assert_eq!(
            (captured.stop(), captured.all("model_retry").len()),
            ("turns", 0),
            "{one} to {other}: {captured:?}"
        );
        let sent = second.requests()[0].to_string();
        assert!(sent.contains("117") && !sent.contains("THOUGHT"), "{one} to {other}: {sent}");
    }
    Ok(())
}

/// Removes a request's cache breakpoints, and splits it into its messages and its other fields.
fn split_request(mut request: Value) -> SplitRequest {
    anthropic::remove_cache_control(&mut request);
    let lists = ["messages", "input", "contents"].map(|field| request[field].take());
    let messages = lists.iter().filter_map(Value::as_array).flatten().cloned().collect();
    SplitRequest { messages, rest: request }
}

#[derive(Debug)]
struct SplitRequest {
    messages: Vec<Value>,
    rest: Value,
}

#[tokio::test]
async fn each_request_begins_with_the_previous_one_even_across_a_resume() -> anyhow::Result<()> {
    for provider in Provider::all() {
        let mock = Mock::new(provider, [two_calls(), say("One."), say("Two.")]);
        let host = host();
        let team =
            team([ann(&mock).with_instructions("Be brief."), Member::new("me").with_agent(Human)])
                .max_turns(3)
                .build()?;
        let waiting = CapturedRun::of(host.run(&team, "Begin.")).await;
        let answer = ResumeOptions::new().answer(
            waiting.texts("question", "id")[0],
            folkmoot_host::Answer::Text("More.".into()),
        );
        assert_eq!(
            CapturedRun::of(host.resume(&team, host.recording(waiting.run()).await?, answer)?)
                .await
                .stop(),
            "turns"
        );

        let requests: Vec<_> = mock.requests().into_iter().map(split_request).collect();
        for pair in requests.windows(2) {
            assert!(
                pair[1].messages.starts_with(&pair[0].messages) && pair[0].rest == pair[1].rest,
                "{provider}: {pair:?}"
            );
        }
        assert_eq!(
            json!(requests[2].messages).to_string().matches("THOUGHT").count(),
            if mock::has_reasoning(provider) { 2 } else { 0 },
            "{provider}"
        );
    }
    Ok(())
}

#[tokio::test]
async fn anthropic_gets_cache_breakpoints_and_no_thinking_whose_prefix_a_view_has_changed() {
    let mock = Mock::new(Provider::Anthropic, ["1", "2", "3", "4"].map(say));
    let captured = run_team(
        team([
            ann(&mock).with_instructions("Be brief.").with_view(View::new().last(4)),
            talker("bob"),
        ])
        .max_turns(7),
    )
    .await;
    assert_eq!((captured.stop(), captured.all("model_retry").len()), ("turns", 0), "{captured:?}");
    let requests = mock.requests();
    let count = |part| {
        Vec::from_iter(requests.iter().map(|request| request.to_string().matches(part).count()))
    };
    assert_eq!((count("cache_control"), count("THOUGHT")), (vec![2, 3, 3, 3], vec![0, 1, 2, 0]));
}

#[tokio::test]
async fn an_image_and_a_schema_reach_each_provider_in_its_own_form() -> anyhow::Result<()> {
    let schema = json!({ "type": "object", "properties": { "pixels": { "type": "integer", "minimum": 1 } }, "required": ["pixels"] });
    let image = Image::from_base64(PIXEL)?;
    for provider in Provider::all() {
        let mock = Mock::new(provider, [say(r#"{"pixels": 1}"#)]);
        let team = team([mock.member("ann", |model| model).with_output_schema(schema.clone())])
            .max_turns(1)
            .build()?;
        let captured = run_on(
            &host(),
            &team,
            RunOptions::new(Content::from("Count.").with_images([image.clone()])),
        )
        .await;
        assert_eq!(
            (captured.said(), captured.all("model_retry").len()),
            (vec![r#"{"pixels": 1}"#], 0),
            "{provider}: {captured:?}"
        );
        let SplitRequest { messages, rest } = split_request(mock.requests().remove(0));
        assert_has(json!(messages).to_string(), PIXEL);
        assert_has(
            // Converse takes a schema as text.
            rest.to_string().replace(r#"\""#, "\""),
            if provider == Provider::DeepSeek { "json_object" } else { r#""required":["pixels"]"# },
        );
    }
    Ok(())
}

#[tokio::test]
async fn each_permanent_error_has_its_own_message_and_is_not_retried() {
    let plain = |message: &str| json!({ "error": { "message": message } });
    let typed = |kind: &str, message: &str| json!({ "type": "error", "error": { "type": kind, "message": message } });
    let key = "the key was refused";
    let name = "no such model";
    let credit = "no credit";
    let filter = "a content filter";
    let long = "too long";
    for (provider, status, body, reason) in [
        (Provider::OpenAiResponses, 401, plain(&format!("Incorrect API key provided: {KEY}")), key),
        (
            Provider::OpenAiResponses,
            400,
            json!({ "error": { "code": "model_not_found", "message": "?" } }),
            name,
        ),
        (Provider::OpenAiResponses, 429, typed("insufficient_quota", "?"), credit),
        (
            Provider::OpenAiResponses,
            400,
            plain("Your input exceeds the context window of this model."),
            long,
        ),
        (Provider::Anthropic, 401, typed("authentication_error", "invalid x-api-key"), key),
        (Provider::Anthropic, 404, typed("not_found_error", "model: m"), name),
        (
            Provider::Anthropic,
            400,
            typed("invalid_request_error", "Your credit balance is too low"),
            credit,
        ),
        (
            Provider::Anthropic,
            400,
            typed("invalid_request_error", "prompt is too long: 9 tokens > 8 maximum"),
            long,
        ),
        (Provider::Gemini, 400, plain("API key not valid. Please pass a valid API key."), key),
        (
            Provider::Gemini,
            400,
            json!([plain("The input token count (9) exceeds the maximum")]),
            long,
        ),
        (Provider::Gemini, 200, json!({ "promptFeedback": { "blockReason": "SAFETY" } }), filter),
        (
            Provider::Anthropic,
            200,
            json!({ "type": "message", "content": [], "stop_reason": "refusal" }),
            "the model refused",
        ),
        (Provider::Ollama, 404, json!({ "error": "model 'm' not found" }), name),
        (
            Provider::Ollama,
            400,
            json!({ "error": "the input length exceeds the context length" }),
            long,
        ),
        (
            Provider::Azure,
            400,
            json!({ "error": { "code": "content_filter", "message": "?" } }),
            filter,
        ),
        (Provider::DeepSeek, 402, plain("Insufficient Balance"), credit),
        (
            Provider::DashScope,
            400,
            json!({ "error": { "code": "Arrearage", "message": "?" } }),
            credit,
        ),
        (
            Provider::Mistral,
            400,
            json!({ "object": "error", "type": "invalid_model", "message": "?" }),
            name,
        ),
    ] {
        let mock = Mock::new(provider, [Answer::Error(status, body)]);
        let captured = run_team(team([ann(&mock)])).await;
        assert!(
            captured.detail().contains(reason) && !captured.detail().contains(KEY),
            "{provider}: {}",
            captured.detail()
        );
        assert_eq!(mock.requests().len(), 1, "{provider}: {reason}");
    }
}

#[tokio::test]
async fn a_stream_that_is_cut_malformed_or_endless_is_an_error() {
    for provider in ONE_PER_API {
        for (answer, reason) in [
            (Answer::Cut, "before it was finished"),
            (Answer::Garbled, "the reply is broken"),
            (Answer::Endless, "took too long"),
        ] {
            let mock = Mock::new(provider, [answer]);
            let is_endless = reason == "took too long";
            let timeout = Duration::from_millis(if is_endless { 100 } else { 60_000 });
            let captured =
                run_team(team([mock.member("ann", |model| model.max_retries(0).timeout(timeout))]))
                    .await;
            assert!(
                captured.said().is_empty() && captured.detail().contains(reason),
                "{provider}: {}",
                captured.detail()
            );
        }
    }
}

#[test]
fn the_model_flag_needs_only_the_usual_variables() {
    for provider in Provider::all() {
        let mock = Mock::new(provider, [say("Hello.")]);
        let project = Project::scripted("max_turns = 1\nagents = [{ name = 'ann' }]", "");
        let model = format!("{provider}/m");
        if !provider.is_local() && !provider.is_cloud() {
            project
                .cli(&["check", ".", "--model", &model])
                .assert_fails(2, &format!("set {}", provider.key_variable()));
        }
        project.write(
            ".env",
            format!("{}={KEY}\n{}={}", provider.key_variable(), provider.url_variable(), mock.url),
        );
        let captured = project.events(&["run", ".", "Begin.", "--model", &model]);
        assert_eq!(captured.said(), ["Hello."], "{provider}: {captured:?}");
        std::fs::remove_file(project.path(".env")).expect("it is there");
        assert_eq!(
            project.cli(&["runs", "show", "--request", "1/@ann/0"]).stdout.trim_end(),
            mock.requests()[0].to_string()
        );
    }
}
