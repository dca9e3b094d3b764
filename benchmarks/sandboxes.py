"""Prints and draws how long a script takes from a Python program, in Folkmoot, Eryx and Monty."""

import statistics
import time
from collections.abc import Callable

import chart
import eryx
import pydantic_monty
from folkmoot import Sandbox

RUNS = 15
# Each script has what it must print, so that a failure is not timed.
SCRIPTS = {
    "print(1)": ("print(1)", "1"),
    "Import json, csv and statistics, and use them": (
        "import csv, json, statistics\n"
        "rows = csv.reader(f'{i},{i * 7 % 10}' for i in range(1000))\n"
        "print(json.dumps(statistics.median(int(row[1]) for row in rows)))",
        "4.5",
    ),
    "A pure-Python loop of 5 million steps": (
        "n = 0\nfor i in range(5_000_000): n += i\nprint(n)",
        "12499997500000",
    ),
    "pandas: sum 100,000 rows by group": (
        "import pandas as pd\n"
        "sales = pd.DataFrame({'amount': range(100_000)})\n"
        "print(sales.groupby(sales.amount % 4).amount.sum().max())",
        "1250025000",
    ),
}


def median_ms(run: Callable[[str], str], code: str, expected: str) -> float | None:
    """Returns `None` if the sandbox cannot run the script. The first run is not timed."""
    try:
        if run(code).strip() != expected:
            return None
    except (eryx.ExecutionError, pydantic_monty.MontyError):
        return None
    times = []
    for _ in range(RUNS):
        started = time.perf_counter()
        run(code)
        times.append(time.perf_counter() - started)
    return 1000 * statistics.median(times)


with Sandbox(keep_variables=False) as ours, pydantic_monty.Monty() as pool:
    theirs = eryx.Sandbox()

    def in_monty(code: str) -> str:
        printed: list[str] = []
        with pool.checkout() as session:
            session.feed_run(code, print_callback=lambda _, text: printed.append(text))
        return "".join(printed)

    sandboxes: dict[str, Callable[[str], str]] = {
        "Folkmoot": lambda code: ours.run_sync(code).stdout,
        "Eryx": lambda code: theirs.execute(code).stdout_text,
        "Monty": in_monty,
    }
    print(f"| Script | {' | '.join(sandboxes)} |")
    print("|---|---|---|---|")
    panels = {}
    for title, (code, expected) in SCRIPTS.items():
        panels[title] = {name: median_ms(run, code, expected) for name, run in sandboxes.items()}
        print(f"| {title} | {' | '.join(map(chart.describe, panels[title].values()))} |", flush=True)
chart.draw("speed-sandboxes.svg", panels)
