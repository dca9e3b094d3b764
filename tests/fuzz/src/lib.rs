//! Checks that must hold for any input to Folkmoot's parsers. `run` has libFuzzer look for inputs that
//! break them, and the test here repeats those in `corpus`.

mod autogen;
mod bridge;
mod fenced_code;
mod http;
mod server;
mod stream;
mod team_file;

use std::{fs, path::PathBuf};

use anyhow::Result;
use folkmoot_core::journal::InMemoryStore;
use folkmoot_host::{Host, HostBuilder};
use tempfile::TempDir;
use tokio::runtime::{Builder, Runtime};

use server::Server;

/// The name of each parser, which is also that of its folder in `corpus`.
pub const TARGETS: [&str; 6] = ["autogen", "bridge", "fenced_code", "http", "stream", "team_file"];

/// What the checks share from one input to the next.
pub struct Harness {
    runtime: Runtime,
    server: Server,
    folder: TempDir,
    streams: stream::Teams,
    network: http::Guest,
}

impl Harness {
    /// Starts a server on loopback, and makes a scratch folder.
    pub fn new() -> Result<Self> {
        let runtime = Builder::new_current_thread().enable_all().build()?;
        let server = runtime.block_on(Server::start())?;
        let folder = tempfile::tempdir()?;
        fs::write(folder.path().join("no-cache"), "")?;
        let streams = stream::Teams::new(&server)?;
        let network = http::Guest::new(&server)?;
        Ok(Self { runtime, server, folder, streams, network })
    }

    /// Gives an input to a parser. An error or a panic is a fault in Folkmoot.
    pub fn check(&self, target: &str, input: &[u8]) -> Result<()> {
        // Each run that calls a tool leaves a folder there.
        _ = fs::remove_dir_all(self.path("workspaces"));
        let text = String::from_utf8_lossy(input);
        match target {
            "autogen" => autogen::check(&text),
            "bridge" => bridge::check(self, input),
            "fenced_code" => self.runtime.block_on(fenced_code::check(self, &text)),
            "http" => self.runtime.block_on(http::check(self, input)),
            "stream" => self.runtime.block_on(stream::check(self, input)),
            "team_file" => self.runtime.block_on(team_file::check(self, input)),
            _ => anyhow::bail!("the targets are {TARGETS:?}"),
        }
    }

    /// Its cache cannot be written, so whatever would download or compile something fails at once.
    fn host(&self) -> HostBuilder {
        let host = Host::builder().store_in(InMemoryStore::default());
        host.cache(self.path("no-cache")).workspaces(self.path("workspaces"))
    }

    fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }
}

/// Returns an input's first line as text, and the rest.
fn split_line(input: &[u8]) -> (&str, &[u8]) {
    let mut parts = input.splitn(2, |byte| *byte == b'\n');
    let line = str::from_utf8(parts.next().unwrap_or_default()).unwrap_or_default();
    (line, parts.next().unwrap_or_default())
}

#[cfg(test)]
mod tests {
    use std::{panic, path::Path, process};

    use anyhow::Context as _;

    use super::*;

    #[test]
    fn every_input_in_the_corpus_passes() -> Result<()> {
        // A run catches the panics of its roles, and tokio those of a task.
        let report = panic::take_hook();
        panic::set_hook(Box::new(move |panic| {
            report(panic);
            process::abort()
        }));
        let harness = Harness::new()?;
        for target in TARGETS {
            let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("corpus").join(target);
            for entry in fs::read_dir(folder)? {
                let path = entry?.path();
                harness.check(target, &fs::read(&path)?).context(path.display().to_string())?;
            }
        }
        Ok(())
    }
}
