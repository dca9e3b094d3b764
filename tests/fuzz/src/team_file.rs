//! A team file loads, or is refused with a message.

use std::{collections::BTreeMap, fs};

use anyhow::{Result, ensure};

use crate::Harness;

pub(crate) async fn check(harness: &Harness, input: &[u8]) -> Result<()> {
    let path = harness.path("team.toml");
    fs::write(&path, input)?;
    let variables = BTreeMap::from([("KEY".into(), "a-key-0123456789".into())]);
    let file = harness.host().build()?.team_file(path).environment(variables);
    // Unlike `load`, this starts no MCP server, whose command the input would choose.
    if let Err(error) = file.inspect().await {
        ensure!(!error.to_string().is_empty(), "{error:?} has no message");
    }
    Ok(())
}
