//! `folkmoot replay`.

use std::{path::PathBuf, process::ExitCode};

use anyhow::bail;
use folkmoot_host::StopKind;

use super::follow::OutputArguments;
use crate::{
    exit,
    load::{self, is_export, load_run, load_team},
    terminal::Prompter,
};

/// Run a team again against a run's record, with no model, tool or network
///
/// Exits 0 when it goes as recorded, and 1 at the first step that differs.
#[derive(clap::Args)]
pub(crate) struct Replay {
    /// Its id, the start of it, or a file from `runs export`
    run: String,

    /// The team to try [default: the run's own file as it is now, or the one in the export]
    #[arg(long, value_name = "TEAM")]
    team: Option<PathBuf>,

    #[command(flatten)]
    output: OutputArguments,
}

impl Replay {
    pub(crate) async fn execute(self) -> anyhow::Result<ExitCode> {
        let host = load::host()?;
        let recording = load_run(&host, Some(&self.run)).await?;
        let team = match self.team {
            Some(path) => load_team(host.team_file(path).for_replay(&recording)).await?,
            None if is_export(&self.run) => host.recorded_team(&recording).await?,
            None => load_team(host.team_file_of(&recording)?.for_replay(&recording)).await?,
        };
        // The replay of an unfinished run is cancelled where its record ends.
        let recorded_kind = recording.stop().map_or(StopKind::Cancelled, |stop| stop.kind);
        let run = host.replay(&team, recording);
        let stop = self.output.follow(run, Prompter::new()).await?.stop;
        match stop.kind {
            StopKind::Diverged => bail!(stop.detail),
            kind if kind == recorded_kind => Ok(ExitCode::SUCCESS),
            StopKind::Cancelled => Ok(ExitCode::from(exit::CANCELLED)),
            _ => bail!(stop.detail),
        }
    }
}
