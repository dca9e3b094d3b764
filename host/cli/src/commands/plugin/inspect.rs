//! `folkmoot plugin inspect`.

use std::{
    io::{self, Write as _},
    path::PathBuf,
    process::ExitCode,
};

use folkmoot_host::PluginOptions;
use serde_json::json;

use crate::{
    load::{self, print_warning},
    terminal::{self, Escaped},
};

const GRANTS: [Grant; 4] = [
    Grant { key: "http", import: "wasi:http/outgoing-handler" },
    Grant { key: "mounts", import: "wasi:filesystem/preopens" },
    Grant { key: "env", import: "wasi:cli/environment" },
    Grant { key: "settings", import: "folkmoot:plugin/settings" },
];

/// A key of a plugin's table in the team file, and the import through which the plugin uses it.
struct Grant {
    key: &'static str,
    import: &'static str,
}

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
        let plugin = load::host()?.plugin(self.file, PluginOptions::default()).await?;
        plugin.warnings().iter().for_each(print_warning);
        let roles = plugin.roles();
        let tools: Vec<_> = plugin.tools().map(|tool| tool.spec().name().to_owned()).collect();
        let imports = plugin.imports();
        let is_imported = |name: &str| imports.iter().any(|import| import.starts_with(name));
        let grants: Vec<_> = GRANTS
            .iter()
            .filter(|grant| is_imported(grant.import))
            .map(|grant| grant.key)
            .collect();

        if self.json {
            let json =
                json!({ "roles": roles, "tools": tools, "grants": grants, "imports": imports });
            writeln!(io::stdout(), "{json}")?;
            return Ok(ExitCode::SUCCESS);
        }
        print_list("roles", &roles)?;
        print_list("tools", &tools)?;
        print_list("grants", &grants)?;
        print_list("imports", &imports)?;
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

fn print_list(heading: &str, items: &[impl AsRef<str>]) -> io::Result<()> {
    let mut stdout = io::stdout();
    writeln!(stdout, "{heading}:{}", if items.is_empty() { " none" } else { "" })?;
    for item in items {
        writeln!(stdout, "  {}", Escaped(item.as_ref()))?;
    }
    Ok(())
}
