//! `folkmoot keys`.

use std::{
    io::{self, Write as _},
    process::ExitCode,
};

use folkmoot_host::{
    accounts::{Accounts, ApiKey, Budget},
    event::Cost,
};
use serde_json::{Value, json};

use crate::{
    load,
    terminal::{self, Table},
};

/// Manage the keys with which people call the server
#[derive(clap::Subcommand)]
pub(crate) enum Keys {
    /// Make a key and print it. Only its hash is stored, so it cannot be shown again
    Add {
        /// The user's name
        name: String,

        /// Let the key see and do everything
        #[arg(long, conflicts_with = "Limits")]
        admin: bool,

        #[command(flatten)]
        limits: Limits,
    },
    /// List the keys, with what each user has spent today
    List {
        /// Print a JSON array
        #[arg(long)]
        json: bool,
    },
    /// Replace a key's budget. A limit that is not given is removed
    Budget {
        /// The user's name
        name: String,

        #[command(flatten)]
        limits: Limits,
    },
    /// Make a key stop working, at once. The user's runs are kept
    Revoke {
        /// The user's name
        name: String,
    },
}

#[derive(clap::Args)]
pub(crate) struct Limits {
    /// The most tokens in a day, which begins at midnight in UTC
    #[arg(long, value_name = "N")]
    tokens_per_day: Option<u64>,

    /// The most cost in a day, in the currency of the models' prices
    #[arg(long, value_name = "AMOUNT", value_parser = parse_cost)]
    cost_per_day: Option<Cost>,

    /// The most runs that are queued or running
    #[arg(long, value_name = "N")]
    runs_at_once: Option<u32>,
}

impl Keys {
    pub(crate) async fn execute(self) -> anyhow::Result<ExitCode> {
        let host = load::host()?;
        let accounts = host.accounts()?;
        match self {
            Self::Add { name, admin, limits } => {
                let secret = if admin {
                    accounts.add_admin_key(&name).await?
                } else {
                    accounts.add_key(&name, limits.into()).await?
                };
                writeln!(io::stdout(), "{secret}")?;
            }
            Self::List { json } => list(accounts, json).await?,
            Self::Budget { name, limits } => {
                let budget = limits.into();
                accounts.set_budget(&name, budget).await?;
                terminal::note(&format!("{name} now has {budget}."));
            }
            Self::Revoke { name } => {
                accounts.revoke_key(&name).await?;
                terminal::note(&format!("Revoked the key of {name}."));
            }
        }
        Ok(ExitCode::SUCCESS)
    }
}

impl From<Limits> for Budget {
    fn from(Limits { tokens_per_day, cost_per_day, runs_at_once }: Limits) -> Self {
        Self { tokens_per_day, cost_per_day, runs_at_once }
    }
}

async fn list(accounts: Accounts<'_>, is_json: bool) -> anyhow::Result<()> {
    let mut objects = Vec::new();
    let mut rows = Vec::new();
    for key in accounts.keys().await? {
        let spent = accounts.spending(&key.user).await?;
        let created = humantime::format_rfc3339_seconds(key.created).to_string();
        objects.push(json!({
            "user": key.user,
            "admin": key.is_admin,
            "revoked": key.is_revoked,
            "created": created,
            "budget": key.budget,
            "spent": { "tokens": spent.tokens, "cost": spent.cost },
        }));
        let access = describe_access(&key);
        rows.push(vec![
            key.user,
            created,
            spent.tokens.to_string(),
            spent.cost.to_string(),
            access,
        ]);
    }
    if is_json {
        writeln!(io::stdout(), "{}", Value::from(objects))?;
    } else if rows.is_empty() {
        terminal::note("There are no keys.");
    } else {
        let headings = ["User", "Created", ">Tokens today", ">Cost today", "Access"];
        Table::new(&headings, rows.into_iter()).print()?;
    }
    Ok(())
}

fn describe_access(key: &ApiKey) -> String {
    if key.is_revoked {
        "revoked".into()
    } else if key.is_admin {
        "admin".into()
    } else {
        key.budget.to_string()
    }
}

pub(super) fn parse_cost(text: &str) -> Result<Cost, &'static str> {
    match text.parse::<f64>() {
        Ok(amount) if amount.is_finite() && amount >= 0.0 => Ok(amount.into()),
        _ => Err("expected an amount such as 2.50, with no currency sign"),
    }
}
