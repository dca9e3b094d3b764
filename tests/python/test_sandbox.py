"""`folkmoot.Sandbox`, with no team and no framework."""

import asyncio
import base64
import http.server
import os
import threading

import pytest
from folkmoot import Sandbox, Tool, UsageError
from folkmoot._app import workspace


@pytest.fixture
def sandbox():
    with Sandbox() as sandbox:
        yield sandbox


@pytest.fixture
def server():
    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            self.server.paths.append(self.path)
            self.send_response(200)
            self.end_headers()
            self.wfile.write(b"hello")

    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.paths = []
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


def test_variables_last_and_the_last_expression_is_printed(sandbox):
    assert sandbox.run_sync("x = 41").output == ""
    assert sandbox.run_sync("x + 1").stdout == "42\n"


def test_a_failure_is_a_result(sandbox):
    execution = sandbox.run_sync("x = 1\nprint('before')\n1 / 0")
    assert (execution.exit_code, execution.stdout, execution.limit) == (1, "before\n", None)
    assert "ZeroDivisionError" in execution.stderr
    assert sandbox.run_sync("x").stdout == "1\n"


def test_reset_forgets_variables_and_keeps_files(sandbox):
    sandbox.reset()
    sandbox.run_sync("x = 1\nopen('kept', 'w').close()")
    sandbox.reset()
    assert sandbox.run_sync("import os\n'x' in globals(), os.listdir()").stdout == "(False, ['kept'])\n"


def test_the_shell_shares_files_with_python(sandbox):
    execution = sandbox.run_sync("echo tea > order.txt; exit 3", language="sh")
    assert (execution.exit_code, execution.files) == (3, ["order.txt"])
    assert sandbox.run_sync("open('order.txt').read()").stdout == "'tea\\n'\n"


def test_mounts_and_env_reach_the_code(tmp_path):
    (tmp_path / "data").mkdir()
    (tmp_path / "data/a.txt").write_text("tea")
    with Sandbox(mounts={"/data": tmp_path / "data"}, env={"WITH": "milk"}) as sandbox:
        assert sandbox.run_sync("cat /data/a.txt; echo $WITH", language="sh").stdout == "teamilk\n"


@pytest.mark.parametrize(
    ("settings", "code", "limit"),
    [
        ({"timeout": 0.3}, "while True: pass", "time"),
        ({"fuel": 10**9}, "while True: pass", "fuel"),
        ({"memory": "200MiB"}, "x = bytearray(400 * 2**20)", "memory"),
        ({"disk": 1000}, "open('big', 'wb').write(bytes(100_000))", "disk"),
    ],
)
def test_a_limit_is_named(settings, code, limit):
    with Sandbox(**settings) as sandbox:
        execution = sandbox.run_sync(code)
    assert execution.limit == limit
    assert execution.exit_code != 0


def test_long_output_loses_its_middle():
    with Sandbox(output=1024) as sandbox:
        execution = sandbox.run_sync("print('first', 'x' * 10_000, 'last')")
    assert execution.truncated
    assert execution.stdout.startswith("first") and execution.stdout.endswith("last\n")


def test_a_script_can_shorten_the_timeout_but_not_extend_it():
    with Sandbox(timeout="1m 30s") as sandbox:
        sandbox.run_sync("x = 1")
        assert "300ms" in sandbox.run_sync("x = 2\nwhile True: pass", timeout=0.3).stderr
        assert sandbox.run_sync("x").stdout == "1\n"
    with Sandbox(timeout=0.3) as sandbox:
        assert "300ms" in sandbox.run_sync("while True: pass", timeout="1h").stderr


def test_a_chart_is_an_image(sandbox):
    execution = sandbox.run_sync("import matplotlib.pyplot as plt\nplt.plot([1, 2])\nplt.show()")
    assert execution.files == ["figure-1.png"]
    [image] = execution.images
    assert base64.b64decode(image.data).startswith(b"\x89PNG")
    assert "<img" in execution._repr_html_()


def test_code_calls_the_programs_functions():
    def stock(item: str) -> dict:
        return {"count": {"tea": 12}[item]}

    async def double(number: int) -> int:
        return number * 2

    with Sandbox(tools=[stock]) as sandbox:
        assert sandbox.run_sync("double(stock('tea')['count'])", tools=[double]).stdout == "24\n"
        assert "ToolError: KeyError: 'oil'" in sandbox.run_sync("stock('oil')").stderr
        assert sandbox.run_sync("double(1)").exit_code == 1


def test_a_tool_that_would_wait_for_its_own_script_is_refused(sandbox):
    def run(code: str, language: str) -> str:
        return sandbox.run_sync(code, language=language).stdout

    assert "a tool cannot run Python" in sandbox.run_sync("run('1', 'python')", tools=[run]).stderr
    assert sandbox.run_sync("run('echo 1', 'sh')", tools=[run]).stdout == "1\n"


def test_the_network_needs_a_grant(sandbox, server):
    address = f"127.0.0.1:{server.server_port}"
    code = f"import requests\nprint(requests.get('http://{address}/menu').text)"
    assert "ConnectionError" in sandbox.run_sync(code).stderr
    assert server.paths == []
    with Sandbox(http=[address]) as granted:
        assert granted.run_sync(code).output == "hello\n"
    assert server.paths == ["/menu"]


def test_cancelling_stops_the_script_and_rolls_it_back():
    async def main():
        has_started = asyncio.Event()

        async def started() -> None:
            has_started.set()

        with Sandbox(tools=[started], timeout="1h", fuel=10**15) as sandbox:
            await sandbox.run("x = 1")
            task = asyncio.create_task(sandbox.run("x = 2\nstarted()\nwhile True: pass"))
            await has_started.wait()
            task.cancel()
            with pytest.raises(asyncio.CancelledError):
                await task
            assert (await sandbox.run("x")).stdout == "1\n"

    asyncio.run(main())


@pytest.mark.parametrize(
    ("settings", "named"),
    [
        ({"memroy": 1}, "memroy"),
        ({"memory": "lots"}, "memory"),
        ({"timeout": "soon"}, "timeout"),
        ({"timeout": -1}, "timeout"),
    ],
)
def test_a_bad_setting_is_named(settings, named):
    with Sandbox(**settings) as sandbox, pytest.raises(UsageError, match=named):
        sandbox.run_sync("1")


def test_javascript_shares_the_files(sandbox):
    sandbox.run_sync("open('cups.json', 'w').write('[1, 2]')")
    assert sandbox.run_sync("console.log(require('./cups.json'))", language="js").stdout == "[ 1, 2 ]\n"


def test_bad_arguments_are_named(sandbox):
    with pytest.raises(UsageError, match="ruby"):
        sandbox.run_sync("1", language="ruby")
    with pytest.raises(TypeError, match="`tools` is a list"):
        sandbox.run_sync("1", tools=print)


def test_close_deletes_only_a_workspace_that_it_made(sandbox, tmp_path):
    with Sandbox(workspace="mine") as named:
        named.run_sync("touch kept", language="sh")
    assert os.listdir(tmp_path / "mine") == ["kept"]
    sandbox.run_sync("x = 1")
    sandbox.close()
    sandbox.close()
    assert not sandbox.workspace.parent.exists()
    with pytest.raises(UsageError, match="closed"):
        sandbox.run_sync("1")


def test_concurrent_scripts_lose_no_update_and_sandboxes_stay_apart(sandbox):
    async def count(sandbox, times):
        await sandbox.run("n = 0")
        await asyncio.gather(*(sandbox.run("n += 1") for _ in range(times)))
        return (await sandbox.run("n")).stdout

    async def main():
        with Sandbox() as other:
            return await asyncio.gather(count(sandbox, 6), count(other, 3))

    assert asyncio.run(main()) == ["6\n", "3\n"]


def test_the_program_does_not_leave_a_workspace(sandbox, tmp_path):
    outside = tmp_path / "outside.txt"
    outside.write_text("private")
    folder = sandbox.workspace
    (folder / "file").symlink_to(outside)
    (folder / "folder").symlink_to(tmp_path)
    os.mkfifo(folder / "pipe")
    leading_out = ["folder/outside.txt", str(outside), os.path.relpath(outside, folder), "", "a\0b"]
    for name in ["file", "pipe", *leading_out]:
        with pytest.raises(OSError):
            workspace.read(folder, name, 100)
    for name in leading_out:
        with pytest.raises(OSError):
            workspace.write(folder, name, b"changed")
    for name in ["file", "new/file"]:
        workspace.write(folder, name, b"changed")
        assert workspace.read(folder, name, 7) == b"changed"
    assert outside.read_text() == "private"


def test_a_later_script_gets_its_own_tool_of_the_same_name():
    with Sandbox() as sandbox:
        sandbox.run_sync("f(a=1)", tools=[Tool(lambda a: a, name="f")])
        assert sandbox.run_sync("f(b=2)", tools=[Tool(lambda b: b, name="f")]).output == "2\n"
