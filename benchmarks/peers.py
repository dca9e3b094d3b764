"""Prints the cost of one chat on Folkmoot and on each peer."""

from measure import BUILD, HERE, Chat, Program, folkmoot, folkmoot_server, measure, peer

CHATS = 2000
AUTOGEN = (BUILD / "autogen/bin/python", str(HERE / "with_autogen.py"))
AGENT_FRAMEWORK = peer(BUILD / "agent-framework/bin/python", str(HERE / "with_agent_framework.py"))
ADK = peer(BUILD / "adk/release/adk-chat")


def memory_a_chat(program: Program) -> float:
    one, many = (measure(program, Chat(turns=6, chats=chats), 1).peak_kib for chats in (1, CHATS))
    return (many - one) / (CHATS - 1)


def row(name: str, alone: Program, crowded: Program, runs: int) -> None:
    start = measure(alone, Chat(turns=1), 3 * runs)
    turn = [(measure(alone, Chat(turns), runs).cpu_ms - start.cpu_ms) / (turns - 1) for turns in (200, 1000)]
    cells = f"{start.cpu_ms:,.1f} ms | {start.peak_kib / 1024:.1f} MiB | {turn[0]:.3f} ms | {turn[1]:.3f} ms"
    print(f"| {name} | {cells} | {memory_a_chat(crowded):,.0f} KiB |", flush=True)


print("| | CPU, one turn | Its peak memory | CPU a turn of 200 | Of 1,000 | Memory a chat of 2,000 |")
print("|---|---|---|---|---|---|")
row("Folkmoot", folkmoot, folkmoot_server, runs=5)
row("adk-rust", ADK, ADK, runs=5)
row("AutoGen", peer(*AUTOGEN), peer(*AUTOGEN), runs=1)
print(f"| AutoGen, one client for all | | | | | {memory_a_chat(peer(*AUTOGEN, last=('shared',))):,.0f} KiB |")
row("Agent Framework", AGENT_FRAMEWORK, AGENT_FRAMEWORK, runs=1)
