//! `doctor`, `schema` and `completions`.

mod trying_a_model;

use std::{fs, os::unix::fs::PermissionsExt as _, process::Command};

use serde_json::{Value, json};

use crate::support::*;

fn states(report: &str) -> Vec<&str> {
    report
        .lines()
        .skip(1)
        .filter_map(|line| line.split("  ").map(str::trim).filter(|cell| !cell.is_empty()).nth(1))
        .collect()
}

#[test]
fn the_doctor_says_what_is_missing_and_how_to_get_it_and_shows_no_key() -> anyhow::Result<()> {
    let mut project = Project::new();
    project.variables = vec![
        ("PATH", "nothing".into()),
        ("FOLKMOOT_CACHE", "cache".into()),
        ("ANTHROPIC_API_KEY", KEY.into()),
    ];
    let report = project.cli(&["doctor"]);
    assert_eq!(
        (report.code, states(&report.stdout)),
        (Some(0), [["ok"; 3].as_slice(), &["missing"; 5]].concat()),
        "{report:?}"
    );
    for advice in [
        "runs.db",
        "ANTHROPIC_API_KEY",
        "neither uv nor pip",
        "rustup target add",
        "python3-venv",
        "nodejs",
        "wasi-libc",
    ] {
        assert_has(&report.stdout, advice);
    }
    assert!(!report.stdout.contains(KEY));

    fs::set_permissions(project.path("cache"), fs::Permissions::from_mode(0o777))?;
    project.write("runs.db", "This is not a database, though it is long enough to look like one.");
    let report = project.cli(&["doctor"]);
    assert_eq!(
        (report.code, &states(&report.stdout)[..2]),
        (Some(1), &["BROKEN"; 2][..]),
        "{report:?}"
    );
    Ok(())
}

#[test]
#[ignore = "needs every toolchain"]
fn the_doctor_finds_every_toolchain() {
    let report = Project::output(Project::new().online(&["doctor"]).env("OPENAI_API_KEY", KEY));
    assert_eq!(states(&report.stdout), ["ok"; 8], "{report:?}");
}

#[test]
fn the_schema_passes_every_example_and_the_starter_which_names_it_and_no_slip() -> anyhow::Result<()>
{
    let project = Project::new();
    project.cli(&["init", "."]);
    let schema = project.cli(&["schema"]).stdout;
    assert_eq!(fs::read_to_string(project.path(".schema.json"))?, schema);
    assert!(
        fs::read_to_string(project.path("team.toml"))?.starts_with("#:schema ./.schema.json\n")
    );
    let schema = jsonschema::validator_for(&schema.parse()?)?;
    let examples =
        ["examples", "examples/patterns"].map(|folder| fs::read_dir(repository().join(folder)));
    let teams = examples
        .into_iter()
        .flatten()
        .flatten()
        .flatten()
        .map(|entry| entry.path().join("team.toml"));
    let teams: Vec<_> =
        teams.chain([project.path("team.toml")]).filter(|file| file.exists()).collect();
    assert!(teams.len() > 10);
    for file in teams {
        let team: Value = toml::from_str(&fs::read_to_string(&file)?)?;
        assert_eq!(schema.validate(&team).map_err(|fault| fault.to_string()), Ok(()), "{file:?}");
    }
    for slip in [
        json!({ "max_turn": 1 }),
        json!({ "pattern": "robin" }),
        json!({ "agents": [{}] }),
        json!({ "code": { "timeout": 5 } }),
    ] {
        assert!(!schema.is_valid(&slip), "{slip}");
    }
    Ok(())
}

#[test]
fn bash_completes_a_command_and_its_flag() {
    let script = Project::new().cli(&["completions", "bash"]).stdout;
    let complete = |words: &str| {
        let project = Project::new();
        let ask = r#"COMP_CWORD=$((${#COMP_WORDS[@]} - 1)); _folkmoot folkmoot "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"; echo "${COMPREPLY[@]}""#;
        project.write("ask", format!("{script}\nCOMP_WORDS=({words}); {ask}"));
        Project::output(Command::new("bash").arg(project.path("ask"))).stdout
    };
    assert_eq!(
        [complete("folkmoot doc"), complete("folkmoot run --sess")],
        ["doctor\n", "--session\n"]
    );
}
