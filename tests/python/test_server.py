"""The same classes, on a running `folkmoot serve`."""

import asyncio
import os
import subprocess

import folkmoot
import pytest
from folkmoot import Agent, Deny, HostError, Team, UsageError
from folkmoot._app import binary

TOKEN = "0123456789abcdef"
FILES = {
    "shop/team.toml": """
        max_turns = 1
        models.default = { provider = "scripted", script = "script.toml" }
        agents = [{ name = "ann", tools = ["run_code"], approve = ["run_code"] }]""",
    "shop/script.toml": """
        [[replies]]
        agent = "ann"
        calls = [{ name = "run_code", arguments = { code = "open('a b.txt', 'w').write('hi')" } }]
        [[replies]]
        agent = "ann"
        text = "It is written."
        """,
    "slow/team.toml": """
        models.default = { provider = "scripted", script = "script.toml" }
        agents = [{ name = "ann" }]""",
    "slow/script.toml": 'pace = "1m"\nreplies = [{ agent = "ann", text = "One word at a time." }]',
}


@pytest.fixture(scope="module")
def url(tmp_path_factory):
    folder = tmp_path_factory.mktemp("served")
    for name, text in FILES.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(text)
    store = tmp_path_factory.mktemp("server") / "runs.db"
    variables = {**os.environ, "FOLKMOOT_TOKEN": TOKEN, "FOLKMOOT_STORE": str(store)}
    command = [binary.find(), "serve", folder, "--listen", "127.0.0.1:0"]
    with subprocess.Popen(command, env=variables, stdout=subprocess.PIPE, text=True) as server:
        yield server.stdout.readline().strip()
        server.kill()


@pytest.fixture
def server(url):
    with folkmoot.connect(url, token=TOKEN) as host:
        yield host


def test_a_run_streams_and_is_answered_in_place(server):
    async def main():
        run = server.load("shop").stream("Write.", user="ada", on_question=lambda _: True)
        return [event.type async for event in run], run.result

    types, result = asyncio.run(main())
    assert [types.count(it) for it in ("run_started", "question", "answer", "run_finished")] == [1, 1, 1, 1]
    assert (result.answer, result.files) == ("It is written.", ["a b.txt"])
    assert server.read_file_sync(result.id, "a b.txt") == b"hi"
    assert [run.id for run in server.runs_sync(user="ada")] == [result.id]
    assert server.result_sync(result.id) == result


def test_a_waiting_run_is_resumed(server):
    team = server.load("shop")
    waiting = team.run_sync("Write.", files={"notes.txt": b"hello"})
    assert waiting.questions[0].tool == "run_code"
    done = team.resume_sync(waiting.id, answer=Deny("not today"))
    assert [message.source for message in done.messages] == ["user", "ann"]
    assert "not today" in next(event.content for event in done.events if event.type == "tool_result")
    assert team.resume_sync(done.id) == done


def test_a_run_is_forked_and_deleted_and_takes_no_message_once_it_has_stopped(server):
    team = server.load("shop")
    source = team.run_sync("Write.")
    fork = team.fork_sync(source.id, at=1, say="In French.", on_question=lambda _: False)
    assert [message.text for message in fork.messages] == ["Write.", "In French.", "It is written."]
    with pytest.raises(UsageError, match="409"):
        asyncio.run(server.send(fork.id, "And in German."))
    asyncio.run(server.delete(fork.id))
    with pytest.raises(folkmoot.NotFoundError):
        server.result_sync(fork.id)


def test_cancelling_the_task_cancels_the_run_on_the_server(server):
    async def main():
        run = server.load("slow").stream("Speak.")

        async def read():
            async for event in run:
                if event.type == "speaker_selected":
                    task.cancel()

        task = asyncio.create_task(read())
        await asyncio.wait([task])
        return await server.runs(team="slow")

    assert [run.status for run in asyncio.run(main())] == ["cancelled"]


def test_errors_name_their_cause(server, url):
    with pytest.raises(UsageError, match="401"):
        folkmoot.connect(url, token="wrong").load("shop")
    with pytest.raises(folkmoot.TeamError, match="it has `shop`"):
        server.load("shoe")
    with pytest.raises(folkmoot.NotFoundError):
        server.result_sync("../teams")
    with pytest.raises(UsageError, match="only its own teams"):
        Team([Agent("ann")], host=server).check()
    with pytest.raises(UsageError, match="http://"):
        folkmoot.connect("localhost").runs_sync()


def test_a_server_that_dies_names_the_run(tmp_path):
    for name in ("slow/team.toml", "slow/script.toml"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(FILES[name])
    command = [binary.find(), "serve", tmp_path, "--listen", "127.0.0.1:0"]
    variables = {**os.environ, "FOLKMOOT_STORE": str(tmp_path / "runs.db")}

    async def main(server):
        async for _ in folkmoot.connect(server.stdout.readline().strip()).load("slow").stream("Speak."):
            server.kill()

    with (
        subprocess.Popen(command, env=variables, stdout=subprocess.PIPE, text=True) as server,
        pytest.raises(HostError, match=r"cannot reach the server(.|\n)*team.resume\('"),
    ):
        asyncio.run(main(server))
