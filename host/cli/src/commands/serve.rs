//! `folkmoot serve`.

mod oidc;

use std::{
    env,
    io::Write as _,
    net::{SocketAddr, ToSocketAddrs as _},
    num::NonZeroU32,
    path::PathBuf,
    process::ExitCode,
    sync::Arc,
};

use anyhow::{Context as _, bail};
use folkmoot_server::{Origin, Server, Settings, Tls};

use super::{
    service::{self, ServiceArguments},
    temporal::TemporalArguments,
};
use crate::{exit::UsageError, load::host_builder, terminal};
use oidc::OidcArguments;

/// Serve a folder's teams over HTTP, A2A and MCP, with a web page
///
/// The first line on stdout is the server's URL. Once the store has a key (see `folkmoot keys`) or
/// FOLKMOOT_TOKEN is set, callers must send one as a bearer token.
#[derive(clap::Args)]
pub(crate) struct Serve {
    #[command(flatten)]
    service: ServiceArguments,

    /// Port 0 picks a free one. An address that is not loopback needs a key, FOLKMOOT_TOKEN or OIDC
    #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:7878", value_parser = parse_address)]
    listen: SocketAddr,

    /// The server's URL as callers know it, if a proxy is between
    #[arg(long, value_parser = parse_url)]
    url: Option<String>,

    /// Serve HTTPS with this chain of certificates, in PEM. It is read again when it changes
    #[arg(long, value_name = "FILE", requires = "tls_key")]
    tls_cert: Option<PathBuf>,

    /// The certificate's private key, in PEM
    #[arg(long, value_name = "FILE", requires = "tls_cert")]
    tls_key: Option<PathBuf>,

    /// Let the pages of this site call the server, such as `https://app.example.com`. Can be repeated
    #[arg(long, value_name = "ORIGIN")]
    allow_origin: Vec<Origin>,

    /// How many runs go at once
    #[arg(long, value_name = "N", default_value = "10000")]
    max_runs: NonZeroU32,

    /// How many more may wait for their turn
    #[arg(long, value_name = "N", default_value = "2048")]
    max_queued: u32,

    /// Let admins edit team files in the web page. A team file can start any command
    #[arg(long)]
    edit_teams: bool,

    #[command(flatten)]
    temporal: TemporalArguments,

    #[command(flatten)]
    oidc: OidcArguments,
}

impl Serve {
    pub(crate) async fn execute(self) -> anyhow::Result<ExitCode> {
        let token = read_secret("FOLKMOOT_TOKEN");
        let oidc = self.oidc.into_settings()?;
        let files = self.tls_cert.zip(self.tls_key);
        let tls =
            files.map(|(certificate, key)| Tls::from_files(certificate, key, terminal::warning));
        let tls = tls.transpose().map_err(|error| UsageError(error.to_string()))?;
        let scheme = if tls.is_some() { "https" } else { "http" };
        let is_public = !self.listen.ip().is_loopback() || self.url.is_some();
        let host = self.temporal.build_host(host_builder()).await?;
        if is_public && token.is_none() && oidc.is_none() && !host.accounts()?.has_keys().await? {
            let message = "other machines could reach this server, and it has no key or token\n\
                           hint: run `folkmoot keys add NAME`, or set FOLKMOOT_TOKEN to a long secret";
            bail!(UsageError(message.into()));
        }
        let teams = self.service.load_teams(&host).await?;
        let settings = Settings {
            token,
            is_public,
            url: self.url,
            tls,
            allowed_origins: self.allow_origin,
            oidc,
            max_runs: self.max_runs.get() as usize,
            max_queued: self.max_queued as usize,
            drain: self.service.drain,
            edits_teams: self.edit_teams,
            on_warning: terminal::warning,
        };
        let server = Server::bind(host, Arc::clone(&teams), self.listen, settings)
            .await
            .with_context(|| format!("cannot serve at {}", self.listen))?;
        let stop = service::watch_until_interrupted("Serving", teams)?;
        writeln!(std::io::stdout(), "{scheme}://{}", server.address()?)?;
        server.serve(stop).await;
        Ok(ExitCode::SUCCESS)
    }
}

fn read_secret(variable: &str) -> Option<String> {
    let secret = env::var(variable).ok()?.trim().to_owned();
    if secret.is_empty() { None } else { Some(secret) }
}

fn parse_address(text: &str) -> Result<SocketAddr, &'static str> {
    text.to_socket_addrs()
        .ok()
        .and_then(|mut found| found.next())
        .ok_or("write it as HOST:PORT, such as 127.0.0.1:7878")
}

fn parse_url(text: &str) -> Result<String, &'static str> {
    let is_web = text.starts_with("http://") || text.starts_with("https://");
    // The URL must hold no password, because it is in the Agent Cards, which anyone may read.
    if !is_web || text.contains('@') {
        return Err("it must start with http:// or https://, and have no password");
    }
    Ok(text.into())
}
