//! Copies a SQLite store into PostgreSQL.

use std::path::Path;

use folkmoot_core::types::text::counted;
use folkmoot_host::Host;

use crate::terminal;

pub(super) async fn copy(host: &Host, sqlite_file: &Path) -> anyhow::Result<()> {
    let copied = host.copy_from(sqlite_file).await?;
    let runs = counted(copied.runs as u64, "run");
    let facts = counted(copied.facts as u64, "fact");
    terminal::note(&format!("Copied {runs} and {facts}."));
    Ok(())
}
