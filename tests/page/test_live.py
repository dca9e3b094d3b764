"""An open page keeps up with the server."""

from collections.abc import Callable

from model import Model
from playwright.sync_api import expect
from server import Server
from teams import ASSISTANT, CAUTIOUS, CODER, PAIR, draws, says, sets
from window import Window


def test_a_reply_that_begins_again_replaces_its_own_draft_and_none_starts_in_its_middle(
    server: Server, window: Window, model: Model
) -> None:
    agents = "[{ name = 'Ann', instructions = 'Be Ann.' }, { name = 'Bob' }]"
    server.add_team("drafts", f"pattern = 'parallel'\nagents = {agents}", model=model.table())
    drafts = window.page.locator(".draft")
    window.start("drafts")
    expect(window.turn("Bob")).to_be_visible()
    for reply in [model.next_reply(), model.next_reply()]:
        reply.say("Dead words. ")
    expect(drafts).to_have_text(["Dead words.", "Dead words."])
    window.button("Cancel").click()
    window.expect_status("Cancelled")
    with window.page.expect_response(lambda response: "/events" in response.url and response.status == 200):
        window.button("Resume").click()
    ann, bob = sorted(
        [model.next_reply(), model.next_reply()], key=lambda reply: "Be Ann." not in str(reply.request)
    )
    ann.say("Ann begins. ")
    bob.say("Bob begins. ")
    expect(drafts).to_have_text(["Ann begins.", "Bob begins."])

    bob.break_off()
    bob = model.next_reply()
    bob.say("Bob again. ")
    expect(drafts).to_have_text(["Ann begins.", "Bob again."])

    window.page.reload()
    expect(window.turn("Ann")).to_be_visible()
    ann.say("Ann goes on. ")
    expect(drafts).to_have_text(["Ann begins. Ann goes on."])
    ann.finish()
    bob.finish()
    expect(window.page.locator(".markdown")).to_have_text(["Ann begins. Ann goes on.", "Bob again."])


def test_the_status_follows_what_happens_elsewhere(
    own_server: Server, open_window: Callable[..., Window], model: Model
) -> None:
    own_server.add_team("asks", CAUTIOUS, sets("a"))
    own_server.add_team("slow", ASSISTANT, model=model.table())
    window = open_window(own_server)
    window.start("asks")
    window.expect_status("Needs you")
    run = window.stored_run()
    own_server.call("POST", f"runs/{run['id']}/questions/{run['questions'][0]['id']}", {"kind": "approve"})
    window.expect_status("Done")
    expect(window.messages).to_contain_text("That is settled.")

    own_server.call("POST", "runs", {"team": "slow", "task": "Hold the only place."})
    holder = model.next_reply()
    window.start("slow")
    window.expect_status("Queued")
    holder.finish("Done.")
    model.next_reply().say("At last ")
    window.expect_status("Working")

    # A server does not resume a run whose team has changed.
    own_server.kill()
    own_server.edit("slow", "name = 'Ann'", "name = 'Ann', instructions = 'Hurry.'")
    own_server.start()
    window.expect_status("Interrupted")
    expect(window.messages).not_to_contain_text("At last")


def test_edits_and_faults_of_teams_show_without_a_reload(
    own_server: Server, open_window: Callable[..., Window]
) -> None:
    own_server.add_team("desk", "description = 'Before.'\n" + ASSISTANT)
    admin = open_window(own_server)
    user = open_window(own_server, own_server.add_key("ada"))
    for window in [admin, user]:
        window.go("team/desk")
        expect(window.main).to_contain_text("Before.")
    own_server.edit("desk", "Before.", "After.")
    expect(user.main).to_contain_text("After.")

    own_server.edit("desk", "pattern", "patern")
    own_server.write("new.toml", "\nagents = 3")
    expect(admin.main).to_contain_text("desk/team.toml:3:1 unknown key `patern`")
    expect(user.main).to_contain_text("last version that worked")
    expect(user.main).not_to_contain_text("team.toml")
    admin.go("")
    expect(admin.main).to_contain_text("new.toml:2:10")
    expect(admin.page.get_by_role("link", name="Fix it")).to_have_count(0)


def test_a_lost_connection_is_shown_and_the_page_recovers(
    own_server: Server, open_window: Callable[..., Window]
) -> None:
    own_server.add_team("desk", PAIR, says("Ann", "Hello.") + says("Bob", "Goodbye."))
    own_server.run("desk", "Another chat")
    window = open_window(own_server)
    window.go(own_server.run("desk"))
    window.turn("Ann").get_by_role("button", name="Details").click()
    expect(window.chats).to_have_count(2)
    own_server.kill()
    window.page.get_by_text("Request to scripted").click()
    expect(window.turn("Ann")).to_contain_text("cannot be reached")
    expect(window.page.get_by_role("alert")).to_contain_text("connection to the server is lost")
    own_server.start()
    window.turn("Ann").get_by_role("button", name="Try again").click()
    expect(window.turn("Ann").locator("pre")).to_contain_text("Begin.")

    own_server.kill()
    window.chats.last.click()
    expect(window.main).to_contain_text("cannot be reached")
    own_server.start()
    expect(window.turn("You")).to_have_text("Another chat")
    expect(window.page.get_by_role("alert")).to_have_count(0)


def test_the_chat_follows_past_a_picture_until_the_person_scrolls_up(
    server: Server, window: Window, model: Model
) -> None:
    server.add_team("follows", CODER, model=model.table())
    window.start("follows")
    expect(window.turn("Ann")).to_be_visible()
    model.next_reply().call("run_code", code=draws(300, 900))
    reply = model.next_reply()
    reply.say("A line.\n" * 30)
    reply.say("The end. ")
    expect(window.page.locator(".draft")).to_contain_text("The end.")
    last_button = window.button("Details")
    expect(last_button).to_be_in_viewport()

    window.messages.hover()
    window.page.mouse.wheel(0, -5000)
    expect(window.turn("You")).to_be_in_viewport()
    reply.say("More. ")
    expect(window.page.locator(".draft")).to_contain_text("More.")
    expect(last_button).not_to_be_in_viewport()
    expect(window.button("Cancel")).to_be_in_viewport()
    expect(window.main.get_by_role("status")).to_be_in_viewport()
    reply.finish()
