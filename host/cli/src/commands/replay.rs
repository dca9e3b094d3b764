use std::{path::PathBuf, process::ExitCode};

use folkmoot_host::StopKind;

use super::{CANCELLED, follow::Output, host, is_export, load, recording};
use crate::terminal::Desk;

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
    output: Output,
}

impl Replay {
    pub(crate) async fn execute(self) -> anyhow::Result<ExitCode> {
        let host = host()?;
        let recording = recording(&host, Some(&self.run)).await?;
        let team = match self.team {
            Some(path) => load(host.team_file(path).for_replay(&recording)).await?,
            None if is_export(&self.run) => host.recorded_team(&recording).await?,
            None => load(host.team_file_of(&recording)?.for_replay(&recording)).await?,
        };
        let recorded = recording.stop().map_or(StopKind::Cancelled, |stop| stop.kind);
        let stop = self.output.follow(host.replay(&team, recording), Desk::open().0).await?.stop;
        match stop.kind {
            StopKind::Diverged => anyhow::bail!(stop.detail),
            kind if kind == recorded => Ok(ExitCode::SUCCESS),
            StopKind::Cancelled => Ok(ExitCode::from(CANCELLED)),
            _ => anyhow::bail!(stop.detail),
        }
    }
}
