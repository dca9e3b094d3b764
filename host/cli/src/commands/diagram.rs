use std::{io::Write as _, process::ExitCode};

use super::{TeamArguments, check::inspect, host};
use crate::terminal::Lines;

/// Print a team as a Mermaid flowchart
#[derive(clap::Args)]
pub(crate) struct Diagram {
    #[command(flatten)]
    team: TeamArguments,
}

impl Diagram {
    pub(crate) async fn execute(self) -> anyhow::Result<ExitCode> {
        let (team, _) = inspect(self.team.file(&host()?)).await?;
        writeln!(std::io::stdout(), "{}", Lines(team.diagram().trim_end()))?;
        Ok(ExitCode::SUCCESS)
    }
}
