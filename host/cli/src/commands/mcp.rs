use std::{convert::Infallible, process::ExitCode, time::Duration};

use folkmoot_host::{FileVersions, Host, ToolOutput, ToolSpec, Tools};
use folkmoot_mcp::ToolSet;
use serde_json::Value;
use tokio::sync::watch;

use super::{host, tools::ToolSource};
use crate::terminal;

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
        let stamps = FileVersions::of(&self.source.paths());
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
        mut loaded: FileVersions,
        offers: watch::Sender<Loaded>,
    ) -> Infallible {
        let paths = self.source.paths();
        let mut previous = loaded.clone();
        loop {
            tokio::time::sleep(POLL).await;
            let current = FileVersions::of(&paths);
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

impl ToolSet for Loaded {
    fn specs(&self) -> impl Iterator<Item = &ToolSpec> {
        self.0.specs()
    }

    async fn call(&self, name: &str, arguments: &Value) -> Option<ToolOutput> {
        self.0.call(name, arguments, |_, line| terminal::note(&format!("{name}: {line}"))).await
    }
}
