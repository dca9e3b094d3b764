//! `doctor`, `schema` and `completions`.

mod doctor_model;

use std::{fs, os::unix::fs::PermissionsExt as _, process::Command};

use serde_json::{Value, json};

use crate::support::*;

/// Returns the second column of `doctor`'s table.
fn states(report: &str) -> Vec<&str> {
    report
        .lines()
        .skip(1)
        .filter_map(|line| line.split("  ").map(str::trim).filter(|cell| !cell.is_empty()).nth(1))
        .collect()
}

#[test]
fn doctor_says_what_is_missing_and_how_to_get_it_and_shows_no_key() -> anyhow::Result<()> {
    let mut project = Project::new();
    project.variables = vec![
        ("PATH", "nothing".into()),
        ("FOLKMOOT_CACHE", "cache".into()),
        ("ANTHROPIC_API_KEY", KEY.into()),
    ];
    let report = project.cli(&["doctor"]);
    assert_eq!(report.code, Some(0), "{report:?}");
    assert_eq!(
        states(&report.stdout),
        [["ok"; 3].as_slice(), &["missing"; 6]].concat(),
        "{report:?}"
    );
    for hint in [
        "runs.db",
        "ANTHROPIC_API_KEY",
        "neither uv nor pip",
        "rustup target add",
        "python3-venv",
        "nodejs",
        "go.dev",
        "wasi-libc",
    ] {
        assert_has(&report.stdout, hint);
    }
    assert!(!report.stdout.contains(KEY));

    fs::set_permissions(project.path("cache"), fs::Permissions::from_mode(0o777))?;
    project.write("runs.db", "This is not a database, though it is long enough to look like one.");
    let report = project.cli(&["doctor"]);
    assert_eq!(report.code, Some(1), "{report:?}");
    assert_eq!(states(&report.stdout)[..2], ["BROKEN"; 2], "{report:?}");
    Ok(())
}

#[test]
#[ignore = "needs every toolchain"]
fn doctor_finds_every_toolchain() {
    let report = Project::output(
        Project::new().command_with_own_env(&["doctor"]).env("OPENAI_API_KEY", KEY),
    );
    assert_eq!(states(&report.stdout), ["ok"; 9], "{report:?}");
}

#[test]
fn the_schema_accepts_every_example_and_the_starter_and_rejects_invalid_teams() -> anyhow::Result<()>
{
    let project = Project::new();
    project.cli(&["init", "."]);
    let schema = project.cli(&["schema"]).stdout;
    assert_eq!(fs::read_to_string(project.path(".schema.json"))?, schema);
    assert!(
        fs::read_to_string(project.path("team.toml"))?.starts_with("#:schema ./.schema.json\n")
    );
    let schema = jsonschema::validator_for(&schema.parse()?)?;
    let mut teams = vec![project.path("team.toml")];
    for folder in ["examples", "examples/patterns"] {
        for entry in fs::read_dir(repository().join(folder))? {
            teams.push(entry?.path().join("team.toml"));
        }
    }
    teams.retain(|file| file.exists());
    assert!(teams.len() > 10);
    for file in teams {
        let team: Value = toml::from_str(&fs::read_to_string(&file)?)?;
        assert_eq!(schema.validate(&team).map_err(|error| error.to_string()), Ok(()), "{file:?}");
    }
    for invalid in [
        json!({ "max_turn": 1 }),
        json!({ "pattern": "robin" }),
        json!({ "agents": [{}] }),
        json!({ "code": { "timeout": 5 } }),
    ] {
        assert!(!schema.is_valid(&invalid), "{invalid}");
    }
    Ok(())
}

#[test]
fn bash_completes_a_command_and_its_flag() {
    let script = Project::new().cli(&["completions", "bash"]).stdout;
    let complete = |words: &str| {
        let project = Project::new();
        let invoke = r#"COMP_CWORD=$((${#COMP_WORDS[@]} - 1)); _folkmoot folkmoot "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"; echo "${COMPREPLY[@]}""#;
        project.write("complete.sh", format!("{script}\nCOMP_WORDS=({words}); {invoke}"));
        Project::output(Command::new("bash").arg(project.path("complete.sh"))).stdout
    };
    assert_eq!(
        [complete("folkmoot doc"), complete("folkmoot run --sess")],
        ["doctor\n", "--session\n"]
    );
}
