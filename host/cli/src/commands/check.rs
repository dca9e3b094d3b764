use std::{io::Write as _, process::ExitCode};

use folkmoot_core::text::counted;

use super::{TeamArguments, host};
use crate::terminal::Plain;

/// Check all that can be known about a team without a model call
#[derive(clap::Args)]
pub(crate) struct Check {
    #[command(flatten)]
    team: TeamArguments,
}

impl Check {
    pub(crate) async fn execute(self) -> anyhow::Result<ExitCode> {
        let team = self.team.load(&host()?).await?;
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
        Ok(ExitCode::SUCCESS)
    }
}
