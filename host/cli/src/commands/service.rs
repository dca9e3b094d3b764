//! Loads a folder of teams and keeps it up to date, for `serve` and `worker`.

use std::{path::PathBuf, sync::Arc, time::Duration};

use folkmoot_core::types::text::quoted;
use folkmoot_host::{Host, Team, registry::TeamRegistry};
use tokio::sync::Notify;

use crate::{exit::UsageError, interrupt::on_interrupt, terminal};

#[derive(clap::Args)]
pub(super) struct ServiceArguments {
    /// A folder of team files, or of folders that hold team.toml
    dir: PathBuf,

    /// Replace every model with this one
    #[arg(long, value_name = "PROVIDER/NAME")]
    model: Option<String>,

    /// How long work may go on after SIGTERM or Ctrl-C; the rest is taken up later
    #[arg(long, value_name = "TIME", default_value = "25s", value_parser = humantime::parse_duration)]
    pub(super) drain: Duration,
}

impl ServiceArguments {
    pub(super) async fn load_teams(&self, host: &Host) -> anyhow::Result<Arc<TeamRegistry>> {
        if self.dir.is_file() {
            let file = self.dir.display();
            anyhow::bail!(UsageError(format!(
                "{file} is a file\nhint: name the folder that holds it"
            )));
        }
        self.dir
            .read_dir()
            .map_err(|error| UsageError(format!("{}: {error}", self.dir.display())))?;
        // Each run holds a socket to its caller and one to its model. If the limit cannot be
        // raised, fewer runs fit at once.
        _ = rlimit::increase_nofile_limit(1 << 20);
        let folder = std::path::absolute(&self.dir)?;
        let teams =
            TeamRegistry::open(host.clone(), folder, self.model.clone(), terminal::warning).await;
        Ok(Arc::new(teams))
    }
}

/// Prints the teams' names after `verb`. Returns a future that reloads the teams when their files
/// change, and completes at SIGTERM or Ctrl-C.
pub(super) fn watch_until_interrupted(
    verb: &str,
    teams: Arc<TeamRegistry>,
) -> anyhow::Result<impl Future<Output = ()> + use<>> {
    let stop = Arc::new(Notify::new());
    let signal = Arc::clone(&stop);
    on_interrupt(move || signal.notify_one())?;
    match &teams.all()[..] {
        [] => terminal::warning("there is no team to serve yet"),
        all => terminal::note(&format!("{verb} {}.", quoted(all.iter().map(Team::name)))),
    }
    Ok(async move {
        tokio::select! {
            () = stop.notified() => {}
            never = teams.watch() => match never {},
        }
    })
}
