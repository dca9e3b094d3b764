//! `folkmoot plugin inspect`.

use std::{
    fs,
    io::{self, Write as _},
    path::{Path, PathBuf},
    process::ExitCode,
};

use folkmoot_distribution::{Artifact, Manifest, Source};
use folkmoot_host::PluginOptions;
use serde_json::json;

use super::{add::parse_source, need::print_declaration};
use crate::{
    exit::UsageError,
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

/// Show what a plugin needs, and its roles, tools and imports
#[derive(clap::Args)]
pub(crate) struct Inspect {
    /// A .wasm or .py file, a URL, or REGISTRY/REPOSITORY[:TAG]
    source: String,

    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

impl Inspect {
    pub(crate) async fn execute(self) -> anyhow::Result<ExitCode> {
        let scratch = tempfile::tempdir()?;
        let (artifact, file) = self.fetch(scratch.path()).await?;
        // This comes first, since a `.py` file may not load without what it needs.
        if !self.json {
            print_declaration(&artifact, io::stdout())?;
        }
        let plugin = load::host()?.plugin(file, PluginOptions::default()).await?;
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
            let Manifest { name, version, description, needs } = artifact.manifest();
            let json = json!({
                "name": name,
                "version": version,
                "description": description,
                "packages": artifact.packages(),
                "needs": needs,
                "digest": artifact.digest(),
                "roles": roles,
                "tools": tools,
                "grants": grants,
                "imports": imports,
            });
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

    /// Returns the plugin, and a file that holds it. One that is not a file is saved in `scratch`.
    async fn fetch(&self, scratch: &Path) -> anyhow::Result<(Artifact, PathBuf)> {
        let path = Path::new(&self.source);
        let source =
            if path.exists() { Source::Path(path.into()) } else { parse_source(&self.source)? };
        if let Source::Path(file) = source {
            return Ok((
                Artifact::read(&file).map_err(|error| UsageError(error.to_string()))?,
                file,
            ));
        }
        let artifact = source.fetch(Path::new(""), &[]).await?.artifact;
        let file = scratch.join(artifact.kind().file_name(&source.plugin_name()));
        fs::write(&file, artifact.bytes())?;
        Ok((artifact, file))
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
