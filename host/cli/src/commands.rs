//! One module for each command.

pub(crate) mod check;
pub(crate) mod init;
pub(crate) mod run;
pub(crate) mod runs;

use std::path::PathBuf;

use folkmoot_host::{Error, Host, Team};

use crate::terminal;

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
