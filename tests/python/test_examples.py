"""The Python in `examples/` and in the manual, as it is written there."""

import json
import os
import re
import socket
import subprocess
import sys
import urllib.error
import urllib.request
from pathlib import Path

import nbclient
import nbformat
import pytest
from folkmoot._app import binary
from support import ROOT, run_program


class App:
    """The FastAPI example under uvicorn, on a socket that outlives it."""

    def __init__(self, listener):
        self.url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        command = [sys.executable, "-m", "uvicorn", "app:app", "--app-dir", ROOT / "examples/fastapi"]
        self.process = subprocess.Popen(
            [*command, "--fd", str(listener.fileno())], pass_fds=[listener.fileno()]
        )

    def post(self, path, body):
        request = urllib.request.Request(
            self.url + path, json.dumps(body).encode(), {"Content-Type": "application/json"}
        )
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(
            request, timeout=120
        ) as response:
            return response.read().decode()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()


def test_the_fastapi_app_keeps_an_approval_through_a_crash():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        with App(listener) as app:
            waiting = json.loads(app.post("/questions", {"text": "Order A-7 came broken."}))
            frames = app.post("/questions/stream", {"text": "Order A-7 came broken."}).split("\n\n")[:-1]
        with App(listener) as app:
            done = json.loads(app.post(f"/runs/{waiting['run']}/decision", {"approve": True}))
            with pytest.raises(urllib.error.HTTPError, match="409"):
                app.post(f"/runs/{waiting['run']}/decision", {"approve": True})
            with pytest.raises(urllib.error.HTTPError, match="404"):
                app.post("/runs/nothing/decision", {"approve": True})
    assert waiting["needs_approval"]
    assert json.loads(frames[-1].removeprefix("data: "))["stop"]["kind"] == "waiting"
    assert "30 euros" in done["answer"]


def test_the_notebook_shows_the_chat_and_the_chart():
    folder = ROOT / "examples/notebook"
    notebook = nbformat.read(folder / "analysis.ipynb", as_version=4)
    nbclient.NotebookClient(notebook, timeout=900, resources={"metadata": {"path": folder}}).execute()
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", ())]
    result, execution = (output["data"]["text/html"] for output in outputs if "data" in output)
    assert "Friday is the busiest day" in result
    assert '<img src="data:image/png;base64,' in result
    assert "wasi" in execution


def blocks(page, language):
    return re.findall(
        rf"^```{language}(?: title=\"(.*?)\")?\n(.*?)^```", (ROOT / page).read_text(), re.M | re.S
    )


@pytest.fixture
def openai(provider, monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", provider.url)
    monkeypatch.setenv("OPENAI_API_KEY", "sk-0123456789abcdef")
    return provider


def test_the_python_guide_runs_from_top_to_bottom(openai):
    def reply(request):
        if "response_format" in request:
            return '{"stars": 4}'
        if "tools" in request and request["messages"][-1]["role"] != "tool":
            return ("in_stock", {"item": "cup"})
        return None

    openai.choose_reply = reply
    Path("examples").symlink_to(ROOT / "examples")
    command = [binary.find(), "serve", "examples/patterns", "--listen", "127.0.0.1:0"]
    variables = {**os.environ, "FOLKMOOT_STORE": "served.db"}
    with subprocess.Popen(command, env=variables, stdout=subprocess.PIPE, text=True) as server:
        try:
            source = "\n".join(code for _, code in blocks("docs/guides/python.md", "python"))
            output = run_program(source.replace("http://127.0.0.1:7878", server.stdout.readline().strip()))
        finally:
            server.kill()
    for expected in [
        'PM said "APPROVED"',
        "\n4\n",
        "Checked: ",
        "in_stock {'item': 'cup'}",
        "team='sequence'",
    ]:
        assert expected in output


def test_the_autogen_guides_team_is_converted(openai):
    openai.replies["gpt-4o"] = [("in_stock", {"item": "teapot"}), "We have 12."]
    [source] = (code for _, code in blocks("docs/guides/autogen.md", "python") if "convert(" in code)
    assert run_program(source) == "We have 12.\n"


def test_the_readmes_program_prints_what_it_shows():
    for title, code in blocks("README.md", "toml"):
        Path(title).parent.mkdir(exist_ok=True)
        Path(title).write_text(code)
    [source] = (code for title, code in blocks("README.md", "python") if not title)
    assert run_program(source) == "We can send 12 today, and the other 8 next week.\n"


def test_the_command_and_the_package_have_one_version():
    printed = subprocess.check_output([binary.find(), "--version"], text=True)
    assert printed.split() == ["folkmoot", binary.VERSION]
    assert f'\nversion = "{binary.VERSION}"\n' in (ROOT / "pyproject.toml").read_text()
