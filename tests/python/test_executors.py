"""Each executor, driven by an agent of its real framework on scripted replies."""

import asyncio
import datetime
import pathlib
import re
import subprocess
import sys

import agents
import agents.testing
import folkmoot.adk
import folkmoot.autogen
import folkmoot.openai_agents
import folkmoot.smolagents
import numpy
import pytest
import smolagents
from autogen_agentchat.agents import AssistantAgent, CodeExecutorAgent
from autogen_agentchat.teams import RoundRobinGroupChat
from autogen_core import CancellationToken
from autogen_core.code_executor import CodeBlock
from autogen_ext.models.replay import ReplayChatCompletionClient
from google.adk.agents import LlmAgent
from google.adk.artifacts import InMemoryArtifactService
from google.adk.models import BaseLlm, LlmResponse
from google.adk.runners import Runner
from google.adk.sessions import InMemorySessionService
from google.genai import types
from openai.types.responses import ResponseFunctionShellToolCall
from PIL import Image

pytestmark = pytest.mark.filterwarnings("ignore:No approval function")

GUIDE = pathlib.Path(__file__).parents[2] / "docs/guides/executors.md"


@pytest.fixture(autouse=True)
def no_telemetry(monkeypatch):
    monkeypatch.setenv("OTEL_SDK_DISABLED", "true")
    monkeypatch.setenv("OPENAI_AGENTS_DISABLE_TRACING", "1")
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    agents.set_tracing_disabled(True)


@pytest.mark.parametrize(
    "heading", ["The sandbox alone", "AutoGen", "Google ADK", "smolagents", "OpenAI Agents"]
)
def test_a_program_in_the_guide_prints_what_the_guide_shows(heading):
    section = GUIDE.read_text().split(f"\n## {heading}\n")[1].split("\n## ")[0]
    [(_, program, output)] = re.findall(
        r"^(`{3,})python\n(.*?)^\1\n\n```text\n(.*?)^```", section, re.M | re.S
    )
    pathlib.Path("program.py").write_text(program)
    process = subprocess.run([sys.executable, "program.py"], capture_output=True, text=True)
    assert (process.returncode, process.stdout) == (0, output), process.stderr


# AutoGen


def run_blocks(executor, *codes, token=None):
    blocks = [CodeBlock(code, "python") for code in codes]
    return executor.execute_code_blocks(blocks, token or CancellationToken())


def test_autogen_runs_blocks_up_to_the_first_failure():
    replies = [
        "```python\nx = 41\n```\n```sh\necho shell; exit 3\n```\n```python\nx = 0\n```",
        "```python\nx + 1\n```",
    ]
    coder = AssistantAgent("coder", ReplayChatCompletionClient(replies))
    runner = CodeExecutorAgent("runner", folkmoot.autogen.SandboxExecutor())
    messages = asyncio.run(RoundRobinGroupChat([coder, runner], max_turns=4).run(task="Go.")).messages
    assert "exit code: 3" in messages[2].content and messages[2].content.endswith("shell\n")
    assert messages[4].content == "42\n"


def test_autogen_refuses_another_language():
    blocks = [CodeBlock("print(1)", "Python"), CodeBlock("puts 2", "ruby")]
    result = asyncio.run(folkmoot.autogen.SandboxExecutor().execute_code_blocks(blocks, CancellationToken()))
    assert (result.exit_code, result.output) == (1, "1\nCannot run `ruby`. Use python, js or sh.\n")


def test_autogen_token_cancels_a_script_from_another_thread():
    token = CancellationToken()

    def cancel() -> None:
        token.cancel()

    async def main():
        executor = folkmoot.autogen.SandboxExecutor(tools=[cancel])
        for code in ["x = 1\ncancel()\nwhile True: pass", "x = 2"]:
            with pytest.raises(asyncio.CancelledError):
                await run_blocks(executor, code, token=token)
        assert (await run_blocks(executor, "'x' in globals()")).output == "False\n"

    asyncio.run(main())


def test_autogen_executor_works_after_restart_and_stop():
    look = "import os\n'x' in globals(), os.listdir()"

    async def main():
        async with folkmoot.autogen.SandboxExecutor() as executor:
            await run_blocks(executor, "x = open('file', 'w').close()")
            await executor.restart()
            assert (await run_blocks(executor, look, "x = 1")).output == "(False, ['file'])\n"
        assert (await run_blocks(executor, look)).output == "(False, [])\n"

    asyncio.run(main())


def test_autogen_stop_cancels_a_running_script():
    async def main():
        has_started = asyncio.Event()

        async def started() -> None:
            has_started.set()

        executor = folkmoot.autogen.SandboxExecutor(tools=[started])
        task = asyncio.create_task(run_blocks(executor, "started()\nwhile True: pass"))
        await has_started.wait()
        await executor.stop()
        with pytest.raises(asyncio.CancelledError):
            await task

    asyncio.run(main())


def test_autogen_dumps_and_loads_the_executor():
    executor = folkmoot.autogen.SandboxExecutor(env={"DRINK": "tea"}, timeout=datetime.timedelta(minutes=1))
    agent = CodeExecutorAgent.load_component(CodeExecutorAgent("runner", executor).dump_component())
    assert asyncio.run(agent.run(task="```sh\necho $DRINK\n```")).messages[-1].content == "tea\n"
    with pytest.raises(folkmoot.UsageError, match="cannot be dumped"):
        folkmoot.autogen.SandboxExecutor(tools=[folkmoot.Tool(print, parameters={})]).dump_component()


# Google ADK


class ScriptedLlm(BaseLlm):
    replies: list[str]

    async def generate_content_async(self, llm_request, stream=False):
        yield LlmResponse(content=types.ModelContent(self.replies.pop(0)))


class AdkApp:
    def __init__(self, *, has_artifacts=True, **settings):
        self.model = ScriptedLlm(model="scripted", replies=[])
        self.executor = folkmoot.adk.SandboxExecutor(**settings)
        self.runner = Runner(
            app_name="shop",
            agent=LlmAgent(name="analyst", model=self.model, code_executor=self.executor),
            session_service=InMemorySessionService(),
            artifact_service=InMemoryArtifactService() if has_artifacts else None,
            auto_create_session=True,
        )

    def run(self, code, *, user="ann", parts=(), state=None):
        """Has the model write this code, and returns the result that the model gets."""
        self.model.replies = [f"```python\n{code}\n```", "Done."]
        message = types.UserContent(["Go.", *parts])

        async def collect():
            run = self.runner.run_async(user_id=user, session_id="1", new_message=message, state_delta=state)
            return [part async for event in run for part in event.content.parts]

        return [part.code_execution_result for part in asyncio.run(collect()) if part.code_execution_result][
            -1
        ]

    def artifacts(self):
        service = self.runner.artifact_service
        session = {"app_name": "shop", "user_id": "ann", "session_id": "1"}
        names = asyncio.run(service.list_artifact_keys(**session))
        return {
            name: asyncio.run(service.load_artifact(filename=name, **session)).inline_data for name in names
        }


LEAVE_STATE = "x = open('file', 'w').close()"
SHOW_STATE = "import os\n'x' in globals(), os.listdir()"


@pytest.mark.parametrize("workspace", [None, "named"])
@pytest.mark.parametrize("stateful", [False, True])
def test_adk_keeps_sessions_apart(stateful, workspace):
    app = AdkApp(stateful=stateful, workspace=workspace)
    assert app.run(LEAVE_STATE).outcome == types.Outcome.OUTCOME_OK
    assert "(False, [])" in app.run(SHOW_STATE, user="bob").output
    assert ("(True, ['file'])" if stateful else "(False, [])") in app.run(SHOW_STATE).output


def test_adk_deletes_the_session_that_was_idle_longest():
    app = AdkApp(stateful=True, max_sessions=2)
    app.run(LEAVE_STATE)
    app.run(LEAVE_STATE, user="bob")
    folders = [session.sandbox.workspace for session in app.executor._sessions.values()]
    app.run("1")
    app.run("1", user="cat")
    assert [folder.exists() for folder in folders] == [True, False]
    assert "(True, ['file'])" in app.run(SHOW_STATE).output
    assert "(False, [])" in app.run(SHOW_STATE, user="bob").output
    app.executor.close()
    assert not folders[0].exists()


def test_adk_input_files_reach_the_code_and_keep_its_changes():
    app = AdkApp(stateful=True, optimize_data_file=True)
    table = types.Part.from_bytes(data=b"price\n12\n30\n", mime_type="text/csv")
    assert "42" in app.run("print(data_1_2.price.sum())", parts=[table]).output
    assert app.artifacts() == {}
    app.run("open('data_1_2.csv', 'w').write('changed')")
    assert "changed" in app.run("open('data_1_2.csv').read()").output


def test_adk_refuses_an_input_file_that_leads_out(tmp_path):
    file = {"name": "../../outside.txt", "content": "dGVh", "mime_type": "text/plain"}
    result = AdkApp(workspace="named").run("1", state={"_code_executor_input_files": [file]})
    assert "not a path inside the workspace" in result.output
    assert not (tmp_path / "outside.txt").exists()


def test_adk_saves_output_files_as_artifacts():
    app = AdkApp()
    code = """import matplotlib.pyplot as plt
plt.plot([1, 2])
plt.show()
open('user:notes', 'w').close()
open('huge', 'w').truncate(65 * 2**20);"""
    output = app.run(code).output
    [(name, chart)] = app.artifacts().items()
    assert (name, chart.mime_type, chart.data[:4]) == ("figure-1.png", "image/png", b"\x89PNG")
    assert "`user:notes` was not saved" in output and "`huge` was not saved" in output


def test_adk_needs_no_artifact_service():
    assert AdkApp(has_artifacts=False).run(LEAVE_STATE).outcome == types.Outcome.OUTCOME_OK


@pytest.mark.parametrize(
    ("code", "outcome", "text"),
    [
        ("import warnings\nwarnings.warn('careful')", types.Outcome.OUTCOME_OK, "careful"),
        ("1 / 0", types.Outcome.OUTCOME_FAILED, "ZeroDivisionError"),
        ("raise SystemExit(3)", types.Outcome.OUTCOME_FAILED, "code 3"),
    ],
)
def test_adk_outcome_follows_the_exit_code(code, outcome, text):
    result = AdkApp().run(code)
    assert result.outcome == outcome
    assert text in result.output


def test_adk_timeout_seconds_is_the_time_limit():
    assert "time limit of 1s" in AdkApp(timeout_seconds=1).run("import time\ntime.sleep(600)").output


# smolagents


class ScriptedCoder(smolagents.Model):
    def __init__(self, codes):
        super().__init__()
        self.codes = list(codes)

    def generate(self, messages, **options):
        return smolagents.ChatMessage("assistant", f"<code>\n{self.codes.pop(0)}\n</code>")


def code_agent(*codes, tools=(), settings=None, **options):
    executor = folkmoot.smolagents.SandboxExecutor(**settings or {})
    return smolagents.CodeAgent(
        list(tools), ScriptedCoder(codes), executor=executor, verbosity_level=-1, **options
    )


@smolagents.tool
def look_up(key: str) -> object:
    """Looks a key up.

    Args:
        key: What to look up.
    """
    return {"text": "42", "number": 42, "long": "é" * 500_000, "unsupported": object()}[key]


def test_smolagents_tool_results_keep_their_types():
    agent = code_agent(
        "final_answer([look_up('text'), look_up(key='number'), len(look_up('long'))])", tools=[look_up]
    )
    assert agent.run("Go.") == ["42", 42, 500_000]


def test_smolagents_code_can_catch_a_tools_failure():
    code = """errors = []
for key in ['missing', 'unsupported', object()]:
    try:
        look_up(key)
    except Exception as error:
        errors.append(str(error))
final_answer(errors)"""
    missing, result, argument = code_agent(code, tools=[look_up]).run("Go.")
    assert missing == "KeyError: 'missing'"
    assert "type object cannot pass" in result and "type object cannot pass" in argument


def test_smolagents_managed_agents_are_callable():
    clerk = code_agent("final_answer('twelve')", name="clerk", description="Counts.")
    assert "twelve" in code_agent("final_answer(clerk(task='Count.'))", managed_agents=[clerk]).run("Go.")


def test_smolagents_final_answer_ends_the_code():
    agent = code_agent(
        "try:\n    final_answer(answer=1)\nexcept Exception:\n    print('caught')\nprint('after')"
    )
    assert agent.run("Go.") == 1
    assert agent.python_executor.state["_print_outputs"] == ""
    assert code_agent("try:\n    final_answer(1)\nexcept:\n    final_answer(2)").run("Go.") == 1


def test_smolagents_steps_have_values_logs_and_errors():
    agent = code_agent(
        "print('é'); x = 'é'; (x,\n 2)  # a pair",
        "print('before')\n1 / 0",
        "def broken(:",
        "import pandas\npandas.Series([7])",
        "'x' * 20_000_000",
        "final_answer(x)",
    )
    assert agent.run("Go.") == "é"
    value, failure, syntax, series, long, _ = agent.memory.steps[1:]
    assert value.action_output == ("é", 2)
    assert value.observations.startswith("Execution logs:\né\nLast output")
    assert failure.observations == "Execution logs:\nbefore\n"
    assert "line 2" in str(failure.error) and "ZeroDivisionError" in str(failure.error)
    assert "SyntaxError" in str(syntax.error)
    assert series.action_output == "0    7\ndtype: int64"
    assert long.action_output == "x" * 100_000


def test_smolagents_variables_cross_both_ways():
    plain = {1: (b"\xff", {2}), "dict": [datetime.date(2020, 1, 2), float("inf"), 10**30, "{'\"\n"]}
    image = smolagents.AgentImage(Image.new("RGB", (2, 1), "red"))
    variables = {"plain": plain, "array": numpy.arange(3), "image": image}
    agent = code_agent("final_answer([plain, array * 2, array.sum(), image.resize((4, 2))])")
    returned, doubled, total, resized = agent.run("Go.", additional_args=variables)
    assert (returned, doubled.tolist(), total) == (plain, [0, 2, 4], 3)
    assert (resized.size, resized.getpixel((0, 0))) == ((4, 2), (255, 0, 0))
    with pytest.raises(TypeError, match="variable `thing`"):
        agent.run("Go.", additional_args={"thing": object()})


def test_smolagents_array_is_a_list_in_a_program_without_numpy(monkeypatch):
    monkeypatch.setitem(sys.modules, "numpy", None)
    assert code_agent("import numpy\nfinal_answer(numpy.arange(2))").run("Go.") == [0, 1]


def test_smolagents_variables_outlast_a_first_step_that_reaches_a_limit():
    agent = code_agent("open('big', 'wb').truncate(2**31)", "final_answer(x)")
    assert agent.run("Go.", additional_args={"x": 1}) == 1
    assert "disk" in str(agent.memory.steps[1].error)


def test_smolagents_refuses_a_malformed_call():
    agent = code_agent(
        """_call_agent_tool('final_answer', '[[{"pickle": "x"}], []]')""",
        "_call_agent_tool('print', '[[], []]')",
        "final_answer(1)",
    )
    assert agent.run("Go.") == 1
    assert "KeyError: 'pickle'" in str(agent.memory.steps[1].error)
    assert "There is no tool `print`" in str(agent.memory.steps[2].error)


def test_smolagents_agent_runs_afresh_after_cleanup():
    with code_agent("x = 1\nfinal_answer(x)", "final_answer('x' in globals())") as agent:
        agent.run("Go.")
        folder = agent.python_executor.sandbox.workspace
    assert not folder.exists()
    assert agent.run("Go.") is False


# OpenAI Agents


def run_shell(*commands, settings=None, **limits):
    """Has the model call the shell, and returns the outputs that the model gets."""
    action = {"commands": commands, **limits}
    call = ResponseFunctionShellToolCall(
        type="shell_call", id="1", call_id="1", status="completed", action=action
    )
    model = agents.testing.ScriptedModel([[call], [agents.testing.assistant_message("Done.")]])
    executor = folkmoot.openai_agents.SandboxExecutor(**settings or {})
    agent = agents.Agent("analyst", model=model, tools=[agents.ShellTool(executor=executor)])
    asyncio.run(agents.Runner.run(agent, "Go."))
    executor.close()
    assert not executor.sandbox.workspace.exists()
    return model.last_call.input[-1]["output"]


def test_openai_commands_share_files_and_have_their_own_outcomes():
    assert run_shell("echo 'print(42)' > a.py; echo oops >&2; exit 3", "python a.py") == [
        {"stdout": "", "stderr": "oops\n", "outcome": {"type": "exit", "exit_code": 3}},
        {"stdout": "42\n", "stderr": "", "outcome": {"type": "exit", "exit_code": 0}},
    ]


@pytest.mark.parametrize(("timeout", "timeout_ms"), [(60, 2000), (2, 600_000)])
def test_openai_commands_stop_at_the_shorter_timeout(timeout, timeout_ms):
    [output] = run_shell(
        "echo early; sleep 600", "echo late", timeout_ms=timeout_ms, settings={"timeout": timeout}
    )
    assert (output["outcome"], output["stdout"]) == ({"type": "timeout"}, "early\n")
    assert "time limit of 2s" in output["stderr"]


def test_openai_output_is_cut_to_the_length_that_the_model_asks_for():
    outputs = run_shell("echo abc", "echo defgh", max_output_length=6)
    assert [output["stdout"] for output in outputs] == ["abc\n", "de"]
