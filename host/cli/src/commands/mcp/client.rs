//! The subcommands of `folkmoot mcp` that act as a client of one of a team's servers.

use std::{
    collections::BTreeMap,
    io::{self, Write as _},
    path::PathBuf,
    process::ExitCode,
};

use folkmoot_host::{
    McpServer,
    mcp::{McpTools, OAuthClient, Prompt},
};
use serde_json::json;

use super::login;
use crate::{
    exit::UsageError,
    load,
    terminal::{self, EscapedLines, Table, excerpt},
};

/// The most characters of a description in a table.
const DESCRIPTION_LENGTH: usize = 80;

#[derive(clap::Subcommand)]
pub(super) enum ClientCommand {
    /// Sign in to one of a team's MCP servers, in a browser
    Login {
        #[command(flatten)]
        account: Account,

        /// The port on 127.0.0.1 to which the browser comes back [default: any free one]
        #[arg(long)]
        port: Option<u16>,
    },
    /// Forget the tokens for one of a team's MCP servers
    Logout {
        #[command(flatten)]
        account: Account,
    },
    /// List a server's resources, and its templates for them
    Resources(List),
    /// List a server's prompts
    Prompts(List),
    /// Print the text of a server's prompt
    Prompt {
        #[command(flatten)]
        server: Server,

        /// The prompt
        name: String,

        /// Its arguments
        #[arg(value_name = "NAME=VALUE", value_parser = parse_argument)]
        arguments: Vec<(String, String)>,
    },
}

/// The arguments that name a server.
#[derive(clap::Args)]
pub(super) struct Server {
    /// The server's name under `[mcp]` in the team file
    server: String,

    /// The team file, or its folder
    #[arg(long, default_value = ".")]
    team: PathBuf,
}

#[derive(clap::Args)]
pub(super) struct Account {
    #[command(flatten)]
    server: Server,

    /// Whose runs the tokens are for [default: the runs that have no user]
    #[arg(long, value_name = "NAME")]
    user: Option<String>,
}

#[derive(clap::Args)]
pub(super) struct List {
    #[command(flatten)]
    server: Server,

    /// Print a JSON array
    #[arg(long)]
    json: bool,
}

impl ClientCommand {
    pub(super) async fn execute(self) -> anyhow::Result<ExitCode> {
        match self {
            Self::Login { account: Account { server, user }, port } => {
                login::sign_in(&server.oauth_client()?, user.as_deref(), port.unwrap_or(0)).await?;
            }
            Self::Logout { account: Account { server, user } } => {
                let had_tokens = server.oauth_client()?.sign_out(user.as_deref()).await?;
                terminal::note(if had_tokens { "Signed out." } else { "There was no sign-in." });
            }
            Self::Resources(list) => list.resources().await?,
            Self::Prompts(list) => list.prompts().await?,
            Self::Prompt { server, name, arguments } => {
                let arguments = BTreeMap::from_iter(arguments);
                let text = server.connect().await?.prompt(&name, &arguments).await?;
                writeln!(io::stdout(), "{}", EscapedLines(&text))?;
            }
        }
        Ok(ExitCode::SUCCESS)
    }
}

impl Server {
    fn settings(&self) -> anyhow::Result<McpServer> {
        Ok(load::host()?.team_file(&self.team).mcp_server(&self.server)?)
    }

    async fn connect(&self) -> anyhow::Result<McpTools> {
        Ok(self.settings()?.connect(&self.server).await?)
    }

    fn oauth_client(&self) -> anyhow::Result<OAuthClient> {
        let name = &self.server;
        self.settings()?.oauth_client(name).ok_or_else(|| {
            let hint = format!("add `oauth = {{}}` under [mcp.{name}]");
            UsageError(format!("the MCP server `{name}` does not use OAuth\nhint: {hint}")).into()
        })
    }
}

impl List {
    async fn resources(&self) -> anyhow::Result<()> {
        let resources = self.server.connect().await?.resources().await?;
        if self.json {
            return Ok(writeln!(io::stdout(), "{}", json!(resources))?);
        }
        let rows = resources.into_iter().map(|resource| {
            vec![resource.uri, resource.name, brief(resource.description.as_deref())]
        });
        print(&Table::new(&["URI", "NAME", "DESCRIPTION"], rows), "The server has no resources.")
    }

    async fn prompts(&self) -> anyhow::Result<()> {
        let prompts = self.server.connect().await?.prompts().await?;
        if self.json {
            return Ok(writeln!(io::stdout(), "{}", json!(prompts))?);
        }
        let rows = prompts.iter().map(|prompt| {
            vec![prompt.name.clone(), argument_names(prompt), brief(prompt.description.as_deref())]
        });
        print(
            &Table::new(&["NAME", "ARGUMENTS", "DESCRIPTION"], rows),
            "The server has no prompts.",
        )
    }
}

fn print(table: &Table, if_empty: &str) -> anyhow::Result<()> {
    if table.is_empty() {
        terminal::note(if_empty);
        return Ok(());
    }
    Ok(table.print()?)
}

fn brief(description: Option<&str>) -> String {
    excerpt(description.unwrap_or_default(), DESCRIPTION_LENGTH)
}

/// An optional argument is in brackets.
fn argument_names(prompt: &Prompt) -> String {
    let names = prompt.arguments.iter().map(|argument| {
        if argument.required { argument.name.clone() } else { format!("[{}]", argument.name) }
    });
    names.collect::<Vec<_>>().join(" ")
}

fn parse_argument(text: &str) -> Result<(String, String), &'static str> {
    let (name, value) = text.split_once('=').ok_or("expected NAME=VALUE")?;
    Ok((name.into(), value.into()))
}
