"""Cancelling, dying and exiting, on either side."""

import asyncio
import os
import signal
import subprocess
import sys
from pathlib import Path

import folkmoot
import pytest
from folkmoot import Agent, Host, HostError, Team
from support import ROOT, Scripted, calls, run_program, start_program, wait_until

HANGS = """
    import asyncio, signal, sys, threading, folkmoot
    # A test run in the background inherits an ignored SIGINT.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    def hang(turn):
        print(folkmoot.default_host._connection()._process.pid, flush=True)
        threading.Event().wait()
    team = folkmoot.Team([folkmoot.Agent("ann", function=hang)], name=sys.argv[1])
"""


def status(team):
    [run] = folkmoot.default_host.runs_sync(team=team)
    return run.status


def is_alive(pid):
    state = subprocess.run(["ps", "-o", "stat=", "-p", str(pid)], capture_output=True, text=True).stdout
    return bool(state.strip()) and not state.strip().startswith("Z")


def test_importing_starts_nothing_and_loads_little():
    modules = run_program("import sys, folkmoot; print(*sys.modules)").split()
    assert not {"asyncio", "subprocess", "pydantic", "folkmoot._app"} & set(modules)


@pytest.mark.parametrize("call", ["team.run_sync('Begin.')", "asyncio.run(team.run('Begin.'))"])
def test_ctrl_c_cancels_the_run_and_leaves_nothing(call):
    program = start_program(f"{HANGS}\n    {call}", call, start_new_session=True)
    host = int(program.stdout.readline())
    os.killpg(program.pid, signal.SIGINT)
    _, errors = program.communicate(timeout=60)
    assert errors.rstrip().endswith("KeyboardInterrupt")
    assert not is_alive(host)
    assert status(call) == "cancelled"


def test_a_killed_program_leaves_an_interrupted_run_and_no_process():
    program = start_program(f"{HANGS}\n    team.run_sync('Begin.')", "killed")
    host = int(program.stdout.readline())
    program.kill()
    program.communicate()
    wait_until(lambda: not is_alive(host))
    assert status("killed") == "interrupted"
    [run] = folkmoot.default_host.runs_sync(team="killed")
    assert folkmoot.default_host.result_sync(run.id).stop.kind == "error"


def test_a_loop_that_ends_cancels_its_runs_and_records_no_failure():
    is_running = asyncio.Event()

    async def waits() -> str:
        is_running.set()
        await asyncio.Event().wait()

    team = Team([Agent("ann", tools=[waits])], model=Scripted(ann=[calls("waits")]), name="left")

    async def main():
        main.task = asyncio.create_task(team.run("Begin."))
        await is_running.wait()

    asyncio.run(main())
    [run] = folkmoot.default_host.runs_sync(team="left")
    result = folkmoot.default_host.result_sync(run.id)
    assert [event.type for event in result.events[-2:]] == ["tool_call", "run_finished"]
    assert result.stop.kind == "cancelled"


def test_an_unread_stream_pauses_its_run_and_leaving_it_cancels():
    model = Scripted()

    async def main():
        run = Team([Agent("ann")], model=model, max_turns=100_000).stream("Begin.")
        async for _ in run:
            await asyncio.sleep(0.5)
            break
        return await folkmoot.default_host.result(run.id)

    assert asyncio.run(main()).stop.kind == "cancelled"
    assert len(model.requests) < 100


def test_a_stream_that_outlives_its_loop_is_cancelled_quietly(caplog):
    async def main():
        run = Team([Agent("ann")], model=Scripted(), max_turns=100_000).stream("Begin.")
        main.events = aiter(run)
        await anext(main.events)
        await asyncio.sleep(0.2)
        return run.id

    assert folkmoot.default_host.result_sync(asyncio.run(main())).stop.kind == "cancelled"
    assert not caplog.text


def test_an_mcp_server_ends_with_the_program():
    server = ROOT / "host/cli/tests/e2e/mcp/server.sh"
    run_program(f"""
        from folkmoot import Agent, Team
        servers = {{"shell": {{"command": "sh", "args": ["{server}", "ignore-sigterm"]}}}}
        team = Team([Agent("ann", tools=["shell/*"])], model=print, mcp=servers).check()
    """)
    wait_until(lambda: not is_alive(int(Path("pid").read_text())))


def test_python_runs_the_command():
    assert subprocess.check_output([sys.executable, "-m", "folkmoot", "--version"]).startswith(b"folkmoot ")


def test_when_the_host_dies_each_call_names_its_run_and_it_resumes():
    paid = []
    waiting = []
    is_dead = False

    def pay() -> str:
        paid.append(1)
        return "paid"

    async def model(request):
        if len(request.messages) == 1:
            return calls("pay")
        if not is_dead:
            waiting.append(1)
            await asyncio.Event().wait()
        return "Done."

    async def main(host):
        nonlocal is_dead
        team = Team([Agent("ann", tools=[pay])], model=model, max_turns=1, host=host)
        runs = asyncio.gather(team.run("One."), team.run("Two."), return_exceptions=True)
        while len(waiting) < 2:
            await asyncio.sleep(0.01)
        host._connection()._process.kill()
        is_dead = True
        for error in await runs:
            assert isinstance(error, HostError)
            assert f"killed by signal 9\nhint: team.resume({error.run_id!r})" in str(error)
            assert (await team.resume(error.run_id)).answer == "Done."

    with Host(store="own.db") as host:
        asyncio.run(main(host))
    assert paid == [1, 1]
    assert Path("own.db").exists()


def test_a_forked_child_gets_a_host_of_its_own():
    output = run_program("""
        import multiprocessing, folkmoot
        echo = folkmoot.Agent("ann", model=lambda request: request.messages[0].text)
        team = folkmoot.Team([echo], max_turns=1)
        def ask(task):
            return team.run_sync(task).answer
        print(ask("a"))
        with multiprocessing.get_context("fork").Pool(2) as pool:
            print(*pool.map(ask, "bc"))
        print(ask("d"))
    """)
    assert output.split() == list("abcd")


def test_a_host_that_is_dropped_ends():
    host = Host()
    pid = host._connection()._process.pid
    del host
    wait_until(lambda: not is_alive(pid))


def test_a_host_that_cannot_start_says_why(monkeypatch):
    with pytest.raises(HostError, match="FOLKMOOT_STORE must be"):
        Host(store="mysql://nowhere").runs_sync()
    monkeypatch.setenv("FOLKMOOT_BINARY", "missing")
    with pytest.raises(HostError, match="cannot start missing"):
        Host().runs_sync()
    monkeypatch.setenv("FOLKMOOT_BINARY", sys.executable)
    with pytest.raises(HostError, match="exited with status 2"):
        Host().runs_sync()


def test_many_chats_wait_at_once():
    count = 1000
    arrived = 0

    async def main():
        all_here = asyncio.Event()

        async def model(request):
            nonlocal arrived
            arrived += 1
            if arrived == count:
                all_here.set()
            await all_here.wait()
            return request.messages[0].text

        team = Team([Agent("ann")], model=model, max_turns=1)
        return await asyncio.gather(*(team.run(str(number)) for number in range(count)))

    assert [result.answer for result in asyncio.run(main())] == list(map(str, range(count)))
