use std::{io::Write as _, process::ExitCode};

use folkmoot_core::types::text::counted;
use folkmoot_host::{Error, FileError, Team, TeamFile};

use super::{TeamArguments, host};
use crate::terminal::{self, Plain};

/// Check all that can be known about a team without a model call or an MCP server
#[derive(clap::Args)]
pub(crate) struct Check {
    #[command(flatten)]
    team: TeamArguments,

    /// Start or reach its MCP servers too, and check their tools
    #[arg(long)]
    connect: bool,
}

impl Check {
    pub(crate) async fn execute(self) -> anyhow::Result<ExitCode> {
        let host = host()?;
        let (team, unchecked) = if self.connect {
            (self.team.load(&host).await?, Vec::new())
        } else {
            inspect(self.team.file(&host)).await?
        };
        let mut out = std::io::stdout();
        writeln!(
            out,
            "{} is valid, with {}:",
            Plain(team.name()),
            counted(team.members().count() as u64, "agent")
        )?;
        for member in team.members() {
            let tools: Vec<_> = member.tools().map(|tool| tool.name()).collect();
            let tools =
                if tools.is_empty() { String::new() } else { format!(" ({})", tools.join(", ")) };
            writeln!(out, "  {}{}", Plain(member.name()), Plain(&tools))?;
        }
        for note in unchecked {
            terminal::note(&format!(
                "note: {note}\nhint: --connect does that, and runs any `command` with your rights"
            ));
        }
        Ok(ExitCode::SUCCESS)
    }
}

/// Loads a team and starts none of its servers. Gives notes of what is then not known too.
pub(super) async fn inspect(file: TeamFile) -> Result<(Team, Vec<FileError>), Error> {
    file.on_warning(|problem| terminal::warning(&problem.to_string())).inspect().await
}
