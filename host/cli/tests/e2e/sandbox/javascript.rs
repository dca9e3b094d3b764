//! JavaScript in the sandbox.

use std::{process::Command, time::Duration};

use axum::Router;
use folkmoot_host::{
    CodeAgent, Execution, ExecutionRequest, Executor as _, Member, RunCode, SandboxOptions,
    code::Limit,
};

use super::{defaults, http::site};
use crate::support::*;

async fn run_in(options: SandboxOptions, project: &Project, code: &str) -> Execution {
    let sandbox = sandbox(options.javascript_only()).await;
    let request = ExecutionRequest::javascript(code, project.path("work"));
    sandbox.execute(request).await.expect("it can be run")
}

async fn run(options: SandboxOptions, code: &str) -> Execution {
    run_in(options, &Project::new(), code).await
}

#[tokio::test]
#[ignore = "needs Node 20"]
async fn everyday_scripts_print_what_node_prints() -> anyhow::Result<()> {
    for name in ["printing.js", "library.js", "files.mjs"] {
        let code = std::fs::read_to_string(repository().join("tests/javascript").join(name))?;
        let project = Project::new();
        project.write(name, &code);
        let mut node = Command::new("node");
        node.arg(name).current_dir(project.path("")).env("TZ", "UTC").env("LC_ALL", "en_US.UTF-8");
        let expected = Project::output(&mut node);
        assert_eq!(expected.code, Some(0), "{expected:?}");
        let execution = run(defaults(), &code).await;
        assert_eq!(
            (execution.stdout, execution.stderr),
            (expected.stdout, String::new()),
            "{name}"
        );
    }
    Ok(())
}

#[tokio::test]
async fn a_failure_shows_its_cause_and_the_scripts_own_line() {
    let execution = run(defaults(), "function f(x) {\r\n  return x.a.b;\r\n}\r\nf({});").await;
    let expected = "script.js:2\n  return x.a.b;\n         ^\n\nTypeError: cannot read property 'b' \
                    of undefined\n    at f (script.js:2:10)\n    at script.js:4:1\n";
    assert_eq!((execution.exit_code, execution.stderr.as_str()), (1, expected));

    for (code, status, reason) in [
        ("await 1;\nlet x = ;", 1, "script.js:2\nlet x = ;"),
        ("await 1;\nrequire('fs').readFileSync('no')", 1, "no such file or directory, open 'no'"),
        ("(async () => { throw new Error('lost') })()", 1, "Error: lost"),
        ("setTimeout(() => { throw 3 })", 1, "Uncaught 3"),
        ("await new Promise(() => {})", 13, "nothing can settle"),
        ("process.exitCode = 200; console.error('set')", 200, "set"),
        ("const f = (n) => f(n + 1) + 1; f(0)", 1, "RangeError: Maximum call stack size"),
        ("const f = () => [1].map(f); f()", 1, "RangeError: Maximum call stack size"),
        ("JSON.parse('['.repeat(1e6))", 1, "RangeError: Maximum call stack size"),
        ("eval('['.repeat(1e6))", 1, "RangeError: Maximum call stack size"),
        ("import _ from 'lodash'", 1, "no npm packages"),
        ("require('child_process')", 1, "node:child_process is not available"),
        ("(1.5).toLocaleString('de-DE')", 1, "The locale de-DE is not available"),
    ] {
        let execution = run(defaults(), code).await;
        assert_eq!(execution.exit_code, status, "{code}: {execution:?}");
        assert_has(execution.stderr, reason);
    }
    let deep = "const sum = (n) => n && n + sum(n - 1); console.log(sum(10000))";
    assert_eq!(run(defaults(), deep).await.stdout, "50005000\n");
}

#[tokio::test]
async fn the_limits_are_those_of_python() {
    let write = "for (let n = 0; ; n++) require('fs').writeFileSync(`${n}`, Buffer.alloc(1e5))";
    for (options, code, limit) in [
        (defaults().fuel(1_000_000_000), "try { for (;;); } finally { for (;;); }", Limit::Fuel),
        (defaults().timeout(Duration::from_secs(2)), "setTimeout(() => {}, 1e9)", Limit::Time),
        (
            defaults().memory(64 << 20),
            "for (const a = []; ; ) a.push(Array(1e5).fill(1))",
            Limit::Memory,
        ),
        (defaults().disk(1 << 20), write, Limit::Disk),
    ] {
        let execution = run(options, code).await;
        assert_eq!(execution.limit, Some(limit), "{execution:?}");
    }
    assert!(run(defaults().output(1000), "console.log('x'.repeat(1e5))").await.truncated);
}

#[tokio::test]
async fn it_has_only_the_files_and_variables_that_it_is_granted() -> anyhow::Result<()> {
    let project = Project::new();
    project.write("data/a.txt", "tea");
    project.write("private.txt", "secret");
    let options = defaults().mount("/data", project.path("data"))?.env("WITH", "milk");
    let code = "const fs = require('fs');
        fs.writeFileSync('order.txt', fs.readFileSync('/data/a.txt') + process.env.WITH);
        console.log(fs.existsSync('../private.txt'), process.env.PATH);
        fs.writeFileSync('/data/a.txt', '');";
    let execution = run_in(options, &project, code).await;
    assert_eq!((execution.exit_code, execution.stdout.as_str()), (1, "false undefined\n"));
    assert_eq!(execution.files, ["order.txt"]);
    assert_eq!(std::fs::read_to_string(project.path("work/order.txt"))?, "teamilk");
    assert_eq!(std::fs::read_to_string(project.path("data/a.txt"))?, "tea");
    Ok(())
}

#[tokio::test]
async fn fetch_reaches_only_granted_hosts() -> anyhow::Result<()> {
    let site = site();
    let other = HttpServer::new(Router::new().fallback(async || "reached"));
    let options = defaults().http(&site.address)?;
    let options = options.env("SITE", &site.address).env("OTHER", &other.address);
    let execution =
        run(options, include_str!("../../../../../tests/javascript/fetching.mjs")).await;
    assert_eq!(execution.stdout, "done\n", "{execution:?}");
    Ok(())
}

#[tokio::test]
async fn an_executor_runs_js_blocks_which_can_call_its_tools() {
    let blocks = "```js\n// filename: lib/half.js\nexports.half = (a) => divide({ a, b: 2 });\n```\n\
                  ```javascript\nconsole.log(require('./lib/half').half(8), await tools.divide(6, 3));\n\
                  try { divide(1, 0) } catch (error) { console.log(error.name) }\n```";
    let run_code = RunCode::new(sandbox(defaults().javascript_only()).await);
    let runner = Member::new("runner").with_agent(CodeAgent::default());
    let runner = runner.with_tool(run_code).with_tool(divide());
    let captured = run_team(team([saying("ann", &[blocks]), runner]).max_turns(2)).await;
    assert_has(captured.said()[1], "[Files written: lib/half.js]\n\n4 2\nToolError");
}

#[tokio::test]
#[ignore = "downloads Python"]
async fn the_shell_and_python_can_start_node() -> anyhow::Result<()> {
    let project = Project::new();
    let count = "require('readline').createInterface({ input: process.stdin })
        .on('line', (line) => console.log(process.argv[2], line.length, process.cwd()))";
    project.write("work/tools/count.js", format!("\u{feff}#!/usr/bin/env node\n{count}"));
    let script = "cd tools; printf 'a\\nbc' | node count.js size
        X=1 node -p 'process.env.X + path.sep'; node -e 'process.exit(3)'; echo $?
        python -c \"import subprocess; subprocess.run(['node', '-p', '6 * 7'])\"; npm install a";
    let request = ExecutionRequest::shell(script, project.path("work"));
    let execution = sandbox(defaults()).await.execute(request).await?;
    assert_eq!(
        execution.stdout, "size 1 /work/tools\nsize 2 /work/tools\n1/\n3\n42\n",
        "{execution:?}"
    );
    assert_has(execution.stderr, "node has only its own modules");
    Ok(())
}

#[test]
fn exec_runs_a_js_file_with_no_python() {
    let project = Project::new();
    project
        .write("add.mjs", "console.log(process.argv.slice(2).map(Number).reduce((a, b) => a + b))");
    let mut command = project.command(&["exec", "add.mjs", "--", "2", "3"]);
    let output = Project::output(command.env("FOLKMOOT_CACHE", project.path("cache")));
    assert_eq!(output.stdout, "5\n", "{output:?}");
    assert!(!project.path("cache/python-0.1.0").exists());
}
