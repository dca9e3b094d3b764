//! An `HttpTool`, as a `.py` plugin. The sandbox's `folkmoot.autogen` sends its request.
//!
//! The address and the headers may hold secrets, so they are the plugin's settings and not in its
//! file. Settings grant nothing: the user must still grant the host.

use serde_json::{Map, Value};

use crate::{
    folder::Folder,
    function::ToolOverride,
    json::{Node, Object, Result},
    team_file::TeamFile,
    writer::Table,
};

const METHODS: [&str; 5] = ["POST", "GET", "PUT", "DELETE", "PATCH"];
const DEFAULT_TIMEOUT_SECONDS: f64 = 5.0;

/// Returns the tool as `FILE/NAME`.
pub(crate) fn translate(
    node: &Node,
    config: &mut Object,
    tool_override: ToolOverride,
    team: &mut TeamFile,
    folder: &mut Folder,
) -> Result<String> {
    let name = tool_override.name.unwrap_or(config.require("name")?.text()?);
    let description = tool_override.description.or(config.text("description")?);
    let schema = config.require("json_schema")?;
    schema.entries()?;
    let timeout = config.seconds("timeout")?.map(|timeout| timeout.as_secs_f64());
    // A JSON string is a Python string too.
    let text = format!(
        "import json\n\nimport folkmoot.autogen\n\n\
         # The `url` and the `headers` are in this plugin's `settings` in the team file.\n\
         folkmoot.autogen.offer_http(\n    name={},\n    description={},\n    \
         parameters=json.loads({}),\n    method=\"{}\",\n    return_type=\"{}\",\n    \
         timeout={},\n)\n",
        Value::from(name),
        Value::from(description.unwrap_or_default()),
        Value::from(schema.value.to_string()),
        choice(config, "method", &METHODS)?,
        choice(config, "return_type", &["text", "json"])?,
        timeout.unwrap_or(DEFAULT_TIMEOUT_SECONDS),
    );

    let authority = authority(config)?;
    let settings = settings(config, &authority, folder)?;
    let identity = format!("{text}{}", settings.identity());
    let plugin = folder.functions.add_file(node, name, identity, text, &mut folder.tool_sources).0;
    node.warn_of_grant(
        format!("the tool `{name}` uses the network, which needs a grant"),
        format!("put http = [{}] under [plugins.{plugin}]", Value::from(authority)),
        format!("plugins.{plugin}"),
    );
    team.plugin_settings.insert(plugin.clone(), settings);
    Ok(format!("{plugin}/{name}"))
}

/// Returns the host with its port.
fn authority(config: &mut Object) -> Result<String> {
    let node = config.require("host")?;
    let text = node.text()?;
    let is_bare_ipv6 = text.parse::<std::net::Ipv6Addr>().is_ok();
    let host = url::Host::parse(&if is_bare_ipv6 { format!("[{text}]") } else { text.into() })
        .map_err(|_| node.error("expected a host's name or address"))?;
    let port = config.require("port")?;
    let port = u16::try_from(port.count()?).map_err(|_| port.error("expected a port"))?;
    Ok(format!("{host}:{port}"))
}

fn settings(config: &mut Object, authority: &str, folder: &mut Folder) -> Result<Table> {
    let scheme = choice(config, "scheme", &["http", "https"])?;
    let path = config.text("path")?.unwrap_or_default().trim_start_matches('/');
    let url = format!("{scheme}://{authority}/{path}");
    let mut settings = Table::new(&config.node.place);
    settings.set_template("url", folder.secrets.hide_if_secret(&config.node, "url", &url));
    let mut headers = Map::new();
    for (name, node) in config.entries("headers")? {
        let value = folder.secrets.hide_if_secret(&node, name, &node.text_or_json());
        headers.insert(name.into(), value.into());
    }
    if !headers.is_empty() {
        settings.set_template("headers", headers);
    }
    Ok(settings)
}

/// Reads a key that has one of these values. The first is the default.
fn choice<'a>(config: &mut Object<'a>, key: &'static str, values: &[&'a str]) -> Result<&'a str> {
    let Some(node) = config.get(key) else { return Ok(values[0]) };
    let value = node.text()?;
    if !values.contains(&value) {
        return Err(node.error(format!("expected one of {}", values.join(", "))));
    }
    Ok(value)
}
