//! How requests are adjusted after a server rejects one, and how long a run remembers that.

use folkmoot_host::{
    Content, Human, Member, Provider, ResumeOptions, RunOptions, message::Image,
    model::RemoteBuilder,
};
use serde_json::{Value, json};

use super::mock::{Answer, Mock, reject, say};
use crate::support::*;

/// Returns an image that is `padding` bytes larger than the smallest one.
fn image(padding: usize) -> anyhow::Result<Image> {
    Ok(Image::new(&[Image::from_base64(PIXEL)?.to_bytes(), vec![0; padding]].concat())?)
}

fn look_at(images: &[Image]) -> RunOptions {
    RunOptions::new(Content::from("Look.").with_images(images.to_vec()))
}

/// Returns, for each request, the indexes of the `images` that it contains.
fn images_sent(mock: &Mock, images: &[Image]) -> Vec<Vec<usize>> {
    let sent = |request: &Value| {
        let request = request.to_string();
        let is_sent = |index: &usize| request.contains(&format!("{}\"", images[*index].base64()));
        (0..images.len()).filter(is_sent).collect()
    };
    mock.requests().iter().map(sent).collect()
}

#[tokio::test]
async fn an_adjustment_survives_a_resume_and_does_not_apply_to_another_server_or_run()
-> anyhow::Result<()> {
    let no_images = || reject(400, "image input is not supported");
    let mock = Mock::new(Provider::Vllm, [no_images(), say("1"), say("2"), no_images(), say("3")]);
    let other = Mock::new(Provider::Vllm, [say("a"), say("b")]);
    let members = [
        mock.member("ann", |model| model),
        other.member("bob", |model| model),
        Member::new("me").with_agent(Human),
    ];
    let team = team(members).max_turns(4).build()?;
    let host = host();
    let images = [image(0)?];

    let waiting = run_on(&host, &team, look_at(&images)).await;
    let answer = ResumeOptions::new()
        .answer(waiting.texts("question", "id")[0], folkmoot_host::Answer::Text("More.".into()));
    let resumed =
        CapturedRun::of(host.resume(&team, host.recording(waiting.run()).await?, answer)?).await;
    assert_eq!(resumed.stop(), "turns");
    assert_eq!(images_sent(&mock, &images), [vec![0], vec![], vec![]]);
    assert_eq!(images_sent(&other, &images), [[0]]);

    run_on(&host, &team, look_at(&images)).await;
    assert_eq!(images_sent(&mock, &images), [vec![0], vec![]]);
    Ok(())
}

#[tokio::test]
async fn only_the_images_that_are_too_many_or_too_large_are_left_out() -> anyhow::Result<()> {
    let images = [image(1)?, image(900)?, image(2)?, image(3)?];
    let all = vec![0, 1, 2, 3];
    for (rejection, second, third) in [
        ("At most 3 image(s) may be provided in one request.", vec![1, 2, 3], vec![1, 2, 3]),
        ("Too many images in request.", vec![2, 3], vec![2, 3]),
        ("messages.0.content.2: image exceeds 5 MB maximum", vec![0, 2, 3], vec![0, 2, 3]),
        ("Could not process image", vec![], all.clone()),
    ] {
        let mock = Mock::new(Provider::Anthropic, [reject(400, rejection), say("1"), say("2")]);
        let team = team([mock.member("ann", |model| model)]).max_turns(2).build()?;
        let captured = run_on(&host(), &team, look_at(&images)).await;
        assert_has(captured.requests[1].to_string(), "You cannot see");
        assert_eq!(images_sent(&mock, &images), [all.clone(), second, third], "{rejection}");
    }
    Ok(())
}

#[tokio::test]
async fn a_rejection_that_no_workaround_fixes_ends_the_run() -> anyhow::Result<()> {
    let refusals = (0..20).map(|_| reject(400, "too many images, and an image exceeds 5 MB"));
    let mock = Mock::new(Provider::Anthropic, refusals);
    let team = team([mock.member("ann", |model| model)]).build()?;
    let captured = run_on(&host(), &team, look_at(&[image(1)?, image(900)?])).await;
    assert_eq!(captured.stop(), "error");
    assert_eq!(captured.requests.len(), 3);
    Ok(())
}

#[tokio::test]
async fn each_generation_of_claude_gets_the_fields_that_it_accepts() -> anyhow::Result<()> {
    type Configure = fn(RemoteBuilder) -> RemoteBuilder;
    let cases: [(&str, Configure, usize, Value); 5] = [
        ("claude-sonnet-5-5", |model| model, 0, json!([32_000, null, null])),
        (
            "claude-sonnet-5-5",
            |model| model.reasoning_effort("none").temperature(0.2),
            2,
            json!([32_000, { "type": "adaptive" }, { "effort": "low" }]),
        ),
        (
            "claude-haiku-4-5",
            |model| model.reasoning_effort("high").max_output_tokens(4000),
            1,
            json!([4000, { "type": "enabled", "budget_tokens": 2000 }, null]),
        ),
        ("claude-3-5-haiku", |model| model, 1, json!([8192, null, null])),
        ("kimi", |model| model, 0, json!([8192, null, null])),
    ];
    for (name, configure, retries, expected) in cases {
        let mock = Mock::new(Provider::Anthropic, ["1", "2"].map(say));
        let ann = Member::new("ann").with_model(configure(mock.model(name)).build()?);
        let captured = run_team(team([ann]).max_turns(2)).await;
        assert_eq!(captured.said(), ["1", "2"], "{name}: {captured:?}");
        assert_eq!(captured.all("model_retry").len(), retries, "{name}");
        let last = &captured.requests[retries + 1];
        assert_eq!(json!([last["max_tokens"], last["thinking"], last["output_config"]]), expected);
    }
    Ok(())
}

#[tokio::test]
async fn deepseek_gets_its_own_field_to_disable_thinking_and_no_empty_reasoning() {
    let function = json!({ "name": "divide", "arguments": r#"{"a":6,"b":2}"# });
    let message = json!({ "tool_calls": [{ "id": "c", "function": function }] });
    let call = Answer::Frames(vec![json!({ "choices": [{ "message": message }] })]);
    let mock = Mock::new(Provider::DeepSeek, [call, say("3")]);
    let ann = mock.member("ann", |model| model.reasoning_effort("none")).with_tool(divide());
    let captured = run_team(team([ann]).max_turns(1)).await;
    assert_eq!(captured.said(), ["3"], "{captured:?}");
    let sent = &captured.requests[1];
    assert_eq!(
        json!([sent["thinking"], sent["reasoning_effort"]]),
        json!([{ "type": "disabled" }, null])
    );
}
