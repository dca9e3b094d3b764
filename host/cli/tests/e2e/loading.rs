//! Loading a folder of plugins, good and bad, new and old.

mod compiling;

use std::{fs, path::PathBuf, time::SystemTime};

use crate::support::*;

const PROBE_TEAM: &str = "max_turns = 1\n[[agents]]\nname = 'p'\nplugin = 'probe'\ninstructions = 'chatter'\ntools = ['add']";

#[test]
fn a_plugins_log_is_bounded_and_its_stdout_and_stderr_are_not_shown() {
    let project = Project::with_team(PROBE_TEAM);
    project.install(probe());
    let output = project.cli(&["run", ".", "Begin.", "--json"]);
    assert_eq!((output.captured_run().all("log").len(), output.stderr.as_str()), (201, ""));
}

#[test]
fn a_broken_file_is_named_and_matters_only_if_it_is_needed() -> anyhow::Result<()> {
    let project = Project::with_team(PROBE_TEAM);
    project.install(probe());
    project.write("plugins/half.wasm", &fs::read(probe())?[..5000]);
    project.write("plugins/core.wasm", b"\0asm\x01\0\0\0");
    project.write("plugins/page.wasm", "<html>");
    for (name, text) in [
        (
            "newer",
            r#"(component (import "folkmoot:plugin/log@1.7.0" (instance (export "trace" (func)))))"#,
        ),
        (
            "second",
            r#"(component (instance $i) (export "folkmoot:plugin/tools@2.0.0" (instance $i)))"#,
        ),
        ("needy", r#"(component (import "acme:db/query" (instance (export "run" (func)))))"#),
        ("empty", "(component)"),
    ] {
        project.write(&format!("plugins/{name}.wasm"), wat::parse_str(text)?);
    }
    project.write("plugins/._probe.wasm", "litter");
    let output = project.cli(&["check", "."]);
    assert_eq!((output.code, output.stderr.lines().count()), (Some(0), 7), "{output:?}");
    assert_has(&output.stderr, "half.wasm: it is truncated");
    for reason in [
        "core.wasm: it is a core module",
        "page.wasm: it is not WebAssembly",
        "newer.wasm: it was built for the newer WIT folkmoot:plugin@1.7.0",
        "second.wasm: it was built for the newer WIT folkmoot:plugin@2.0.0",
        "needy.wasm: it has an import that this host does not provide: component imports instance `acme:db/query`",
        "empty.wasm: it has no tools",
    ] {
        assert_has(&output.stderr, reason);
    }

    project.write("team.toml", PROBE_TEAM.replace("'probe'", "'half'"));
    assert_eq!(project.cli(&["check", "."]).code, Some(2));
    Ok(())
}

#[test]
fn one_tool_never_shadows_another() -> anyhow::Result<()> {
    let project = Project::with_team(PROBE_TEAM);
    project.install(probe());
    project.write("plugins/twin.wasm", fs::read(probe())?);
    assert_has(
        project.cli(&["check", "."]).stderr,
        "team.toml:6:10: several tools are called `add`\n  hint: write one of `probe/add`, `twin/add`",
    );
    assert_has(project.cli(&["tools", "list"]).stdout, "twin_add(a, b)  Adds two numbers.");
    project.write("team.toml", PROBE_TEAM.replace("'add'", "'probe/add', 'twin/*'"));
    assert_has(
        project.cli(&["check", "."]).stdout,
        "p (probe_add, twin_add, twin_obey, twin_whoami)",
    );
    Ok(())
}

#[derive(Debug, PartialEq)]
struct CachedFile {
    path: PathBuf,
    length: u64,
    modified: SystemTime,
}

#[test]
fn a_plugin_is_compiled_once_and_again_if_the_cache_is_damaged() -> anyhow::Result<()> {
    let project = Project::with_team("[[agents]]\nname = 'ann'\nplugin = 'probe'");
    project.install(probe());
    let check = || -> anyhow::Result<_> {
        assert_succeeds(
            project.command(&["check", "."]).env("FOLKMOOT_CACHE", project.path("cache")),
        );
        let only = |folder| {
            let paths = fs::read_dir(folder)?.filter_map(|entry| Some(entry.ok()?.path()));
            std::io::Result::Ok(paths.min().expect("an entry"))
        };
        let file = only(only(project.path("cache/compiled"))?)?;
        let metadata = file.metadata()?;
        Ok(CachedFile { modified: metadata.modified()?, length: metadata.len(), path: file })
    };
    let first = check()?;
    assert_eq!(check()?, first);
    fs::File::options().write(true).open(&first.path)?.set_len(first.length / 2)?;
    assert_eq!(check()?.length, first.length);
    Ok(())
}

#[test]
fn inspect_shows_roles_tools_and_the_grants_that_a_plugin_can_use() {
    let probe = repository().join("tests/fixtures/wit-1.0.0/probe.wasm");
    let shown = Project::new().cli(&["plugin", "inspect", &probe.to_string_lossy()]).stdout;
    assert_has(&shown, "roles:\n  tools\n  selector\n  agent\n  hook\ntools:\n");
    assert_has(&shown, "grants:\n  http\n");
    assert_has(&shown, "  wasi:http/outgoing-handler@0.2");
}

/// The file is never rebuilt: it stands for the plugins that users have compiled.
#[test]
fn a_plugin_of_wit_1_0_0_still_plays_every_role() {
    let project = Project::with_team(
        "pattern = 'selector'
         max_turns = 2
         hooks = ['probe']
         selector.plugin = 'probe'
         models.default = { provider = 'scripted', script = 'script.toml' }
         plugins.probe.settings = { a = 1 }
         agents = [{ name = 'one', plugin = 'probe', instructions = 'ask', tools = ['add'] },
                   { name = 'two', plugin = 'probe', instructions = 'settings' }]",
    );
    project.write("script.toml", "replies = [{ agent = 'one', text = 'five' }]");
    project.install(&repository().join("tests/fixtures/wit-1.0.0/probe.wasm"));
    let captured = project.cli(&["run", ".", "answer", "--json"]).captured_run();
    assert_eq!((captured.results(), captured.said()), (vec!["42"], vec!["FIVE", r#"{"a":1}"#]));
    assert_eq!(captured.all("speaker_selected")[1]["reason"], "#1 of two");
    assert_eq!(project.call("add", serde_json::json!({ "a": 2, "b": 3 })), Ok("5".into()));
}

#[tokio::test]
async fn a_selector_that_was_built_before_it_could_ask_a_model_needs_none() -> anyhow::Result<()> {
    let path = repository().join("tests/fixtures/wit-1.0.0/probe.wasm");
    let plugin = host().plugin(path, Default::default()).await?;
    assert!(plugin.selector().is_some() && !plugin.selector_can_ask_model());
    Ok(())
}

#[tokio::test]
async fn a_file_that_is_cut_anywhere_is_called_truncated() -> anyhow::Result<()> {
    let project = Project::new();
    let whole = fs::read(plain())?;
    let host = host();
    for length in (0..8).chain((9..whole.len()).step_by(whole.len() / 23)) {
        project.write("cut.wasm", &whole[..length]);
        let error = host
            .plugin(project.path("cut.wasm"), Default::default())
            .await
            .err()
            .map(|error| error.to_string());
        assert_has(error.unwrap_or_default(), "it is truncated");
    }
    Ok(())
}
