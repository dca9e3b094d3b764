"""The web page in Chromium. The tests share one browser, and most of them one server.

They need the command in FOLKMOOT_BINARY, and the `node_modules/.bin` of `.ci/package.json` on PATH.
"""

import json
import shutil
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import pytest
from model import Model
from playwright.sync_api import Browser, BrowserContext, ConsoleMessage, expect, sync_playwright
from server import ADMIN_KEY, PATIENCE_SECONDS, Server
from window import Window

expect.set_options(timeout=PATIENCE_SECONDS * 1000)

# Many tests wait for the page to ask the server again, which it does every few seconds.
FASTER_POLLS = "{ const every = setInterval; window.setInterval = (work, pause) => every(work, pause / 3); }"


@pytest.fixture(scope="session")
def browser() -> Iterator[Browser]:
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


@pytest.fixture(scope="session")
def server(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Server]:
    shared = Server(tmp_path_factory.mktemp("server"), "--edit-teams")
    yield shared
    shared.kill()


@pytest.fixture
def own_server(tmp_path: Path) -> Iterator[Server]:
    """A server that the test may stop. It runs one run at a time, and allows no editing."""
    own = Server(tmp_path, "--max-runs", "1")
    yield own
    own.kill()


@pytest.fixture
def model() -> Iterator[Model]:
    with Model() as running:
        yield running
        running.shutdown()


@pytest.fixture
def open_window(browser: Browser) -> Iterator[Callable[..., Window]]:
    """Opens windows. The test fails if a script fails in one, shows an alert or breaks the CSP."""
    contexts: list[BrowserContext] = []
    problems: list[object] = []

    def note_violation(message: ConsoleMessage) -> None:
        if "Content Security Policy" in message.text:
            problems.append(message.text)

    def open_one(server: Server, key: str | None = ADMIN_KEY, **options: Any) -> Window:
        contexts.append(browser.new_context(**options))
        page = contexts[-1].new_page()
        page.on("pageerror", lambda error: problems.append(error))
        page.on("dialog", lambda dialog: problems.append(dialog.message))
        page.on("console", note_violation)
        page.add_init_script(FASTER_POLLS)
        if key:
            page.add_init_script(f"sessionStorage.setItem('key', {json.dumps(key)})")
        return Window(page, server)

    yield open_one
    for context in contexts:
        context.close()
    assert not problems


@pytest.fixture
def window(open_window: Callable[..., Window], server: Server) -> Window:
    """An admin's window on the shared server."""
    return open_window(server)
