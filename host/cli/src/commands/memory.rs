use std::{io::Write as _, process::ExitCode};

use folkmoot_core::types::text::counted;
use folkmoot_host::{Fact, Host};
use serde_json::{Value, json};

use crate::{
    Usage,
    terminal::{self, Table},
};

/// Look at what agents have remembered, or delete it
#[derive(clap::Subcommand)]
pub(crate) enum Memory {
    /// List the facts, oldest first
    List {
        #[command(flatten)]
        whose: Whose,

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
        whose: Whose,
    },
}

#[derive(clap::Args)]
pub(crate) struct Whose {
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
        let (Self::List { whose: Whose { name, user }, .. }
        | Self::Forget { whose: Whose { name, user }, .. }) = &self;
        let mut facts = match user {
            Some(user) => host.facts_of(user).await?,
            None => host.facts().await?,
        };
        facts.retain(|fact| name.as_ref().is_none_or(|name| *name == fact.memory));
        match self {
            Self::List { json, .. } => list(&facts, json)?,
            Self::Forget { ids, .. } => {
                let known = || facts.iter().map(|fact| fact.id);
                if let Some(stranger) = ids.iter().find(|id| known().all(|known| known != **id)) {
                    return Err(Usage(format!("there is no such fact as {stranger}")).into());
                }
                let count =
                    host.forget(known().filter(|id| ids.is_empty() || ids.contains(id))).await?;
                terminal::note(&format!("Forgot {}.", counted(count, "fact")));
            }
        }
        Ok(ExitCode::SUCCESS)
    }
}

fn list(facts: &[Fact], json: bool) -> std::io::Result<()> {
    let stored = |fact: &Fact| humantime::format_rfc3339_seconds(fact.stored).to_string();
    if json {
        let describe = |fact: &Fact| json!({ "id": fact.id, "memory": fact.memory, "user": fact.user, "stored": stored(fact), "text": fact.text });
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
