//! Whatever lines an app sends after its greeting, the host answers only in whole lines of JSON.

use anyhow::Result;
use serde_json::{Value, json};
use tokio::{
    io::{AsyncWriteExt as _, duplex},
    runtime::Builder,
    task::yield_now,
};

use crate::Harness;

/// With these words, or an escape that spells one, an app may start any program or write anywhere.
const TRUSTED_WORDS: [&str; 3] = ["mcp", "workspace", "\\u00"];
/// This lets the host get as far as it can before the next line.
const YIELDS_AFTER_A_LINE: usize = 20;

pub(crate) fn check(harness: &Harness, input: &[u8]) -> Result<()> {
    let text = String::from_utf8_lossy(input).to_lowercase();
    if TRUSTED_WORDS.iter().any(|word| text.contains(word)) {
        return Ok(());
    }
    let greeting = format!("{}\n", json!({ "version": env!("CARGO_PKG_VERSION") }));
    let input = [greeting.as_bytes(), input].concat();
    let (from_app, mut to_host) = duplex(input.len());
    let app = async {
        for line in input.split_inclusive(|byte| *byte == b'\n') {
            to_host.write_all(line).await?;
            for _ in 0..YIELDS_AFTER_A_LINE {
                yield_now().await;
            }
        }
        to_host.shutdown().await
    };
    let mut output = Vec::new();
    let host = folkmoot_bridge::serve(harness.host(), from_app, &mut output);
    // Dropping a runtime of its own ends the runs that the input has left going.
    let runtime = Builder::new_current_thread().enable_all().build()?;
    // The host fails at a line that is no message, and the app then finds the pipe closed.
    _ = runtime.block_on(async { tokio::join!(app, host) });
    for line in str::from_utf8(&output)?.lines() {
        serde_json::from_str::<Value>(line)?;
    }
    Ok(())
}
