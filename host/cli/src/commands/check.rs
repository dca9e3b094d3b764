//! `folkmoot check`.

use std::{io::Write as _, process::ExitCode};

use folkmoot_core::types::text::counted;

use crate::{
    load::{self, TeamArguments},
    terminal::{self, Escaped},
};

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
        let host = load::host()?;
        let (team, unchecked) = if self.connect {
            (self.team.load(&host).await?, Vec::new())
        } else {
            self.team.inspect(&host).await?
        };
        let mut stdout = std::io::stdout();
        let members = counted(team.members().count() as u64, "agent");
        writeln!(stdout, "{} is valid, with {members}:", Escaped(team.name()))?;
        for member in team.members() {
            let mut line = member.name().to_owned();
            let tools: Vec<_> = member.tools().map(|tool| tool.name()).collect();
            if !tools.is_empty() {
                line += &format!(" ({})", tools.join(", "));
            }
            writeln!(stdout, "  {}", Escaped(&line))?;
        }
        for note in unchecked {
            terminal::note(&format!(
                "note: {note}\nhint: --connect does that, and runs any `command` with your rights"
            ));
        }
        Ok(ExitCode::SUCCESS)
    }
}
