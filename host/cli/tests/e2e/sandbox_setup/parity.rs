//! A script gives what it would on 64-bit Linux, or raises.

use std::{fs, process::Command, time::Duration};

use folkmoot_host::{Execution, ExecutionRequest, Executor as _, SandboxOptions};

use crate::support::*;

async fn run(project: &Project, code: &str) -> Execution {
    let options =
        SandboxOptions::default().fuel(u64::MAX).timeout(Duration::from_secs(600)).output(16 << 20);
    let workspace = project.path("work");
    sandbox(options)
        .await
        .execute(ExecutionRequest::new(code, &workspace))
        .await
        .expect("it can be run")
}

#[tokio::test]
#[ignore = "downloads Python, and needs micromamba"]
async fn thousands_of_everyday_expressions_give_what_native_python_does() -> anyhow::Result<()> {
    let script = repository().join("tests/parity/expressions.py");
    let native = Command::new(repository().join("tests/parity/python")).arg(&script).output()?;
    assert!(native.status.success(), "{}", String::from_utf8_lossy(&native.stderr));
    let expected = String::from_utf8(native.stdout)?;
    assert!(expected.lines().count() > 3000);

    let execution = run(&Project::new(), &fs::read_to_string(script)?).await;
    assert_eq!(execution.exit_code, 0, "{}", execution.stderr);
    let differences: Vec<_> = (expected.lines().zip(execution.stdout.lines()))
        .filter(|(native, sandboxed)| native != sandboxed)
        .take(20)
        .map(|(native, sandboxed)| format!(" native: {native}\nsandbox: {sandboxed}"))
        .collect();
    assert!(differences.is_empty(), "{}", differences.join("\n"));
    assert_eq!(execution.stdout.lines().count(), expected.lines().count());
    Ok(())
}

#[tokio::test]
#[ignore = "downloads Python"]
async fn what_cannot_be_the_same_raises() {
    let project = Project::new();
    let prelude = "import numpy as np, pandas as pd; a = np.arange(5); far = np.array([2**32])";
    for (code, error) in [
        ("np.seterr(all='raise')", "floating-point errors cannot be trapped"),
        ("with np.errstate(divide='call'): pass", "floating-point errors cannot be trapped"),
        ("a[far[0]]", "OverflowError"),
        ("a.take(far)", "2**31"),
        ("a.put(far, 1)", "2**31"),
        ("a.repeat(far[0] + 1)", "2**31"),
        ("np.partition(a, far)", "2**31"),
        ("np.pad(a, far + 1)", "2**31"),
        ("pd.Series(a).iloc[far]", "2**31"),
        ("pd.Index(a).take(far)", "2**31"),
        ("np.random.seed(0); np.random.geometric(1e-15, 9)", "default_rng"),
    ] {
        let execution = run(&project, &format!("{prelude}\n{code}")).await;
        assert_eq!(execution.exit_code, 1, "{code}");
        assert_has(execution.stderr, error);
    }
}

#[tokio::test]
#[ignore = "downloads Python"]
async fn a_module_beside_a_script_gets_wide_counts_however_it_imports() {
    let project = Project::new();
    project.write("work/one.py", "from numpy import bincount\nn = bincount([0] * 50000)[0] ** 2");
    project.write("work/all.py", "from numpy import *\nn = count_nonzero(ones(50000)) ** 2");
    let execution = run(&project, "import one, all; print(one.n, all.n)").await;
    assert_eq!(execution.stdout, "2500000000 2500000000\n", "{}", execution.stderr);
}

#[tokio::test]
#[ignore = "downloads Python"]
async fn scripts_that_start_together_share_no_random_numbers() {
    let code = "import numpy, os, random, secrets, sqlite3, uuid
print(random.random(), numpy.random.rand(), numpy.random.default_rng().random(), secrets.token_hex())
print(uuid.uuid4(), os.urandom(16).hex(), *sqlite3.connect(':memory:').execute('select random()').fetchone())";
    let sandbox = sandbox(SandboxOptions::default()).await;
    let project = Project::new();
    let draw = async |name| {
        let execution = sandbox.execute(ExecutionRequest::new(code, project.path(name))).await;
        execution.expect("it can be run").stdout
    };
    let (first, second) = tokio::join!(draw("first"), draw("second"));
    let differing = first.split_whitespace().zip(second.split_whitespace()).filter(|(a, b)| a != b);
    assert_eq!(differing.count(), 7, "{first}{second}");
}
