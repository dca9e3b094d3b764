"""A `folkmoot serve` process with a store and a folder of teams of its own."""

import json
import os
import shutil
import subprocess
import time
import urllib.error
import urllib.request
from collections.abc import Callable
from pathlib import Path
from typing import Any

ADMIN_KEY = "the-admins-key"
EXAMPLES = Path(__file__).parents[2] / "examples"
PATIENCE_SECONDS = 60
SCRIPTED = (
    "models.default = { provider = 'scripted', script = 'script.toml', price = { input = 3, output = 15 } }"
)


def wait_until(holds: Callable[[], object]) -> None:
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not holds():
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.05)


class Server:
    def __init__(self, root: Path, *flags: str) -> None:
        self.folder = root / "teams"
        self.folder.mkdir()
        self.url = "http://127.0.0.1:0"
        self._flags = flags
        self._environment = os.environ | {
            "FOLKMOOT_STORE": str(root / "runs.db"),
            "FOLKMOOT_TOKEN": ADMIN_KEY,
        }
        self.start()

    def start(self) -> None:
        """Starts it, at the address that it had before."""
        address = self.url.removeprefix("http://")
        command = [
            os.environ["FOLKMOOT_BINARY"],
            "serve",
            str(self.folder),
            "--listen",
            address,
            *self._flags,
        ]
        self._process = subprocess.Popen(command, env=self._environment, stdout=subprocess.PIPE, text=True)
        assert self._process.stdout
        with self._process.stdout as output:
            self.url = output.readline().strip()
        assert self.url, "the server did not start"

    def kill(self) -> None:
        self._process.kill()
        self._process.wait()

    def add_key(self, name: str, *flags: str) -> str:
        command = [os.environ["FOLKMOOT_BINARY"], "keys", "add", name, *flags]
        return subprocess.check_output(command, env=self._environment, text=True).strip()

    def request(self, method: str, path: str, body: object = None, key: str = ADMIN_KEY) -> tuple[int, Any]:
        headers = {"authorization": f"Bearer {key}", "content-type": "application/json"}
        data = None if body is None else json.dumps(body).encode()
        request = urllib.request.Request(f"{self.url}/v1/{path}", data, headers, method=method)
        try:
            with urllib.request.urlopen(request, timeout=PATIENCE_SECONDS) as response:
                return response.status, json.load(response)
        except urllib.error.HTTPError as error:
            return error.code, json.load(error)

    def call(self, method: str, path: str, body: object = None, key: str = ADMIN_KEY) -> Any:
        status, answer = self.request(method, path, body, key)
        assert status < 300, answer
        return answer

    def run(self, team: str, task: str = "Begin.", key: str = ADMIN_KEY, **more: object) -> str:
        """Runs a team until it stops, and returns the address of that run in the page."""
        run = self.call("POST", "runs", {"team": team, "task": task, "wait": True} | more, key)
        return f"run/{run['id']}"

    def write(self, path: str, text: str) -> None:
        file = self.folder / path
        file.parent.mkdir(exist_ok=True)
        file.write_text(text)

    def edit(self, team: str, old: str, new: str) -> None:
        file = self.folder / team / "team.toml"
        assert old in file.read_text()
        file.write_text(file.read_text().replace(old, new))

    def add_team(self, name: str, text: str, replies: str = "", model: str = SCRIPTED) -> None:
        """Adds a team whose model gives these scripted replies, unless another is named."""
        self.write(f"{name}/script.toml", f"replies = [{replies}]")
        self.write(f"{name}/team.toml", f"{model}\n{text}")
        self._wait_for_team(name)

    def add_example(self, path: str) -> None:
        name = Path(path).name
        if not (self.folder / name).exists():
            shutil.copytree(EXAMPLES / path, self.folder / name)
        self._wait_for_team(name)

    def _wait_for_team(self, name: str) -> None:
        wait_until(lambda: any(team["name"] == name for team in self.call("GET", "teams")["teams"]))
