"""Prints how long the first script takes with an empty cache, and how large the cache then grows.

Its arguments are a `folkmoot` that was installed from the wheel, and the runtime's downloaded wheel.
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

FOLKMOOT, RUNTIME = sys.argv[1:]


def row(name: str, cache: Path, *commands: list[str]) -> None:
    environment = {**os.environ, "FOLKMOOT_CACHE": str(cache), "FOLKMOOT_WORKSPACES": f"{cache}-workspaces"}
    started = time.perf_counter()
    for command in commands:
        subprocess.run([FOLKMOOT, *command], env=environment, check=True, capture_output=True)
    seconds = time.perf_counter() - started
    kibibytes = int(subprocess.check_output(["du", "-sk", cache]).split()[0])
    print(f"| {name} | {seconds:.2f} s | {kibibytes * 1024 / 1e6:.0f} MB |", flush=True)


with tempfile.TemporaryDirectory() as scratch, tempfile.TemporaryDirectory() as data:
    cache = Path(scratch, "cache")
    print("| In this order | Time | The cache after it |\n|---|---|---|")
    row("The first script", cache, ["prepare", "--wheel", RUNTIME], ["exec", "-c", "print(1)"])
    row("The first with a mount", cache, ["exec", "-c", "print(1)", "--mount", f"/data={data}"])
    for library in ("scipy.stats", "sklearn", "sympy"):
        row(f"The first to import `{library}`", cache, ["exec", "-c", f"import {library}"])
