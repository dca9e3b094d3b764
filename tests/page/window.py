"""One window of the browser, with the steps that many tests take."""

from typing import Any

from playwright.sync_api import Locator, Page, expect
from server import Server


class Window:
    def __init__(self, page: Page, server: Server) -> None:
        self.page = page
        self.server = server
        self.main = page.get_by_role("main")
        self.messages = page.get_by_role("log")
        self.box = page.locator("#message")
        self.dialog = page.get_by_role("dialog")
        self.chats = page.get_by_role("list", name="Chats").get_by_role("link")

    def go(self, address: str) -> None:
        self.page.goto(f"{self.server.url}/#{address}")

    def button(self, name: str) -> Locator:
        return self.page.get_by_role("button", name=name, exact=True)

    def turn(self, speaker: str) -> Locator:
        return self.page.get_by_role("article", name=speaker, exact=True)

    def send(self, text: str) -> None:
        self.box.fill(text)
        self.box.press("Enter")

    def start(self, team: str, task: str = "Begin.") -> None:
        self.go(f"team/{team}")
        expect(self.page.get_by_text("Who is in the team")).to_be_visible()
        self.send(task)
        expect(self.messages).to_be_visible()

    def expect_status(self, status: str) -> None:
        expect(self.main.get_by_role("status")).to_have_text(status)

    @property
    def address(self) -> str:
        return self.page.url.partition("#")[2]

    def stored_run(self) -> Any:
        """Returns what the server says of the run that is open."""
        return self.server.call("GET", self.address.replace("run/", "runs/"))
