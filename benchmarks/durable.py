"""Prints and draws the cost of a turn that is stored in SQLite, on Folkmoot and on LangGraph."""

import chart
from measure import BUILD, HERE, Chat, folkmoot, measure, peer

PROGRAMS = {
    "Folkmoot": folkmoot,
    "LangGraph": peer(BUILD / "langgraph/bin/python", str(HERE / "with_langgraph.py")),
}
TURNS = 200
RUNS = 3

print(f"| | CPU, one turn | CPU a turn of {TURNS} | Stored a turn |")
print("|---|---|---|---|")
panel: chart.Panel = {}
for name, program in PROGRAMS.items():
    start = measure(program, Chat(turns=1), RUNS)
    long = measure(program, Chat(turns=TURNS), RUNS)
    cpu_ms = (long.cpu_ms - start.cpu_ms) / (TURNS - 1)
    stored_kb = (long.stored_bytes - start.stored_bytes) / (TURNS - 1) / 1000
    print(f"| {name} | {start.cpu_ms:,.0f} ms | {cpu_ms:.2f} ms | {stored_kb:,.1f} kB |", flush=True)
    panel[name] = cpu_ms
chart.draw("speed-durable.svg", {f"CPU for a stored turn, in a chat of {TURNS}": panel})
