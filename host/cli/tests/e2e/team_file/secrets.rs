//! The secrets that a team file holds or reads.

use std::fs;

use serde_json::Value;

use crate::support::*;

const TEAM: &str = "max_turns = 1\nagents = [{ name = 'ann' }]";

fn script_saying(text: &str) -> String {
    format!("replies = [{{ agent = 'ann', text = '{text}' }}]")
}

#[test]
fn a_secret_anywhere_in_the_settings_is_redacted_in_the_chat_the_store_and_an_export() {
    let real = "[models.real]\nprovider = 'openai'\nmodel = 'm'";
    for settings in [
        "[mcp.a]\ncommand = 'x'\nargs = ['--api-key', 'hunter2']",
        "[mcp.a]\ncommand = 'x'\nargs = ['--api-key', '${PLAIN}']",
        "[mcp.a]\ncommand = 'x'\nargs = ['--password=hunter2']",
        "[mcp.a]\ncommand = 'x'\nargs = ['--header', 'Authorization: Bearer hunter2']",
        "[mcp.a]\ncommand = 'sh'\nargs = ['-c', 'serve --token hunter2 --quiet']",
        "[mcp.a]\ncommand = 'x'\nargs = ['postgres://ann:hunter2@db/shop']",
        "[mcp.a]\ncommand = 'x'\nenv = { PGPASSWORD = 'hunter2' }",
        "[mcp.a]\ncommand = 'x'\nenv = { DATABASE = 'postgres://ann:${PLAIN}@db' }",
        "[mcp.a]\nurl = 'http://127.0.0.1:1/mcp?exaApiKey=hunter2'",
        "[a2a.a]\nregistry = 'http://127.0.0.1:1/?access_token=hunter2'",
        "[a2a.a]\nurl = 'http://127.0.0.1:1/'\ntoken = 'hunter2'",
        "[code]\nenv = { DB_PASSWORD = 'hunter2' }",
        "[memory.embeddings]\nmodel = 'm'\nbase_url = 'http://127.0.0.1:1/?key=hunter2'",
        &format!("{real}\nbase_url = 'http://127.0.0.1:1/?key=hunter2'"),
        &format!("{real}\napi_key = 'none'\nproxy = 'http://ann:hunter2@127.0.0.1:1'"),
    ] {
        let project =
            Project::scripted(&format!("{TEAM}\n{settings}"), &script_saying("hunter2, or none"));
        project.write(".env", "PLAIN=hunter2");
        let captured = project.run();
        assert_eq!(captured.said(), ["[redacted], or none"], "{settings}");
        project.write("run.json", project.cli(&["runs", "export", captured.run()]).stdout);
        let export = fs::read_to_string(project.path("run.json")).expect("it was written");
        assert!(!(project.stored() + &export).contains("hunter2"), "{settings}");
        assert_eq!(project.cli(&["replay", "run.json"]).code, Some(0), "{settings}");
    }
}

#[test]
fn a_possible_secret_is_not_stored_but_is_left_in_the_chat() {
    let id = "a1b2c3d4e5f6g7h8i9j0k1";
    let settings = format!(
        "[mcp.a]\ncommand = 'x'\nargs = ['-p', 'swordfish']\n[mcp.b]\nurl = 'http://127.0.0.1:1/{id}'"
    );
    let project = Project::scripted(&format!("{TEAM}\n{settings}"), &script_saying("Hello."));
    assert_eq!(project.run().said(), ["Hello."]);
    assert!(!project.stored().contains(id) && !project.stored().contains("swordfish"));

    project.write("script.toml", script_saying(id));
    assert_eq!(project.run().said(), [id]);
}

#[test]
fn a_variable_is_redacted_by_its_name_or_by_what_it_holds() {
    let variables = [
        ("DB_PASSWORD", "Tr0ub4dor&3", "[redacted]"),
        ("DATABASE", "postgres://ann:swordfish@db", "postgres://[redacted]@db"),
        ("LOCAL_KEY", "not-needed", "not-needed"),
        ("TOKEN_LIMIT", "128000", "128000"),
        ("PROJECT_KEY", "SHOP-2", "SHOP-2"),
        ("CLUE", "the key: under-mat-4", "the key: under-mat-4"),
    ];
    let task = variables.map(|(name, ..)| format!("${{{name}}}")).join(" ");
    let project = Project::scripted(&format!("task = '{task}'\n{TEAM}"), &script_saying("Yes."));
    project.write(".env", variables.map(|(name, value, _)| format!("{name}={value}\n")).concat());
    assert_eq!(
        project.events(&["run", "."]).texts("message", "content")[0],
        variables.map(|(.., shown)| shown).join(" ")
    );
}

#[test]
fn an_error_does_not_quote_a_secret() {
    for settings in [
        "[mcp.a]\ncommand = 'x'\nargs = '--token hunter2'",
        "[mcp.a]\ncommand = 'x --token hunter2'",
        "[code]\nmax_files = '${PASSWORD}'",
    ] {
        let team = format!("agents = [{{ name = 'ann', tools = ['a/*'] }}]\n{settings}");
        let project = Project::scripted(&team, "");
        project.write(".env", "PASSWORD=hunter2");
        let output = project.cli(&["check", ".", "--connect"]);
        assert!(output.code == Some(2) && !output.stderr.contains("hunter2"), "{output:?}");
    }
}

#[test]
fn a_new_argument_changes_a_team_but_a_new_key_does_not() {
    let team = |key, database| {
        let args = format!("['--api-key', '{key}', '--database', '{database}']");
        format!(
            "agents = [{{ name = 'me', kind = 'human' }}]\n[mcp.a]\ncommand = 'x'\nargs = {args}"
        )
    };
    let project = Project::with_team(&team("hunter2", "test"));
    let captured = project.run();
    project.write("team.toml", team("hunter2", "live"));
    project.cli(&["resume", captured.run()]).assert_fails(2, "changes in the team file");
    project.write("team.toml", team("hunter3", "test"));
    assert_eq!(project.events(&["resume", captured.run()]).stop(), "waiting");
}

/// Both runs wait for a person. In the first, a short password was not redacted. In the second, an
/// AutoGen team continued after a failed call of the function on which it stops.
#[test]
#[cfg(unix)]
fn runs_that_were_stored_under_earlier_rules_replay_and_resume() -> anyhow::Result<()> {
    let project = Project::new();
    for name in ["runs.db", "team.toml", "export.json", "script.toml"] {
        project.write(name, fs::read(repository().join("tests/fixtures/secrets-1").join(name))?);
    }
    project.write("server.sh", include_str!("../mcp/server.sh"));
    project.write(".env", "DB_PASSWORD=hunter2");
    if project.database.is_some() {
        project.cli(&["runs", "copy", "--from", "runs.db"]);
    }
    let runs: Value = project.cli(&["runs", "list", "--json"]).stdout.parse()?;
    for (run, team) in [(&runs[1], "team.toml"), (&runs[0], "export.json")] {
        let run = run["id"].as_str().unwrap_or_default();
        assert_eq!(project.events(&["replay", run, "--team", team]).stop(), "waiting");
        let resume = ["resume", run, "--team", team, "--model", "scripted/script.toml"];
        let answer = ["--answer", "Is it letmein42?"];

        let text = fs::read_to_string(project.path(team))?;
        project.write(team, text.replace("--quiet", "--loud"));
        project.cli(&[&resume[..], &answer].concat()).assert_fails(2, "changes in the team file");
        project.write(team, text);

        let captured = project.events(&[&resume[..], &answer].concat());
        assert_eq!(captured.stop(), "turns");
        assert_eq!(captured.texts("message", "content"), ["Is it [redacted]?"]);
        assert_eq!(project.events(&["replay", run, "--team", team]).stop(), "turns");
    }
    Ok(())
}
