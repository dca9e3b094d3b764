"""The page works by keyboard, on a phone and with a screen reader."""

import os
from collections.abc import Callable, Iterator
from pathlib import Path

import pytest
from playwright.sync_api import expect
from server import Server
from teams import CAUTIOUS, sets
from window import Window

SERIOUS_VIOLATIONS = """async () => (await axe.run({ resultTypes: ["violations"] })).violations
  .filter(({ impact }) => impact === "serious" || impact === "critical")
  .map(({ id, nodes }) => [id, nodes.map(({ html }) => html)])"""

SMALL_TARGETS = """[...document.querySelectorAll("a, button, summary, input, select")]
  .filter((target) => target.checkVisibility() && target.getBoundingClientRect().height < 40)
  .map((target) => target.outerHTML)"""

OVERFLOWING = """[document.documentElement, ...document.querySelectorAll(".scroller, .bar, nav, dialog")]
  .filter((area) => area.scrollWidth > area.clientWidth)
  .map((area) => area.className)"""


def axe_source() -> str:
    tools = [Path(folder) for folder in os.get_exec_path() if folder.endswith("node_modules/.bin")]
    found = [file for folder in tools for file in folder.parent.glob("axe-core/axe.min.js")]
    assert found, "axe-core is in no node_modules whose .bin is on PATH"
    return found[0].read_text()


def tour(window: Window) -> Iterator[str]:
    """Opens each screen in turn, and yields its name."""
    server = window.server
    server.add_team("toured", CAUTIOUS, sets("a"))
    server.add_example("patterns/hierarchy")
    server.write("faulty.toml", "agents = 3")
    finished = server.run("hierarchy")
    fork = server.call("POST", finished.replace("run/", "runs/") + "/fork", {"at": 2})["id"]
    for address, text in [
        ("", "faulty.toml is not served"),
        ("team/hierarchy", "Who speaks when"),
        (server.run("toured"), "wants to use"),
        (f"{finished.replace('run/', 'compare/')}/{fork}", "Continue here"),
        ("usage", "Tokens in"),
        ("edit/faulty.toml", "Go to line 1"),
        (finished, "A fork begins here"),
    ]:
        window.go(address)
        expect(window.main).to_contain_text(text)
        yield address
    window.button("Details").last.click()
    window.button("Retry").last.click()
    expect(window.dialog).to_be_visible()
    yield "a dialog"
    window.page.keyboard.press("Escape")


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_axe_finds_nothing_serious_on_any_screen(
    server: Server, open_window: Callable[..., Window], scheme: str
) -> None:
    window = open_window(server, color_scheme=scheme)
    window.page.add_init_script(axe_source())
    for screen in tour(window):
        assert window.page.evaluate(SERIOUS_VIOLATIONS) == [], screen

    stranger = open_window(server, "a-revoked-key", color_scheme=scheme)
    stranger.page.add_init_script(axe_source())
    stranger.go("")
    expect(stranger.page.get_by_role("alert")).to_contain_text("no longer accepted")
    assert stranger.page.evaluate(SERIOUS_VIOLATIONS) == []


def test_the_focus_stays_on_cancel_and_resume_and_the_team_is_two_presses_away(
    server: Server, window: Window
) -> None:
    server.add_team("keyboard", CAUTIOUS, sets("a"))
    window.start("keyboard")
    expect(window.box).to_be_focused()
    window.expect_status("Needs you")
    window.button("Cancel").press("Enter")
    expect(window.button("Resume")).to_be_focused()
    expect(window.button("Resume")).to_be_enabled()
    window.page.keyboard.press("Enter")
    expect(window.button("Cancel")).to_be_focused()
    for key in ["Tab", "Tab", "Enter"]:
        window.page.keyboard.press(key)
    expect(window.main).to_contain_text("Who is in the team")
    expect(window.box).to_be_focused()


def test_on_a_phone_everything_fits_and_can_be_tapped_and_the_menu_closes(
    server: Server, open_window: Callable[..., Window]
) -> None:
    window = open_window(server, viewport={"width": 320, "height": 640}, has_touch=True, is_mobile=True)
    for screen in tour(window):
        assert window.page.evaluate(SMALL_TARGETS) == [], screen
        assert window.page.evaluate(OVERFLOWING) == [], screen

    menu = window.page.get_by_role("navigation")
    window.button("Menu").tap()
    expect(menu.locator(".brand")).to_have_css("height", "40px")
    assert window.page.evaluate(SMALL_TARGETS) == []
    menu.locator("[aria-current]").tap()
    expect(menu).to_be_hidden()
    window.button("Menu").tap()
    expect(menu).to_be_visible()
    window.page.keyboard.press("Escape")
    expect(menu).to_be_hidden()
    expect(window.button("Menu")).to_be_focused()
