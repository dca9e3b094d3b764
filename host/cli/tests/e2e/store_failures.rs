//! A store that is full, locked or damaged gives a clear error, and is not damaged further.

use std::{
    fs,
    process::{Command, Stdio},
    time::Duration,
};

use folkmoot_host::{Host, ModelReply};
use rusqlite::Connection;

use crate::support::*;

/// Returns a project whose team takes this many turns, with a long reply in each.
fn long_chat(turns: usize) -> Project {
    let replies: Vec<_> = (0..turns)
        .map(|turn| format!("{{ agent = 'ann', text = '{turn} {}' }}", "x".repeat(4000)))
        .collect();
    Project::scripted(
        &format!("max_turns = {turns}\nagents = [{{ name = 'ann' }}]"),
        &format!("replies = [{}]", replies.join(",")),
    )
}

#[test]
fn a_run_that_fills_the_disk_resumes_when_there_is_space() {
    let project = long_chat(40);
    // A limit on the size of files fails a write as a full disk does, and needs no privileges.
    let mut limited = Command::new("sh");
    limited.args([
        "-c",
        r#"trap '' XFSZ; ulimit -f 600; exec "$@""#,
        "sh",
        env!("CARGO_BIN_EXE_folkmoot"),
        "run",
    ]);
    let output = Project::output(
        limited
            .arg(project.path("."))
            .args(["Begin.", "--json"])
            .env("FOLKMOOT_STORE", project.path("runs.db")),
    );
    output.assert_fails(1, "make room on its disk");
    let failed = output.captured_run();
    assert_eq!(project.events(&["runs", "show"]).said(), failed.said());
    assert_eq!(project.events(&["resume", failed.run()]).stop(), "turns");
    assert_eq!(project.events(&["runs", "show"]).said().len(), 40);
}

#[test]
fn a_locked_store_is_named_and_can_still_be_read() -> anyhow::Result<()> {
    let project = long_chat(1);
    project.run();
    let other = Connection::open(project.path("runs.db"))?;
    other.execute_batch("BEGIN IMMEDIATE")?;
    project.cli(&["run", ".", "Begin."]).assert_fails(1, "database is locked; another program");
    assert_eq!(project.cli(&["runs", "list"]).stdout.lines().count(), 1);
    Ok(())
}

#[test]
fn a_damaged_run_is_named_and_can_be_listed_and_deleted() -> anyhow::Result<()> {
    for (sql, reason) in [
        ("DELETE FROM records WHERE seq = 3", "its record 3 is missing"),
        ("DELETE FROM records", "its first records are missing"),
        ("UPDATE records SET body = '{\"type\":' WHERE seq = 0", "its record 0 cannot be read"),
        ("UPDATE records SET key = 'elsewhere' WHERE seq = 3", "the record at 1/@ann/0 is missing"),
    ] {
        let project = long_chat(2);
        let id = project.run().run().to_owned();
        Connection::open(project.path("runs.db"))?.execute(sql, [])?;
        for command in [&["resume"][..], &["runs", "show"]] {
            project.cli(&[command, &[&id]].concat()).assert_fails(1, reason);
        }
        assert_has(project.cli(&["runs", "list"]).stdout, &id);
        assert_eq!(project.cli(&["runs", "delete", &id]).code, Some(0));
    }
    Ok(())
}

#[test]
fn a_damaged_file_is_named_and_left_as_it_is() -> anyhow::Result<()> {
    let project = long_chat(5);
    let id = project.run().run().to_owned();
    let mut bytes = fs::read(project.path("runs.db"))?;
    bytes[4096..].fill(0xAB);
    project.write("runs.db", &bytes);
    for command in [&["run", ".", "Begin."][..], &["resume", &id], &["runs", "list"]] {
        project.cli(command).assert_fails(1, "it is damaged");
    }
    assert!(fs::read(project.path("runs.db"))? == bytes);
    Ok(())
}

#[test]
fn a_time_after_the_year_9999_does_not_break_the_list() {
    let project = long_chat(1);
    project.run();
    project.alter_store("UPDATE records SET at = 9e18", "UPDATE runs SET started = 9e18");
    assert_has(project.cli(&["runs", "list", "--json"]).stdout, "9999-12-31");
}

#[test]
fn a_turn_that_holds_itself_as_an_inner_team_is_damaged() {
    let project = long_chat(1);
    let run = project.run();
    let change = r#"UPDATE records SET body = replace(body, '"reply":"1/@ann/0"', '"team":"1"')"#;
    project.alter_store(change, change);
    project.cli(&["resume", run.run()]).assert_fails(1, "the record at 1 is missing");
}

#[tokio::test]
async fn pruning_needs_little_disk_space_and_leaves_no_trace() -> anyhow::Result<()> {
    let project = Project::new();
    let host = Host::builder().store(project.path("runs.db")).build()?;
    let replies = (0..30).map(|turn| ModelReply::new(format!("zanzibar {turn} ").repeat(9000)));
    let team = team([scripted("ann", replies)]).max_turns(30).build()?;
    for _ in 0..2 {
        host.run(&team, "Begin.").finish().await;
    }
    let size = |name| fs::metadata(project.path(name)).map(|file| file.len());
    assert!(size("runs.db")? + size("runs.db-wal")? > 5 << 20);

    // The host stays open, as a server would, so the write-ahead log is still there after the command.
    let log = project.path("runs.db-wal");
    let mut prune = project.command(&["runs", "prune", "--older-than", "0s"]);
    Connection::open(project.path("runs.db"))?.execute_batch("PRAGMA wal_checkpoint(TRUNCATE)")?;
    let mut child = prune.stderr(Stdio::null()).spawn()?;
    let mut largest = 0;
    while child.try_wait()?.is_none() {
        largest = largest.max(fs::metadata(&log)?.len());
        std::thread::sleep(Duration::from_millis(1));
    }
    assert!(child.wait()?.success());
    assert!(largest < 2 << 20, "the log grew to {largest} bytes");
    assert!(size("runs.db")? < 200_000);
    assert!(!project.stored().contains("zanzibar"));
    Ok(())
}
