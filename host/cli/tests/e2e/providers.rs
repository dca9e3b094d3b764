//! One suite for every provider, against mocks that refuse what the real servers are known to.

mod adjustments;
mod anthropic;
mod chat;
pub(crate) mod converse;
mod failures;
mod gemini;
pub(crate) mod mock;
mod ollama;
mod responses;
mod slips;
mod two_apis;

use folkmoot_host::{
    Content, Handoff, Human, Image, Member, Pattern, Provider, ResumeOptions, RunOptions,
    StopCondition, View,
};
use serde_json::{Value, json};

use crate::support::*;
use mock::{Answer, Mock, say};

/// One for each API.
const NATIVE: [Provider; 5] = [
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
        let story = play(team([ann, saying("bob", &["", "Go on."])]).max_turns(5)).await;
        assert_eq!(
            story.said(),
            ["你好，117。", "", "", "Go on.", "Bye."],
            "{provider}: {}",
            story.detail()
        );
        assert_eq!(story.results(), ["117", "division by zero"]);
        assert_eq!(
            story.all("model_reply")[0]["usage"],
            json!({ "input_tokens": 10, "output_tokens": 5 }),
            "{provider}"
        );
        assert_eq!(
            story.texts("text_delta", "text").concat().contains("你好"),
            stream,
            "{provider}"
        );
        assert!(
            story.all("model_retry").is_empty()
                && !json!(story.events).to_string().contains("THOUGHT"),
            "{provider}: {story:?}"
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
async fn a_handoff_works_between_every_pair_and_reasoning_goes_only_home() {
    for (one, other) in
        Provider::all().flat_map(|one| Provider::all().map(move |other| (one, other)))
    {
        if !NATIVE.contains(&one) && !NATIVE.contains(&other) {
            continue;
        }
        let transfer = |tool| Answer::Say("", vec![(tool, json!({}))]);
        let first = Mock::new(one, [two_calls(), transfer("transfer_to_bob"), say("DONE")]);
        let second = Mock::new(other, [transfer("transfer_to_ann")]);
        let bob = second.member("bob", |model| model).with_handoff(Handoff::to("ann"));
        let stop =
            StopCondition::any([StopCondition::text("THOUGHT"), StopCondition::marker("DONE")]);
        let story = play(
            team([ann(&first).with_handoff(Handoff::to("bob")), bob])
                .pattern(Pattern::Swarm)
                .stop(stop),
        )
        .await;
        assert_eq!(
            (story.speakers(), story.all("model_retry").len()),
            (vec!["ann", "bob", "ann"], 0),
            "{one} to {other}: {story:?}"
        );
        let (home, away) = (first.requests()[2].to_string(), second.requests()[0].to_string());
        assert!(away.contains("117") && !away.contains("THOUGHT"), "{one} to {other}: {away}");
        assert_eq!(
            home.matches("THOUGHT").count(),
            if mock::reasons(one) { 2 } else { 0 },
            "{one}: {home}"
        );
    }
}

#[tokio::test]
async fn a_member_whose_model_changes_keeps_its_history_and_not_the_reasoning() -> anyhow::Result<()>
{
    for (one, other) in NATIVE
        .into_iter()
        .flat_map(|one| Provider::all().map(move |other| (one, other)))
        .filter(|(one, other)| one != other)
    {
        let (first, second) = (
            Mock::new(one, [two_calls(), Answer::Error(401, json!({}))]),
            Mock::new(other, [say("Done.")]),
        );
        let (host, team_on) = (host(), |mock| team([ann(mock)]).max_turns(1).build());
        let failed = Story::of(host.run(&team_on(&first)?, "Begin.")).await;
        let resumed = host.resume(
            &team_on(&second)?,
            host.recording(failed.run()).await?,
            ResumeOptions::new().accept_changes(true),
        )?;
        let story = Story::of(resumed).await;
        assert_eq!(
            (story.stop(), story.all("model_retry").len()),
            ("turns", 0),
            "{one} to {other}: {story:?}"
        );
        let sent = second.requests()[0].to_string();
        assert!(sent.contains("117") && !sent.contains("THOUGHT"), "{one} to {other}: {sent}");
    }
    Ok(())
}

/// A request's messages without their cache points, and all the rest of it.
fn parted(mut request: Value) -> (Vec<Value>, Value) {
    anthropic::unmark(&mut request);
    let lists = ["messages", "input", "contents"].map(|field| request[field].take());
    (lists.iter().filter_map(Value::as_array).flatten().cloned().collect(), request)
}

#[tokio::test]
async fn each_request_begins_with_the_last_even_across_a_resume() -> anyhow::Result<()> {
    for provider in Provider::all() {
        let mock = Mock::new(provider, [two_calls(), say("One."), say("Two.")]);
        let (host, team) = (
            host(),
            team([ann(&mock).with_instructions("Be brief."), Member::new("me").with_agent(Human)])
                .max_turns(3)
                .build()?,
        );
        let parked = Story::of(host.run(&team, "Begin.")).await;
        let answer = ResumeOptions::new()
            .answer(parked.texts("question", "id")[0], folkmoot_host::Answer::Text("More.".into()));
        assert_eq!(
            Story::of(host.resume(&team, host.recording(parked.run()).await?, answer)?)
                .await
                .stop(),
            "turns"
        );

        let requests: Vec<_> = mock.requests().into_iter().map(parted).collect();
        for pair in requests.windows(2) {
            assert!(
                pair[1].0.starts_with(&pair[0].0) && pair[0].1 == pair[1].1,
                "{provider}: {pair:?}"
            );
        }
        assert_eq!(
            json!(requests[2].0).to_string().matches("THOUGHT").count(),
            if mock::reasons(provider) { 2 } else { 0 },
            "{provider}"
        );
    }
    Ok(())
}

#[tokio::test]
async fn anthropics_cache_points_are_marked_and_thinking_that_a_view_has_loosened_is_left_out() {
    let mock = Mock::new(Provider::Anthropic, ["1", "2", "3", "4"].map(say));
    let story = play(
        team([
            ann(&mock).with_instructions("Be brief.").with_view(View::new().last(4)),
            talker("bob"),
        ])
        .max_turns(7),
    )
    .await;
    assert_eq!((story.stop(), story.all("model_retry").len()), ("turns", 0), "{story:?}");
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
        let story = play_on(
            &host(),
            &team,
            RunOptions::new(Content::from("Count.").with_images([image.clone()])),
        )
        .await;
        assert_eq!(
            (story.said(), story.all("model_retry").len()),
            (vec![r#"{"pixels": 1}"#], 0),
            "{provider}: {story:?}"
        );
        let (messages, rest) = parted(mock.requests().remove(0));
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
async fn each_failure_has_its_own_message_and_is_not_retried_in_vain() {
    let said = |message: &str| json!({ "error": { "message": message } });
    let typed = |kind: &str, message: &str| json!({ "type": "error", "error": { "type": kind, "message": message } });
    let (key, name, credit, filter, long) =
        ("the key was refused", "no such model", "no credit", "a content filter", "too long");
    for (provider, status, body, reason) in [
        (Provider::OpenAiResponses, 401, said(&format!("Incorrect API key provided: {KEY}")), key),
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
            said("Your input exceeds the context window of this model."),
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
        (Provider::Gemini, 400, said("API key not valid. Please pass a valid API key."), key),
        (
            Provider::Gemini,
            400,
            json!([said("The input token count (9) exceeds the maximum")]),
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
        (Provider::DeepSeek, 402, said("Insufficient Balance"), credit),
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
        let story = play(team([ann(&mock)])).await;
        assert!(
            story.detail().contains(reason) && !story.detail().contains(KEY),
            "{provider}: {}",
            story.detail()
        );
        assert_eq!(mock.requests().len(), 1, "{provider}: {reason}");
    }
}

#[tokio::test]
async fn a_stream_that_is_cut_malformed_or_endless_is_an_error() {
    for provider in NATIVE {
        for (answer, reason) in [
            (Answer::Cut, "before it was finished"),
            (Answer::Garbled, "the reply is broken"),
            (Answer::Endless, "took too long"),
        ] {
            let mock = Mock::new(provider, [answer]);
            let patience = std::time::Duration::from_millis(if reason == "took too long" {
                100
            } else {
                60_000
            });
            let story =
                play(team([mock.member("ann", |model| model.max_retries(0).timeout(patience))]))
                    .await;
            assert!(
                story.said().is_empty() && story.detail().contains(reason),
                "{provider}: {}",
                story.detail()
            );
        }
    }
}

#[test]
fn the_model_flag_needs_only_the_usual_variables() {
    for provider in Provider::all() {
        let (mock, project) = (
            Mock::new(provider, [say("Hello.")]),
            Project::scripted("max_turns = 1\nagents = [{ name = 'ann' }]", ""),
        );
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
        let story = project.events(&["run", ".", "Begin.", "--model", &model]);
        assert_eq!(story.said(), ["Hello."], "{provider}: {story:?}");
        std::fs::remove_file(project.path(".env")).expect("it is there");
        assert_eq!(
            project.cli(&["runs", "show", "--request", "1/@ann/0"]).stdout.trim_end(),
            mock.requests()[0].to_string()
        );
    }
}
