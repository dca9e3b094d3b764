//! Errors that are easy to confuse with others, and replies that contain no answer.

use folkmoot_host::{Member, Profile, Provider, Remote, model::Price};
use serde_json::{Value, json};

use super::mock::{Answer, Mock, reject, say};
use crate::support::*;

fn coded(status: u16, code: &str, message: &str) -> Answer {
    Answer::Error(status, json!({ "error": { "code": code, "message": message } }))
}

fn wrapped(status: u16, raw: Value) -> Answer {
    let error = json!({ "message": "Provider returned error", "metadata": { "raw": raw } });
    Answer::Error(status, json!({ "error": error }))
}

/// Returns a reply from Claude that used 100 input tokens and 50 output tokens.
fn stopping_with(reason: &str, block: Value) -> Answer {
    let usage = json!({ "input_tokens": 100, "output_tokens": 50 });
    Answer::Frames(vec![
        json!({ "type": "message", "content": [block], "stop_reason": reason, "usage": usage }),
    ])
}

fn only_thought() -> Answer {
    stopping_with(
        "max_tokens",
        json!({ "type": "thinking", "thinking": "Hm", "signature": "c2ln" }),
    )
}

#[tokio::test]
async fn each_error_is_classified_by_its_cause() {
    let quota = "You exceeded your current quota. See https://help.aliyun.com/zh/model-studio/error-code#token-limit";
    let too_long = json!({ "error": { "message": "prompt is too long: 9 tokens > 8 maximum" } });
    for (answer, reason, is_retried) in [
        (coded(429, "insufficient_quota", quota), "the rate limit was reached", true),
        (coded(400, "tool_use_failed", "Failed to call a function."), "the reply is broken", true),
        (reject(400, "You have reached your specified API usage limits."), "no credit", false),
        (reject(400, "This model's maximum prompt length is 8"), "the chat is too long", false),
        (reject(400, "Your request exceeded model token limit: 8"), "the chat is too long", false),
        (wrapped(400, too_long.to_string().into()), "the chat is too long", false),
        (wrapped(502, too_long), "the chat is too long", false),
        (wrapped(400, "No such region.".into()), "Provider returned error: No such region.", false),
    ] {
        let mock = Mock::new(Provider::OpenRouter, [answer, say("Hello.")]);
        let captured = run_team(team([mock.member("ann", |model| model)]).max_turns(1)).await;
        assert_eq!(captured.said() == ["Hello."], is_retried, "{reason}: {captured:?}");
        let message =
            if is_retried { captured.texts("model_retry", "reason")[0] } else { captured.detail() };
        assert_has(message, reason);
    }
}

#[tokio::test]
async fn the_last_attempt_after_a_rate_limit_comes_after_its_window() -> anyhow::Result<()> {
    let server = ModelServer::new([Reply::Status(429, &[], "slow down".into())]);
    let model = Remote::builder(Provider::OpenAi, "m").base_url(&server.url).max_retries(1);
    let team = team([Member::new("ann").with_model(model.build()?)]).build()?;
    let host = host();
    let mut run = host.run(&team, "Begin.");
    while let Some(event) = run.next_event().await {
        if let Some(delay) = json!(event)["delay_ms"].as_u64() {
            assert_eq!(delay, 60_000);
            return Ok(());
        }
    }
    anyhow::bail!("it was not tried again")
}

#[tokio::test]
async fn a_reply_with_no_answer_is_retried_and_its_tokens_are_counted() {
    let call =
        json!({ "type": "tool_use", "id": "t", "name": "divide", "input": { "a": 6, "b": 2 } });
    for first in [only_thought(), stopping_with("schema_enforcement_failed", call)] {
        let mut profile = Profile::default();
        profile.price = Some(Price::new(1e6, 2e6));
        let mock = Mock::new(Provider::Anthropic, [first, say("Hello.")]);
        let ann = mock.member("ann", |model| model.profile(profile)).with_tool(divide());
        let captured = run_team(team([ann]).max_turns(1)).await;
        assert_eq!(captured.said(), ["Hello."]);
        assert!(captured.results().is_empty());
        assert_eq!(
            captured.end()["usage"],
            json!({ "input_tokens": 110, "output_tokens": 55, "cost": 220.0 })
        );
    }
}

#[tokio::test]
async fn a_model_that_only_ever_thinks_has_not_answered() {
    let mock = Mock::new(Provider::Anthropic, [only_thought(), only_thought()]);
    let captured = run_team(team([mock.member("ann", |model| model)]).max_turns(1)).await;
    assert_eq!(captured.stop(), "stalled");
    assert_has(captured.log(), "raise `max_output_tokens`");
    assert_eq!(captured.end()["usage"]["output_tokens"], 100);
}

#[tokio::test]
async fn geminis_continuation_is_followed_but_not_for_ever() {
    let piece = |text: &str| {
        let content = json!({ "parts": [{ "text": text }] });
        let candidate = json!({ "content": content, "finishReason": "CONTINUATION", "continuationToken": "dG9r" });
        let usage = json!({ "promptTokenCount": 10, "candidatesTokenCount": 100 });
        Answer::Frames(vec![json!({ "candidates": [candidate], "usageMetadata": usage })])
    };
    let mock = Mock::new(Provider::Gemini, [piece("Hello "), say("there."), say("Bye.")]);
    let captured = run_team(team([mock.member("ann", |model| model)]).max_turns(2)).await;
    assert_eq!(captured.said(), ["Hello there.", "Bye."], "{captured:?}");
    assert_eq!(captured.all("model_reply")[0]["usage"]["output_tokens"], 105);
    assert_eq!(captured.requests[1]["continuationToken"], "dG9r");
    assert_eq!(captured.requests[2]["contents"][1]["parts"][0]["text"], "Hello ");
    assert!(!captured.requests[2].to_string().contains("dG9r"));

    let mock = Mock::new(Provider::Gemini, (0..30).map(|_| piece("and ")));
    let captured = run_team(team([mock.member("ann", |model| model)]).max_turns(1)).await;
    assert_has(captured.said()[0], "Cut off");
    assert_eq!(captured.requests.len(), 17);
}

#[tokio::test]
async fn openais_cache_writes_are_counted() {
    let details = json!({ "cached_tokens": 2, "cache_write_tokens": 7 });
    let chat = json!({
        "choices": [{ "message": { "content": "Hi." } }],
        "usage": { "prompt_tokens": 10, "completion_tokens": 1, "prompt_tokens_details": details },
    });
    let responses = json!({
        "output": [{ "type": "message", "content": [{ "text": "Hi." }] }],
        "usage": { "input_tokens": 10, "output_tokens": 1, "input_tokens_details": details },
    });
    for (provider, reply) in [(Provider::OpenAi, chat), (Provider::OpenAiResponses, responses)] {
        let mock = Mock::new(provider, [Answer::Frames(vec![reply])]);
        let captured = run_team(team([mock.member("ann", |model| model)]).max_turns(1)).await;
        assert_eq!(captured.end()["usage"]["cache_write_tokens"], 7, "{provider}");
    }
}
