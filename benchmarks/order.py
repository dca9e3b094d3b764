"""Prints the linker script that puts the code of a short run in one place. Needs valgrind.

Its argument is the linker's map of the binary, which must have its symbols.
"""

import asyncio
import bisect
import json
import re
import sys
import tempfile
from asyncio.subprocess import DEVNULL
from collections import defaultdict
from pathlib import Path

from measure import FOLKMOOT, Chat, write_team
from model import Model

# The start of a name outlasts more changes than the whole would, and takes in some cold code.
NAME_LENGTH = 40
SECTION = re.compile(r" *(\w+) +\w+ +\w+ +\d+ +\S*/([\w-]+)-\w{16}\.(?:rlib\(|\S*\.o:)\S*?\((\.text\S*)\)")
PROFILER = ["valgrind", "--tool=callgrind", "--dump-instr=yes", "--compress-pos=no", "--compress-strings=no"]
RUNS = ["init first", "run first", "run . Talk. --json", "run . Talk.", "run team.json Talk. --json"]


def write_export(url: str, folder: Path) -> None:
    def part(kind: str, **config: object) -> dict[str, object]:
        return {"provider": f"autogen_agentchat.{kind}", "config": config}

    model = {"provider": "OpenAIChatCompletionClient", "config": {"model": "scripted", "base_url": url}}
    agents = [
        part("agents.AssistantAgent", name=name, model_client=model, model_client_stream=name == "ann")
        for name in ("ann", "bob")
    ]
    export = part("teams.RoundRobinGroupChat", participants=agents, max_turns=3)
    (folder / "team.json").write_text(json.dumps(export))


async def addresses(folder: Path) -> set[int]:
    """Those of the binary's instructions that the runs execute."""
    async with await Model().start() as server:
        url = f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}/v1"
        write_team(Chat(turns=3), url, folder)
        write_export(url, folder)
        for run in RUNS:
            command = [*PROFILER, "--quiet", FOLKMOOT, *run.split()]
            settings = {"FOLKMOOT_STORE": "runs.db"}
            process = await asyncio.create_subprocess_exec(*command, cwd=folder, env=settings, stdout=DEVNULL)
            if await process.wait() != 0:
                sys.exit(f"{run} failed")
    found, is_ours = set(), False
    for profile in folder.glob("callgrind.out.*"):
        for line in profile.read_text().splitlines():
            if line.startswith("ob="):
                is_ours = line.endswith("/folkmoot")
            elif is_ours and line.startswith("0x"):
                found.add(int(line.split()[0], 16))
    return found


lines = Path(sys.argv[1]).read_text().splitlines()
sections = sorted((int(found[1], 16), found[2], found[3]) for found in map(SECTION.fullmatch, lines) if found)
hot: dict[str, set[str]] = defaultdict(set)
with tempfile.TemporaryDirectory() as scratch:
    for address in asyncio.run(addresses(Path(scratch))):
        _, crate, name = sections[bisect.bisect(sections, (address + 1,)) - 1]
        hot[crate].add(re.sub(r"17h[0-9a-f]{16}E.*|(?<=_R).*|(?<=sqlite3).*", "", name)[:NAME_LENGTH])

print("/* Made by `benchmarks/run order`. A name that is out of date costs only a little memory. */")
print("SECTIONS { .text.hot : {")
for crate, names in sorted(hot.items()):
    print(f"*/{crate}-{'?' * 16}.*(", *(f" {name}*" for name in sorted(names)), ")", sep="\n")
print("} } INSERT BEFORE .text;")
