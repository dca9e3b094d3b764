//! Code in a chat: the `run_code` tool, the executor agent, and `folkmoot exec`.

use std::{num::NonZeroUsize, sync::Arc, sync::OnceLock, time::Duration};

use folkmoot_host::{
    CodeAgent, ExecutionRequest, Executor as _, FnTool, Member, ModelReply, RunCode, RunOptions,
    SandboxOptions, StopCondition, Tool, ToolContext, ToolOutput, ToolSpec, async_trait,
};
use serde_json::{Value, json};

use crate::support::*;

fn script(code: &str) -> ModelReply {
    call("run_code", json!({ "code": code }))
}

async fn with_run_code(member: Member) -> Member {
    member.with_tool(RunCode::new(sandbox(SandboxOptions::default().max_tool_calls(5)).await))
}

#[tokio::test]
#[ignore = "downloads Python"]
async fn each_run_has_a_workspace_of_its_own_unless_one_is_named() -> anyhow::Result<()> {
    let ann = scripted(
        "ann",
        [script("import os; print(os.listdir()); open('a', 'w').close()"), ModelReply::new("done")],
    );
    let host = host();
    let team = team([with_run_code(ann).await]).max_turns(1).build()?;
    let project = Project::new();
    for _ in 0..2 {
        let captured = CapturedRun::of(host.run(&team, "Begin.")).await;
        assert_eq!(captured.results(), ["[]\n[Files written: a]"]);
        assert!(
            std::path::Path::new(captured.texts("run_started", "workspace")[0]).join("a").exists()
        );
    }
    project.write("b", "");
    let captured =
        CapturedRun::of(host.run(&team, RunOptions::new("Begin.").workspace(project.path(""))))
            .await;
    assert_eq!(
        (captured.results()[0].lines().next(), &captured.all("tool_result")[0]["files"]),
        (Some("['b']"), &json!(["a"]))
    );
    Ok(())
}

#[tokio::test]
#[ignore = "downloads Python"]
async fn code_calls_the_agents_tools_as_functions_and_gets_their_whole_results() {
    let code = "import numpy, tools
print(divide(6, b=numpy.int64(2)) + 1, len(tools.big_dump(0, 0)))
for bad in (lambda: divide(1, 0), lambda: divide(256, 1), lambda: divide(1, c=1), lambda: run_code('')):
    try: bad()
    except Exception as error: print(type(error).__name__)
while True: divide(1, 1)";
    let dump = FnTool::new("big-dump", "", async |_: Pair| Ok::<_, String>("x".repeat(1 << 20)));
    let ann = scripted("ann", [script(code), ModelReply::new("done")])
        .with_tool(divide())
        .with_tool(dump);
    let captured =
        run_team(team([with_run_code(ann).await]).stop(StopCondition::tool("divide"))).await;
    let result = &lines(&captured.requests[1])[2];
    assert_has(result, "4 1048576\nToolError\nToolError\nTypeError\nNameError\n");
    assert_has(result, "ToolError: a script may call tools 5 times");

    let calls = captured.all("tool_call");
    assert!(calls.len() == 6 && calls[1..].iter().all(|call| call["parent"] == calls[0]["id"]));
    assert_eq!(captured.stop(), "tool");
}

#[tokio::test]
#[ignore = "downloads Python"]
async fn an_executor_runs_new_blocks_of_those_it_trusts_up_to_the_first_failure() {
    let blocks = [
        "```sh\necho 0\n```\n```powershell\ndir\n```".into(),
        fenced("print(1)"),
        fenced("exit(3)"),
        fenced("print(2)"),
    ]
    .join("\n");
    let members = [
        saying("ann", &[&blocks, "Thanks.", "```python print(3)```"]),
        saying("eve", &[&fenced("print('eve')"), "a", "b"]),
        with_run_code(Member::new("runner"))
            .await
            .with_agent(CodeAgent::default().only_from(["ann"])),
    ];
    let captured = run_team(team(members).max_turns(9)).await;
    assert_eq!(captured.results(), ["0", "1", "[Exit code 3.]"]);
    assert_has(captured.said()[2], "A powershell block was not run");
    assert_has(
        captured.said()[2],
        "1\n\n[Exit code 3.]\n\nThe blocks after this one were not run.",
    );
    assert_has(captured.said()[5], "There is no code to run");
    assert_has(captured.said()[8], "Put each fence on a line of its own");
}

#[tokio::test]
#[ignore = "downloads Python"]
async fn an_executor_with_a_model_fixes_code_a_bounded_number_of_times() {
    let runner = async |lines: [&str; 2]| {
        let lines = lines.map(fenced);
        with_run_code(saying("runner", &[&lines[0], &lines[1]]))
            .await
            .with_agent(CodeAgent::default().max_attempts(2))
    };
    let captured =
        run_task(team([runner(["1 / 0", "print(42)"]).await]).max_turns(1), &fenced("print(x)"))
            .await;
    assert_has(lines(&captured.requests[0]).concat(), "NameError");
    assert_has(lines(&captured.requests[1]).concat(), "ZeroDivisionError");
    assert_eq!(captured.said(), [fenced("print(42)") + "\n\n42"]);

    let captured = run_team(team([runner(["exit(1)", "exit(2)"]).await]).max_turns(1)).await;
    assert_eq!(captured.said(), [fenced("exit(2)") + "\n\n[Exit code 2.]"]);
}

#[test]
fn code_is_off_unless_the_team_asks() {
    let calls = json!({ "tool_calls": [{ "function": { "name": "run_code", "arguments": { "code": "print(1)" } } }] });
    let server = ModelServer::new([Reply::Message(calls), Reply::text(&fenced("print(1)"))]);
    let captured =
        Project::with_team(&(server.team("max_turns = 1", "") + "[code]\ntimeout = '1s'")).run();
    assert_eq!(captured.results(), ["There is no tool `run_code`; you have no tools"]);
    assert!(captured.events[0].get("workspace").is_none());
}

#[tokio::test]
#[ignore = "downloads Python"]
async fn exec_runs_a_file_with_no_python_on_the_host_and_says_where_its_files_are() {
    sandbox(SandboxOptions::default()).await;
    let project = Project::new();
    project.write(
        "my é.py",
        "\u{feff}import sys\r\nprint(sys.argv, '\\x1b[2J'); open('out', 'w')\r\nsys.exit(3)",
    );
    let output = Project::output(project.command(&["exec", "my é.py", "--", "-a"]).env("PATH", ""));
    assert_eq!((output.code, output.stdout.as_str()), (Some(3), "['my é.py', '-a'] \\u{1b}[2J\n"));
    let written = output.stderr.trim().strip_prefix("wrote ").map(std::path::Path::new);
    assert!(
        written.is_some_and(|path| path.starts_with(project.path("workspaces")) && path.exists()),
        "{output:?}"
    );
}

#[tokio::test]
#[ignore = "downloads Python"]
async fn a_call_that_is_under_way_when_its_script_is_stopped_gets_a_result_that_says_so() {
    let wait = FnTool::new("wait", "", |_: Pair| std::future::pending::<Result<(), String>>());
    let short_timeout = sandbox(SandboxOptions::default().timeout(Duration::from_secs(2))).await;
    let ann = scripted("ann", [script("wait(0, 0)"), ModelReply::new("done")])
        .with_tool(wait)
        .with_tool(RunCode::new(short_timeout));
    let captured = run_team(team([ann]).max_turns(1)).await;
    assert_eq!(captured.texts("tool_result", "name"), ["wait", "run_code"]);
    assert!(
        captured
            .results()
            .iter()
            .all(|result| result.contains("`wait` was interrupted, and may have taken effect"))
    );
}

/// A tool for running code that only keeps the context of its call.
struct KeepsContext {
    spec: ToolSpec,
    context: OnceLock<ToolContext>,
}

#[async_trait]
impl Tool for KeepsContext {
    fn spec(&self) -> &ToolSpec {
        &self.spec
    }

    fn runs_code(&self) -> bool {
        true
    }

    async fn call(&self, _: Value, context: &ToolContext) -> ToolOutput {
        _ = self.context.set(context.clone());
        ToolOutput::ok("kept")
    }
}

#[tokio::test]
#[ignore = "downloads Python"]
async fn a_script_is_stopped_when_its_tool_call_cannot_be_answered() -> anyhow::Result<()> {
    let spec = ToolSpec::new("keep", "", json!({ "type": "object" }));
    let tool = Arc::new(KeepsContext { spec, context: OnceLock::new() });
    let ann = scripted("ann", [call("keep", json!({})), ModelReply::new("done")])
        .with_tool(divide())
        .with_tool(Arc::clone(&tool));
    run_team(team([ann]).max_turns(1)).await;

    let sandbox = sandbox(SandboxOptions::default().max_parallel(NonZeroUsize::MIN)).await;
    let project = Project::new();
    let code = "open('before', 'w')\ntry: divide(4, 2)\nfinally: open('after', 'w')";
    let mut request = ExecutionRequest::new(code, project.path("work"));
    request.context = tool.context.get().cloned();
    let error = sandbox.execute(request).await.expect_err("the run is over");
    assert_has(error.to_string(), "after its turn or call was over");
    assert!(project.path("work/before").exists() && !project.path("work/after").exists());

    // The only slot is free again.
    let next = sandbox.execute(ExecutionRequest::new("print(1)", project.path("work"))).await?;
    assert_eq!(next.stdout, "1\n");
    Ok(())
}

#[tokio::test]
async fn an_executors_model_may_answer_with_a_block_that_is_not_code() {
    let answer = "```json\n{}\n```";
    let captured =
        run_team(team([saying("runner", &[answer]).with_agent(CodeAgent::default())]).max_turns(1))
            .await;
    assert_eq!(captured.said(), [answer]);
}
