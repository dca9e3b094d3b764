use std::{
    collections::BTreeMap,
    convert::Infallible,
    fs,
    path::{Path, PathBuf},
    process::ExitCode,
    time::{Duration, SystemTime},
};

use folkmoot_host::{Host, ToolOutput, ToolSpec, Tools};
use folkmoot_mcp::Offer;
use serde_json::Value;
use tokio::sync::watch;

use super::{host, tools::ToolSource};
use crate::terminal;

/// Polling also works on network and container mounts, where the system reports no changes.
const POLL: Duration = Duration::from_millis(250);

/// Serve tools to an MCP client on stdin and stdout
#[derive(clap::Args)]
pub(crate) struct Mcp {
    #[command(flatten)]
    source: ToolSource,
}

impl Mcp {
    pub(crate) async fn execute(self) -> anyhow::Result<ExitCode> {
        let host = host()?;
        // Taken first, so that a change during the load is noticed.
        let stamps = stamps(&self.source.paths());
        let (sender, offers) = watch::channel(Loaded(self.source.load(&host).await?));
        tokio::select! {
            served = folkmoot_mcp::serve_stdio(offers) => served?,
            never = self.reload(&host, stamps, sender) => match never {},
        }
        Ok(ExitCode::SUCCESS)
    }

    async fn reload(
        &self,
        host: &Host,
        mut loaded: Stamps,
        offers: watch::Sender<Loaded>,
    ) -> Infallible {
        let paths = self.source.paths();
        let mut previous = loaded.clone();
        loop {
            tokio::time::sleep(POLL).await;
            let current = stamps(&paths);
            // A file that is still changing is half written.
            if current != loaded && current == previous {
                loaded = current.clone();
                match self.source.load(host).await {
                    Ok(tools) => _ = offers.send_replace(Loaded(tools)),
                    Err(error) => {
                        terminal::warning(&format!("keeping the tools as they were: {error}"))
                    }
                }
            }
            previous = current;
        }
    }
}

#[derive(Clone)]
struct Loaded(Tools);

impl Offer for Loaded {
    fn specs(&self) -> impl Iterator<Item = &ToolSpec> {
        self.0.specs()
    }

    async fn call(&self, name: &str, arguments: &Value) -> Option<ToolOutput> {
        self.0.call(name, arguments, |_, line| terminal::note(&format!("{name}: {line}"))).await
    }
}

/// Each file's size, and when it was changed and made. A copy may keep the time of change.
type Stamps = BTreeMap<PathBuf, (u64, Option<SystemTime>, Option<SystemTime>)>;

/// Of these files, and of the files in these folders.
fn stamps(paths: &[PathBuf]) -> Stamps {
    let entries = paths.iter().flat_map(fs::read_dir).flatten().flatten().map(|entry| entry.path());
    let is_shown = |path: &Path| {
        path.file_name().is_some_and(|name| !name.as_encoded_bytes().starts_with(b"."))
    };
    let stamp = |path: PathBuf| {
        let file = fs::metadata(&path).ok().filter(fs::Metadata::is_file)?;
        Some((path, (file.len(), file.modified().ok(), file.created().ok())))
    };
    entries.filter(|path| is_shown(path)).chain(paths.iter().cloned()).filter_map(stamp).collect()
}
