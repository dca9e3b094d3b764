"""The page does what the person means, and nothing else."""

import shutil
from collections.abc import Callable

from model import Model
from playwright.sync_api import expect
from server import Server, wait_until
from teams import ASSISTANT, CAUTIOUS, says, sets
from window import Window


def test_a_run_that_was_cancelled_in_one_window_cannot_be_approved_in_another(
    server: Server, window: Window, open_window: Callable[..., Window]
) -> None:
    server.add_team("two-windows", CAUTIOUS, sets("a"))
    window.start("two-windows")
    other = open_window(server)
    other.go(window.address)
    expect(other.button("Approve")).to_be_visible()
    # The second window goes on hearing that the run waits, so that its button stays.
    waiting = window.stored_run()
    other.page.route(f"**/v1/runs/{waiting['id']}", lambda route: route.fulfill(json=waiting))

    window.button("Cancel").click()
    window.expect_status("Cancelled")
    other.button("Approve").click()
    expect(other.page.get_by_role("alert")).to_contain_text("cancelled")
    assert window.stored_run()["status"] == "cancelled"


def test_the_second_click_of_a_double_click_approves_and_resumes_nothing(
    server: Server, window: Window
) -> None:
    server.add_team("double-click", CAUTIOUS, sets("a", "b"))
    window.start("double-click")
    window.expect_status("Needs you")
    expect(window.button("Approve")).to_have_count(2)
    posts: list[str] = []
    window.page.on("request", lambda request: posts.append(request.url) if request.method == "POST" else None)

    def finish_double_click_on(name: str) -> None:
        window.button(name).hover()
        window.page.mouse.down(click_count=2)
        window.page.mouse.up(click_count=2)

    window.button("Approve").last.click()
    expect(window.button("Approve")).to_have_count(1)
    finish_double_click_on("Approve")
    window.button("Cancel").click()
    finish_double_click_on("Resume")
    window.page.wait_for_event("requestfinished", lambda request: request.url.endswith("/v1/me"))
    window.expect_status("Cancelled")
    assert len(posts) == 2, posts


def test_resume_uses_the_team_file_as_it_has_been_corrected(
    server: Server, window: Window, model: Model
) -> None:
    server.add_team("misspelt", ASSISTANT, model=model.table("knwon"))
    window.start("misspelt")
    window.expect_status("Failed")
    expect(window.messages).to_contain_text("There is no such model.")
    server.edit("misspelt", "knwon", "known")
    wait_until(lambda: window.stored_run()["changes"])

    window.button("Resume").click()
    window.button("Go on").click()
    model.next_reply().finish("Here I am.")
    expect(window.turn("Ann")).to_contain_text("Here I am.")
    window.expect_status("Done")


def test_a_waiting_run_goes_on_after_its_team_has_changed_and_can_be_cancelled_once_it_is_gone(
    own_server: Server, open_window: Callable[..., Window]
) -> None:
    own_server.add_team("edited", CAUTIOUS, sets("a"))
    own_server.add_team("removed", CAUTIOUS, sets("a"))
    edited = own_server.run("edited")
    removed = own_server.run("removed")
    own_server.kill()
    own_server.edit("edited", "name = 'Ann'", "name = 'Ann', instructions = 'Be brief.'")
    shutil.rmtree(own_server.folder / "removed")
    own_server.start()

    window = open_window(own_server)
    window.go(edited)
    window.button("Approve").click()
    expect(window.dialog).to_contain_text("Ann")
    window.button("Go on").click()
    window.expect_status("Done")

    window.go(removed)
    expect(window.main).to_contain_text("no longer served")
    window.button("Cancel").click()
    window.expect_status("Cancelled")


def test_an_address_that_names_nothing_says_so(server: Server, window: Window) -> None:
    server.add_example("patterns/swarm")
    for address, title in [
        ("team/nope", "No such team"),
        ("run/nope", "No such chat"),
        ("%", "No such page"),
    ]:
        window.go(address)
        expect(window.page.get_by_role("heading", level=1)).to_have_text(title)
        expect(window.box).to_have_count(0)


def test_what_is_typed_stays_until_it_is_sent_and_an_empty_box_sends_nothing(
    server: Server, window: Window
) -> None:
    agents = (
        "[{ name = 'Ann', tools = ['set_state'], approve = ['set_state'] }, { name = 'Me', kind = 'human' }]"
    )
    server.add_team(
        "typing", f"pattern = 'sequence'\nagents = {agents}", sets("a", "b") + says("Ann", "Bye.")
    )
    window.go("team/typing")
    window.box.fill("A long task")
    window.page.get_by_role("link", name="Usage").click()
    window.page.go_back()
    expect(window.box).to_have_value("A long task")
    window.box.press("Enter")

    window.expect_status("Needs you")
    reasons = window.page.get_by_label("Reason for denying")
    reasons.first.fill("Too early.")
    reasons.last.fill("Too dear.")
    reasons.first.press("Enter")
    expect(reasons).to_have_count(1)
    expect(reasons).to_have_value("Too dear.")
    window.expect_status("Needs you")
    window.button("Deny").click()
    expect(window.messages).to_contain_text("denied this call. Too early.")
    expect(window.messages).to_contain_text("denied this call. Too dear.")

    expect(window.box).to_have_accessible_name("Your turn, as Me")
    window.expect_status("Needs you")
    window.send("  ")
    window.send("My word.")
    expect(window.turn("Me")).to_contain_text("My word.")
    window.expect_status("Done")
