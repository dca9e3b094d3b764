//! `folkmoot runs list`.

use std::io::{self, Write as _};

use folkmoot_host::{Host, store::RunSummary};
use serde_json::{Value, json};

use super::Filters;
use crate::terminal::{self, Escaped, excerpt};

#[derive(clap::Args)]
pub(crate) struct List {
    /// How many
    #[arg(long, default_value_t = 50)]
    limit: u32,

    /// List the runs that `eval` made too
    #[arg(long)]
    evaluations: bool,

    /// Print a JSON array
    #[arg(long)]
    json: bool,

    #[command(flatten)]
    filters: Filters,
}

impl List {
    pub(super) async fn print(self, host: &Host) -> anyhow::Result<()> {
        let mut query = self.filters.into_query(self.limit)?;
        if !self.evaluations {
            query.is_evaluation = Some(false);
        }
        let runs = host.runs(query).await?;
        if self.json {
            writeln!(io::stdout(), "{}", runs.iter().map(to_json).collect::<Value>())?;
            return Ok(());
        }
        if runs.is_empty() {
            terminal::note(match host.runs(1).await?.first() {
                None => "No runs are stored.",
                Some(latest) if latest.is_evaluation && !self.evaluations => {
                    "No runs match.\nhint: --evaluations lists the runs that `eval` made too"
                }
                Some(_) => "No runs match.",
            });
        }
        for run in &runs {
            let id = Escaped(&run.id);
            let team = Escaped(&run.team);
            let task = excerpt(&run.task, 60);
            writeln!(io::stdout(), "{id}  {}  {:11}  {team}: {task}", started(run), run.status)?;
        }
        Ok(())
    }
}

fn to_json(run: &RunSummary) -> Value {
    json!({
        "id": run.id,
        "team": run.team,
        "user": run.user,
        "session": run.session,
        "evaluation": run.is_evaluation,
        "task": run.task,
        "started": started(run),
        "status": run.status.to_string(),
    })
}

fn started(run: &RunSummary) -> String {
    humantime::format_rfc3339_seconds(run.started).to_string()
}
