//! Measures the whole `folkmoot fork` command, when it forks a long run at its last turn.

mod timing;

use std::{fs, path::Path, process::Command};

use anyhow::{Context as _, ensure};
use serde_json::Value;

use timing::median;

const TEAM: &str = "agents = [{ name = 'ann' }, { name = 'bob' }]
models.default = { provider = 'scripted', script = 'script.toml' }";

/// Runs a command, and returns the events that it prints.
fn events(folder: &Path, arguments: &[&str]) -> anyhow::Result<Vec<Value>> {
    let output = Command::new(env!("CARGO_BIN_EXE_folkmoot"))
        .args(arguments)
        .arg("--json")
        .current_dir(folder)
        .env("FOLKMOOT_STORE", "runs.db")
        .output()?;
    ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout)?.lines().map(|line| Ok(line.parse()?)).collect()
}

/// Prints the table's row for a run of this many turns, with 500 characters in each.
async fn measure(turns: usize) -> anyhow::Result<()> {
    let folder = tempfile::tempdir()?;
    let folder = folder.path();
    let replies = (0..turns).map(|turn| {
        format!("[[replies]]\nagent = '{}'\ntext = '{turn:.<500}'\n", ["ann", "bob"][turn % 2])
    });
    fs::write(folder.join("script.toml"), String::from_iter(replies))?;
    fs::write(folder.join("team.toml"), format!("max_turns = {turns}\n{TEAM}"))?;
    let source = events(folder, &["run", ".", "Talk."])?;
    let id = source[0]["run"].as_str().context("the run has no id")?;

    let takes_one_turn = async || {
        events(folder, &["fork", id, "--at", &turns.to_string()]).is_ok_and(|events| {
            let messages = events.iter().filter(|event| event["type"] == "message");
            messages.map(|message| &message["turn"]).eq([&Value::from(turns)])
        })
    };
    println!("| {turns} | {:.1?} |", median(15, takes_one_turn).await?);
    Ok(())
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> anyhow::Result<()> {
    println!("| Turn | Fork |\n|---|---|");
    for turns in [10, 1000] {
        measure(turns).await?;
    }
    Ok(())
}
