//! A workspace or a mount that holds the team itself.

use std::{
    collections::BTreeMap,
    fs,
    os::unix::fs::symlink,
    path::{Path, PathBuf},
};

use serde_json::json;

use super::*;

const TEAM: &str = "max_turns = 1
mcp.unused = { command = 'python3', args = ['srv/server.py'] }
mcp.elsewhere = { command = 'python3', args = ['other.py'], folder = 'srv' }
models.default = { provider = 'scripted', script = 'lines/replies.txt' }
agents = [{ name = 'ann', tools = ['run_code'] }]";

const EXPORT: &str = r#"{"provider": "autogen_agentchat.agents.AssistantAgent", "config": {"name": "a", "model_client":
{"provider": "autogen_ext.models.openai.OpenAIChatCompletionClient", "config": {"model": "gpt-4o"}}}}"#;

fn project_with_protected_files() -> anyhow::Result<Project> {
    let project = Project::with_team(TEAM);
    for file in
        [".env.local", "app/prod.env", "app/.env", "vault/keys", "vault/twin", "runs.db-wal"]
    {
        project.write(file, "A=secret");
    }
    for file in [
        ".git/config",
        ".git/HEAD",
        ".env.example",
        "lines/replies.txt",
        "srv/server.py",
        "srv/other.py",
        "plugins.lock",
        "src/tool.py",
        "src/plugins/mine.py",
        "node_modules/a/index.js",
        "venv/pyvenv.cfg",
        "workspaces/0123456789abcdef0123/theirs",
        "nested/plugins/b.py",
        "linked/file",
    ] {
        project.write(file, "");
    }
    project.write("nested/desk.toml", "[[agents]]\nname = 'bob'");
    project.write("autogen.json", EXPORT);
    fs::create_dir(project.path("plugins"))?;
    for (target, link) in [
        ("vault/keys", ".env"),
        ("../src/tool.py", "plugins/tool.py"),
        ("app/.env", "harmless"),
        ("team.toml", "alias"),
        (".git", "history"),
        ("file", "linked/link"),
    ] {
        symlink(target, project.path(link))?;
    }
    fs::hard_link(project.path("vault/twin"), project.path("app/.env.test"))?;
    Ok(project)
}

fn contents(folder: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    let mut all = BTreeMap::new();
    for entry in fs::read_dir(folder).expect("it is a folder").flatten() {
        if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
            all.extend(contents(&entry.path()));
        }
        all.insert(entry.path(), fs::read(entry.path()).unwrap_or_default());
    }
    all
}

/// Runs each attempt in the sandbox, and returns those that were not refused.
async fn allowed_attempts(project: &Project, flags: &[&str], attempts: &[&str]) -> String {
    sandbox(defaults()).await;
    let code = format!(
        "import os, shutil\nEXPORT = {}\nfor attempt in {}:\n  try: exec(attempt); print(attempt)\n  except PermissionError: pass",
        json!(EXPORT),
        json!(attempts)
    );
    let output = project.cli(&[&["exec", "-c", &code], flags].concat());
    assert_eq!(output.code, Some(0), "{output:?}");
    output.stdout
}

#[tokio::test]
#[ignore = "downloads Python"]
async fn keys_and_the_store_cannot_be_read_in_a_workspace_or_a_mount() -> anyhow::Result<()> {
    let project = project_with_protected_files()?;
    project.write("runs.db", "");
    project.write("runs.db-owner-1", "");
    project.write(".ENV", "A=secret");
    let hidden = [
        ".env",
        ".ENV",
        ".env.local",
        "app/prod.env",
        "app/.env",
        "src/../app/.env",
        "harmless",
        "vault/keys",
        ".git/config",
        "history/config",
        "runs.db-wal",
        "runs.db",
        "runs.db-owner-1",
        "workspaces/0123456789abcdef0123/theirs",
    ];
    // When the store is on PostgreSQL, `runs.db` and its side files are ordinary files.
    let hidden = hidden.iter().filter(|path| project.database.is_none() || !path.contains("runs"));
    let attempts: Vec<_> = hidden
        .flat_map(|path| [format!("open('{path}')"), format!("open('/data/{path}')")])
        .chain(["open('vault/twin')".into(), "os.rename('app/.env', 'plain')".into()])
        .collect();
    let attempts: Vec<_> = attempts.iter().map(String::as_str).collect();
    assert_eq!(
        allowed_attempts(&project, &["--workspace", ".", "--mount", "/data=."], &attempts).await,
        ""
    );
    Ok(())
}

#[tokio::test]
#[ignore = "downloads Python"]
async fn team_files_plugins_and_git_cannot_be_changed_or_added() -> anyhow::Result<()> {
    let project = project_with_protected_files()?;
    project.write("mine/file", "");
    let before = contents(&project.path(""));
    let mut attempts = Vec::new();
    for path in [
        "team.toml",
        "nested/desk.toml",
        "nested/plugins/b.py",
        "autogen.json",
        "lines/replies.txt",
        "srv/server.py",
        "srv/other.py",
        "plugins.lock",
        "src/tool.py",
        "src/../.git/HEAD",
        "history/HEAD",
        "node_modules/a/index.js",
        ".env.local",
    ] {
        attempts.extend([
            format!("open('{path}', 'a')"),
            format!("os.open('{path}', os.O_RDONLY | os.O_TRUNC)"),
            format!("os.truncate('{path}', 0)"),
            format!("os.utime('{path}')"),
            format!("os.remove('{path}')"),
            format!("os.rename('{path}', '/tmp/taken')"),
            format!("os.replace('mine/file', '{path}')"),
        ]);
    }
    for path in ["plugins/new.py", "PLUGINS", "mine/Team.toml", "mine/.env", "mine/.git", "venv/a"]
    {
        attempts.extend([format!("open('{path}', 'w')"), format!("os.mkdir('{path}')")]);
    }
    for folder in ["nested", "lines", "app", "plugins", ".git", "workspaces", "linked", "alias"] {
        attempts.push(format!("os.rename('{folder}', 'elsewhere')"));
    }
    attempts.extend(
        [
            "open('alias', 'w')",
            "open('mine/CACHEDIR.TAG', 'w')",
            "os.rename('mine', 'nested/.GIT')",
            "os.mkdir('/tmp/t'); open('/tmp/t/team.toml', 'w'); os.rename('/tmp/t', 't')",
            "open('/tmp/a', 'w').write(EXPORT); os.rename('/tmp/a', 'new.json')",
            "os.link('team.toml', 'twin')",
            "os.symlink('mine/file', 'new.toml')",
        ]
        .map(String::from),
    );
    let attempts: Vec<_> = attempts.iter().map(String::as_str).collect();
    assert_eq!(allowed_attempts(&project, &["--workspace", "."], &attempts).await, "");
    assert_eq!(contents(&project.path("")), before);
    Ok(())
}

#[tokio::test]
#[ignore = "downloads Python"]
async fn no_file_is_left_holding_a_team_however_it_is_written() {
    let project = Project::new();
    let attempts = [
        "open('a.json', 'wb', 0).write(b'\\xef\\xbb\\xbf' + EXPORT.encode() + b' ' * 99)",
        "f = open('b.toml', 'wb', 0); f.write(b'[[age'); f.write(b'nts]]')",
        "f = open('c.json', 'wb', 0); f.write(EXPORT.encode() + b'x'); f.truncate(len(EXPORT))",
        "f = open('/tmp/d', 'wb', 0); os.rename('/tmp/d', 'd.json'); f.write(EXPORT.encode())",
    ];
    assert_eq!(allowed_attempts(&project, &["--workspace", "."], &attempts).await, "");
    assert_eq!(Vec::from_iter(contents(&project.path("")).into_values()), [b""; 4]);
}

#[tokio::test]
#[ignore = "downloads Python"]
async fn the_rest_of_a_project_is_a_workspace_like_any_other() -> anyhow::Result<()> {
    sandbox(defaults()).await;
    let project = project_with_protected_files()?;
    for number in 0..100 {
        for folder in [".git/objects", "node_modules", "venv"] {
            project.write(&format!("{folder}/{number}"), [0; 20_000]);
        }
    }
    let code = "import json, os, shutil
json.dump({'provider': 'acme', 'config': {}, 'agents': []}, open('results.json', 'w'))
open('pyproject.toml', 'w').write('[project]\\nname = \"a\"')
open('src/plugins/mine.py', 'w').write('a')
open('linked/link', 'w').write(open('team.toml').read() + open('.env.example').read())
os.rename('src/plugins', 'src/extras')
for folder, _, names in os.walk('.'):
    assert not any('secret' in open(f'{folder}/{name}').read() for name in names if name != 'harmless')";
    let limits = ["--max-files", "50", "--disk", "1MiB"];
    let output =
        project.cli(&[&["exec", "-c", code, "--json", "--workspace", "."], &limits[..]].concat());
    let result: serde_json::Value = output.stdout.parse()?;
    assert_eq!(result["stderr"], "");
    assert_eq!(
        result["files"],
        json!(["linked/file", "pyproject.toml", "results.json", "src/extras/mine.py"])
    );
    Ok(())
}

#[tokio::test]
#[ignore = "downloads Python"]
async fn a_model_is_told_why_and_a_runs_own_workspace_has_no_such_rules() {
    sandbox(defaults()).await;
    let script = r#"replies = [{ agent = 'ann', calls = [
        { name = 'run_code', arguments.code = "open('.env', 'a+'); print('opened')" },
        { name = 'run_code', arguments.code = "open('team.toml', 'a'); print('opened')" },
    ] }, { agent = 'ann', text = 'done' }]"#;
    let project = Project::scripted(
        "max_turns = 1\nagents = [{ name = 'ann', tools = ['run_code'] }]",
        script,
    );
    let results = project.events(&["run", ".", "Begin.", "--workspace", "."]).results().join("\n");
    assert_has(&results, "[/work/.env cannot be changed: it may hold keys.]");
    assert_has(&results, "[/work/team.toml cannot be changed: team files are read-only");
    assert!(project.run().results().iter().all(|result| result.starts_with("opened")));
}

#[test]
fn the_same_files_are_protected_from_a_component_and_it_can_make_no_link() -> anyhow::Result<()> {
    let project = Project::with_team("[plugins.probe]\nwritable_mounts = { '/out' = '.' }");
    project.install(probe());
    project.write(".env", "A=secret");
    project.write(".git/HEAD", "");
    project.write("export.txt", EXPORT);
    let before = contents(&project.path(""));
    let run_probe = |command: &str| project.call("obey", json!({ "order": command }));
    for (command, reason) in [
        ("read /out/.env", "/out/.env cannot be read: it may hold keys"),
        ("write /out/team.toml", "team files are read-only"),
        ("append /out/plugins/new.py", "plugins are read-only"),
        ("remove /out/plugins/probe.wasm", "plugins are read-only"),
        ("mkdir /out/.git/hooks", "Git's own files"),
        ("move /out/export.txt /out/new.json", "none can be added"),
        ("link /out/export.txt /out/link", "Links cannot be made"),
        ("symlink .env /out/link", "Links cannot be made"),
    ] {
        assert_has(run_probe(command).expect_err(command), reason);
    }
    assert_eq!(contents(&project.path("")), before);
    for command in ["mkdir /out/a/b", "write /out/a/b/c", "move /out/a /out/d", "remove /out/d/b/c"]
    {
        assert_eq!(run_probe(command), Ok("done".into()));
    }
    assert!(project.path("d/b").read_dir()?.next().is_none());
    Ok(())
}
