//! What a script can do, and what it cannot.

mod disk;
mod formats;
mod http;
mod install;
mod javascript;
mod libraries;
mod notebook;
mod preloading;
mod protection;
mod shell;
mod variables;

use std::{num::NonZeroUsize, time::Duration};

use folkmoot_host::{
    Execution, ExecutionRequest, Executor as _, ModelReply, RunCode, RunOptions, Sandbox,
    SandboxOptions, code::Limit,
};
use serde_json::json;

use crate::support::*;

fn defaults() -> SandboxOptions {
    SandboxOptions::default()
}

async fn run_in(sandbox: &Sandbox, project: &Project, code: &str) -> Execution {
    sandbox.execute(ExecutionRequest::new(code, project.path("work"))).await.expect("it can be run")
}

async fn run(options: SandboxOptions, code: &str) -> Execution {
    run_in(&sandbox(options).await, &Project::new(), code).await
}

fn block(code: &str) -> ModelReply {
    call("run_code", json!({ "code": code }))
}

/// Has one agent run each block in turn, in the folder `work`.
async fn run_blocks(options: SandboxOptions, project: &Project, blocks: &[&str]) -> CapturedRun {
    let replies = blocks.iter().copied().map(block).chain([ModelReply::new("Done.")]);
    let ann = scripted("ann", replies)
        .with_tool(RunCode::new(sandbox(options).await))
        .max_tool_rounds(50);
    let team = team([ann]).max_turns(1).build().expect("the team is valid");
    run_on(&host(), &team, RunOptions::new("Begin.").workspace(project.path("work"))).await
}

#[tokio::test]
#[ignore = "downloads Python"]
async fn it_behaves_like_a_script() {
    let sandbox = sandbox(defaults()).await;
    let project = Project::new();
    project.write("work/statistics.py", "MINE = True");
    for (code, status, stdout) in [
        ("if __name__ == '__main__': print(__file__, '你好', end='')", 0, "script.py 你好"),
        ("1 + 1", 0, ""),
        ("import statistics; print(statistics.MINE)", 0, "True\n"),
        ("exit(200)", 200, ""),
        ("import sys; sys.exit('no')", 1, ""),
        ("import atexit; atexit.register(print, 'bye')", 0, "bye\n"),
        (
            "import pickle\nclass A: pass\nprint(type(pickle.loads(pickle.dumps(A()))))",
            0,
            "<class '__main__.A'>\n",
        ),
        (
            "import pandas; print(pandas.Timestamp('2020-07-01', tz='Europe/Oslo').utcoffset())",
            0,
            "2:00:00\n",
        ),
        (
            "import asyncio as a\nasync def m(): return await a.gather(a.sleep(.01, 1), a.sleep(0, 2))\nprint(a.run(m()))",
            0,
            "[1, 2]\n",
        ),
        (
            "import sklearn.ensemble as e; print(e.BaggingRegressor(n_jobs=-1).fit([[1]], [2]).predict([[1]]))",
            0,
            "[2.]\n",
        ),
        (
            "import pandas as p; print(p.Series(['3000000000']).astype(int)[0], p.DataFrame({'a': [1.0]}).astype({'a': int}).a.dtype)",
            0,
            "3000000000 int64\n",
        ),
        ("import os; os.abort()", 134, ""),
    ] {
        let execution = run_in(&sandbox, &project, code).await;
        assert_eq!(
            (execution.exit_code, execution.stdout.as_str()),
            (status, stdout),
            "{code}: {execution:?}"
        );
    }
    let traceback = run_in(&sandbox, &project, "x = 1\nraise KeyError(x)").await.stderr;
    let expected = "Traceback (most recent call last):\n  File \"script.py\", line 2, in <module>\n    raise KeyError(x)\nKeyError: 1\n";
    assert_eq!(traceback, expected);
}

#[tokio::test]
#[ignore = "downloads Python"]
async fn files_outlive_a_script_and_nothing_else_does() {
    let sandbox = sandbox(defaults()).await;
    let project = Project::new();
    project.write("work/same.txt", "a");
    project.write("work/changed.txt", "a");
    let draw = "import random, numpy, tempfile; print(random.random(), numpy.random.rand(), tempfile.mkstemp()[1])";
    let write = "x = 1; import os; os.mkdir('图'); unclosed = open('图/new', 'w'); unclosed.write('b'); open('changed.txt', 'a').write('b')";
    let first = run_in(&sandbox, &project, &format!("{draw}\n{write}")).await;
    assert_eq!(first.files, ["changed.txt", "图/new"]);

    let look = "import os; assert (os.listdir('/tmp'), open('图/new').read(), 'x' in dir()) == ([], 'b', False)";
    let second = run_in(&sandbox, &project, &format!("{look}\n{draw}")).await;
    assert_eq!((second.stderr.as_str(), second.files.len()), ("", 0));
    assert!(first.stdout.split(' ').zip(second.stdout.split(' ')).all(|(a, b)| a != b));
}

#[tokio::test]
#[ignore = "downloads Python"]
async fn the_default_limits_fit_100_000_rows_and_a_chart() {
    let code = "import pandas as pd
pd.DataFrame({'key': [i % 4 for i in range(100_000)], 'value': 1}).to_csv('rows.csv')
totals = pd.read_csv('rows.csv').groupby('key').value.sum()
totals.plot.pie().figure.savefig('chart.png'); print(totals[0])";
    let execution = run(defaults(), code).await;
    assert_eq!((execution.stdout.as_str(), execution.stderr.as_str()), ("25000\n", ""));
    assert_eq!(execution.files, ["chart.png", "rows.csv"]);
}

#[tokio::test]
#[ignore = "downloads Python"]
async fn each_limit_is_named_and_the_output_so_far_is_kept() {
    let short_timeout = || defaults().timeout(Duration::from_secs(2));
    let small_disk = || defaults().disk(1 << 20).max_files(20);
    for (options, code, limit) in [
        (defaults().fuel(1_000_000_000), "while True: pass", Limit::Fuel),
        (
            short_timeout(),
            "while True:\n  try:\n    while True: pass\n  except BaseException: pass",
            Limit::Time,
        ),
        (short_timeout(), "import time; time.sleep(600)", Limit::Time),
        // The host does nearly all of this work, so it takes little fuel.
        (short_timeout(), "import os\nwhile True: os.urandom(1 << 24)", Limit::Time),
        (
            defaults().memory(200 << 20),
            "x = [bytearray(1 << 24) for _ in range(100)]",
            Limit::Memory,
        ),
        (small_disk(), "open('big', 'wb').write(bytes(2 << 20))", Limit::Disk),
        (
            small_disk(),
            "for name in ('a', '/tmp/b'): open(name, 'ab').write(bytes(600_000))",
            Limit::Disk,
        ),
        (small_disk(), "open('sparse', 'wb').truncate(1 << 40)", Limit::Disk),
        (small_disk(), "f = open('sparse', 'wb', 0); f.seek(1 << 40); f.write(b'x')", Limit::Disk),
        (
            small_disk(),
            "import os; os.pwrite(os.open('sparse', os.O_CREAT | os.O_WRONLY), b'x', 1 << 40)",
            Limit::Disk,
        ),
        (
            small_disk(),
            "import os\nkept = []\nwhile True: kept += [open('a', 'wb', 0)]; os.remove('a'); kept[-1].write(bytes(600_000))",
            Limit::Disk,
        ),
        (small_disk(), "for i in range(99): open(str(i), 'w')", Limit::Disk),
        (small_disk(), "import os; os.makedirs('a/' * 99)", Limit::Disk),
    ] {
        let execution = run(options, &format!("print('so far', end='')\n{code}")).await;
        assert_eq!(
            (execution.limit, execution.stdout.as_str()),
            (Some(limit), "so far"),
            "{code}: {execution:?}"
        );
        assert_has(
            &execution.stderr,
            &format!("[Stopped at the {} limit", format!("{limit:?}").to_lowercase()),
        );
        assert_ne!(execution.exit_code, 0);
    }
}

#[tokio::test]
#[ignore = "downloads Python"]
async fn the_disk_limit_counts_what_is_there_and_not_what_was() {
    let sandbox = sandbox(defaults().disk(1 << 20).max_files(5)).await;
    let project = Project::new();
    let churn =
        "import os\nfor i in range(20): open('a', 'wb').write(bytes(900_000)); os.remove('a')
open('a', 'wb').write(bytes(900_000)); open('a', 'r+b').write(bytes(900_000))";
    assert_eq!(run_in(&sandbox, &project, churn).await.exit_code, 0);
    assert_eq!(
        run_in(&sandbox, &project, "open('b', 'wb').write(bytes(900_000))").await.limit,
        Some(Limit::Disk)
    );
}

#[tokio::test]
#[ignore = "downloads Python"]
async fn long_output_loses_its_middle_and_no_character_is_broken() {
    let execution = run(defaults().output(10), "print('é' * 100_000, 'end')").await;
    assert_eq!(
        (execution.stdout.as_str(), execution.truncated),
        ("éé\n[… 199995 bytes of output left out …]\n end\n", true)
    );
}

#[tokio::test]
#[ignore = "downloads Python"]
async fn a_scripts_clock_starts_when_it_does_and_not_while_it_waits_for_a_slot() {
    let options = defaults().max_parallel(NonZeroUsize::MIN).timeout(Duration::from_secs(2));
    let sandbox = sandbox(options).await;
    let project = Project::new();
    let alone = "import os, time; open('lock', 'x'); time.sleep(0.6); os.remove('lock')";
    for execution in
        futures_util::future::join_all([alone; 5].map(|code| run_in(&sandbox, &project, code)))
            .await
    {
        assert_eq!(execution.stderr, "");
    }
}

#[tokio::test]
#[ignore = "downloads Python"]
async fn cancelling_frees_the_slot_of_a_script_that_has_no_other_bound() {
    let options = defaults().max_parallel(NonZeroUsize::MIN).timeout(Duration::MAX).fuel(u64::MAX);
    let sandbox = sandbox(options).await;
    let project = Project::new();
    for (flag, forever) in [("spin", "while True: pass"), ("sleep", "import time; time.sleep(9e6)")]
    {
        let code = format!("open('{flag}', 'w')\n{forever}");
        let started = async {
            while !project.path("work").join(flag).exists() {
                tokio::time::sleep(Duration::from_millis(5)).await;
            }
        };
        tokio::select! {
            ended = run_in(&sandbox, &project, &code) => panic!("{ended:?}"),
            () = started => {}
        }
    }
    assert_eq!(run_in(&sandbox, &project, "print(1)").await.stdout, "1\n");
}

#[cfg(unix)]
#[tokio::test]
#[ignore = "downloads Python"]
async fn only_the_workspace_is_writable_and_no_link_leads_out() -> anyhow::Result<()> {
    let project = Project::new();
    for file in ["secret", "data/input", "work/mine"] {
        project.write(file, file);
    }
    std::os::unix::fs::symlink("../secret", project.path("work/relative"))?;
    std::os::unix::fs::symlink(project.path("secret"), project.path("data/absolute"))?;
    let sandbox =
        sandbox(defaults().mount("/data", project.path("data"))?.env("GIVEN", "yes")).await;
    let code = "import os; print(open('/data/input').read(), dict(os.environ))";
    assert_eq!(
        run_in(&sandbox, &project, code).await.stdout,
        "data/input {'HOME': '/tmp', 'GIVEN': 'yes'}\n"
    );

    for attempt in [
        "open('../secret')",
        "open('relative')",
        "open('relative', 'w')",
        "open('/data/absolute')",
        &format!("open({:?})", project.path("secret")),
        "open('/data/input', 'a')",
        "os.remove('/data/input')",
        "os.rename('/data/input', 'stolen')",
        "os.link('/data/input', 'alias')",
        "os.symlink('../secret', 'trap')",
        "open('/packages/a.py', 'w')",
        "open('/usr/local/lib/python315.zip', 'r+b')",
        "open('/usr/local/lib/site-packages/requests/api.py', 'a')",
    ] {
        let code = format!("import os\ntry: {attempt}\nexcept OSError: print('denied')");
        let execution = run_in(&sandbox, &project, &code).await;
        assert_eq!(execution.stdout, "denied\n", "{attempt}: {execution:?}");
    }
    assert_eq!(std::fs::read(project.path("secret"))?, b"secret");
    Ok(())
}

#[tokio::test]
#[ignore = "downloads Python"]
async fn what_cannot_run_says_what_to_do_instead() {
    let sandbox = sandbox(defaults()).await;
    let project = Project::new();
    for (code, advice) in [
        ("!pip install rich", "subprocess.run runs a shell's command"),
        ("import rich", "These are installed: aiohappyeyeballs"),
        ("```python\nprint(1)\n```", "no Markdown fence"),
        ("import subprocess; subprocess.run(['git'])", "no such program: 'git'"),
        ("import os; os.fork()", "Use subprocess.run"),
        ("from concurrent.futures import *; ProcessPoolExecutor()", "Use a plain loop"),
        ("from multiprocessing.pool import ThreadPool; ThreadPool()", "a ThreadPoolExecutor"),
        ("import socket; socket.socket()", "Use requests or httpx"),
        ("import streamlit", "Write the app to a file"),
        ("kept = [open('/tmp/a', 'w') for _ in range(999)]", "too many files open"),
        ("import ssl; ssl.SSLContext().wrap_socket(None)", "the host does TLS"),
        (
            "import functools, sys; sys.setrecursionlimit(10**6)\nf = functools.cache(lambda n: f(n + 1))\nf(0)",
            "Use a loop",
        ),
        ("import torch", "the team file's `packages`"),
        ("import asyncio; asyncio.run(asyncio.Event().wait())", "nothing can wake"),
    ] {
        assert_has(run_in(&sandbox, &project, code).await.stderr, advice);
    }
}

#[tokio::test]
#[ignore = "downloads Python"]
async fn files_and_folders_behave_as_they_do_natively() -> anyhow::Result<()> {
    let project = Project::new();
    for number in 0..1500 {
        project.write(&format!("work/many/{number:0200}"), "");
    }
    project.write("work/real/deep/a", "there");
    std::os::unix::fs::symlink("real/deep", project.path("work/link"))?;
    let code = "import os, shutil, sqlite3
assert sorted(map(int, os.listdir('many'))) == list(range(1500))
assert all(entry.inode() == os.lstat(entry).st_ino for entry in os.scandir())
for entry in os.scandir('many'): os.remove(entry)
os.rmdir('many/')
assert open('link/a').read() == open('link/../deep/a').read() == 'there'
with open('f', 'w+') as f: f.write('abcdef'); f.seek(2); f.write('X'); f.truncate(5)
with open('f', 'a') as f: f.write('!'); f.flush(); assert f.tell() == 6
with open('/tmp/g', 'w') as g: os.replace('/tmp/g', 'real/g'); g.write('late')
shutil.copytree('real', 'copy'); os.rename('copy', 'moved'); os.utime('f', (1, 2))
db = sqlite3.connect('a.db'); db.execute('create table t (a)'); db.commit()
print(open('f').read(), open('moved/g').read(), os.path.getmtime('f'))
shutil.rmtree('moved')
for attempt in ('open(\"f/\")', 'open(\"no/../f\")', 'open(\"f\", \"x\")', 'os.mkdir(\"real\")', 'os.write(os.open(\"f\", os.O_RDONLY), b\"a\")'):
    try: eval(attempt)
    except OSError as error: print(type(error).__name__)";
    let execution = run_in(&sandbox(defaults()).await, &project, code).await;
    assert_eq!(execution.stderr, "");
    assert_eq!(
        execution.stdout,
        "abXde! late 2.0\nNotADirectoryError\nFileNotFoundError\nFileExistsError\nFileExistsError\nOSError\n"
    );
    assert_eq!(execution.files, ["a.db", "f", "real/g"]);
    Ok(())
}
