//! Variables that last from one block to the next.

use std::{
    fs,
    path::{Path, PathBuf},
    time::Duration,
};

use folkmoot_host::{
    Host, Member, ModelReply, RunCode, RunOptions, SandboxOptions, Team, store::DeleteRuns,
};
use serde_json::json;

use super::{block, defaults, run_blocks};
use crate::support::*;

const ROLLED_BACK: &str = "[Variables are as they were before this script. Files are not.]";

async fn coder(name: &str, options: SandboxOptions, replies: Vec<ModelReply>) -> Member {
    let replies = replies.into_iter().chain([ModelReply::new("Done.")]);
    scripted(name, replies).with_tool(RunCode::new(sandbox(options).await))
}

/// Runs one block as the next run of a session.
async fn in_session(
    host: &Host,
    options: SandboxOptions,
    code: &str,
) -> anyhow::Result<CapturedRun> {
    let session = RunOptions::new("Begin.").session("talk");
    // A scripted model goes on where the session has left it, so each of its turns is the same.
    let replies = (0..10).flat_map(|_| [block(code), ModelReply::new("Done.")]).collect();
    let team: Team = team([coder("ann", options, replies).await]).max_turns(1).build()?;
    Ok(run_on(host, &team, session).await)
}

fn private_folder(run: &CapturedRun) -> PathBuf {
    build_folder().join("workspaces").join(run.run()).join(".folkmoot")
}

fn manifest(private_folder: &Path) -> anyhow::Result<PathBuf> {
    let speaker = fs::read_dir(private_folder.join("variables"))?.next();
    Ok(speaker.ok_or(anyhow::anyhow!("nothing was saved"))??.path().join("manifest.json"))
}

#[tokio::test]
#[ignore = "downloads Python"]
async fn every_kind_of_value_lasts_even_through_a_block_that_fails() {
    let blocks = [
        "import random, sqlite3, time
squares = (n * n for n in range(9)); next(squares)
db = sqlite3.connect(':memory:'); db.execute('create table t as select 7')
random.seed(1); time.sleep(0.05); started = time.perf_counter()
def divide(): return 1 / 0",
        "half = 21\ndivide()",
        "exit(3)",
        "next(squares), db.execute('select * from t').fetchone(), half * 2, random.randrange(1000), time.perf_counter() > started",
    ];
    let captured = run_blocks(defaults(), &Project::new(), &blocks).await;
    let results = captured.results();
    assert_has(results[1], "File \"script-2.py\", line 2, in <module>\n    divide()");
    assert_has(results[1], "File \"script.py\", line 5, in divide\n    def divide(): return 1 / 0");
    assert_eq!(results[2..], ["[Exit code 3.]", "(1, (7,), 42, 137, True)"]);
}

#[tokio::test]
#[ignore = "downloads Python"]
async fn a_block_that_is_stopped_or_too_large_rolls_back() {
    let options =
        defaults().timeout(Duration::from_secs(5)).memory(300 << 20).variables_size(20 << 20);
    let blocks = [
        "x = 1",
        "x = 2\nwhile True: pass",
        "x = 3; bytearray(500 << 20)",
        "x = 4; import os; os.abort()",
        "x = 5; big = b'x' * (30 << 20)",
        "x",
    ];
    let captured = run_blocks(options, &Project::new(), &blocks).await;
    let results = captured.results();
    for stopped in &results[1..4] {
        assert_has(stopped, ROLLED_BACK);
    }
    assert_has(results[4], "and the limit is 20.0 MiB (`variables_size`)");
    assert_eq!(results[5], "1");
}

#[tokio::test]
#[ignore = "downloads Python"]
async fn open_files_are_reopened_or_raise_and_never_reach_another_file() -> anyhow::Result<()> {
    let project = Project::new();
    project.write("work/in.txt", "abcdef");
    let blocks = [
        "import os, sqlite3
unused = open('in.txt'); reader = open('in.txt', 'rb', buffering=0); reader.read(2)
writer = open('out.txt', 'w'); writer.write('one ')
log = open('log.txt', 'a'); log.write('1')
temporary = open('/tmp/t', 'wb', buffering=0)
deleted = open('gone', 'wb', buffering=0); os.remove('gone'); open('gone', 'w').close()
db = sqlite3.connect('a.db'); db.execute('create table t as select 7'); unused.close()",
        "writer.write('lost '); writer.flush(); os._exit(1)",
        "other = open('other.txt', 'w'); writer.write('two'); log.write('2')
for lost in (temporary, deleted):
    try: lost.write(b'WRONG')
    except OSError: print('raised')
db.execute('insert into t values (8)'); db.commit()
print(reader.read(), db.execute('select * from t').fetchall())",
    ];
    let captured = run_blocks(defaults(), &project, &blocks).await;
    assert_has(captured.results()[2], "raised\nraised\nb'cdef' [(7,), (8,)]");
    for (file, text) in
        [("out.txt", "one lost two"), ("log.txt", "12"), ("other.txt", ""), ("gone", "")]
    {
        assert_eq!(fs::read_to_string(project.path("work").join(file))?, text);
    }
    assert!(!project.path("work/.folkmoot").exists());
    Ok(())
}

#[tokio::test]
#[ignore = "downloads Python"]
async fn a_block_does_not_draw_on_an_earlier_blocks_chart() {
    let blocks = [
        "import matplotlib.pyplot as plt; plt.plot([1]); plt.title('A'); plt.savefig('a.png')",
        "plt.plot([2]); plt.title('Zq'); plt.savefig('b.png'); len(plt.gca().lines)",
    ];
    let captured = run_blocks(defaults(), &Project::new(), &blocks).await;
    assert_eq!(captured.results()[1], "1\n[Files written: b.png]");
}

#[tokio::test]
#[ignore = "downloads Python"]
async fn the_workspaces_modules_last_until_one_of_them_is_edited() {
    let project = Project::new();
    project.write("work/src/top.py", "from helper import N");
    let blocks = [
        "import sys; sys.path.insert(0, '/work/src'); open('helper.py', 'w').write('N = 1'); import helper, top; top.mark = 5",
        "import top; top.mark",
        "open('helper.py', 'w').write('N = 22')",
        "import importlib; importlib.reload(helper); import top; helper.N, top.N",
    ];
    let captured = run_blocks(defaults(), &project, &blocks).await;
    assert_eq!(captured.results()[1], "5");
    assert_eq!(captured.results()[3], "(22, 22)");
}

#[tokio::test]
#[ignore = "downloads Python"]
async fn each_speaker_has_its_own_and_the_blocks_of_one_reply_run_in_order() {
    let both = block("import time; time.sleep(0.2); mine = 1")
        .call("run_code", json!({ "code": "mine + 1" }));
    let look =
        "import os\ntry: os.listdir('.FOLKMOOT' if os.path.isdir('.FOLKMOOT') else '.folkmoot')
except PermissionError: print(os.listdir(), 'mine' in globals())";
    let members = [
        coder("ann", defaults(), vec![both]).await,
        coder("bob", defaults(), vec![block(look)]).await,
        coder("eve", defaults().keep_variables(false), vec![block("x = 1"), block("x")]).await,
    ];
    let captured = run_team(team(members).max_turns(3)).await;
    let results = captured.results();
    assert_eq!(results[1], "2");
    assert_has(results[2], "[] False");
    assert_has(results[4], "NameError");
}

#[tokio::test]
#[ignore = "downloads Python"]
async fn they_last_through_a_session_and_are_deleted_with_any_of_its_runs() -> anyhow::Result<()> {
    let host = host();
    let count = "runs = globals().get('runs', 0) + 1; runs";
    let first = in_session(&host, defaults(), count).await?;
    let second = in_session(&host, defaults(), count).await?;
    assert_eq!(second.results(), ["2"]);

    let folder = private_folder(&first);
    let saved = manifest(&folder)?;
    let in_workspace = saved.strip_prefix(build_folder().join("workspaces").join(first.run()))?;
    let recording = host.recording(first.run()).await?;
    assert!(host.open_file(&recording, &in_workspace.to_string_lossy()).await?.is_none());

    host.delete_runs(DeleteRuns::Run(second.run().into())).await?;
    assert!(!folder.exists());
    Ok(())
}

#[tokio::test]
#[ignore = "downloads Python"]
async fn variables_that_no_longer_fit_cost_only_themselves_and_the_model_is_told()
-> anyhow::Result<()> {
    let host = host();
    let code = "print('big' in globals()); big = b'x' * (1 << 20)";
    let first = in_session(&host, defaults(), "big = b'x' * (100 << 20)").await?;
    let saved = manifest(&private_folder(&first))?;
    let assert_lost = |run: CapturedRun, reason: &str| {
        let expected = format!("False\n[Earlier scripts' variables are gone, because {reason}.]");
        assert_eq!(run.results(), [expected]);
    };
    let small = in_session(&host, defaults().memory(200 << 20), code).await?;
    assert_lost(small, "they do not fit in the memory limit");

    fs::write(&saved, fs::read_to_string(&saved)?.replace(r#""image":""#, r#""image":"0"#))?;
    assert_lost(
        in_session(&host, defaults(), code).await?,
        "the sandbox has been upgraded or changed",
    );
    let project = Project::new();
    let with_mount = defaults().mount("/data", project.path(""))?;
    assert_lost(
        in_session(&host, with_mount, code).await?,
        "the sandbox has been upgraded or changed",
    );
    fs::write(&saved, "{")?;
    assert_lost(in_session(&host, defaults(), code).await?, "they cannot be read");
    assert_eq!(in_session(&host, defaults(), code).await?.results(), ["True"]);
    Ok(())
}
