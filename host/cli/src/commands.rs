//! One module for each command.

pub(crate) mod check;
pub(crate) mod exec;
pub(crate) mod init;
mod inspect;
pub(crate) mod mcp;
pub(crate) mod plugin;
pub(crate) mod prepare;
pub(crate) mod run;
pub(crate) mod runs;
pub(crate) mod tools;

use std::{
    fs::File,
    io::{self, Read},
    path::{Path, PathBuf},
    process,
};

use anyhow::Context as _;
use folkmoot_host::{Error, Host, Team};

use crate::terminal;

const CANCELLED: u8 = 130;
const TEXT_LIMIT: u64 = 16 << 20;

/// The arguments that name a team.
#[derive(clap::Args)]
struct TeamArguments {
    /// A .toml file, or a folder that holds team.toml
    team: PathBuf,

    /// Replace every model, as in openai/gpt-4o-mini
    #[arg(long, value_name = "PROVIDER/NAME")]
    model: Option<String>,
}

impl TeamArguments {
    async fn load(self, host: &Host) -> Result<Team, Error> {
        let file =
            host.team_file(self.team).on_warning(|problem| terminal::warning(&problem.to_string()));
        match self.model {
            Some(model) => file.model(model).load().await,
            None => file.load().await,
        }
    }
}

fn host() -> Result<Host, Error> {
    Host::builder().on_progress(terminal::progress()).build()
}

/// A text file, or stdin for `-`, the same whichever system saved it.
fn read_text(path: &Path) -> io::Result<String> {
    let source: Box<dyn Read> =
        if path == "-" { Box::new(io::stdin()) } else { Box::new(File::open(path)?) };
    let mut source = source.take(TEXT_LIMIT + 1);
    let text = io::read_to_string(&mut source);
    if source.limit() == 0 {
        return Err(io::Error::other("it is larger than the limit of 16 MiB"));
    }
    Ok(text?.trim_start_matches('\u{feff}').replace("\r\n", "\n"))
}

/// The first Ctrl-C calls `cancel`. A second leaves at once, even if stdout is blocked.
fn on_interrupt(cancel: impl Fn() + Send + 'static) -> anyhow::Result<()> {
    let mut is_second = false;
    let handler = move || {
        if std::mem::replace(&mut is_second, true) {
            process::exit(CANCELLED.into());
        }
        cancel();
    };
    ctrlc::set_handler(handler).context("cannot listen for Ctrl-C")
}
