"""Prints the cost of one chat on Folkmoot and on each peer."""

from pathlib import Path

from measure import BUILD, FOLKMOOT, HERE, Chat, Program, folkmoot, folkmoot_server, measure, peer

CHATS = 2000
AUTOGEN = (BUILD / "autogen/bin/python", str(HERE / "with_autogen.py"))
AGENT_FRAMEWORK = peer(BUILD / "agent-framework/bin/python", str(HERE / "with_agent_framework.py"))
ADK = peer(BUILD / "adk/release/adk-chat")
FLOOR = Path(FOLKMOOT).with_name("floor")


def memory_per_chat(program: Program) -> float:
    one = measure(program, Chat(turns=6, chats=1), 1).peak_kib
    many = measure(program, Chat(turns=6, chats=CHATS), 1).peak_kib
    return (many - one) / (CHATS - 1)


def row(name: str, single: Program, concurrent: Program | None, runs: int) -> None:
    """Prints one row. `single` runs one chat, and `concurrent` runs many at the same time."""
    start = measure(single, Chat(turns=1), 3 * runs)

    def cpu_per_turn(turns: int) -> float:
        return (measure(single, Chat(turns), runs).cpu_ms - start.cpu_ms) / (turns - 1)

    cells = f"{start.cpu_ms:,.1f} ms | {start.peak_kib / 1024:.1f} MiB"
    cells += f" | {cpu_per_turn(200):.3f} ms | {cpu_per_turn(1000):.3f} ms"
    cells += f" | {memory_per_chat(concurrent):,.0f} KiB" if concurrent else " |"
    print(f"| {name} | {cells} |", flush=True)


print("| | CPU, one turn | Its peak memory | CPU a turn of 200 | Of 1,000 | Memory a chat of 2,000 |")
print("|---|---|---|---|---|---|")
row("Folkmoot", folkmoot, folkmoot_server, runs=5)
row("No framework, three commits a turn", peer(FLOOR, "3"), None, runs=5)
row("No framework, one commit a turn", peer(FLOOR, "1"), None, runs=5)
row("adk-rust", ADK, ADK, runs=5)
row("AutoGen", peer(*AUTOGEN), peer(*AUTOGEN), runs=1)
with_shared_client = memory_per_chat(peer(*AUTOGEN, last=("shared",)))
print(f"| AutoGen, one client for all | | | | | {with_shared_client:,.0f} KiB |")
row("Agent Framework", AGENT_FRAMEWORK, AGENT_FRAMEWORK, runs=1)
