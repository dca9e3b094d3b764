//! Times the sandbox against native Python: `PYTHON=... cargo bench --bench sandbox`.
//!
//! `PYTHON` is an interpreter with the packages that the scripts import.

mod timing;

use std::{
    path::Path,
    process::{Command, Stdio},
    time::{Duration, Instant},
};

use anyhow::Context as _;
use folkmoot_host::{
    Event, ExecutionRequest, Executor as _, Host, Member, ModelReply, RunCode, RunOptions,
    SandboxOptions, Scripted, Team,
};
use serde_json::json;

use timing::median;

const GROUP: &str =
    "import pandas as pd; s = pd.read_csv('sales.csv').groupby('region').amount.sum(); print(s)";
const CHART: &str =
    "import matplotlib.pyplot as plt; plt.pie(s, labels=s.index); plt.savefig('share.png')";
const LOAD: &str = "import pandas as pd; df = pd.read_csv('large.csv')";
const LOOP: &str = "n = 0\nfor i in range(5_000_000): n += i";

#[tokio::main(flavor = "current_thread")]
async fn main() -> anyhow::Result<()> {
    let python = std::env::var("PYTHON")
        .context("set PYTHON to an interpreter with the packages that the scripts import")?;
    let folder = tempfile::tempdir()?;
    for (name, count) in [("sales.csv", 100_000), ("large.csv", 1_000_000)] {
        let rows: String =
            (0..count).map(|row| format!("r{},{}.25\n", row % 4, row * 7 % 1000)).collect();
        std::fs::write(folder.path().join(name), format!("region,amount\n{rows}"))?;
    }
    let sandbox = Host::new()?.sandbox(SandboxOptions::default()).await?;

    println!(
        "| Script | Native process | `folkmoot exec` | In a running host |\n|---|---|---|---|"
    );
    for (name, code) in [
        ("print", "print(1)"),
        ("imports", "import requests, pydantic"),
        ("scipy", "import scipy.stats"),
        ("sklearn", "import sklearn.linear_model"),
        ("sympy", "import sympy"),
        ("pandas", GROUP),
        ("chart", &format!("{GROUP}\n{CHART}")),
        ("loop", LOOP),
    ] {
        let time_process = async |program: &str, arguments: &[&str]| {
            let mut command = Command::new(program);
            command
                .args(arguments)
                .args(["-c", code])
                .current_dir(&folder)
                .stdout(Stdio::null())
                .stderr(Stdio::null());
            median(15, async || command.status().is_ok_and(|status| status.success())).await
        };
        let native = time_process(&python, &[]).await?;
        let command =
            time_process(env!("CARGO_BIN_EXE_folkmoot"), &["exec", "--workspace", "."]).await?;
        let execute = async || {
            sandbox
                .execute(ExecutionRequest::new(code, folder.path()))
                .await
                .is_ok_and(|execution| execution.exit_code == 0)
        };
        let hosted = median(15, execute).await?;
        println!("| {name} | {native:.1?} | {command:.1?} | {hosted:.1?} |");
    }

    println!("\n| Block | Median |\n|---|---|");
    for (name, keeps_variables, blocks) in [
        ("x = 1, with no variables kept", false, ["x = 0", "x = 1"]),
        ("x = 1", true, ["x = 0", "x = 1"]),
        ("load a million rows", true, ["x = 0", LOAD]),
        ("sum a column of them", true, [LOAD, "df.amount.sum()"]),
        ("x = 1 beside them", true, [LOAD, "x = 1"]),
    ] {
        let options = SandboxOptions::default().keep_variables(keeps_variables);
        let mut times = Vec::new();
        for _ in 0..15 {
            times.push(time_second_block(options.clone(), blocks, folder.path()).await?);
        }
        times.sort();
        println!("| {name} | {:.1?} |", times[times.len() / 2]);
    }
    Ok(())
}

/// Times the second of an agent's two blocks, from its `tool_call` event to its `tool_result`.
async fn time_second_block(
    options: SandboxOptions,
    blocks: [&str; 2],
    workspace: &Path,
) -> anyhow::Result<Duration> {
    let private = tempfile::tempdir()?;
    let host = Host::builder().store_in_memory().workspaces(private.path()).build()?;
    let mut script = Scripted::new();
    for code in blocks {
        script =
            script.replies("ann", ModelReply::default().call("run_code", json!({ "code": code })));
    }
    let ann = Member::new("ann")
        .with_model(script.says("ann", "Done."))
        .with_tool(RunCode::new(host.sandbox(options).await?));
    let team = Team::builder("bench").member(ann).max_turns(1).build()?;

    let mut run = host.run(&team, RunOptions::new("Begin.").workspace(workspace));
    let mut called = Instant::now();
    let mut latest = None;
    while let Some(event) = run.next_event().await {
        match event {
            Event::ToolCall { .. } => called = Instant::now(),
            Event::ToolResult { is_error, content, .. } => {
                anyhow::ensure!(!is_error, "a block failed: {content}");
                latest = Some(called.elapsed());
            }
            _ => {}
        }
    }
    latest.context("no block was run")
}
