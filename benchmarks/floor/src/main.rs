//! The benchmark's chat with no framework: `floor COMMITS URL TURNS`.
//!
//! Each turn posts the history, and commits the reply to SQLite `COMMITS` times. It has no agents,
//! events, limits or retries, and never syncs a commit.

use std::{env, fmt::Write as _};

use anyhow::{Result, bail};
use reqwest::Client;
use rusqlite::Connection;
use serde_json::Value;

const SETUP: &str = "
    PRAGMA journal_mode = WAL;
    PRAGMA synchronous = NORMAL;
    CREATE TABLE records (turn INTEGER, seq INTEGER, body TEXT, PRIMARY KEY (turn, seq));";

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<()> {
    let [_, commits, url, turns, ..] = &env::args().collect::<Vec<_>>()[..] else {
        bail!("usage: floor COMMITS URL TURNS")
    };
    let commits: u32 = commits.parse()?;
    let turns: u32 = turns.parse()?;
    let url = format!("{url}/chat/completions");
    let client = Client::builder().tls_certs_only([]).build()?;
    let database = Connection::open("runs.db")?;
    database.execute_batch(SETUP)?;
    let mut insert = database.prepare("INSERT INTO records VALUES (?, ?, ?)")?;

    let mut history = String::from(r#"{"role":"user","content":"Talk."}"#);
    for turn in 0..turns {
        let body = format!(r#"{{"model":"scripted","messages":[{history}]}}"#);
        let response = client.post(&url).body(body).send().await?;
        let reply: Value = serde_json::from_slice(&response.bytes().await?)?;
        let message = reply["choices"][0]["message"].to_string();
        for seq in 0..commits {
            insert.execute((turn, seq, &message))?;
        }
        write!(history, ",{message}")?;
    }
    Ok(())
}
