//! The shell, and the processes that a script starts.

use std::{process::Command, time::Duration};

use axum::{
    Router,
    http::{HeaderMap, Method, StatusCode, Uri},
    routing::any,
};
use folkmoot_host::{Execution, ExecutionRequest, Executor as _, SandboxOptions, code::Limit};

use super::{defaults, run};
use crate::support::*;

async fn run_shell(options: SandboxOptions, script: &str) -> Execution {
    let project = Project::new();
    let request = ExecutionRequest::shell(script, project.path("work"));
    sandbox(options).await.execute(request).await.expect("it can be run")
}

/// One script a line.
const EVERYDAY: &str = r#"printf 'a,1\nb,2\n' > x.csv; cut -d, -f2 x.csv | awk '{s += $1} END {print s}'
mkdir -p a/b; touch a/b/c.txt a/d.py; find . -name '*.py' | sort; ls -R a
echo a > f; sed -i 's/a/b/' f; cp f g; mv g h; rm f; ls; cat h
mkdir d; echo 1 > d/a; tar czf t.tgz d; rm -r d; tar xzf t.tgz; cat d/a
echo 北京 > 城.txt; grep -r 京 .
echo a > a; echo b > b; mv a no/; echo $?; cp b no/; echo $?; mv -n a b; mkdir d; mv -t d a; cp b d/; cat d/* b
mkdir -p d/e; echo 1 > d/e/f; cp d x; echo $?; cp -r d x; cp -r d x; cp -a d/. y; cp -r d d/e 2>&-; rm -r d; mv y z/; find . -type f | sort
python3 -c 'import sys; sys.stdout.buffer.write(bytes(range(256)))' | tee f | wc -c; sha256sum f; cat /dev/null
printf 'b\na\n' > f; diff <(sort f) <(tac f); echo $?; sort -o f f; paste - f < f; awk '{system("echo " $1)}' f; sed -n p no; echo $?
seq 3 > f; export N=2; while read n; do echo $n | awk '{print $1 * ENVIRON["N"]}'; sed -n ${n}p f; done < f
set -e; false; echo no
f() { echo in $1; return 2; }; f x; echo $?; words=(a b c); echo ${words[1]} ${#words[@]}; exit 7
printf '#!/bin/bash\necho hi $1\n' > s.sh; chmod +x s.sh; ./s.sh there; bash s.sh x
printf '#!/usr/bin/env python3\nprint(1)\n' > s.py; chmod +x s.py; ./s.py
nosuch 2>/dev/null; echo $?; command -v nosuch || echo none
x=$(python3 -c 'print(6 * 7)'); echo "got $x"
echo hello | python3 -c 'import sys; print(sys.stdin.read().upper(), end="")'
python3 -u -c 'import sys; print(sys.argv); sys.exit("e")' -x 2>err; echo $?; cat err; python3 no.py 2>/dev/null; echo $?
export A=1; mkdir p; cd p; B=2 python3 -c 'import os; open(os.environ["A"] + os.environ["B"], "w")'; ls
mkdir p; echo 'N = 3' > p/m.py; echo 'import m; print(m.N, __name__)' > p/a.py; python3 p/a.py
python3 -c 'import sys; sys.stdout.buffer.write(bytes(range(256)))' | sha256sum
python3 -c 'for i in range(200000): print(i)' | sort -n | tail -n 1
echo '{"b":1}' | python3 -m json.tool"#;

#[tokio::test]
#[ignore = "downloads Python, and needs bash"]
async fn everyday_scripts_do_what_they_do_in_bash() -> anyhow::Result<()> {
    for script in EVERYDAY.lines() {
        let folder = tempfile::tempdir()?;
        let native = Command::new("bash").args(["-c", script]).current_dir(&folder).output()?;
        let execution = run_shell(defaults(), script).await;
        assert_eq!(execution.stdout.as_bytes(), native.stdout, "{script}: {execution:?}");
        assert_eq!(Some(execution.exit_code), native.status.code(), "{script}");
    }
    assert_eq!(run_shell(defaults(), "if true; then\r\n  echo a\r\nfi\r\n").await.stdout, "a\n");
    let zipped = "echo a > a; zip -qr a.zip a >/dev/null; rm a; unzip -q a.zip >/dev/null; cat a";
    assert_eq!(run_shell(defaults(), zipped).await.stdout, "a\n");
    let sql = "sqlite3 a.db \"create table t (a, b); insert into t values (';', null)\"
echo 'select 1, * from t' | sqlite3 a.db";
    assert_eq!(run_shell(defaults(), sql).await.stdout, "1|;|\n");
    Ok(())
}

#[tokio::test]
#[ignore = "downloads Python"]
async fn text_in_another_encoding_is_refused_until_it_is_converted() {
    let run = async |command: &str| {
        run_shell(defaults(), &format!(r"printf 'caf\xe9\n' > f; {command}")).await
    };
    for command in ["sort f", "cat f | cut -c1-4", "sed p < f", "awk 1 f", "diff f <(echo cafe)"] {
        let execution = run(command).await;
        assert_eq!((execution.exit_code, &*execution.stdout), (2, ""), "{command}");
        assert!(execution.stderr.contains("is not UTF-8 text"), "{execution:?}");
    }
    assert_eq!(run("iconv -f latin1 -t utf-8 f | sort").await.stdout, "café\n");
}

#[tokio::test]
#[ignore = "downloads Python"]
async fn a_script_and_all_its_children_share_its_limits() {
    let short = || defaults().timeout(Duration::from_secs(3));
    let sum = "python -c 'sum(range(3000000))'";
    let fuel_for_one = run_shell(defaults(), sum).await.fuel_used;
    let held =
        "python -c 'import os; x = bytearray(150 << 20); exit(os.system(\"python -V\") > 0)'";
    for (options, script, limit) in [
        (short(), "while true; do :; done", Limit::Time),
        (short(), "sleep 50", Limit::Time),
        (defaults().fuel(fuel_for_one * 5 / 2), &[sum; 3].join(";"), Limit::Fuel),
        (defaults().memory(200 << 20), "x=a; while true; do x=$x$x; done", Limit::Memory),
        (defaults().memory(480 << 20), held, Limit::Memory),
        (defaults().disk(1 << 20), "while true; do seq 9999 >> /tmp/f; done", Limit::Disk),
    ] {
        let execution = run_shell(options, script).await;
        assert_eq!(execution.limit, Some(limit), "{script}: {execution:?}");
    }
    // A child's memory is free again when it has ended.
    let repeated =
        run_shell(defaults().memory(400 << 20), "for n in 1 2 3; do python -V; done").await;
    assert_eq!(repeated.stdout.lines().count(), 3, "{repeated:?}");

    let flood = run_shell(short().output(100), "while true; do echo flood; done").await;
    assert!(flood.truncated && flood.stdout.len() < 200);
    let stopped = run_shell(short(), "python -c 'print(\"so far\")\nwhile True: pass'").await;
    assert_eq!(stopped.stdout, "so far\n");
    let piped = run_shell(defaults(), "python -c 'print(\"x\" * (65 << 20))' | wc -c").await;
    assert_has(piped.stderr, "more than 64 MiB");
    let endless = "echo 'import os; os.system(\"python again.py\")' > again.py; python again.py";
    assert_has(run_shell(defaults(), endless).await.stderr, "at most 8 deep");
}

#[tokio::test]
#[ignore = "downloads Python"]
async fn the_shell_meets_the_same_protections_as_python() {
    let project = Project::new();
    project.write(".env", "KEY=hunter2");
    project.write("team.toml", "");
    let script = "cat .env; grep -r hunter .; echo x > team.toml; cp team.toml a.grants.toml; cat team.toml; ls";
    let output = project.cli(&["exec", "--lang", "sh", "--workspace", ".", "-c", script]);
    assert_eq!(output.stdout, "team.toml\n", "{output:?}");
    assert_has(output.stderr, "it may hold keys");
}

#[tokio::test]
#[ignore = "downloads Python"]
async fn subprocess_works_as_it_does_natively() -> anyhow::Result<()> {
    let code = r#"
import asyncio, os, shutil, subprocess as s, sys, time
print(s.run([sys.executable, "-c", "print(input() * 2)"], input="é\n", capture_output=True, text=True).stdout)
print(s.check_output(["echo", "a; echo $HOME *"]), s.getstatusoutput("echo e >&2; exit 3"), os.system("exit 2"))
os.mkdir("d")
with open("d/out", "w") as out: s.run("echo $A; ls", shell=True, stdout=out, cwd="d", env={"A": "1"})
with open("d/out") as given: print(s.check_output(["cat"], stdin=given), os.popen("cat d/out").read())
first = s.Popen(["printf", "b\\na\\n"], stdout=s.PIPE)
print(list(s.Popen(["sort"], stdin=first.stdout, stdout=s.PIPE, text=True).stdout))
with open(os.devnull, "w+") as null: print(null.write("x"), s.call(["ls"], stdout=null), null.seek(0), null.read())
early = s.Popen(["cat", "d/out"], stdout=s.PIPE); time.sleep(0.5); os.remove("d/out")
print(early.communicate(), bool(shutil.which("ls")), shutil.which("nosuch"))
for failing in (["nosuch"], ["false"], ["sleep", "30"]):
    try: s.run(failing, check=True, timeout=2)
    except Exception as error: print(type(error).__name__)
async def main():
    child = await asyncio.create_subprocess_shell("echo 5", stdout=asyncio.subprocess.PIPE)
    print(await child.communicate(), child.returncode)
asyncio.run(main())"#;
    let folder = tempfile::tempdir()?;
    let native = Command::new("python3").args(["-c", code]).current_dir(&folder).output()?;
    assert!(native.status.success(), "{native:?}");
    let execution = run(defaults(), code).await;
    assert_eq!(execution.stdout, String::from_utf8(native.stdout)?, "{execution:?}");
    Ok(())
}

#[tokio::test]
#[ignore = "downloads Python"]
async fn curl_and_wget_reach_only_what_is_granted() -> anyhow::Result<()> {
    let echo = async |method: Method, uri: Uri, headers: HeaderMap, body: String| {
        let kind = headers.get("content-type").map(|value| format!(" {value:?}"));
        format!("{method} {uri}{} {body}\n", kind.unwrap_or_default())
    };
    let routes =
        Router::new().route("/missing", any(async || StatusCode::NOT_FOUND)).fallback(echo);
    let site = HttpServer::new(routes);
    let script = format!(
        "U={}
curl -sS $U/a -H 'content-type: text/plain' -d x=1 -d y=2
curl -sG --data-urlencode 'q=a b' http://$U/a
printf 'c d' > v; curl -sG --data-urlencode q@v -w '%{{size_download}}\\n' $U/a
curl -fsSLO $U/file.txt; wget -q $U/file.txt; cat file.txt file.txt.1
curl -s -o /dev/null -w '%{{http_code}}\\n' $U/missing; curl -f $U/missing; echo $?",
        site.address
    );
    let granted = run_shell(defaults().http(&site.address)?, &script).await;
    let expected = "POST /a \"text/plain\" x=1&y=2\nGET /a?q=a+b \nGET /a?q=c+d \n14\nGET /file.txt \nGET /file.txt \n404\n22\n";
    assert_eq!(granted.stdout, expected, "{granted:?}");
    let refused = run_shell(defaults(), &format!("curl {}", site.address)).await;
    assert_eq!(refused.exit_code, 7);
    assert_eq!(refused.stderr.matches("is not granted").count(), 1);
    let hidden = run_shell(defaults(), &format!("curl {} 2>/dev/null; true", site.address)).await;
    assert_has(hidden.stderr, "is not granted");
    Ok(())
}

#[test]
#[ignore = "downloads Python"]
fn an_executors_shell_block_waits_for_the_same_approval_as_its_python() {
    let team = "max_turns = 2
agents = [{ name = 'ann', tools = ['run_shell'] }, { name = 'runner', kind = 'executor', approve = ['run_code'] }]";
    let script = r#"replies = [
    { agent = "ann", calls = [{ name = "run_shell", arguments = { code = "echo 6 > n" } }] },
    { agent = "ann", text = "```bash\necho $(( $(cat n) * 7 ))\n```" },
]"#;
    let project = Project::scripted(team, script);
    let waiting = project.run();
    assert_eq!(waiting.stop(), "waiting");
    assert_eq!(project.events(&["resume", waiting.run(), "--approve"]).results(), ["42"]);
    assert_eq!(project.events(&["replay", waiting.run()]).results(), ["[Files written: n]", "42"]);
}
