use super::*;

fn with_client(config: Value) -> Translation {
    let config = json!({ "model_client": client(config), "model_client_stream": true });
    translated(&assistant("ann", config))
}

#[test]
fn settings_are_carried_over() {
    let translation = with_client(json!({
        "base_url": "http://localhost:11434/v1",
        "temperature": 0.5,
        "max_tokens": 300,
        "timeout": 30,
        "seed": 4,
        "model_info": { "vision": false },
    }));
    let expected = json!({
        "provider": "openai",
        "model": "gpt-4o",
        "base_url": "http://localhost:11434/v1",
        "temperature": 0.5,
        "max_output_tokens": 300,
        "legacy_max_tokens": true,
        "timeout": "30s",
        "extra_body": { "seed": 4 },
    });
    assert_eq!(translation.top()["models"]["default"], expected);
    assert_eq!(translation.warned(), [""; 0]);
}

#[test]
fn a_masked_key_is_read_from_a_variable_that_belongs_to_its_server() {
    for (config, expected) in [
        (json!({}), Value::Null),
        (json!({ "model": "gemini-2.0-flash" }), json!("${GEMINI_API_KEY}")),
        (json!({ "base_url": "https://llm.example.com/v1" }), json!("${KEY_FOR_LLM_EXAMPLE_COM}")),
        (json!({ "base_url": "http://127.0.0.1:8080/v1" }), Value::Null),
    ] {
        let translation = with_client(merged(config, json!({ "api_key": "**********" })));
        assert_eq!(translation.top()["models"]["default"]["api_key"], expected);
        assert!(translation.text("team.toml").contains("# The key is masked"));
        assert_eq!(translation.dotenv(), None);
    }
}

#[test]
fn a_key_that_is_spelled_out_is_only_in_the_dotenv() {
    let translation = with_client(json!({ "api_key": "sk-hunter2" }));
    assert_eq!(translation.top()["models"]["default"]["api_key"], "${TEAM_OPENAI_API_KEY}");
    assert!(!translation.text("team.toml").contains("hunter2"));
    assert_eq!(translation.dotenv().as_deref(), Some("TEAM_OPENAI_API_KEY=\"sk-hunter2\"\n"));
}
