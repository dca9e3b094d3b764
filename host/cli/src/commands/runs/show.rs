//! `folkmoot runs show`.

use std::io::{self, Write as _};

use folkmoot_host::{Host, Recording, store::RunQuery};
use serde_json::json;

use super::stats::Stats;
use crate::{
    commands::usage::cost_text,
    exit::UsageError,
    load::{is_export, load_run},
    terminal::Printer,
};

#[derive(clap::Args)]
pub(crate) struct Show {
    /// Its id, the start of it, or a file from `runs export` [default: the latest]
    run: Option<String>,

    /// Show every run of its conversation, from first to last
    #[arg(long, conflicts_with = "request")]
    conversation: bool,

    /// Show the whole conversation that last used this id
    #[arg(long, value_name = "ID", conflicts_with_all = ["run", "request"])]
    session: Option<String>,

    /// Print events, one JSON object a line
    #[arg(long)]
    json: bool,

    /// Add a line for each model call, with its step, tokens and time
    #[arg(long)]
    steps: bool,

    /// Print only what each agent and tool used
    #[arg(long)]
    stats: bool,

    /// Print only the body of the request behind the reply at this step
    #[arg(long, value_name = "STEP", conflicts_with = "stats")]
    request: Option<String>,
}

impl Show {
    pub(super) async fn print(self, host: &Host) -> anyhow::Result<()> {
        let recording = self.load(host).await?;
        if let Some(step) = self.request {
            let team = host.recorded_team(&recording).await?;
            let body = host.request(&team, recording, &step).await?;
            writeln!(io::stdout(), "{body}")?;
            return Ok(());
        }

        let runs = if self.conversation || self.session.is_some() {
            recording.session_events()?
        } else {
            vec![recording.events()?]
        };
        if !self.stats {
            for events in &runs {
                let mut printer = self.printer();
                for event in events {
                    printer.print(event)?;
                }
            }
        }
        let stats = Stats::from_events(runs.iter().flatten());
        if !self.json {
            stats.print()?;
            if recording.has_kept_turns() {
                print_own_usage(&recording)?;
            }
        } else if self.stats {
            writeln!(io::stdout(), "{}", json!(stats))?;
        }
        Ok(())
    }

    /// Loads the last of the runs that are to be shown.
    async fn load(&self, host: &Host) -> anyhow::Result<Recording> {
        if let Some(session) = &self.session {
            let mut query = RunQuery::from(1);
            query.session = Some(session.clone());
            let latest = host.runs(query).await?.pop();
            let unknown = || UsageError(format!("no stored run has the session `{session}`"));
            return Ok(host.recording(&latest.ok_or_else(unknown)?.id).await?);
        }
        let recording = load_run(host, self.run.as_deref()).await?;
        if self.conversation && !self.run.as_deref().is_some_and(is_export) {
            return latest_of_session(host, recording).await;
        }
        Ok(recording)
    }

    fn printer(&self) -> Printer {
        if self.json {
            Printer::json()
        } else {
            Printer::chat().with_debug_logs(true).with_steps(self.steps)
        }
    }
}

/// The tables describe the whole chat, and a fork did not pay for all of it.
fn print_own_usage(fork: &Recording) -> io::Result<()> {
    let usage = fork.own_usage();
    writeln!(
        io::stdout(),
        "\nWithout the turns that it kept, this fork used {} tokens in and {} out. Cost: {}.",
        usage.input_tokens,
        usage.output_tokens,
        cost_text(usage)
    )
}

async fn latest_of_session(host: &Host, recording: Recording) -> anyhow::Result<Recording> {
    let Some(session) = recording.session() else { return Ok(recording) };
    let mut query = RunQuery::from(u32::MAX);
    query.session = Some(session.into());
    query.team = Some(recording.team().into());
    // The user is compared here, because a query cannot ask for the runs that have none.
    let runs = host.runs(query).await?;
    match runs.iter().find(|run| run.user.as_deref() == recording.user()) {
        Some(latest) if latest.id != recording.id() => Ok(host.recording(&latest.id).await?),
        _ => Ok(recording),
    }
}
