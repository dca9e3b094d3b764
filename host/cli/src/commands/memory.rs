//! `folkmoot memory`.

use std::{io::Write as _, process::ExitCode};

use anyhow::bail;
use folkmoot_core::types::text::counted;
use folkmoot_host::{Host, memory::Fact};
use serde_json::{Value, json};

use crate::{
    exit::UsageError,
    terminal::{self, Table},
};

/// Look at what agents have remembered, or delete it
#[derive(clap::Subcommand)]
pub(crate) enum Memory {
    /// List the facts, oldest first
    List {
        #[command(flatten)]
        filter: FactFilter,

        /// Print a JSON array
        #[arg(long)]
        json: bool,
    },
    /// Delete the facts that fit all that is given
    #[command(group = clap::ArgGroup::new("which").args(["ids", "name", "user"]).required(true).multiple(true))]
    Forget {
        /// Their ids
        ids: Vec<i64>,

        #[command(flatten)]
        filter: FactFilter,
    },
}

#[derive(clap::Args)]
pub(crate) struct FactFilter {
    /// Only those of this memory, which is usually a team's name
    #[arg(long)]
    name: Option<String>,

    /// Only this user's
    #[arg(long, value_name = "ID")]
    user: Option<String>,
}

impl Memory {
    pub(crate) async fn execute(self) -> anyhow::Result<ExitCode> {
        let host = Host::new()?;
        match self {
            Self::List { filter, json } => list(&filter.find(&host).await?, json)?,
            Self::Forget { ids, filter } => forget(&host, &filter.find(&host).await?, &ids).await?,
        }
        Ok(ExitCode::SUCCESS)
    }
}

impl FactFilter {
    async fn find(&self, host: &Host) -> anyhow::Result<Vec<Fact>> {
        let mut facts = match &self.user {
            Some(user) => host.facts_of(user).await?,
            None => host.facts().await?,
        };
        if let Some(name) = &self.name {
            facts.retain(|fact| fact.memory == *name);
        }
        Ok(facts)
    }
}

/// Deletes those of the facts that have these ids, or all of them if there are no ids.
async fn forget(host: &Host, facts: &[Fact], ids: &[i64]) -> anyhow::Result<()> {
    let mut selected: Vec<_> = facts.iter().map(|fact| fact.id).collect();
    if let Some(unknown) = ids.iter().find(|id| !selected.contains(id)) {
        bail!(UsageError(format!("there is no such fact as {unknown}")));
    }
    if !ids.is_empty() {
        selected.retain(|id| ids.contains(id));
    }
    let count = host.forget(selected).await?;
    terminal::note(&format!("Forgot {}.", counted(count, "fact")));
    Ok(())
}

fn list(facts: &[Fact], json: bool) -> std::io::Result<()> {
    let stored = |fact: &Fact| humantime::format_rfc3339_seconds(fact.stored).to_string();
    if json {
        let describe = |fact: &Fact| {
            json!({
                "id": fact.id,
                "memory": fact.memory,
                "user": fact.user,
                "stored": stored(fact),
                "text": fact.text,
            })
        };
        return writeln!(std::io::stdout(), "{}", facts.iter().map(describe).collect::<Value>());
    }
    let row = |fact: &Fact| {
        vec![
            fact.id.to_string(),
            fact.memory.clone(),
            fact.user.clone().unwrap_or_default(),
            stored(fact),
            fact.text.clone(),
        ]
    };
    Table::new(&[">Id", "Name", "User", "Stored", "Fact"], facts.iter().map(row)).print()
}
