"""Prints what a Python program pays for a chat with its own tool and selector, on Folkmoot and on AutoGen."""

import statistics
import subprocess

from measure import BUILD, HERE, Chat, Program, measure, peer

PYTHON = BUILD / "folkmoot/bin/python"
TIME_IMPORT = "import time; start = time.perf_counter(); {}; print(time.perf_counter() - start)"


def row(name: str, program: Program, runs: int) -> None:
    start = measure(program, Chat(turns=1, calls_tool=True), runs)
    long = measure(program, Chat(turns=200, calls_tool=True), runs)
    many = measure(program, Chat(turns=6, chats=1000, calls_tool=True), 1)
    cells = f"{start.cpu_ms:,.0f} ms | {(long.cpu_ms - start.cpu_ms) / 199:.2f} ms"
    print(f"| {name} | {cells} | {many.cpu_ms / 1000:.1f} s | {many.peak_kib / 1024:.0f} MiB |", flush=True)


def import_ms(statement: str) -> float:
    command = [str(PYTHON), "-c", TIME_IMPORT.format(statement)]
    return 1000 * statistics.median(float(subprocess.check_output(command)) for _ in range(15))


print("| | CPU, one turn | CPU a turn of 200 | CPU, 1,000 chats at once | Their peak memory |")
print("|---|---|---|---|---|")
row("Folkmoot", peer(PYTHON, str(HERE / "tools_on_folkmoot.py")), runs=5)
row("AutoGen", peer(BUILD / "autogen/bin/python", str(HERE / "tools_on_autogen.py")), runs=3)
for statement in ("import folkmoot", "from folkmoot import Team"):
    print(f"\n`{statement}`: {import_ms(statement):.0f} ms")
