//! The disk limit across several guests, and files that could block a guest.

use std::process::Command;

use futures_util::future::join_all;
use serde_json::json;

use super::*;

fn with_mount(limits: &str) -> Project {
    let table = format!("writable_mounts = {{ '/out' = 'work' }}\n{limits}");
    let project = Project::with_team(&format!("[plugins.probe]\n{table}"));
    project.install(probe());
    project.write("work/first", "");
    project
}

/// Has the test plugin carry out a command, such as `read PATH`.
fn run_probe(project: &Project, command: &str) -> Result<String, String> {
    project.call("obey", json!({ "order": command }))
}

#[tokio::test]
#[ignore = "downloads Python"]
async fn scripts_that_run_in_parallel_share_the_limit() {
    // A team and its inner team have separate sandboxes, so this uses two.
    let sandboxes =
        [sandbox(defaults().disk(1 << 20)).await, sandbox(defaults().disk(1 << 20)).await];
    for folder in [".", "/tmp"] {
        let project = Project::new();
        let scripts = [0, 1, 2, 3].map(|number| {
            format!(
                "import glob, time
open('ready{number}', 'w').write('a')
while len(glob.glob('ready?')) < 4: time.sleep(0.01)
open('{folder}/big{number}', 'wb').write(bytes(400_000))
while not glob.glob('stop'): time.sleep(0.01)"
            )
        });
        let ended = std::cell::Cell::new(0);
        let runs = scripts.iter().zip(sandboxes.iter().cycle()).map(async |(code, sandbox)| {
            let limit = run_in(sandbox, &project, code).await.limit;
            // The scripts that fitted keep their `/tmp` until the others have been stopped.
            ended.set(ended.get() + 1);
            if ended.get() == 2 {
                project.write("work/stop", "");
            }
            limit
        });
        let limits = join_all(runs).await;
        let count = |wanted| limits.iter().filter(|limit| **limit == wanted).count();
        assert_eq!((count(None), count(Some(Limit::Disk))), (2, 2), "{folder}: {limits:?}");
    }
}

#[test]
fn a_components_writable_mounts_have_a_limit_over_all_its_calls() -> anyhow::Result<()> {
    let project = with_mount("disk = '1MiB'\nmax_files = 5");
    assert_eq!(run_probe(&project, "append /out/a"), Ok("done".into()));
    assert_eq!(project.path("work/a").metadata()?.len(), 600_000);
    for command in ["append /out/a", "extend /out/b", "mkdir /out/1/2/3/4/5"] {
        assert_has(
            run_probe(&project, command).expect_err(command),
            "disk limit of 1.0 MiB and 5 files",
        );
    }
    assert!(project.path("work/a").metadata()?.len() <= 1 << 20);
    assert!(project.path("work/1/2").exists() && !project.path("work/1/2/3").exists());
    Ok(())
}

#[tokio::test]
#[ignore = "downloads Python"]
async fn a_py_files_writable_mounts_have_a_limit_over_all_its_calls() {
    sandbox(defaults()).await;
    let project =
        Project::with_team("[plugins.fill]\nwritable_mounts = { '/out' = 'out' }\ndisk = '1MiB'");
    project.write("out/a", "");
    project
        .write("plugins/fill.py", "def fill() -> None: open('/out/a', 'ab').write(bytes(600_000))");
    assert!(project.call("fill", json!({})).is_ok());
    assert_has(project.call("fill", json!({})).expect_err("it is full"), "disk limit");
}

#[tokio::test]
#[ignore = "downloads Python"]
async fn a_named_pipe_is_refused_and_blocks_no_script_or_plugin() {
    let project = with_mount("");
    assert_succeeds(Command::new("mkfifo").arg(project.path("work/pipe.toml")));
    let sandbox = sandbox(defaults()).await;
    for attempt in
        ["open('pipe.toml')", "open('pipe.toml', 'w')", "import os; os.utime('pipe.toml')"]
    {
        assert_has(run_in(&sandbox, &project, attempt).await.stderr, "it is a pipe");
    }
    for command in ["read /out/pipe.toml", "write /out/pipe.toml"] {
        assert_has(run_probe(&project, command).expect_err(command), "it is a pipe");
    }
}
