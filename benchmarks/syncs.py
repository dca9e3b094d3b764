"""Times what syncing adds to a tool call.

Run it as `syncs.py FOLKMOOT FOLDER`, with a folder on the disk to be measured.
"""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

CALLS = 300
RUNS = 7
# A sync of a file in memory returns at once.
MEMORY = "/dev/shm"

TEAM = f"""
max_turns = {CALLS}
models.default = {{ provider = "scripted", script = "script.toml" }}
agents = [{{ name = "ann", tools = ["set_state"], context = {{ last = 2 }} }}]
"""
TURN = """
[[replies]]
agent = "ann"
calls = [{ name = "set_state", arguments = { key = "k", value = %d } }]

[[replies]]
agent = "ann"
text = "Set to %d."
"""


def milliseconds_per_call(binary: str, parent: str) -> float:
    """Times one run whose store is in a new folder under `parent`."""
    with tempfile.TemporaryDirectory(dir=parent) as folder:
        Path(folder, "script.toml").write_text("".join(TURN % (number, number) for number in range(CALLS)))
        Path(folder, "team.toml").write_text(TEAM)
        environment = {**os.environ, "FOLKMOOT_STORE": f"{folder}/runs.db"}
        started = time.perf_counter()
        events = subprocess.check_output([binary, "run", folder, "Begin.", "--json"], env=environment)
        elapsed = time.perf_counter() - started
    if events.count(b'"type":"tool_result"') != CALLS:
        sys.exit("a run ended early")
    return elapsed * 1000 / CALLS


def main() -> None:
    binary, disk = sys.argv[1:]
    on_disk = []
    in_memory = []
    for _ in range(RUNS):
        on_disk.append(milliseconds_per_call(binary, disk))
        in_memory.append(milliseconds_per_call(binary, MEMORY))
    differences = [slow - fast for slow, fast in zip(on_disk, in_memory, strict=True)]
    print(f"On the disk: {statistics.median(on_disk):.2f} ms a call")
    print(f"In memory: {statistics.median(in_memory):.2f} ms a call")
    print(f"The difference: {statistics.median(differences):.2f} ms a call")


if __name__ == "__main__":
    main()
