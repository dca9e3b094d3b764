//! `folkmoot audit`.

use std::{
    io::{self, Write as _},
    process::ExitCode,
};

use folkmoot_host::accounts::AuditEntry;
use serde_json::json;

use crate::{
    load,
    terminal::{self, Table},
};

/// Show who approved, shared or deleted what, and how keys have changed
#[derive(clap::Args)]
pub(crate) struct Audit {
    /// How many of the latest entries to show
    #[arg(long, value_name = "N", default_value = "100")]
    limit: u32,

    /// Print a JSON array
    #[arg(long)]
    json: bool,
}

impl Audit {
    pub(crate) async fn execute(self) -> anyhow::Result<ExitCode> {
        let log = load::host()?.accounts()?.audit_log(None, self.limit).await?;
        let entries = Vec::from_iter(log.into_iter().rev().map(|(_, entry)| entry));
        if self.json {
            writeln!(io::stdout(), "{}", json!(entries))?;
        } else if entries.is_empty() {
            terminal::note("The audit log is empty.");
        } else {
            let headings = ["Time", "User", "Action", "Subject", "Detail"];
            Table::new(&headings, entries.into_iter().map(row)).print()?;
        }
        Ok(ExitCode::SUCCESS)
    }
}

fn row(AuditEntry { at, user, action, subject, detail }: AuditEntry) -> Vec<String> {
    let action = json!(action).as_str().unwrap_or_default().into();
    vec![at, user.unwrap_or_default(), action, subject, detail]
}
