//! The protocol's official conformance suite, with the `folkmoot` binary as its client.

use std::{collections::BTreeSet, fs, process::Command};

use serde_json::Value;

use crate::support::{Project, repository};

/// The client lacks these extensions, which no version of the protocol requires.
const MISSING_EXTENSIONS: [&str; 5] = [
    "auth/client-credentials-jwt",
    "auth/dpop",
    "auth/dpop-nonce",
    "auth/enterprise-managed-authorization",
    "auth/wif-jwt-bearer",
];

/// Runs the scenarios of one version of the protocol. `count` includes those that it does not require.
fn passes_all_but_the_known_failures(version: &str, count: usize, known_failures: &[&str]) {
    let project = Project::new();
    project.write(
        "client.py",
        fs::read(repository().join("tests/mcp/conformance_client.py")).unwrap(),
    );
    let output = Project::output(
        Command::new("node")
            .arg(repository().join("tests/mcp/conformance.mjs"))
            .args(["client", "--command", "python3 client.py", "--requirements", version])
            .args(["--timeout", "600000", "--output-dir", "results"])
            .current_dir(project.path(""))
            .env("FOLKMOOT_BINARY", env!("CARGO_BIN_EXE_folkmoot"))
            .env("NO_PROXY", "127.0.0.1,localhost"),
    );

    let mut scenarios = BTreeSet::new();
    let mut failed = BTreeSet::new();
    for prefix in ["", "auth/"] {
        for entry in fs::read_dir(project.path("results").join(prefix)).expect(&output.stderr) {
            let folder = entry.unwrap().path();
            let Ok(checks) = fs::read(folder.join("checks.json")) else { continue };
            let checks: Vec<Value> = serde_json::from_slice(&checks).unwrap();
            // A folder's name is its scenario's, and then a time such as `-2027-01-02T09-00-00-000Z`.
            let name = folder.file_name().unwrap().to_str().unwrap();
            let scenario = format!("{prefix}{}", name.rsplitn(7, '-').last().unwrap());
            let is_fault =
                |check: &Value| check["status"] == "FAILURE" || check["status"] == "WARNING";
            if checks.iter().any(is_fault)
                || !checks.iter().any(|check| check["status"] == "SUCCESS")
            {
                failed.insert(scenario.clone());
            }
            scenarios.insert(scenario);
        }
    }
    assert_eq!(scenarios.len(), count, "{output:?}");
    assert_eq!(
        Vec::from_iter(failed),
        [&MISSING_EXTENSIONS, known_failures].concat(),
        "{}",
        output.stdout
    );
}

#[test]
#[ignore = "needs python3, Node and the packages of .ci/package.json"]
fn the_client_conforms_to_2025_11_25() {
    passes_all_but_the_known_failures("2025-11-25", 25, &[]);
}

#[test]
#[ignore = "needs python3, Node and the packages of .ci/package.json"]
fn the_client_conforms_to_2026_07_28() {
    // One of its calls has a null for a boolean, and Folkmoot sends no call that fails its schema.
    passes_all_but_the_known_failures("2026-07-28", 39, &["http-custom-headers"]);
}
