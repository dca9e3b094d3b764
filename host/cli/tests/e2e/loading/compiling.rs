//! A plugin that is slow to compile.

use std::{fs, path::Path, time::Duration};

use folkmoot_host::{Host, PluginOptions};

use crate::support::*;

/// Makes a project whose plugin would keep the compiler busy for far longer than these tests wait.
fn slow_project(table: &str) -> anyhow::Result<Project> {
    let project =
        Project::with_team(&format!("agents = [{{ name = 'p', plugin = 'slow' }}]\n{table}"));
    let text = format!("(component (core module (func {})))", "(loop)".repeat(200_000));
    project.write("plugins/slow.wasm", wat::parse_str(text)?);
    Ok(project)
}

/// Returns the id of a thread's child process, given the thread's folder under `/proc`.
fn child_of(thread: &Path) -> Option<String> {
    let children = fs::read_to_string(thread.join("children")).ok()?;
    children.split_whitespace().next().map(Into::into)
}

/// A process that has ended, but has not been waited for, has an empty command line.
fn is_running(process: &str) -> bool {
    fs::read(format!("/proc/{process}/cmdline")).is_ok_and(|line| !line.is_empty())
}

#[test]
fn the_time_limit_is_named() -> anyhow::Result<()> {
    let project = slow_project("plugins.slow.compile_timeout = '200ms'")?;
    let output = project.cli(&["check", "."]);
    output.assert_fails(2, "it was not compiled within the limit of 200ms (`compile_timeout`");
    Ok(())
}

#[tokio::test]
async fn an_embedder_that_gives_up_leaves_no_compiler_running() -> anyhow::Result<()> {
    let project = slow_project("")?;
    let host = Host::builder().store_in_memory().cache(project.path("cache")).build()?;
    let compiler = async {
        loop {
            tokio::time::sleep(Duration::from_millis(200)).await;
            if let Some(child) = child_of(Path::new("/proc/thread-self")) {
                return child;
            }
        }
    };
    let loading = host.plugin(project.path("plugins/slow.wasm"), PluginOptions::default());
    let compiler = tokio::select! {
        loaded = loading => panic!("it ended: {:?}", loaded.err()),
        compiler = compiler => compiler,
    };
    assert!(wait_until(|| !is_running(&compiler)));
    Ok(())
}

#[test]
fn the_compiler_ends_when_its_host_is_killed() -> anyhow::Result<()> {
    let project = slow_project("")?;
    let mut host =
        project.command(&["check", "."]).env("FOLKMOOT_CACHE", project.path("cache")).spawn()?;
    let thread = Path::new("/proc").join(format!("{0}/task/{0}", host.id()));
    // It has more than one thread once it is compiling.
    let is_compiling = |child: &String| {
        fs::read_dir(format!("/proc/{child}/task")).is_ok_and(|threads| threads.count() > 1)
    };
    let has_begun = wait_until(|| child_of(&thread).as_ref().is_some_and(is_compiling));
    let compiler = child_of(&thread).unwrap_or_default();
    host.kill()?;
    host.wait()?;
    assert!(has_begun && wait_until(|| !is_running(&compiler)));
    Ok(())
}

#[test]
fn a_cache_that_cannot_be_written_costs_only_time() {
    let mut project = Project::with_team("agents = [{ name = 'p', kind = 'human' }]");
    project.write("plugins/empty.wasm", wat::parse_str("(component)").expect("a component"));
    project.write("file", "");
    project.variables.push(("FOLKMOOT_CACHE", project.path("file/cache").display().to_string()));
    assert_has(project.cli(&["plugin", "inspect", "plugins/empty.wasm"]).stderr, "it has no tools");
}
