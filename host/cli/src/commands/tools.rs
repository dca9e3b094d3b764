use std::{io::Write as _, path::PathBuf, process::ExitCode};

use folkmoot_core::types::text::suggest;
use folkmoot_host::{Error, Host, ToolSpec};
use serde_json::{Value, json};

use super::host;
use crate::{
    Usage,
    terminal::{self, Lines, Plain},
};

/// List and call tools, with no model
#[derive(clap::Subcommand)]
pub(crate) enum Tools {
    /// List the tools
    List {
        #[command(flatten)]
        source: ToolSource,

        /// Print a JSON array of names, descriptions and schemas
        #[arg(long)]
        json: bool,
    },
    /// Call a tool and print its result
    Call {
        /// The tool
        name: String,

        /// Its arguments, as a JSON object
        #[arg(default_value = "{}")]
        json: String,

        #[command(flatten)]
        source: ToolSource,
    },
}

/// The arguments that say where tools come from.
#[derive(Clone, clap::Args)]
pub(crate) struct ToolSource {
    /// The folder of plugins, which are granted nothing
    #[arg(long, value_name = "DIR", default_value = "plugins")]
    plugins: PathBuf,

    /// Take a team's tools instead, with its settings and grants
    #[arg(long, conflicts_with = "plugins")]
    team: Option<PathBuf>,
}

impl ToolSource {
    /// Warns of what was left out.
    pub(super) async fn load(&self, host: &Host) -> Result<folkmoot_host::Tools, Error> {
        let tools = match &self.team {
            Some(team) => {
                let file = host.team_file(team);
                file.on_warning(|problem| terminal::warning(&problem.to_string())).tools().await?
            }
            None => host.tools(&self.plugins).await?,
        };
        tools.warnings().iter().for_each(|problem| terminal::warning(&problem.to_string()));
        Ok(tools)
    }

    /// The files and folders that `load` reads.
    pub(super) fn paths(&self) -> Vec<PathBuf> {
        let Some(team) = &self.team else { return vec![self.plugins.clone()] };
        let file = if team.is_dir() { team.join("team.toml") } else { team.clone() };
        vec![file.with_file_name("plugins"), file]
    }
}

impl Tools {
    pub(crate) async fn execute(self) -> anyhow::Result<ExitCode> {
        let mut out = std::io::stdout();
        match self {
            Self::List { source, json: true } => {
                let describe = |spec: &ToolSpec| json!({ "name": spec.name(), "description": spec.description(), "parameters": spec.parameters() });
                writeln!(
                    out,
                    "{}",
                    source.load(&host()?).await?.specs().map(describe).collect::<Value>()
                )?;
            }
            Self::List { source, .. } => {
                for spec in source.load(&host()?).await?.specs() {
                    writeln!(
                        out,
                        "{}  {}",
                        Plain(&signature(spec)),
                        terminal::excerpt(spec.description(), 100)
                    )?;
                }
            }
            Self::Call { name, json, source } => {
                let arguments = json
                    .parse()
                    .map_err(|error| Usage(format!("the arguments are not JSON: {error}")))?;
                let tools = source.load(&host()?).await?;
                let Some(output) =
                    tools.call(&name, &arguments, |_, line| terminal::note(line)).await
                else {
                    let hint = suggest(&name, tools.specs().map(ToolSpec::name))
                        .unwrap_or("there are none".into());
                    anyhow::bail!("there is no tool `{name}`\nhint: {hint}");
                };
                anyhow::ensure!(!output.is_error, "{}", output.content);
                writeln!(out, "{}", Lines(output.content.text()))?;
            }
        }
        Ok(ExitCode::SUCCESS)
    }
}

/// Such as `summarise(values, scale?)`.
fn signature(spec: &ToolSpec) -> String {
    let schema = spec.parameters();
    let is_required = |name: &str| {
        schema["required"].as_array().is_some_and(|names| names.contains(&name.into()))
    };
    let names =
        schema["properties"].as_object().into_iter().flat_map(|properties| properties.keys());
    let names: Vec<_> =
        names.map(|name| format!("{name}{}", if is_required(name) { "" } else { "?" })).collect();
    format!("{}({})", spec.name(), names.join(", "))
}
