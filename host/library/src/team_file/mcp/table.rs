//! The keys of an `[mcp.NAME]` table.

use std::{path::PathBuf, sync::Arc};

use folkmoot_core::types::TeamError;
use folkmoot_mcp::{McpServer, OAuth, Transport};
use schemars::JsonSchema;
use serde::Deserialize;

use super::{path_of, team_error};
use crate::{
    host::Host,
    team_file::{
        document::Document,
        values::{Maybe as _, Pairs, Size, TimeSpan},
    },
};

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a table such as [mcp.files]")]
#[schemars(rename = "Server")]
pub(in crate::team_file) struct ServerTable {
    /// A program that speaks MCP on stdio.
    command: Option<PathBuf>,
    /// The program's arguments.
    #[serde(default)]
    args: Vec<String>,
    /// The program's environment variables.
    #[serde(default)]
    env: Pairs,
    /// The folder that the program runs in. The default is the team file's folder.
    folder: Option<PathBuf>,
    /// Instead of `command`, a server that is reached over HTTP.
    url: Option<String>,
    /// Headers that are sent with every request to `url`.
    #[serde(default)]
    headers: Pairs,
    /// The only transport to try for `url`.
    transport: Option<TransportName>,
    /// Signs each user in to `url` with OAuth.
    oauth: Option<OAuthTable>,
    /// Whether the server gets only one call at a time.
    #[serde(default)]
    serial: bool,
    /// How long a call that cannot pause waits for a person's answer.
    answer_timeout: Option<TimeSpan>,
    /// How long one call may take.
    timeout: Option<TimeSpan>,
    /// How long the server may take to start, complete the handshake and list its tools.
    start_timeout: Option<TimeSpan>,
    /// The largest message that is accepted from the server.
    max_message: Option<Size>,
}

#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
#[schemars(rename = "Transport")]
enum TransportName {
    StreamableHttp,
    Sse,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a table, which may be empty, as in oauth = {}")]
#[schemars(rename = "OAuth")]
struct OAuthTable {
    /// A client that is registered already. Without one, Folkmoot registers its own.
    client_id: Option<String>,
    /// That client's secret.
    client_secret: Option<String>,
    /// The URL of a client ID metadata document, for authorization servers that take one.
    client_metadata_url: Option<String>,
    /// Whether the client gets one token in its own name, and nobody signs in.
    #[serde(default)]
    client_credentials: bool,
    /// The scopes to ask for at first. By default the server chooses.
    #[serde(default)]
    scopes: Vec<String>,
    /// The only authorization server to accept.
    issuer: Option<String>,
    /// Whether the servers' names may resolve to private addresses.
    #[serde(default)]
    private_network: bool,
}

impl ServerTable {
    pub(super) fn build(
        &self,
        name: &str,
        host: &Host,
        document: &Document,
    ) -> Result<McpServer, TeamError> {
        let mut server = match (&self.command, &self.url) {
            (Some(command), None) => McpServer::command(command).folder(document.resolve(".")),
            (None, Some(url)) => McpServer::url(url),
            _ => {
                let message =
                    format!("the MCP server `{name}` needs exactly one of `command` and `url`");
                return Err(TeamError::new(path_of(name), message).or_hint(
                    "`command` starts a program; `url` reaches a server that is running",
                ));
            }
        };
        for (variable, value) in self.env.iter() {
            server = server.env(variable, value);
        }
        for (header, value) in self.headers.iter() {
            server = server.header(header, value);
        }
        if let Some(oauth) = &self.oauth {
            server = server.oauth(oauth.build(), Arc::new(host.clone()));
        }
        let server = server
            .args(&self.args)
            .serial(self.serial)
            .maybe(self.transport.map(Transport::from), McpServer::transport)
            .maybe(self.answer_timeout.map(TimeSpan::duration), McpServer::answer_timeout)
            .maybe(self.folder.as_ref().map(|folder| document.resolve(folder)), McpServer::folder)
            .maybe(self.timeout.map(TimeSpan::duration), McpServer::timeout)
            .maybe(self.start_timeout.map(TimeSpan::duration), McpServer::start_timeout)
            .maybe(self.max_message.map(Size::bytes), McpServer::max_message);
        server.check().map_err(|error| team_error(name, &error))?;
        Ok(server)
    }
}

impl From<TransportName> for Transport {
    fn from(name: TransportName) -> Self {
        match name {
            TransportName::StreamableHttp => Self::StreamableHttp,
            TransportName::Sse => Self::Sse,
        }
    }
}

impl OAuthTable {
    fn build(&self) -> OAuth {
        let mut oauth = OAuth::default();
        oauth.client_id.clone_from(&self.client_id);
        oauth.client_secret.clone_from(&self.client_secret);
        oauth.client_metadata_url.clone_from(&self.client_metadata_url);
        oauth.uses_client_credentials = self.client_credentials;
        oauth.scopes.clone_from(&self.scopes);
        oauth.issuer.clone_from(&self.issuer);
        oauth.allows_private_network = self.private_network;
        oauth
    }
}
