//! `folkmoot diagram`.

use std::{io::Write as _, process::ExitCode};

use crate::{
    load::{self, TeamArguments},
    terminal::EscapedLines,
};

/// Print a team as a Mermaid flowchart
#[derive(clap::Args)]
pub(crate) struct Diagram {
    #[command(flatten)]
    team: TeamArguments,
}

impl Diagram {
    pub(crate) async fn execute(self) -> anyhow::Result<ExitCode> {
        let (team, _) = self.team.inspect(&load::host()?).await?;
        writeln!(std::io::stdout(), "{}", EscapedLines(team.diagram().trim_end()))?;
        Ok(ExitCode::SUCCESS)
    }
}
