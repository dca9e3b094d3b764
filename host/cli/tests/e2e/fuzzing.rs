//! Feeds the parsers valid input that has been changed at random.
//!
//! Set `FUZZ_CASES` to try more cases, and `FUZZ_SEED` to try different ones.

mod mutation;

use std::{
    path::{Component, Path},
    sync::{Arc, Mutex},
};

use axum::Router;
use folkmoot_host::{Member, Provider, Remote};
use proptest::{prop_assert, prop_assert_eq};
use serde_json::{Value, json};
use tokio::runtime::{Builder, Runtime};

use crate::{exports::everything, providers::mock::api, support::*};
use mutation::fuzz;

fn runtime() -> std::io::Result<Runtime> {
    Builder::new_current_thread().enable_all().build()
}

/// Each parsed reply is also stored, read back, and sent to the model again.
#[test]
fn no_stream_or_body_breaks_a_run() -> anyhow::Result<()> {
    let runtime = runtime()?;
    let host = host();
    let answer = Arc::new(Mutex::new(("", String::new())));
    let served = Arc::clone(&answer);
    let site = HttpServer::new(Router::new().fallback(async move |_: axum::body::Bytes| {
        let (content_type, body) = served.lock().expect("no panic").clone();
        ([("content-type", content_type)], body)
    }));
    for provider in [
        Provider::OpenRouter,
        Provider::DeepSeek,
        Provider::OpenAiResponses,
        Provider::Anthropic,
        Provider::Gemini,
        Provider::Ollama,
    ] {
        let model = Remote::builder(provider, "m")
            .base_url(format!("http://{}", site.address))
            .api_key(KEY)
            .max_retries(0);
        let team = team([Member::new("ann")
            .with_model(model.build()?)
            .with_tool(divide())
            .max_tool_rounds(1)])
        .max_turns(2)
        .build()?;
        let calls = [("divide", json!({ "a": 4, "b": 2 })), ("divide", json!({ "a": 1, "b": 0 }))];
        let (frames, whole) = (api(provider).0.answer)(
            provider,
            &json!({ "stream_options": { "include_usage": true } }),
            "<think>好</think>你好",
            &calls,
        );
        for valid in [json!(frames), whole] {
            fuzz(&valid, |reply| {
                *answer.lock().expect("no panic") = match (reply.as_array(), provider) {
                    (None, _) => ("application/json", reply.to_string()),
                    (Some(frames), Provider::Ollama) => (
                        "application/x-ndjson",
                        frames.iter().map(|frame| format!("{frame}\n")).collect(),
                    ),
                    (Some(frames), _) => (
                        "text/event-stream",
                        frames.iter().map(|frame| format!("data: {frame}\n\n")).collect(),
                    ),
                };
                runtime.block_on(async {
                    let captured = CapturedRun::of(host.run(&team, "Begin.")).await;
                    prop_assert!(
                        captured.stop() != "error"
                            || captured.detail().starts_with(&format!("{provider}/m: ")),
                        "{}",
                        captured.end()
                    );
                    prop_assert!(!captured.log().contains("panicked"), "{}", captured.log());
                    let stored = host.recording(captured.run()).await?.events()?;
                    prop_assert_eq!(&json!(stored.last()), captured.end());
                    Ok(())
                })
            });
        }
    }
    Ok(())
}

#[test]
fn a_value_is_refused_or_comes_back_from_wit_the_same_every_time() -> anyhow::Result<()> {
    let runtime = runtime()?;
    let project = Project::new();
    project.install(plain());
    let tools = runtime.block_on(host().tools(project.path("plugins")))?;
    let echo = |value: &Value| {
        runtime
            .block_on(tools.call("echo", &json!({ "the_value": value }), |_, _| {}))
            .expect("a tool")
    };
    fuzz(&everything(), |value| {
        let first = echo(value);
        if first.is_error {
            prop_assert!(
                first.content.text().starts_with("Invalid arguments"),
                "{}",
                first.content
            );
        } else {
            let back: Value = first.content.text().parse()?;
            for exact in ["yes", "letter", "some_words"] {
                prop_assert_eq!(&back[exact], &value[exact]);
            }
            prop_assert_eq!(echo(&back).content, first.content);
        }
        Ok(())
    });
    Ok(())
}

#[test]
fn an_autogen_file_is_refused_or_becomes_valid_files_inside_the_folder() {
    let component = |class: &str, config: Value| json!({ "provider": format!("autogen_agentchat.module.{class}"), "config": config });
    let client = |class| {
        component(
            class,
            json!({ "model": "m", "api_key": KEY, "base_url": "http://h/v1?key=1", "temperature": 0.5, "model_info": { "vision": true } }),
        )
    };
    let agent = |name: &str| {
        component(
            "AssistantAgent",
            json!({ "name": name, "model_client": client("AnthropicChatCompletionClient"), "handoffs": [{ "target": "user" }] }),
        )
    };
    let source = "@wraps\nasync def f(a: Annotated[int, 'é'], b: np.ndarray) -> str:\n    import os.path, requests as r\n    return f'{a}' # ok";
    let stop = component(
        "OrTerminationCondition",
        json!({ "conditions": [
        component("TextMentionTermination", json!({ "text": "DONE" })),
        component("TimeoutTermination", json!({ "timeout_seconds": 1.5 })),
        component("TokenUsageTermination", json!({ "max_total_token": 9 })),
        component("SourceMatchTermination", json!({ "sources": ["ann"] })),
    ] }),
    );
    let inner = component(
        "SelectorGroupChat",
        json!({ "name": "inner", "participants": [agent("x"), agent("y")], "model_client": client("OpenAIChatCompletionClient"), "selector_prompt": "{roles} {{a}} {history}" }),
    );
    let ann = component(
        "AssistantAgent",
        json!({
            "name": "ann", "system_message": "One.\nTwo ${A}.", "model_client": client("OpenAIChatCompletionClient"), "tool_call_summary_format": "{tool_name}: {result}",
            "model_context": component("HeadAndTailChatCompletionContext", json!({ "head_size": 1, "tail_size": 2 })),
            "tools": [
                component("FunctionTool", json!({ "name": "f", "description": "Does.", "source_code": source, "global_imports": ["os", { "module": "a.b", "imports": ["c", { "name": "d", "alias": "e" }] }] })),
                component("AgentTool", json!({ "agent": agent("helper") })),
            ],
            "workbench": [component("McpWorkbench", json!({ "server_params": { "command": "run", "args": ["a"], "env": { "TOKEN": "b" } } }))],
        }),
    );
    let runner = component(
        "CodeExecutorAgent",
        json!({ "name": "runner", "code_executor": component("LocalCommandLineCodeExecutor", json!({ "timeout": 5 })) }),
    );
    let graph = json!({ "nodes": { "ann": { "edges": [{ "target": "inner", "condition": "GO" }, { "target": "runner" }] }, "inner": {}, "runner": {} } });
    let export = component(
        "GraphFlow",
        json!({ "participants": [ann, inner, runner], "graph": graph, "termination_condition": stop, "max_turns": 5 }),
    );
    let translate =
        |export: &Value| folkmoot_autogen::translate(&export.to_string(), "export", None);
    assert_eq!(
        translate(&export).map(|valid| valid.files.len() >= 3).map_err(|error| error.to_string()),
        Ok(true)
    );
    fuzz(&export, |export| {
        let files = translate(export).map(|translation| translation.files).unwrap_or_default();
        for (index, file) in files.iter().enumerate() {
            prop_assert!(
                Path::new(&file.path).components().all(|part| matches!(part, Component::Normal(_))),
                "{}",
                file.path
            );
            prop_assert!(
                files[..index].iter().all(|other| other.path != file.path),
                "{}",
                file.path
            );
            prop_assert!(
                !file.path.ends_with(".toml") || file.text.parse::<toml::Table>().is_ok(),
                "{}",
                file.text
            );
        }
        Ok(())
    });
}
