"""Prints how Folkmoot's cost grows when one dimension of a chat is ten times larger."""

from dataclasses import replace

from measure import Chat, folkmoot, measure

USUAL = Chat(turns=100, agents=4, tools=10, size=500)
LARGER = {
    "1,000 turns": replace(USUAL, turns=1000),
    "40 agents": replace(USUAL, agents=40),
    "100 tools": replace(USUAL, tools=100),
    "5,000 characters": replace(USUAL, size=5000),
}

usual = measure(folkmoot, USUAL, 9)
print("| Chat | Sent to the model | CPU | Peak memory |\n|---|---|---|---|")
print(f"| The usual | {usual.sent_bytes / 1e6:.1f} MB | {usual.cpu_ms:.0f} ms | {usual.peak_kib:,.0f} KiB |")
for name, chat in LARGER.items():
    cost = measure(folkmoot, chat, 5)
    ratios = (cost.sent_bytes / usual.sent_bytes, cost.cpu_ms / usual.cpu_ms, cost.peak_kib / usual.peak_kib)
    print(f"| {name} | {' | '.join(f'{ratio:.1f} times' for ratio in ratios)} |")
