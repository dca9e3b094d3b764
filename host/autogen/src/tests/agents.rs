use super::*;

fn only_agent(export: &Value) -> Value {
    translated(export).top()["agents"][0].take()
}

#[test]
fn an_agent_by_itself_answers_once() {
    let top = translated(&assistant("poet", json!({}))).top();
    assert_eq!(top["name"], "poet");
    assert_eq!(top["max_turns"], 1);
}

#[test]
fn contexts_count_as_autogen_does() {
    for (class, config, expected) in [
        ("Unbounded", json!({}), Value::Null),
        ("Buffered", json!({ "buffer_size": 5 }), json!({ "last": 5, "as_autogen": true })),
        (
            "HeadAndTail",
            json!({ "head_size": 1, "tail_size": 3 }),
            json!({ "first": 1, "last": 3, "as_autogen": true }),
        ),
        (
            "TokenLimited",
            json!({ "token_limit": 900 }),
            json!({ "tokens": 900, "as_autogen": true }),
        ),
    ] {
        let context = component(&format!("{class}ChatCompletionContext"), config);
        let agent = only_agent(&assistant("ann", json!({ "model_context": context })));
        assert_eq!(agent["context"], expected, "{class}");
    }
}

#[test]
fn a_message_filter_becomes_part_of_the_context() {
    let sources =
        json!([{ "source": "user" }, { "source": "bob", "position": "last", "count": 1 }]);
    let config = json!({
        "name": "ann",
        "wrapped_agent": assistant("ann", json!({})),
        "filter": { "per_source": sources },
    });
    let agent = only_agent(&component("MessageFilterAgent", config));
    assert_eq!(agent["context"]["from"], json!(["user", { "agent": "bob", "last": 1 }]));
}

#[test]
fn a_list_memory_becomes_notes() {
    let contents = json!([{ "content": "Use metres." }, { "content": { "city": "Oslo" } }]);
    let memory = component("ListMemory", json!({ "memory_contents": contents }));
    let agent = only_agent(&assistant("ann", json!({ "memory": [memory] })));
    assert_eq!(agent["notes"], json!(["Use metres.", r#"{"city":"Oslo"}"#]));
}

#[test]
fn a_schema_keeps_its_nulls_in_a_file_of_its_own() {
    let schema = json!({ "properties": { "note": { "default": null } } });
    let config = json!({ "json_schema": schema, "content_model_name": "Verdict" });
    let factory = component("StructuredMessageFactory", config);
    let translation =
        translated(&assistant("ann", json!({ "structured_message_factory": factory })));
    assert_eq!(translation.top()["agents"][0]["output_schema"], "verdict.schema.json");
    assert_eq!(translation.text("verdict.schema.json").parse::<Value>().ok(), Some(schema));
}

#[test]
fn a_proxy_called_user_is_renamed_wherever_it_is_named() {
    let proxy = component("UserProxyAgent", json!({ "name": "user" }));
    let config = json!({
        "participants": [assistant("ann", json!({ "handoffs": ["user"] })), proxy],
        "termination_condition": component("SourceMatchTermination", json!({ "sources": ["user"] })),
    });
    let top = translated(&team("Swarm", config)).top();
    let agents =
        json!([{ "name": "ann", "handoffs": ["User"] }, { "name": "User", "kind": "human" }]);
    assert_eq!(top["agents"], agents);
    assert_eq!(top["stop"], json!({ "source": "User" }));
}

#[test]
fn a_handoff_out_of_the_team_goes_to_the_user_and_keeps_its_tool() {
    let config = json!({
        "participants": [assistant("ann", json!({ "handoffs": ["human"] }))],
        "termination_condition": component("HandoffTermination", json!({ "target": "human" })),
    });
    let translation = translated(&team("Swarm", config));
    let top = translation.top();
    assert_eq!(
        top["agents"][0]["handoffs"],
        json!([{ "to": "user", "tool": "transfer_to_human" }])
    );
    assert_eq!(top["stop"], json!({ "handoff": "user" }));
    assert_eq!(translation.warnings.len(), 1);
}

#[test]
fn an_executor_becomes_the_sandbox_and_says_what_it_loses() {
    let docker = json!({ "image": "my/image", "timeout": 5, "auto_remove": true });
    let config = json!({
        "name": "runner",
        "code_executor": component("DockerCommandLineCodeExecutor", docker),
        "sources": ["user"],
    });
    let translation = translated(&component("CodeExecutorAgent", config.clone()));
    let top = translation.top();
    assert_eq!(top["agents"], json!([{ "name": "runner", "kind": "executor", "from": ["user"] }]));
    assert_eq!(top["code"], json!({ "timeout": "5s" }));
    assert!(translation.warning_texts()[0].starts_with("config.code_executor.config.image: "));

    let with_model = merged(config, json!({ "model_client": client(json!({})) }));
    let agent = only_agent(&component("CodeExecutorAgent", with_model));
    assert_eq!(agent["from"], json!([]));
    assert_eq!(agent["after_tools"], "reflect");
}
