//! One module for each command.

pub(crate) mod check;
pub(crate) mod completions;
pub(crate) mod diagram;
pub(crate) mod doctor;
pub(crate) mod eval;
pub(crate) mod exec;
mod follow;
pub(crate) mod import;
pub(crate) mod init;
mod inspect;
pub(crate) mod mcp;
pub(crate) mod memory;
pub(crate) mod plugin;
pub(crate) mod prepare;
pub(crate) mod replay;
pub(crate) mod resume;
pub(crate) mod run;
pub(crate) mod runs;
pub(crate) mod schema;
pub(crate) mod serve;
mod service;
mod temporal;
pub(crate) mod tools;
pub(crate) mod worker;

use std::{
    fs::{self, File},
    io::{self, Read, Write as _},
    path::{Path, PathBuf},
    process,
};

use anyhow::Context as _;
use folkmoot_host::{Error, Host, HostBuilder, Recording, Team, TeamFile};

use crate::{Usage, terminal};

const CANCELLED: u8 = 130;
const TEXT_LIMIT: u64 = 16 << 20;

/// The arguments that name a team.
#[derive(clap::Args)]
struct TeamArguments {
    /// A .toml file, a folder that holds team.toml, or AutoGen's .json
    team: PathBuf,

    /// Replace every model with this one
    #[arg(long, value_name = "PROVIDER/NAME")]
    model: Option<String>,
}

impl TeamArguments {
    fn file(&self, host: &Host) -> TeamFile {
        with_model(host.team_file(&self.team), self.model.as_deref())
    }

    async fn load(&self, host: &Host) -> Result<Team, Error> {
        load(self.file(host)).await
    }
}

fn with_model(file: TeamFile, model: Option<&str>) -> TeamFile {
    model.into_iter().fold(file, TeamFile::model)
}

async fn load(file: TeamFile) -> Result<Team, Error> {
    file.on_warning(|problem| terminal::warning(&problem.to_string())).load().await
}

/// Whether an argument that names a run is the path of an export, which no id can be.
fn is_export(run: &str) -> bool {
    !run.bytes().all(|byte| byte.is_ascii_alphanumeric())
}

/// The run that an id, the start of one or an export stands for, or else the latest.
async fn recording(host: &Host, run: Option<&str>) -> anyhow::Result<Recording> {
    Ok(match run {
        Some(path) if is_export(path) => Recording::import(path)?,
        Some(id) => host.recording(id).await?,
        None => {
            host.recording(&host.runs(1).await?.pop().ok_or(Usage("no runs are stored".into()))?.id)
                .await?
        }
    })
}

/// Writes files into a folder, or none if one of them is there already. A `.env` is private.
fn write_new(folder: &Path, files: &[(&str, &str)]) -> anyhow::Result<()> {
    if let Some(taken) =
        files.iter().map(|(name, _)| folder.join(name)).find(|path| path.symlink_metadata().is_ok())
    {
        return Err(Usage(format!(
            "{} exists already\nhint: name another folder",
            taken.display()
        ))
        .into());
    }
    files.iter().try_for_each(|(name, text)| {
        let (path, mut options) = (folder.join(name), File::options());
        #[cfg(unix)]
        std::os::unix::fs::OpenOptionsExt::mode(
            &mut options,
            if *name == ".env" { 0o600 } else { 0o666 },
        );
        let made = path.parent().map_or(Ok(()), fs::create_dir_all);
        made.and_then(|()| {
            options.write(true).create_new(true).open(&path)?.write_all(text.as_bytes())
        })
        .with_context(|| format!("cannot write {}", path.display()))
    })
}

fn host() -> Result<Host, Error> {
    host_builder().build()
}

fn host_builder() -> HostBuilder {
    Host::builder().on_progress(terminal::progress())
}

/// A text file, or stdin for `-`, the same whichever system saved it.
fn read_text(path: &Path) -> io::Result<String> {
    folkmoot_core::types::text::decode(&read_bytes(path)?).map_err(io::Error::other)
}

fn read_bytes(path: &Path) -> io::Result<Vec<u8>> {
    let source: Box<dyn Read> =
        if path == "-" { Box::new(io::stdin()) } else { Box::new(File::open(path)?) };
    let mut bytes = Vec::new();
    if source.take(TEXT_LIMIT + 1).read_to_end(&mut bytes)? as u64 > TEXT_LIMIT {
        return Err(io::Error::other("it is larger than the limit of 16 MiB"));
    }
    Ok(bytes)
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
