//! The store on a real PostgreSQL.

use std::{
    env, fs,
    process::{Child, Command, Stdio},
    thread,
};

use folkmoot_store::{PostgresStore, conformance};
use serde_json::Value;

use crate::support::*;

/// Filters for the end-to-end tests that run on SQLite by default, and are run here on PostgreSQL.
const SHARED_TESTS: &[&str] = &[
    "crashes::",
    "fixture::",
    "journal::a_killed_run",
    "journal::any_text",
    "journal::processes_share",
    "memory::",
    "people::a_",
    "replaying::a_",
    "resuming::",
    "server::budgets::",
    "server::forks::",
    "server::lifecycle::",
    "server::recovery::",
    "server::runs::",
    "server::store_failures::",
    "server::users::",
    "server::validation::the_list",
    "sessions::",
    "stored_runs::",
    "usage::",
];

/// Returns a project whose team counts from 1 to `turns`, and whose store is on this server.
fn counting(server: &Postgres, turns: u32) -> Project {
    let script: String =
        (1..=turns).map(|turn| format!("[[replies]]\nagent = 'ann'\ntext = '{turn}'\n")).collect();
    let mut project =
        Project::scripted(&format!("max_turns = {turns}\nagents = [{{ name = 'ann' }}]"), &script);
    project.database = Some(new_database(&server.url));
    project
}

fn url(project: &Project) -> &str {
    project.database.as_deref().unwrap_or_default()
}

/// Starts a run, and returns its process and its id once it has taken a few turns.
fn start(project: &Project) -> anyhow::Result<(Child, String)> {
    project.cli(&["runs", "list"]);
    let child = project
        .command(&["run", ".", "Begin."])
        .stdout(Stdio::null())
        .stderr(Stdio::piped())
        .spawn()?;
    Ok((child, first_row(project, "SELECT id FROM runs WHERE length > 30")))
}

/// Repeats a query until it finds a row.
fn first_row(project: &Project, sql: &str) -> String {
    (0..1000).map(|_| psql(url(project), sql)).find(|row| !row.is_empty()).expect("a row")
}

fn assert_counted(project: &Project, turns: u32) {
    assert_eq!(
        project.events(&["runs", "show"]).said(),
        Vec::from_iter((1..=turns).map(|turn| turn.to_string()))
    );
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn the_store_conforms() -> Result<(), conformance::Violations> {
    let server = Postgres::start();
    let empty_store = async || PostgresStore::new(&new_database(&server.url)).expect("a valid URL");
    conformance::check_store(empty_store).await?;
    conformance::check_memory_store(empty_store).await
}

#[test]
#[ignore = "needs PostgreSQL"]
fn the_shared_tests_pass_on_postgres() -> anyhow::Result<()> {
    let server = Postgres::start();
    let output = Project::output(
        Command::new(env::current_exe()?).args(SHARED_TESTS).env(TEST_SERVER, &server.url),
    );
    assert_eq!(output.code, Some(0), "{}", output.stdout);
    for name in SHARED_TESTS {
        assert_has(&output.stdout, &format!("test {name}"));
    }
    Ok(())
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_run_survives_a_database_crash_and_keeps_its_owner() -> anyhow::Result<()> {
    let server = Postgres::start();
    let project = counting(&server, 2000);
    let (child, _) = start(&project)?;
    server.control("restart");
    first_row(&project, "SELECT id FROM runs WHERE is_alive(owner)");
    let output = child.wait_with_output()?;
    assert!(output.status.success(), "{output:?}");
    assert_counted(&project, 2000);
    Ok(())
}

#[test]
#[ignore = "needs PostgreSQL"]
fn an_owner_that_wakes_after_its_run_was_taken_writes_nothing() -> anyhow::Result<()> {
    let server = Postgres::start();
    let project = counting(&server, 1000);
    let (child, id) = start(&project)?;
    let signal =
        |name: &str| assert_succeeds(Command::new("kill").args([name, &child.id().to_string()]));
    signal("-STOP");
    server.control("restart");
    let resumed = thread::scope(|scope| {
        // The owner wakes as soon as its run is claimed. On a busy machine the whole resumed run
        // outlasts the store's timeout, and the owner would then report that timeout instead.
        scope.spawn(|| {
            first_row(&project, "SELECT id FROM runs WHERE epoch > 1");
            signal("-CONT");
        });
        project.events(&["resume", &id])
    });
    assert_eq!(resumed.stop(), "turns");
    assert_has(
        String::from_utf8(child.wait_with_output()?.stderr)?,
        "another process has taken this run over",
    );
    assert_counted(&project, 1000);
    Ok(())
}

#[test]
#[ignore = "needs PostgreSQL"]
fn connection_errors_give_the_cause_and_never_the_password() -> anyhow::Result<()> {
    let server = Postgres::start();
    let project = counting(&server, 1);
    let url = url(&project);
    let run = |url: &str| {
        Project::output(project.command(&["run", ".", "Begin."]).env("FOLKMOOT_STORE", url))
    };
    let assert_refused = |url: &str, reason: &str| {
        let output = run(url);
        output.assert_fails(1, reason);
        assert!(!format!("{output:?}").contains("dfish"), "{output:?}");
    };
    fs::copy(server.path("authority.pem"), project.path("authority.pem"))?;
    assert_eq!(run(&format!("{url}?sslmode=verify-full&sslrootcert=authority.pem")).code, Some(0));
    assert_refused(&format!("{url}?sslmode=verify-full"), "certificate");
    assert_refused(&url.replace(PASSWORD, "swordfish2"), "password authentication failed");
    assert_refused(&url.replace(PASSWORD, "1/swordfish"), "%2F");
    assert_refused(&url.replace(PASSWORD, "sword#dfish"), "%23");
    assert_refused(&url.replace("postgres:", "mysql:"), "or a postgres:// URL");
    assert_refused(&format!("{url}_absent"), "does not exist");
    psql(url, "UPDATE format SET version = 99");
    assert_refused(url, "it has format 99");
    server.control("stop");
    assert_refused(url, "Connection refused");
    Ok(())
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_copy_keeps_times_and_sessions_and_refuses_to_mix_two() {
    let server = Postgres::start();
    let project = counting(&server, 1);
    let on_sqlite = |arguments: &[&str]| {
        Project::output(project.command(arguments).env("FOLKMOOT_STORE", "runs.db"))
    };
    let run = ["run", ".", "Begin.", "--session", "a"];
    let list = ["runs", "list", "--json"];
    let copy = ["runs", "copy", "--from", "runs.db"];
    project.cli(&copy).assert_fails(2, "runs.db");
    for _ in 0..2 {
        on_sqlite(&run);
        assert_has(project.cli(&copy).stderr, "Copied 1 run and");
    }
    assert_eq!(project.cli(&list).stdout, on_sqlite(&list).stdout);
    on_sqlite(&["keys", "add", "ada", "--runs-at-once", "2"]);
    for _ in 0..2 {
        project.cli(&copy);
        for show in [&["keys", "list", "--json"][..], &["audit", "--json"]] {
            assert_has(project.cli(show).stdout, "ada");
            assert_eq!(project.cli(show).stdout, on_sqlite(show).stdout);
        }
    }
    on_sqlite(&copy).assert_fails(2, "postgres:// URL");
    project.cli(&run);
    on_sqlite(&run);
    project.cli(&copy).assert_fails(1, "has the same conversation");
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_remote_database_needs_a_valid_certificate() {
    let server = Postgres::start();
    let project = counting(&server, 1);
    // With `hostaddr` the name is never looked up, and the connection stays on loopback.
    let remote = url(&project).replace("127.0.0.1", "db.invalid") + "?hostaddr=127.0.0.1";
    let list =
        |url: &str| Project::output(project.command(&["runs", "list"]).env("FOLKMOOT_STORE", url));
    list(&remote).assert_fails(1, "sslrootcert=FILE");
    let authority = server.path("authority.pem");
    list(&format!("{remote}&sslrootcert={}", authority.display()))
        .assert_fails(1, "not valid for name");
    assert_eq!(list(&format!("{remote}&sslmode=require")).code, Some(0));
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_database_of_format_1_is_migrated() -> anyhow::Result<()> {
    let server = Postgres::start();
    let project = counting(&server, 1);
    let tables = fs::read_to_string(repository().join("host/store/src/postgres/format-1.sql"))?;
    psql(url(&project), &format!("CREATE SCHEMA folkmoot; {tables} UPDATE format SET version = 1"));
    let fixture = repository().join("tests/fixtures/store-1");
    for name in ["team.toml", "inner.toml", "script.toml"] {
        project.write(name, fs::read(fixture.join(name))?);
    }
    let mut export: Value = fs::read_to_string(fixture.join("export.json"))?.parse()?;
    let journals = export["journals"].as_array_mut().expect("an export has journals");
    let mut id = String::new();
    for (journal, number) in journals.iter_mut().zip(1..) {
        journal[0]["record"]["user"] = "a\0da".into();
        id = journal[0]["record"]["run"].as_str().unwrap_or_default().into();
        let entries = journal.as_array().expect("a journal is a list");
        let stop = &entries[entries.len() - 1]["record"]["stop"]["kind"];
        let mut sql = format!(
            "INSERT INTO runs (id, conversation, stop, length, started, touched, team, task)
             VALUES ('{id}', sha256('one'), '{}', {}, 0, 0, 'team', convert_to(repeat('茶', 900), 'UTF8'));",
            stop.as_str().unwrap_or_default(),
            entries.len()
        );
        for (seq, entry) in entries.iter().enumerate() {
            let key = entry["key"].as_str().unwrap_or_default();
            let body = &entry["record"];
            sql += &format!(
                "INSERT INTO records VALUES ({number}, {seq}, 0, '{key}', $body${body}$body$);"
            );
        }
        psql(url(&project), &sql);
    }
    psql(
        url(&project),
        "INSERT INTO memories (scope, name, text, words, at)
         VALUES ('', 'team', 'Ask Will.', to_tsvector('english', 'Ask Will'), 0)",
    );

    let runs: Value = project.cli(&["runs", "list", "--json"]).stdout.parse()?;
    assert_eq!(runs[0]["user"], "a\0da");
    assert_eq!(runs[0]["session"], export["journals"][0][0]["record"]["session"]);
    assert_eq!(project.events(&["usage", "--by", "user"]).events[0][0]["runs"], 2);
    assert_eq!(runs[0]["task"], "茶".repeat(500) + "…");
    let task = export["journals"][0][1]["record"]["content"].as_str().unwrap_or_default();
    let found = project.cli(&["runs", "list", "--text", task]).stdout;
    assert_has(found, runs[1]["id"].as_str().unwrap_or("no id"));
    assert_eq!(psql(url(&project), "SELECT words FROM memories"), "'ask':1 'will':2");
    assert_eq!(project.events(&["resume", &id, "--approve", "--team", "."]).stop(), "complete");
    Ok(())
}
