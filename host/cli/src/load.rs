//! Loads the host, and the teams and runs that a command line names.

use std::path::PathBuf;

use folkmoot_host::{
    Error, FileError, Host, HostBuilder, Recording, Team, TeamFile, store::RunQuery,
};

use crate::{exit::UsageError, terminal};

pub(crate) fn host() -> Result<Host, Error> {
    host_builder().build()
}

pub(crate) fn host_builder() -> HostBuilder {
    Host::builder().on_progress(terminal::progress())
}

/// The arguments that name a team.
#[derive(clap::Args)]
pub(crate) struct TeamArguments {
    /// A .toml file, a folder that holds team.toml, or AutoGen's .json
    #[arg(id = "team", value_name = "TEAM")]
    pub(crate) path: PathBuf,

    /// Replace every model with this one
    #[arg(long, value_name = "PROVIDER/NAME")]
    model: Option<String>,
}

impl TeamArguments {
    pub(crate) fn file(&self, host: &Host) -> TeamFile {
        with_model(host.team_file(&self.path), self.model.as_deref())
    }

    pub(crate) async fn load(&self, host: &Host) -> Result<Team, Error> {
        load_team(self.file(host)).await
    }

    /// Loads the team without starting its MCP servers. Also returns a note for each thing that
    /// could not be checked without them.
    pub(crate) async fn inspect(&self, host: &Host) -> Result<(Team, Vec<FileError>), Error> {
        self.file(host).on_warning(print_warning).inspect().await
    }
}

/// Replaces every model of the team, if `model` is given.
pub(crate) fn with_model(file: TeamFile, model: Option<&str>) -> TeamFile {
    match model {
        Some(model) => file.model(model),
        None => file,
    }
}

pub(crate) async fn load_team(file: TeamFile) -> Result<Team, Error> {
    file.on_warning(print_warning).load().await
}

pub(crate) fn print_warning(warning: &FileError) {
    terminal::warning(&warning.to_string());
}

/// Loads the run that an id, a prefix of an id or an exported file names. The default is the
/// latest that no evaluation made.
pub(crate) async fn load_run(host: &Host, run: Option<&str>) -> anyhow::Result<Recording> {
    let recording = match run {
        Some(path) if is_export(path) => Recording::import(path)?,
        Some(id) => host.recording(id).await?,
        None => host.recording(&latest_run(host).await?).await?,
    };
    Ok(recording)
}

async fn latest_run(host: &Host) -> anyhow::Result<String> {
    let mut query = RunQuery::from(1);
    query.is_evaluation = Some(false);
    if let Some(latest) = host.runs(query).await?.pop() {
        return Ok(latest.id);
    }
    let reason = if host.runs(1).await?.is_empty() {
        "no runs are stored"
    } else {
        "only the runs of evaluations are stored\nhint: `runs list --evaluations` gives their ids"
    };
    Err(UsageError(reason.into()).into())
}

/// Whether an argument that names a run is the path of an export. An id has only letters and digits.
pub(crate) fn is_export(run: &str) -> bool {
    !run.bytes().all(|byte| byte.is_ascii_alphanumeric())
}
