//! What is particular to each client.

use serde_json::{Map, Value};

use super::server::Server;
use crate::{
    json::{Object, Result},
    secrets::Secrets,
    writer::Table,
};

pub(super) fn openai(
    model: &str,
    config: &mut Object,
    table: &mut Table,
    secrets: &mut Secrets,
) -> Result<()> {
    let server = Server::find(model, config)?;
    name(table, "openai", model);
    connect(&server, config, table, secrets)?;
    chat_completions(config, table, server.url.is_some())
}

pub(super) fn azure(
    model: &str,
    config: &mut Object,
    table: &mut Table,
    secrets: &mut Secrets,
) -> Result<()> {
    name(table, "azure", config.text("azure_deployment")?.unwrap_or(model));
    let server = Server::azure(config.need("azure_endpoint")?.text()?);
    let has_token = config.node.peek("azure_ad_token").is_some_and(|token| token.value.is_string());
    let token_provider = config.filled("azure_ad_token_provider");
    if has_token || token_provider.is_some() {
        config.skip(&["api_key"]);
        table.set("base_url", server.url);
    } else {
        connect(&server, config, table, secrets)?;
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
    chat_completions(config, table, true)
}

pub(super) fn anthropic(
    model: &str,
    config: &mut Object,
    table: &mut Table,
    secrets: &mut Secrets,
) -> Result<()> {
    name(table, "anthropic", model);
    let server =
        Server::of("https://api.anthropic.com", "ANTHROPIC_API_KEY", config.text("base_url")?);
    connect(&server, config, table, secrets)?;
    messages(config, table)
}

pub(super) fn bedrock(
    model: &str,
    config: &mut Object,
    table: &mut Table,
    _: &mut Secrets,
) -> Result<()> {
    name(table, "bedrock", model);
    let mut info = config.need("bedrock_info")?.object()?;
    table.set("region", info.text("aws_region")?);
    info.skip(&["aws_access_key", "aws_secret_key", "aws_session_token"]);
    info.node.remark(
        "its keys are not used; AWS's usual credentials are",
        "set AWS_PROFILE, or AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY",
    );
    // AutoGen takes these, and does not use them with Bedrock.
    config.skip(&["api_key", "base_url"]);
    messages(config, table)
}

/// The settings of Anthropic's Messages, whoever serves them.
fn messages(config: &mut Object, table: &mut Table) -> Result<()> {
    // Every export has a temperature of 1, which is the default, and which newer models refuse to be told.
    table.set(
        "temperature",
        config
            .get("temperature")
            .map(|node| node.value.clone())
            .filter(|it| it.as_f64() != Some(1.0)),
    );
    table.set("max_output_tokens", config.count("max_tokens")?);
    pass_on(config, table, &["metadata", "stop_sequences", "thinking", "top_k", "top_p"]);
    Ok(())
}

pub(super) fn ollama(
    model: &str,
    config: &mut Object,
    table: &mut Table,
    secrets: &mut Secrets,
) -> Result<()> {
    name(table, "ollama", model);
    let url = config.text("host")?.map(|host| match (host.contains("://"), host.contains(':')) {
        (true, _) => host.into(),
        (false, true) => format!("http://{host}"),
        (false, false) => format!("http://{host}:11434"),
    });
    table.set_template(
        "base_url",
        url.map(|url: String| secrets.screen(&config.node, "base_url", &url)),
    );
    config.skip(&["follow_redirects"]);
    pass_on(config, table, &["options"]);
    Ok(())
}

fn name(table: &mut Table, provider: &str, model: &str) {
    table.set("provider", provider);
    table.set("model", model);
}

fn connect(
    server: &Server,
    config: &mut Object,
    table: &mut Table,
    secrets: &mut Secrets,
) -> Result<()> {
    table.set_template(
        "base_url",
        server.url.map(|url| secrets.screen(&config.node, "base_url", url)),
    );
    table.set_template("api_key", server.key(config, secrets)?);
    Ok(())
}

/// With `is_legacy`, the server may not know the newer name of `max_tokens`.
fn chat_completions(config: &mut Object, table: &mut Table, is_legacy: bool) -> Result<()> {
    table.set("temperature", config.get("temperature").map(|node| node.value.clone()));
    if let Some(tokens) = config.count("max_tokens")? {
        table.set("max_output_tokens", tokens);
        table.set("legacy_max_tokens", is_legacy.then_some(true));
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
    pass_on(config, table, &keys);
    // AutoGen reads only the first of `n` replies. Here speakers are always named in the text, and
    // usage is always asked for.
    config.skip(&["n", "add_name_prefixes", "include_name_in_message", "stream_options"]);
    Ok(())
}

/// What AutoGen puts into each request as it is.
fn pass_on(config: &mut Object, table: &mut Table, keys: &[&'static str]) {
    let field = |key: &&'static str| {
        let mut value = config.filled(key)?.value.clone();
        value
            .as_object_mut()
            .into_iter()
            .for_each(|fields| fields.retain(|_, value| !value.is_null()));
        Some(((*key).into(), value))
    };
    table.set(
        "extra_body",
        Some(keys.iter().filter_map(field).collect::<Map<String, Value>>())
            .filter(|body| !body.is_empty()),
    );
}
