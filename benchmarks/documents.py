"""Measures the speed of `search_documents` on many pages, and its quality on the Cranfield collection.

Searches go through `folkmoot mcp`, so each time is that of a whole tool call.
"""

import argparse
import json
import math
import os
import random
import re
import sqlite3
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import cranfield

FOLKMOOT = os.environ["FOLKMOOT"]
PAGE_LENGTH = 3000
STARTS = 9
TEAM = """
max_turns = 1
models.default = { provider = "scripted", script = "script.toml" }
agents = [{ name = "Clerk", tools = ["search_documents"] }]
documents.paths = ["pages"]
"""
SCRIPT = 'replies = [{ agent = "Clerk", text = "Hello." }]'


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=["speed", "quality"])
    parser.add_argument("cranfield", type=Path, help="a folder with cran.all.1400, cran.qry and cranqrel")
    parser.add_argument("--pages", type=int, default=10_000, help="how many pages the speed is measured on")
    parser.add_argument(
        "--embeddings", default='hub = "Xenova/all-MiniLM-L6-v2"', help="the keys of [documents.embeddings]"
    )
    arguments = parser.parse_args()
    abstracts = cranfield.abstracts(arguments.cranfield)
    questions = cranfield.questions(arguments.cranfield)
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        os.environ.update(FOLKMOOT_STORE="runs.db", FOLKMOOT_CACHE=f"{scratch}/cache")
        Path("pages").mkdir()
        Path("script.toml").write_text(SCRIPT)
        Path("words.toml").write_text(TEAM)
        Path("meaning.toml").write_text(f"{TEAM}documents.embeddings = {{ {arguments.embeddings} }}")
        if arguments.part == "speed":
            speed(list(abstracts.values()), questions, arguments.pages)
        else:
            quality(abstracts, questions)


def speed(abstracts: list[str], questions: list[cranfield.Question], pages: int) -> None:
    """Each page is a file of random abstracts. All are on one subject, so a question's words match most."""
    choices = random.Random(0)
    for number in range(pages):
        text = ""
        while len(text) < PAGE_LENGTH:
            text += choices.choice(abstracts) + "\n\n"
        Path(f"pages/page{number}.txt").write_text(text[:PAGE_LENGTH])
        if number == 0:
            start("meaning.toml")
    print(f"Indexing {pages:,} pages by their words took {seconds(partial(start, 'words.toml')):.1f} s.")
    print(f"They have {copy_first_vector():,} passages.\n")

    print("| Ranking | Start with nothing changed | Search, median | 95th percentile |\n|---|---|---|---|")
    for name, team in [("Words", "words.toml"), ("Words and meaning", "meaning.toml")]:
        starting = statistics.median(seconds(partial(start, team)) for _ in range(STARTS))
        with searching(team) as search:
            search("warm up", 5)
            times = [seconds(partial(search, question.text, 5)) for question in questions]
        cells = [starting, statistics.median(times), statistics.quantiles(times, n=20)[-1]]
        print(f"| {name} | {' | '.join(f'{cell * 1000:.0f} ms' for cell in cells)} |")


def copy_first_vector() -> int:
    """Gives each passage a vector, and returns how many there are.

    Embedding them all would take many minutes. A search compares every vector whatever its value, so
    copies of one, each with a random scale, take as long to search. The queries are really embedded.
    """
    (index,) = Path("cache/documents").glob("*.db")
    with closing(sqlite3.connect(index)) as connection, connection:
        connection.execute(
            "INSERT OR IGNORE INTO vectors SELECT id, model, scale * abs(random() % 1000000), components"
            " FROM passages, (SELECT * FROM vectors LIMIT 1)"
        )
        return int(connection.execute("SELECT count(*) FROM vectors").fetchone()[0])


def quality(abstracts: dict[int, str], questions: list[cranfield.Question]) -> None:
    for number, text in abstracts.items():
        if text:
            Path(f"pages/abstract{number}.txt").write_text(text)
    print("| Ranking | nDCG@10 | Recall@5 | Recall@10 | Indexing |\n|---|---|---|---|---|")
    for name, team in [("Words", "words.toml"), ("Words and meaning", "meaning.toml")]:
        indexing = seconds(partial(start, team))
        with searching(team) as search:
            scores = [score(cited(search(question.text, 20)), question.gains) for question in questions]
        means = " | ".join(f"{statistics.mean(column):.3f}" for column in zip(*scores, strict=True))
        print(f"| {name} | {means} | {indexing:.1f} s |")


def cited(result: str) -> list[int]:
    """Returns the abstracts' numbers, best first. One with several passages counts once."""
    numbers = re.findall(r"^\[pages/abstract(\d+)\.txt\]$", result, flags=re.MULTILINE)
    return list(dict.fromkeys(map(int, numbers)))


def score(ranking: list[int], gains: dict[int, int]) -> tuple[float, float, float]:
    """Returns nDCG@10, with linear gains as in trec_eval, and the recall at 5 and at 10."""

    def discounted(found: list[int]) -> float:
        return sum(gain / math.log2(rank + 2) for rank, gain in enumerate(found[:10]))

    def recall(depth: int) -> float:
        return len(gains.keys() & ranking[:depth]) / len(gains)

    best = discounted(sorted(gains.values(), reverse=True))
    return discounted([gains.get(number, 0) for number in ranking]) / best, recall(5), recall(10)


def start(team: str) -> None:
    """Runs a team that says one word, which first brings the index up to date."""
    done = subprocess.run(
        [FOLKMOOT, "run", team, "Hello.", "--json"], capture_output=True, text=True, check=False
    )
    # After a warning, the ranking may not be the one that is named.
    if done.returncode or "warning" in done.stderr:
        raise SystemExit(done.stderr)


@contextmanager
def searching(team: str) -> Iterator[Callable[[str, int], str]]:
    command = [FOLKMOOT, "mcp", "--team", team]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as server:

        def send(method: str, **fields: object) -> None:
            print(json.dumps({"jsonrpc": "2.0", "method": method, **fields}), file=server.stdin, flush=True)

        def ask(method: str, **parameters: object) -> Any:
            assert server.stdout
            send(method, id=time.monotonic_ns(), params=parameters)
            return json.loads(server.stdout.readline())["result"]

        def search(query: str, limit: int) -> str:
            result = ask("tools/call", name="search_documents", arguments={"query": query, "limit": limit})
            if result.get("isError"):
                raise SystemExit(result)
            return str(result["content"][0]["text"])

        client = {"name": "benchmark", "version": "1"}
        ask("initialize", protocolVersion="2025-06-18", capabilities={}, clientInfo=client)
        send("notifications/initialized")
        yield search


def seconds(action: Callable[[], object]) -> float:
    started = time.perf_counter()
    action()
    return time.perf_counter() - started


if __name__ == "__main__":
    main()
