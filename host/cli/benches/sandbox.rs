//! Times the sandbox against native Python: `PYTHON=... cargo bench --bench sandbox`.
//!
//! `PYTHON` is an interpreter with pandas and matplotlib.

mod timing;

use std::process::{Command, Stdio};

use anyhow::Context as _;
use folkmoot_host::{ExecutionRequest, Executor as _, Host, SandboxOptions};

use timing::median;

const GROUP: &str =
    "import pandas as pd; s = pd.read_csv('sales.csv').groupby('region').amount.sum(); print(s)";
const CHART: &str =
    "import matplotlib.pyplot as plt; plt.pie(s, labels=s.index); plt.savefig('share.png')";
const LOOP: &str = "n = 0\nfor i in range(5_000_000): n += i";

#[tokio::main(flavor = "current_thread")]
async fn main() -> anyhow::Result<()> {
    let python = std::env::var("PYTHON")
        .context("set PYTHON to an interpreter with pandas and matplotlib")?;
    let folder = tempfile::tempdir()?;
    let rows: String =
        (0..100_000).map(|row| format!("r{},{}.25\n", row % 4, row * 7 % 1000)).collect();
    std::fs::write(folder.path().join("sales.csv"), format!("region,amount\n{rows}"))?;
    let sandbox = Host::new()?.sandbox(SandboxOptions::default()).await?;

    println!(
        "| Script | Native process | `folkmoot exec` | In a running host |\n|---|---|---|---|"
    );
    for (name, code) in [
        ("print", "print(1)"),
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
    Ok(())
}
