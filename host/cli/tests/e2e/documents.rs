//! `[documents]` and the tool `search_documents`, and in `web` the tool `fetch_page`.

mod formats;
mod local_model;
mod web;

use std::{fs, os::unix::fs::symlink, sync::mpsc, time::Duration};

use axum::{Json, Router, routing::post};
use folkmoot_host::{Host, ModelReply};
use serde_json::{Value, json};

use crate::support::*;

const TEAM: &str = "max_turns = 1
agents = [{ name = 'ann', tools = ['search_documents'], after_tools = 'result' }]
[documents]
paths = ['handbook']
";

/// Returns a project with a cache of its own, for documents that need no sandbox.
fn project(team: &str) -> Project {
    let mut project = Project::scripted(team, "");
    project.variables.push(("FOLKMOOT_CACHE", project.path("cache").display().to_string()));
    project
}

struct Search {
    result: String,
    stderr: String,
    captured: CapturedRun,
}

/// Runs the project's team, whose agent searches once.
fn search(project: &Project, query: &str) -> Search {
    let call =
        format!("{{ name = 'search_documents', arguments = {{ query = {} }} }}", json!(query));
    project.write("script.toml", format!("replies = [{{ agent = 'ann', calls = [{call}] }}]"));
    let output = project.cli(&["run", ".", "Begin.", "--json"]);
    assert_eq!(output.code, Some(0), "{output:?}");
    let captured = output.captured_run();
    Search { result: captured.results()[0].into(), stderr: output.stderr, captured }
}

#[test]
fn the_example_cites_a_file_and_a_heading() {
    let team = repository().join("examples/handbook");
    let captured = project("").events(&["run", &team.to_string_lossy()]);
    let source = "[handbook/travel.md, Travel > Hotels]\n";
    assert!(captured.results()[0].starts_with(source), "{:?}", captured.results());
    assert_has(captured.results()[0], "190 euros");
}

#[test]
fn words_match_in_any_script_and_spelling_and_no_query_is_an_operator() {
    let project = project(TEAM);
    project.write("handbook/a.txt", "每位员工每年有二十五天带薪年假。");
    project.write("handbook/b.txt", "The cafe\u{301} serves lunch.");
    project.write("handbook/deep/c.TXT", "Of\u{fb01}ces close ear\u{ad}ly.");
    for (query, file) in [
        ("年假", "a.txt"),
        ("CAFÉ", "b.txt"),
        ("office", "deep/c.TXT"),
        ("early", "deep/c.TXT"),
        ("\"lunch* NEAR(x: -", "b.txt"),
    ] {
        let result = search(&project, query).result;
        assert!(result.starts_with(&format!("[handbook/{file}]\n")), "{query}: {result}");
    }
    assert_has(search(&project, "?!").result, "No passage fits");
    assert_has(search(&project, " ").result, "`query` is blank");
}

#[test]
fn a_file_reads_the_same_however_it_was_saved() {
    let text = "# Café\n\nOpen\ndaily.\n";
    let utf16 = format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let windows = format!("\u{feff}{}", text.replace('\n', "\r\n")).into_bytes();
    let project = project(TEAM);
    for bytes in [utf16, windows, text.replace('\n', "\r").into_bytes()] {
        project.write("handbook/a.md", bytes);
        assert_eq!(search(&project, "daily").result, "[handbook/a.md, Café]\nOpen\ndaily.");
    }
}

#[test]
fn only_what_has_changed_is_read_again() -> anyhow::Result<()> {
    let project = project(TEAM);
    project.write("handbook/a.md", "The office opens at six.");
    project.write("handbook/b.md", "The office code is 4412.");
    assert_has(search(&project, "office").stderr, "Indexing documents");
    project.write("handbook/a.md", "The office opens at six.");
    assert_eq!(search(&project, "office").stderr, "");

    // The new text has the same size and the same time of modification.
    let modified = project.path("handbook/a.md").metadata()?.modified()?;
    project.write("handbook/a.md", "The office opens at ten.");
    fs::File::open(project.path("handbook/a.md"))?.set_modified(modified)?;
    fs::remove_file(project.path("handbook/b.md"))?;
    assert_eq!(search(&project, "office").result, "[handbook/a.md]\nThe office opens at ten.");
    Ok(())
}

#[tokio::test]
async fn a_search_looks_for_changes_once_the_last_update_is_old() -> anyhow::Result<()> {
    let project = Project::new();
    project.write("handbook/a.md", "The office opens at six.");
    let host = Host::builder().store_in_memory().cache(project.path("cache")).build()?;
    let recent = host.documents([project.path("handbook")])?;
    recent.update().await?;
    project.write("handbook/a.md", "The office opens at ten.");
    project.write("handbook/blank.md", "");

    let old = recent.clone().update_every(Duration::ZERO);
    for (documents, hour, warnings) in [(&recent, "six", 0), (&old, "ten", 1), (&old, "ten", 0)] {
        let replies =
            [call("search_documents", json!({ "query": "office" })), ModelReply::new("Done.")];
        let ann = scripted("ann", replies).with_tool(documents.search_documents());
        let captured = run_team(team([ann]).max_turns(1)).await;
        assert_has(captured.results()[0], &format!("opens at {hour}"));
        assert_eq!(captured.log().matches("blank.md: it has no text").count(), warnings);
    }
    Ok(())
}

#[test]
fn hidden_protected_and_linked_files_are_left_out() -> anyhow::Result<()> {
    let project = project(TEAM);
    project.write("handbook/a.md", "The office is open.");
    for name in [".draft.md", ".old/b.md", "~$c.docx", "keys.txt", "../private/d.md"] {
        project.write(&format!("handbook/{name}"), "OFFICE=hunter2");
    }
    fs::hard_link(project.path("handbook/keys.txt"), project.path(".env"))?;
    symlink("../private/d.md", project.path("handbook/file.md"))?;
    symlink("../private", project.path("handbook/folder"))?;
    symlink(".draft.md", project.path("handbook/inside.md"))?;
    let found = search(&project, "office");
    assert_eq!(found.result, "[handbook/a.md]\nThe office is open.");
    assert_has(&found.stderr, "handbook/file.md: it is a link that leads outside the folder");
    assert_has(&found.stderr, "handbook/folder: it is a link that leads outside the folder");
    Ok(())
}

#[test]
fn an_unreadable_document_is_named_at_every_start() {
    let project = project(TEAM);
    project.write("handbook/latin.txt", b"caf\xe9");
    project.write("handbook/wide.txt", "c\0a\0f\0e\0");
    project.write("handbook/old.doc", "");
    project.write("handbook/blank.md", "\n");
    for _ in 0..2 {
        let stderr = search(&project, "cafe").stderr;
        assert_has(&stderr, "skipped handbook/latin.txt: it is not UTF-8");
        assert_has(&stderr, "skipped handbook/wide.txt: it has NUL bytes");
        assert_has(&stderr, "skipped handbook/old.doc: save it as .docx");
        assert_has(&stderr, "skipped handbook/blank.md: it has no text");
        assert_has(&stderr, "no document that can be searched");
    }
}

#[test]
fn a_damaged_index_is_made_again() -> anyhow::Result<()> {
    let project = project(TEAM);
    project.write("handbook/a.md", "The office is open.");
    search(&project, "office");
    for entry in fs::read_dir(project.path("cache/documents"))? {
        fs::write(entry?.path(), "damaged ".repeat(1000))?;
    }
    assert_has(search(&project, "office").result, "is open");
    Ok(())
}

#[test]
fn meaning_ranks_too_and_each_passage_is_embedded_once() {
    let (sender, inputs) = mpsc::channel();
    let embed = async move |Json(request): Json<Value>| {
        let texts = request["input"].as_array().cloned().unwrap_or_default();
        _ = sender.send(texts.len());
        let item = |text: &Value| {
            let is_drink = ["tea", "beverage"].iter().any(|word| text.to_string().contains(word));
            json!({ "embedding": if is_drink { [0, 1] } else { [1, 0] } })
        };
        Json(json!({ "data": texts.iter().map(item).collect::<Value>() }))
    };
    let site = HttpServer::new(Router::new().route("/v1/embeddings", post(embed)));
    let team_at = |path| {
        let url = format!("http://{}{path}", site.address);
        format!("{TEAM}embeddings = {{ model = 'e', base_url = '{url}', api_key = '{KEY}' }}")
    };
    let project = project(&team_at("/absent"));
    project.write("handbook/a.md", "Bicycles go in the yard.");
    project.write("handbook/b.md", "Green tea is free.");
    let found = search(&project, "bicycle");
    assert_eq!(found.result, "[handbook/a.md]\nBicycles go in the yard.");
    assert_has(found.stderr, "searched by words alone");

    project.write_scripted(&team_at("/v1"));
    assert_eq!(project.cli(&["check", "."]).code, Some(0));
    assert_eq!(inputs.try_iter().count(), 0);
    for _ in 0..2 {
        assert!(search(&project, "beverage").result.starts_with("[handbook/b.md]"));
    }
    assert_eq!(Vec::from_iter(inputs.try_iter()), [2, 1, 1]);
    assert!(!project.stored().contains(KEY));
}

#[test]
fn a_run_replays_without_its_documents() -> anyhow::Result<()> {
    let project = project(TEAM);
    project.write("handbook/a.md", "The office is open.");
    assert_has(
        project.call("search_documents", json!({ "query": "office" })).unwrap_or_default(),
        "open",
    );
    let captured = search(&project, "office").captured;
    fs::remove_dir_all(project.path("handbook"))?;
    assert_eq!(project.events(&["replay", captured.run()]).said(), captured.said());
    Ok(())
}

#[test]
fn a_wrong_table_stops_the_team_from_loading() {
    let check = |team: &str| project(team).cli(&["check", "."]);
    check(TEAM).assert_fails(2, "there is no folder");
    check(&TEAM.replace("'handbook'", "")).assert_fails(2, "at least one folder");
    check("agents = [{ name = 'ann', tools = ['search_documents'] }]")
        .assert_fails(2, "`search_documents` needs a [documents] table");
}
