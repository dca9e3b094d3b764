"""A chat shows what happened, once and in order."""

import json
import re

from model import Model
from playwright.sync_api import Locator, expect
from server import Server
from teams import ASSISTANT, CAUTIOUS, CODER, draws, runs, says, sets
from window import Window


def details_of(turn: Locator) -> Locator:
    turn.get_by_role("button", name="Details").click()
    return turn.locator(".turn-details")


def test_words_that_come_with_a_handoff_are_shown_once(server: Server, window: Window) -> None:
    server.add_example("patterns/swarm")
    window.start("swarm")
    window.expect_status("Done")
    expect(window.turn("Billing")).to_contain_text("Hands over to you")
    assert window.messages.inner_text().count("What is the number of the order?") == 1


def test_inner_teams_and_subagents_speak_inside_the_turn_that_they_serve(
    server: Server, window: Window
) -> None:
    server.add_example("patterns/hierarchy")
    window.go(server.run("hierarchy"))
    expect(window.turn("Research").get_by_role("heading")).to_have_text(["Research", "Scout", "Critic"])
    editor = window.turn("Editor").inner_text()
    assert re.search(r"La Mie Chaude\s+We call it La Mie Chaude\.", editor), editor
    assert editor.count("Translator") == 1


def test_a_file_is_offered_only_by_the_call_that_wrote_what_it_holds(server: Server, window: Window) -> None:
    first = draws(30, 10) + "\nopen('notes.txt', 'w').write('x')"
    second = draws(60, 10) + "\nimport os\nos.remove('notes.txt')"
    server.add_team("charts", CODER, runs("Ann", first) + runs("Ann", second) + says("Ann", "Drawn."))
    window.start("charts")
    for _ in ["live", "after a reload"]:
        window.expect_status("Done")
        calls = window.page.locator(".call")
        expect(calls.first).to_contain_text("chart.png was replaced later")
        expect(calls.first).to_contain_text("notes.txt was deleted later")
        expect(calls.first.get_by_role("button")).to_have_count(0)
        expect(calls.first.get_by_role("img")).to_have_js_property("naturalWidth", 30)
        expect(calls.last.get_by_role("img")).to_have_js_property("naturalWidth", 60)
        with window.page.expect_download() as download:
            window.button("chart.png").click()
        width = int.from_bytes(download.value.path().read_bytes()[16:20])
        assert width == 60
        window.page.reload()


def test_a_turn_says_what_really_chose_its_speaker(server: Server, window: Window) -> None:
    server.add_example("patterns/selector")
    window.go(server.run("selector"))
    expect(details_of(window.turn("Planner").first)).to_contain_text("transitions allow")
    expect(details_of(window.turn("Buyer"))).to_contain_text('model: it answered "Buyer"')

    server.add_example("patterns/graph")
    window.go(server.run("graph"))
    expect(details_of(window.turn("Writer").nth(1))).to_contain_text("Editor → Writer, unless APPROVED")


def test_only_what_a_model_wrote_is_read_as_markdown(server: Server, window: Window) -> None:
    task = "What is 2*3*4? See __init__.py, *please*"
    team = "pattern = 'sequence'\nagents = [{ name = 'Ann' }, { name = 'Runner', kind = 'executor' }]"
    server.add_team(
        "literal",
        team,
        says("Ann", "**So:**\n\n|n|\n|-:|\n|1|\n\n```python\nprint('# ' + '*a*'.upper())\n```"),
    )
    window.go(server.run("literal", task))
    expect(window.turn("You")).to_have_text(task)
    expect(window.turn("Ann").locator("strong")).to_have_text("So:")
    expect(window.turn("Ann").get_by_role("cell")).to_have_css("text-align", "right")
    assert window.turn("Runner").inner_text().count("# *A*") == 1


def test_a_run_that_was_cut_short_and_a_call_that_was_decided_say_so(
    server: Server, window: Window, model: Model
) -> None:
    server.add_team("one-turn", "max_turns = 1\nagents = [{ name = 'Ann' }]", says("Ann", "Hello."))
    window.go(server.run("one-turn"))
    window.expect_status("Turn limit reached")

    server.add_team("hurried", "stop = { timeout = '50ms' }\n" + ASSISTANT, model=model.table())
    window.go(server.run("hurried"))
    window.expect_status("Timed out")

    server.add_team("decided", CAUTIOUS, sets("a", "b"))
    window.go(server.run("decided"))
    window.button("Approve").first.click()
    expect(window.button("Deny")).to_have_count(1)
    window.expect_status("Needs you")
    window.button("Deny").click()
    window.expect_status("Done")
    expect(window.page.locator(".call .badge")).to_have_text(["Approved", "Denied"])


def test_markup_from_a_team_never_runs(server: Server, window: Window) -> None:
    name = "<b>bold</b>"
    code = """open("page.html", "w").write("<script>alert(1)</script>")
svg = '<svg xmlns="http://www.w3.org/2000/svg" width="10" height="10" onload="alert(2)"/>'
open("drawing.svg", "w").write(svg)
print("<img src=x onerror=alert(3)>")"""
    words = "Look: <script>alert(4)</script> <img src=x onerror=alert(5)> [here](javascript:alert(6))"
    server.add_team("markup", CODER.replace("'Ann'", json.dumps(name)), runs(name, code) + says(name, words))
    window.go("team/markup")
    expect(window.page.locator(".diagram")).to_contain_text(name)
    window.send("<img src=x onerror=alert(7)>")
    expect(window.turn(name)).to_contain_text("<script>alert(4)</script>")
    expect(window.page.get_by_alt_text("drawing.svg")).to_have_js_property("naturalWidth", 10)
    expect(window.messages.locator("a, b, script, img[onerror]")).to_have_count(0)
    with window.page.expect_download() as download:
        window.button("page.html").click()
    assert download.value.path().read_text().startswith("<script>")
