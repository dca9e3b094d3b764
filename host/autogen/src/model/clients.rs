//! The settings that differ between model clients.

use serde_json::{Map, Value};

use super::server::Server;
use crate::{
    json::{Object, Result},
    part,
    secrets::Secrets,
    writer::Table,
};

pub(super) fn openai(
    model: &str,
    config: &mut Object,
    table: &mut Table,
    secrets: &mut Secrets,
) -> Result<()> {
    let server = Server::openai(model, config)?;
    set_model(table, "openai", model);
    set_server(&server, config, table, secrets)?;
    chat_completions_settings(config, table, server.url.is_some())
}

pub(super) fn azure(
    model: &str,
    config: &mut Object,
    table: &mut Table,
    secrets: &mut Secrets,
) -> Result<()> {
    set_model(table, "azure", config.text("azure_deployment")?.unwrap_or(model));
    let server = Server::azure(config.require("azure_endpoint")?.text()?);
    let has_token = config.node.peek("azure_ad_token").is_some_and(|token| token.value.is_string());
    let token_provider = config.non_empty("azure_ad_token_provider");
    if has_token || token_provider.is_some() {
        config.skip(&["api_key"]);
        table.set("base_url", server.url);
    } else {
        set_server(&server, config, table, secrets)?;
    }
    table.set("api_version", config.text("api_version")?);
    match token_provider {
        Some(_) if server.is_azures_own() => table.set("cloud_credentials", true),
        Some(node) => node.warn(
            "no token from Entra ID is sent, since the server is not one of Azure's own",
            "if you trust it, import the team, and give its model cloud_credentials = true",
        ),
        None => {}
    }
    chat_completions_settings(config, table, true)
}

pub(super) fn anthropic(
    model: &str,
    config: &mut Object,
    table: &mut Table,
    secrets: &mut Secrets,
) -> Result<()> {
    set_model(table, "anthropic", model);
    let server =
        Server::new("https://api.anthropic.com", "ANTHROPIC_API_KEY", config.text("base_url")?);
    set_server(&server, config, table, secrets)?;
    messages_settings(config, table)
}

pub(super) fn bedrock(
    model: &str,
    config: &mut Object,
    table: &mut Table,
    _: &mut Secrets,
) -> Result<()> {
    set_model(table, "bedrock", model);
    let mut info = config.require("bedrock_info")?.object()?;
    table.set("region", info.text("aws_region")?);
    info.skip(&["aws_access_key", "aws_secret_key", "aws_session_token"]);
    info.node.remark(
        "its keys are not used; AWS's usual credentials are",
        "set AWS_PROFILE, or AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY",
    );
    // AutoGen takes these, and does not use them with Bedrock.
    config.skip(&["api_key", "base_url"]);
    messages_settings(config, table)
}

/// Translates the settings of Anthropic's Messages API, which Bedrock also serves.
fn messages_settings(config: &mut Object, table: &mut Table) -> Result<()> {
    // Every export has a temperature of 1. That is the default, and newer models refuse the setting.
    if let Some(temperature) = config.get("temperature")
        && temperature.value.as_f64() != Some(1.0)
    {
        table.set("temperature", temperature.value.clone());
    }
    table.set("max_output_tokens", config.count("max_tokens")?);
    set_extra_body(config, table, &["metadata", "stop_sequences", "thinking", "top_k", "top_p"]);
    Ok(())
}

pub(super) fn ollama(
    model: &str,
    config: &mut Object,
    table: &mut Table,
    secrets: &mut Secrets,
) -> Result<()> {
    set_model(table, "ollama", model);
    if let Some(host) = config.text("host")? {
        let url = if host.contains("://") {
            host.into()
        } else if host.contains(':') {
            format!("http://{host}")
        } else {
            format!("http://{host}:11434")
        };
        table.set_template("base_url", secrets.hide_if_secret(&config.node, "base_url", &url));
    }
    config.skip(&["follow_redirects"]);
    set_extra_body(config, table, &["options"]);
    Ok(())
}

pub(super) fn program(
    _: &str,
    config: &mut Object,
    table: &mut Table,
    _: &mut Secrets,
) -> Result<()> {
    set_model(table, "program", part::name(config)?);
    Ok(())
}

fn set_model(table: &mut Table, provider: &str, model: &str) {
    table.set("provider", provider);
    table.set("model", model);
}

fn set_server(
    server: &Server,
    config: &mut Object,
    table: &mut Table,
    secrets: &mut Secrets,
) -> Result<()> {
    if let Some(url) = server.url {
        table.set_template("base_url", secrets.hide_if_secret(&config.node, "base_url", url));
    }
    table.set_template("api_key", server.api_key(config, secrets)?);
    Ok(())
}

/// Translates the settings of OpenAI's Chat Completions API.
///
/// With `is_legacy`, the server may not know the newer name of `max_tokens`.
fn chat_completions_settings(
    config: &mut Object,
    table: &mut Table,
    is_legacy: bool,
) -> Result<()> {
    table.set("temperature", config.get("temperature").map(|node| node.value.clone()));
    if let Some(tokens) = config.count("max_tokens")? {
        table.set("max_output_tokens", tokens);
        if is_legacy {
            table.set("legacy_max_tokens", true);
        }
    }
    let keys = [
        "frequency_penalty",
        "logit_bias",
        "parallel_tool_calls",
        "presence_penalty",
        "reasoning_effort",
        "response_format",
        "seed",
        "stop",
        "top_p",
        "user",
    ];
    set_extra_body(config, table, &keys);
    // AutoGen reads only the first of `n` replies. Here speakers are always named in the text, and
    // usage is always asked for.
    config.skip(&["n", "add_name_prefixes", "include_name_in_message", "stream_options"]);
    Ok(())
}

/// Copies into `extra_body` the keys that AutoGen puts into each request unchanged.
fn set_extra_body(config: &mut Object, table: &mut Table, keys: &[&'static str]) {
    let mut body = Map::new();
    for &key in keys {
        let Some(node) = config.non_empty(key) else { continue };
        let mut value = node.value.clone();
        if let Value::Object(fields) = &mut value {
            fields.retain(|_, value| !value.is_null());
        }
        body.insert(key.into(), value);
    }
    if !body.is_empty() {
        table.set("extra_body", body);
    }
}
