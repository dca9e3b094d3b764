"""Runs one program on one chat, and measures its CPU time and memory."""

import asyncio
import json
import os
import resource
import statistics
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from model import Model

BUILD = Path(os.environ["FOLKMOOT_PEERS"])
FOLKMOOT = os.environ["FOLKMOOT"]
HERE = Path(__file__).resolve().parent


@dataclass(frozen=True)
class Chat:
    """The size of the workload."""

    turns: int
    chats: int = 1
    """How many chats run at the same time."""
    agents: int = 3
    tools: int = 0
    size: int = 200
    """The number of characters in each reply."""
    calls_tool: bool = False
    """Whether each turn calls a tool, and so asks the model twice."""


@dataclass(frozen=True)
class Cost:
    cpu_ms: float
    peak_kib: float
    sent_bytes: float
    stored_bytes: float
    """The size of the SQLite file afterwards, with its log."""


Program = Callable[[Chat, str, Path], list[str]]
"""Takes a chat, the model's URL and a scratch folder, and returns the command to run."""


def peer(program: Path, *first: str, last: tuple[str, ...] = ()) -> Program:
    """Describes a peer's program. `first` and `last` go before and after the URL, turns and chats."""
    return lambda chat, url, _: [str(program), *first, url, str(chat.turns), str(chat.chats), *last]


def write_team(chat: Chat, url: str, folder: Path) -> None:
    names = ["ann", "bob", "cy", *(f"agent{number}" for number in range(3, chat.agents))]
    tools = [f"helper{number}" for number in range(chat.tools)]
    lines = [
        f"name = 'team'\nmax_turns = {chat.turns}",
        f"[models.default]\nprovider = 'openai'\nmodel = 'scripted'\nbase_url = '{url}'\nstream = false",
        *(
            f"[[agents]]\nname = '{name}'\ninstructions = 'You are {name}.'\ntools = {tools}"
            for name in names
        ),
        *(f"[[subagents]]\nname = '{name}'\ndescription = 'Helps.'" for name in tools),
    ]
    (folder / "team.toml").write_text("\n".join(lines))


def folkmoot(chat: Chat, url: str, folder: Path) -> list[str]:
    write_team(chat, url, folder)
    return [FOLKMOOT, "run", ".", "Talk.", "--json"]


def folkmoot_server(chat: Chat, url: str, folder: Path) -> list[str]:
    write_team(chat, url, folder)
    return [FOLKMOOT, "serve", ".", "--listen", "127.0.0.1:0"]


async def start_chats(url: str, count: int) -> None:
    host, port = url.strip().removeprefix("http://").split(":")
    body = json.dumps({"team": "team", "task": "Talk."})
    head = f"POST /v1/runs HTTP/1.0\r\nhost: {host}\r\ncontent-type: application/json"
    for _ in range(count):
        reader, writer = await asyncio.open_connection(host, port)
        writer.write(f"{head}\r\ncontent-length: {len(body)}\r\n\r\n{body}".encode())
        if b" 201 " not in (answer := await reader.read()):
            sys.exit(f"a chat did not start: {answer!r}")
        writer.close()


async def measure_once(program: Program, chat: Chat) -> Cost:
    model = Model(chat.chats, chat.size, chat.calls_tool)
    with tempfile.TemporaryDirectory() as scratch:
        async with await model.start() as server:
            url = f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}/v1"
            process = await asyncio.create_subprocess_exec(
                BUILD / "weigh",
                *program(chat, url, Path(scratch)),
                cwd=scratch,
                env={"FOLKMOOT_STORE": "runs.db"},
                stdout=asyncio.subprocess.PIPE,
                stderr=asyncio.subprocess.PIPE,
            )
            if program is folkmoot_server and process.stdout:
                await start_chats((await process.stdout.readline()).decode(), chat.chats)
                while model.requests < chat.turns * chat.chats:
                    await asyncio.sleep(0.05)
                process.terminate()
            _, errors = await process.communicate()
        stored_bytes = sum(file.stat().st_size for file in Path(scratch).glob("runs.db*"))
    took_every_turn = model.requests == chat.turns * chat.chats * (2 if chat.calls_tool else 1)
    sent_every_message = model.most_replies_in_a_request >= chat.turns - 1
    if process.returncode != 0 or not took_every_turn or not sent_every_message:
        sys.exit(f"not the whole of {chat}: {model}\n{errors.decode()[-2000:]}")
    cpu_ms, peak_kib = map(float, errors.split()[-2:])
    return Cost(cpu_ms, peak_kib, model.bytes_received, stored_bytes)


def measure(program: Program, chat: Chat, runs: int) -> Cost:
    """Returns the medians of several runs."""
    # Thousands of chats at once need more sockets than the usual soft limit allows.
    _, hard_limit = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (hard_limit, hard_limit))
    costs = [asyncio.run(measure_once(program, chat)) for _ in range(runs)]
    return Cost(
        statistics.median(cost.cpu_ms for cost in costs),
        statistics.median(cost.peak_kib for cost in costs),
        statistics.median(cost.sent_bytes for cost in costs),
        statistics.median(cost.stored_bytes for cost in costs),
    )
