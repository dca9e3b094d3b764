//! `folkmoot tools`.

use std::{
    io::{self, Write as _},
    path::PathBuf,
    process::ExitCode,
};

use anyhow::{anyhow, ensure};
use folkmoot_core::types::text::suggest;
use folkmoot_host::{Error, Host, ToolSpec};
use serde_json::{Value, json};

use crate::{
    exit::UsageError,
    load::{self, print_warning},
    terminal::{self, Escaped, EscapedLines, excerpt},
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

impl Tools {
    pub(crate) async fn execute(self) -> anyhow::Result<ExitCode> {
        match self {
            Self::List { source, json } => list(&source, json).await?,
            Self::Call { name, json, source } => call(&source, &name, &json).await?,
        }
        Ok(ExitCode::SUCCESS)
    }
}

impl ToolSource {
    pub(super) fn new(plugins: PathBuf, team: Option<PathBuf>) -> Self {
        Self { plugins, team }
    }

    /// Loads the tools, and prints a warning for each one that had to be left out.
    pub(super) async fn load(&self, host: &Host) -> Result<folkmoot_host::tool::Tools, Error> {
        let tools = match &self.team {
            Some(team) => host.team_file(team).on_warning(print_warning).tools().await?,
            None => host.tools(&self.plugins).await?,
        };
        tools.warnings().iter().for_each(print_warning);
        Ok(tools)
    }

    /// Returns the files and folders that [`load`](Self::load) reads.
    pub(super) fn paths(&self) -> Vec<PathBuf> {
        [self.plugins_folder()].into_iter().chain(self.team_file()).collect()
    }

    pub(super) fn plugins_folder(&self) -> PathBuf {
        self.team_file().map_or(self.plugins.clone(), |file| file.with_file_name("plugins"))
    }

    pub(super) fn team_file(&self) -> Option<PathBuf> {
        let team = self.team.as_ref()?;
        Some(if team.is_dir() { team.join("team.toml") } else { team.clone() })
    }
}

async fn list(source: &ToolSource, json: bool) -> anyhow::Result<()> {
    let tools = source.load(&load::host()?).await?;
    let mut stdout = io::stdout();
    if json {
        let describe = |spec: &ToolSpec| {
            json!({
                "name": spec.name(),
                "description": spec.description(),
                "parameters": spec.parameters(),
            })
        };
        writeln!(stdout, "{}", tools.specs().map(describe).collect::<Value>())?;
        return Ok(());
    }
    for spec in tools.specs() {
        writeln!(stdout, "{}  {}", Escaped(&signature(spec)), excerpt(spec.description(), 100))?;
    }
    Ok(())
}

async fn call(source: &ToolSource, name: &str, arguments: &str) -> anyhow::Result<()> {
    let arguments = parse_arguments(arguments)?;
    let tools = source.load(&load::host()?).await?;
    let output = tools.call(name, &arguments, |_, line| terminal::note(line)).await;
    let output = output.ok_or_else(|| no_such_tool(&tools, name))?;
    ensure!(!output.is_error, "{}", output.content);
    writeln!(io::stdout(), "{}", EscapedLines(output.content.text()))?;
    Ok(())
}

pub(super) fn parse_arguments(json: &str) -> Result<Value, UsageError> {
    json.parse().map_err(|error| UsageError(format!("the arguments are not JSON: {error}")))
}

pub(super) fn no_such_tool(tools: &folkmoot_host::tool::Tools, name: &str) -> anyhow::Error {
    let hint = suggest(name, tools.specs().map(ToolSpec::name)).unwrap_or("there are none".into());
    anyhow!("there is no tool `{name}`\nhint: {hint}")
}

/// Returns a tool's name and parameters, such as `summarise(values, scale?)`.
pub(super) fn signature(spec: &ToolSpec) -> String {
    let schema = spec.parameters();
    let mut parameters = Vec::new();
    if let Some(properties) = schema["properties"].as_object() {
        for name in properties.keys() {
            let is_required =
                schema["required"].as_array().is_some_and(|names| names.contains(&json!(name)));
            parameters.push(if is_required { name.clone() } else { format!("{name}?") });
        }
    }
    format!("{}({})", spec.name(), parameters.join(", "))
}
