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
        "vision": false,
    });
    assert_eq!(translation.top()["models"]["default"], expected);
    assert_eq!(translation.warning_texts(), [""; 0]);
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
    assert!(!format!("{translation:?}").contains("hunter2"));
    assert_eq!(translation.dotenv().as_deref(), Some("TEAM_OPENAI_API_KEY=\"sk-hunter2\"\n"));
}

#[test]
fn the_other_clients_become_their_providers() {
    let endpoint = "https://shop.openai.azure.com/";
    for (class, config, expected) in [
        (
            "AzureOpenAIChatCompletionClient",
            json!({ "azure_endpoint": endpoint, "azure_deployment": "d", "api_version": "2024-06-01", "api_key": "**********" }),
            json!({ "provider": "azure", "model": "d", "base_url": endpoint, "api_key": "${AZURE_OPENAI_API_KEY}", "api_version": "2024-06-01" }),
        ),
        (
            "AnthropicChatCompletionClient",
            json!({ "max_tokens": 4096, "temperature": 1.0, "thinking": { "type": "disabled", "budget_tokens": null }, "default_headers": { "a": "b" } }),
            json!({ "provider": "anthropic", "model": "m", "max_output_tokens": 4096, "extra_body": { "thinking": { "type": "disabled" } }, "headers": { "a": "b" } }),
        ),
        (
            "OllamaChatCompletionClient",
            json!({ "host": "box", "follow_redirects": true, "options": { "num_ctx": 8192 } }),
            json!({ "provider": "ollama", "model": "m", "base_url": "http://box:11434", "extra_body": { "options": { "num_ctx": 8192 } } }),
        ),
    ] {
        let client = component(class, merged(json!({ "model": "m" }), config));
        let translation = translated(&assistant(
            "ann",
            json!({ "model_client": client, "model_client_stream": true }),
        ));
        assert_eq!(translation.top()["models"]["default"], expected);
        assert_eq!(translation.warning_texts(), [""; 0]);
    }
}
