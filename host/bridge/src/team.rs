//! Loads the teams that the app describes.

use std::{collections::BTreeMap, path::PathBuf, sync::Arc};

use folkmoot_host::{Host, Team, TeamFile, team_file::Part};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{
    callback::{Definition, Owner},
    failure::Failure,
    request::ActiveRuns,
};

#[derive(Deserialize)]
pub(crate) struct Load {
    /// The number by which the app will refer to the team.
    pub(crate) team: u64,
    pub(crate) source: Source,
    /// The functions that the source names by their keys.
    #[serde(default)]
    parts: Vec<Definition>,
    /// The functions that a team file names as it would name a plugin's tools.
    #[serde(default)]
    tools: Vec<Definition>,
    /// The app's variables as they are now. This process has them only as they were at its start.
    #[serde(default)]
    environment: BTreeMap<String, String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Source {
    File {
        path: PathBuf,
        model: Option<String>,
    },
    Description {
        team: Value,
        folder: PathBuf,
        has_plugins: bool,
    },
    Autogen {
        component: Value,
        name: String,
        folder: PathBuf,
    },
    /// One of a server's teams.
    Served {
        name: String,
    },
}

#[derive(Serialize)]
pub(crate) struct Loaded {
    pub(crate) name: String,
    pub(crate) warnings: Vec<String>,
}

#[derive(Deserialize)]
pub(crate) struct CheckComponent {
    /// An agent, in AutoGen's JSON.
    agent: Value,
}

impl Load {
    pub(crate) async fn load(
        self,
        host: &Host,
        runs: &ActiveRuns,
    ) -> Result<(Team, Loaded), Failure> {
        let mut file = self.source.open(host)?.environment(self.environment);
        for definition in self.parts {
            let key = definition.signature.key.clone();
            file = file.part(key, definition.into_part(Owner::Run(runs.clone())));
        }
        for definition in self.tools {
            if let Part::Tool(tool) = definition.into_part(Owner::Run(runs.clone())) {
                file = file.tool(tool);
            }
        }
        let warnings = Arc::new(Mutex::new(Vec::new()));
        let collected = Arc::clone(&warnings);
        let team = file.on_warning(move |it| collected.lock().push(it.to_string())).load().await?;
        let loaded = Loaded { name: team.name().into(), warnings: warnings.lock().clone() };
        Ok((team, loaded))
    }
}

impl Source {
    fn open(self, host: &Host) -> Result<TeamFile, Failure> {
        Ok(match self {
            Self::File { path, model: None } => host.team_file(path),
            Self::File { path, model: Some(model) } => host.team_file(path).model(model),
            Self::Description { team, folder, has_plugins } => {
                host.team_from_json(team, folder).read_plugins(has_plugins)
            }
            Self::Autogen { component, name, folder } => {
                host.team_from_autogen(component, name, folder)
            }
            Self::Served { .. } => return Err(Failure::usage("this host is not a server's")),
        })
    }
}

impl CheckComponent {
    /// Whether the agent would run here with nothing lost.
    pub(crate) fn is_supported(&self) -> bool {
        let translation = folkmoot_autogen::translate(&self.agent.to_string(), "team", None);
        translation.is_ok_and(|translation| translation.warnings.is_empty())
    }
}
