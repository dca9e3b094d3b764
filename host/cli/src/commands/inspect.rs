use std::{io::Write as _, path::PathBuf, process::ExitCode};

use folkmoot_host::PluginOptions;
use serde_json::json;

use super::host;
use crate::terminal::{self, Plain};

/// An import, and the key of a plugin's table that makes it useful.
const GRANTS: [(&str, &str); 4] = [
    ("wasi:http/outgoing-handler", "http"),
    ("wasi:filesystem/preopens", "mounts"),
    ("wasi:cli/environment", "env"),
    ("folkmoot:plugin/settings", "settings"),
];

/// Show a plugin's roles, tools and imports, and the grants that it can use
#[derive(clap::Args)]
pub(crate) struct Inspect {
    /// A .wasm or .py file
    file: PathBuf,

    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

impl Inspect {
    pub(crate) async fn execute(self) -> anyhow::Result<ExitCode> {
        let plugin = host()?.plugin(self.file, PluginOptions::default()).await?;
        plugin.warnings().iter().for_each(|problem| terminal::warning(&problem.to_string()));
        let imports = plugin.imports();
        let is_imported = |name: &str| imports.iter().any(|import| import.starts_with(name));
        let grants =
            GRANTS.iter().filter(|(import, _)| is_imported(import)).map(|(_, key)| key.to_string());
        let facts: [(_, Vec<String>); 4] = [
            ("roles", plugin.roles().into_iter().map(Into::into).collect()),
            ("tools", plugin.tools().map(|tool| tool.spec().name().into()).collect()),
            ("grants", grants.collect()),
            ("imports", imports.clone()),
        ];

        let mut out = std::io::stdout();
        if self.json {
            writeln!(
                out,
                "{}",
                facts
                    .into_iter()
                    .map(|(name, items)| (name, json!(items)))
                    .collect::<serde_json::Value>()
            )?;
            return Ok(ExitCode::SUCCESS);
        }
        for (name, items) in facts {
            writeln!(out, "{name}:{}", if items.is_empty() { " none" } else { "" })?;
            items.iter().try_for_each(|item| writeln!(out, "  {}", Plain(item)))?;
        }
        terminal::note(&format!(
            "Grants go under [plugins.{}]. Toolchains import some that a plugin never uses.",
            plugin.name()
        ));
        if is_imported("wasi:sockets/") {
            terminal::note("It imports sockets, which cannot be granted.");
        }
        Ok(ExitCode::SUCCESS)
    }
}
