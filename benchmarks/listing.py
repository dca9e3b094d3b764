"""Times the server's lists and searches among a million runs of 100 people.

A thousand runs are real, and SQL then copies them. With FOLKMOOT_STORE set to an empty PostgreSQL
database, that is measured, and otherwise a SQLite file. The argument is the number of runs.
"""

import json
import os
import random
import sqlite3
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path
from urllib.request import Request, urlopen

FOLKMOOT = os.environ["FOLKMOOT"]
REAL_RUNS = 1000
PEOPLE = 100
TEAM = """name = "team"
max_turns = 1
agents = [{ name = "ann" }]
models.default = { provider = "scripted", script = "script.toml" }
"""
SCRIPT = 'replies = [{ agent = "ann", text = "The order has shipped." }]'

# Each copy also gets one word that no other run has, such as `ref123456`.
COPY_IN_SQLITE = """
PRAGMA journal_mode = OFF;
CREATE TEMP TABLE shifts AS WITH RECURSIVE series (shift) AS
    (SELECT {real} UNION ALL SELECT shift + {real} FROM series WHERE shift + {real} < {runs})
    SELECT shift FROM series;
CREATE TEMP TABLE real_runs AS SELECT * FROM runs;
CREATE TEMP TABLE real_records AS SELECT * FROM records ORDER BY run, seq;
CREATE TEMP TABLE real_words AS SELECT rowid AS run, terms FROM run_words;
INSERT INTO runs (number, id, epoch, stop, team, user, task)
    SELECT number + shift, lower(hex(randomblob(10))), epoch, stop, team, user, task
    FROM shifts CROSS JOIN real_runs;
INSERT INTO records SELECT run + shift, seq, key, at, body FROM shifts CROSS JOIN real_records;
INSERT INTO run_words (rowid, terms)
    SELECT run + shift, terms || ' ref' || (run + shift) FROM shifts CROSS JOIN real_words;
PRAGMA journal_mode = WAL;
"""
COPY_IN_POSTGRES = """
SET search_path = folkmoot;
SET session_replication_role = replica;
CREATE TEMP TABLE shifts AS SELECT generate_series({real}, {runs} - 1, {real}) AS shift;
INSERT INTO runs (number, id, conversation, stop, length, started, touched, team, task, "user")
    OVERRIDING SYSTEM VALUE
    SELECT number + shift, left(md5(id || shift), 20), sha256((id || shift)::bytea),
           stop, length, started, touched, team, task, "user"
    FROM shifts, runs ORDER BY 1;
INSERT INTO records SELECT run + shift, seq, at, key, body FROM shifts, records;
INSERT INTO run_words SELECT run + shift, terms || ('ref' || run + shift) FROM shifts, run_words ORDER BY 1;
VACUUM ANALYZE;
"""


def folkmoot(*arguments: str) -> str:
    return subprocess.check_output([FOLKMOOT, *arguments], text=True).strip()


def serve(folder: Path) -> tuple[subprocess.Popen[str], str]:
    command = [FOLKMOOT, "serve", str(folder), "--listen", "127.0.0.1:0"]
    server = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True)
    assert server.stdout
    return server, server.stdout.readline().strip()


def call(url: str, key: str, body: object = None) -> bytes:
    data = None if body is None else json.dumps(body).encode()
    headers = {"Authorization": f"Bearer {key}", "Content-Type": "application/json"}
    with urlopen(Request(url, data, headers)) as response:
        return bytes(response.read())


def fill(folder: Path, keys: list[str], runs: int) -> None:
    words = random.Random(1)
    server, url = serve(folder)
    with server:
        for number in range(REAL_RUNS):
            # As in real text, a few words are common and most are rare.
            task = " ".join(f"w{int(words.paretovariate(0.3))}" for _ in range(30))
            call(f"{url}/v1/runs", keys[number % PEOPLE], {"team": "team", "task": task, "wait": True})
        server.terminate()
    store = os.environ["FOLKMOOT_STORE"]
    if store.startswith("postgres"):
        sql = COPY_IN_POSTGRES.format(real=REAL_RUNS, runs=runs)
        subprocess.run(["psql", "--quiet", "--set=ON_ERROR_STOP=1", store], input=sql, text=True, check=True)
    else:
        with closing(sqlite3.connect(store)) as database:
            database.executescript(COPY_IN_SQLITE.format(real=REAL_RUNS, runs=runs))


def median_ms(url: str, key: str) -> str:
    times = []
    for _ in range(15):
        started = time.perf_counter()
        found = json.loads(call(url, key))["runs"]
        times.append(time.perf_counter() - started)
    return f"{statistics.median(times) * 1000:.1f} ms ({len(found)} runs)"


def main(folder: Path, runs: int) -> None:
    (folder / "team.toml").write_text(TEAM)
    (folder / "script.toml").write_text(SCRIPT)
    os.environ.setdefault("FOLKMOOT_STORE", str(folder / "runs.db"))
    admin = folkmoot("keys", "add", "root", "--admin")
    keys = [folkmoot("keys", "add", f"user{number}") for number in range(PEOPLE)]
    fill(folder, keys, runs)
    queries = {
        "The latest 50": "",
        "Of a team": "team=team",
        "With a status that none has": "status=error",
        "A word that every run has": "q=shipped",
        "Three common words": "q=w1+w7+w90",
        "A word that one run has": f"q=ref{REAL_RUNS + 1}",
        "A word that none has": "q=walrus",
    }
    print(f"| Among {runs:,} runs | For one person | For an admin |\n|---|---|---|")
    server, url = serve(folder)
    with server:
        for name, query in queries.items():
            cells = [median_ms(f"{url}/v1/runs?{query}", key) for key in (keys[0], admin)]
            print(f"| {name} | {' | '.join(cells)} |")
        server.terminate()


with tempfile.TemporaryDirectory() as scratch:
    main(Path(scratch), int(sys.argv[1]) if len(sys.argv) > 1 else 1_000_000)
