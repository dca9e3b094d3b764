"""Runs Schemathesis, with all its checks, against the server at argv[1]."""

import json
import subprocess
import sys
import tempfile
from pathlib import Path
from urllib.request import Request, urlopen

url = sys.argv[1]
headers = {"Authorization": f"Bearer {sys.argv[2]}", "Content-Type": "application/json"}
body = json.dumps({"team": "team", "task": "Begin."}).encode()
run = json.load(urlopen(Request(f"{url}/v1/runs", body, headers)))["id"]

# With a real team and a real run, its requests get past the first lookup.
CONFIG = f"""
[parameters]
"path.id" = "{run}"
"path.team" = "echo"
"path.model" = "echo"
"body.team" = "echo"
"body.model" = "echo"

# A schema cannot say which team has a default task or can read a file, so valid input may get 422.
# The routes that edit teams answer 403 on a server that does not allow it. A callback answers 303.
[checks.positive_data_acceptance]
expected-statuses = ["2xx", "303", "403", "404", "409", "422"]
"""
with tempfile.TemporaryDirectory() as folder:
    Path(folder, "schemathesis.toml").write_text(CONFIG)
    command = [sys.executable, "-m", "schemathesis.cli", "run", f"{url}/openapi.json", "--checks=all"]
    options = ["--seed=1", "--max-examples=30", f"--header=Authorization: {headers['Authorization']}"]
    # MCP's messages have a schema of their own, which its conformance suite checks.
    subprocess.run([*command, *options, "--exclude-path=/mcp"], cwd=folder, check=True)
