use std::{
    env,
    io::Write as _,
    net::{SocketAddr, ToSocketAddrs as _},
    num::NonZeroU32,
    path::PathBuf,
    process::ExitCode,
    sync::Arc,
    time::Duration,
};

use anyhow::Context as _;
use folkmoot_core::text::quoted;
use folkmoot_server::{Server, Settings};
use tokio::sync::Notify;

use super::{host, on_interrupt};
use crate::{Usage, terminal};

/// Serve a folder's teams over HTTP and A2A, with a web page
///
/// The first line on stdout is the server's URL. If FOLKMOOT_TOKEN is set, callers must send it as
/// a bearer token.
#[derive(clap::Args)]
pub(crate) struct Serve {
    /// A folder of team files, or of folders that hold team.toml
    dir: PathBuf,

    /// Port 0 picks a free one. An address that is not loopback needs FOLKMOOT_TOKEN
    #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:7878", value_parser = address)]
    listen: SocketAddr,

    /// The server's URL as callers know it, if a proxy is between
    #[arg(long, value_parser = url)]
    url: Option<String>,

    /// Replace every model, as in openai/gpt-4o-mini
    #[arg(long, value_name = "PROVIDER/NAME")]
    model: Option<String>,

    /// How many runs go at once
    #[arg(long, value_name = "N", default_value = "2048")]
    max_runs: NonZeroU32,

    /// How many more may wait for their turn
    #[arg(long, value_name = "N", default_value = "2048")]
    max_queued: u32,

    /// How long runs may go on after SIGTERM or Ctrl-C; the next start resumes the rest
    #[arg(long, value_name = "TIME", default_value = "25s", value_parser = humantime::parse_duration)]
    drain: Duration,
}

impl Serve {
    pub(crate) async fn execute(self) -> anyhow::Result<ExitCode> {
        let token = env::var("FOLKMOOT_TOKEN")
            .ok()
            .map(|token| token.trim().to_owned())
            .filter(|token| !token.is_empty());
        if token.is_none() && (!self.listen.ip().is_loopback() || self.url.is_some()) {
            return Err(Usage("other machines could reach this server, and it has no token\nhint: set FOLKMOOT_TOKEN to a long secret".into()).into());
        }
        self.dir.read_dir().map_err(|error| Usage(format!("{}: {error}", self.dir.display())))?;
        // Each chat holds a socket to its caller and one to its model. If this fails, fewer fit.
        _ = rlimit::increase_nofile_limit(1 << 20);

        let settings = Settings {
            folder: std::path::absolute(&self.dir)?,
            model: self.model,
            token,
            url: self.url,
            max_runs: self.max_runs.get() as usize,
            max_queued: self.max_queued as usize,
            drain: self.drain,
            on_warning: terminal::warning,
        };
        let server = Server::bind(host()?, self.listen, settings)
            .await
            .with_context(|| format!("cannot serve at {}", self.listen))?;
        let stop = Arc::new(Notify::new());
        let signal = Arc::clone(&stop);
        on_interrupt(move || signal.notify_one())?;
        writeln!(std::io::stdout(), "http://{}", server.address()?)?;
        match &server.teams()[..] {
            [] => terminal::warning("there is no team to serve yet"),
            teams => terminal::note(&format!("Serving {}.", quoted(teams))),
        }
        server.serve(stop.notified()).await;
        Ok(ExitCode::SUCCESS)
    }
}

fn address(text: &str) -> Result<SocketAddr, &'static str> {
    text.to_socket_addrs()
        .ok()
        .and_then(|mut found| found.next())
        .ok_or("write it as HOST:PORT, such as 127.0.0.1:7878")
}

fn url(text: &str) -> Result<String, &'static str> {
    let is_web = ["http://", "https://"].iter().any(|scheme| text.starts_with(scheme));
    is_web.then(|| text.into()).ok_or("it must start with http:// or https://")
}
