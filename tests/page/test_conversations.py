"""Replies, forks, search, sharing and costs."""

from collections.abc import Callable
from pathlib import Path

from model import Model
from playwright.sync_api import expect
from server import Server
from teams import ASSISTANT, CODER, PAIR, runs, says
from window import Window


def test_a_reply_continues_the_conversation_and_any_of_its_runs_shows_all_of_it(
    server: Server, window: Window, model: Model
) -> None:
    server.add_team("talk", ASSISTANT, model=model.table())
    window.start("talk", "I was charged twice.")
    first = window.address
    model.next_reply().finish("Which order?")
    window.expect_status("Done")
    window.send("Order 7731.")
    reply = model.next_reply()
    assert "I was charged twice." in str(reply.request)
    reply.finish("Refunded.")
    expect(window.turn("Ann").last).to_contain_text("Refunded.")

    window.go(first)
    window.page.reload()
    texts = ["I was charged twice.", "Which order?", "Order 7731.", "Refunded."]
    expect(window.page.get_by_role("article")).to_contain_text(texts)
    expect(window.chats.filter(has_text="talk")).to_have_count(1)


def test_a_run_with_no_session_takes_a_follow_up_too(server: Server, window: Window, model: Model) -> None:
    server.add_team("plain", "stop = { marker = 'OVER' }\nagents = [{ name = 'Ann' }]", model=model.table())
    window.go("run/" + server.call("POST", "runs", {"team": "plain", "task": "From a program."})["id"])
    model.next_reply().finish("Which order?\nOVER")
    window.expect_status("Done")
    window.send("Order 7731.")
    model.next_reply().finish("Refunded.\nOVER")
    texts = ["From a program.", "Which order?", "Order 7731.", "Refunded."]
    expect(window.page.get_by_role("article")).to_contain_text(texts)


def test_a_message_joins_the_running_chat_or_else_starts_the_next_run(
    server: Server, window: Window, model: Model
) -> None:
    server.add_team("busy", PAIR, model=model.table())
    window.start("busy")
    ann = model.next_reply()
    window.send("One more thing.")
    window.page.wait_for_event("requestfinished", lambda request: request.url.endswith("/v1/me"))
    ann.finish("First.")
    bob = model.next_reply()
    assert "One more thing." in str(bob.request)
    window.send("And a last one.")
    bob.finish("Second.")
    expect(window.turn("You").last).to_have_text("And a last one.")
    expect(window.page.get_by_text("And a last one.", exact=True)).to_have_count(1)


def test_a_retry_and_an_edit_make_forks_that_are_shown_beside_the_original(
    server: Server, window: Window, model: Model
) -> None:
    server.add_team("forks", PAIR, model=model.table())
    window.start("forks", "Name a bakery.")
    model.next_reply().finish("Crumb.")
    model.next_reply().finish("Too short.")
    window.expect_status("Done")

    window.turn("Bob").get_by_role("button", name="Retry").click()
    window.dialog.get_by_label("What should be different").fill("Be kind.")
    window.dialog.get_by_role("button", name="Retry").click()
    model.next_reply().finish("Lovely.")
    expect(window.page.get_by_role("article")).to_contain_text(
        ["Name a bakery.", "Crumb.", "Be kind.", "Lovely."]
    )
    window.page.get_by_role("link", name="Side by side").click()
    original = window.page.get_by_role("region", name="Original")
    expect(original.get_by_role("article")).to_contain_text(["Too short."])
    expect(window.page.get_by_role("region", name="Fork")).to_contain_text("Lovely.")
    expect(window.main).not_to_contain_text("Crumb.")

    original.get_by_role("link", name="Continue here").click()
    window.turn("You").get_by_role("button", name="Edit").click()
    window.dialog.get_by_label("Your message").fill("Name a brewery.")
    window.dialog.get_by_role("button", name="Send").click()
    reply = model.next_reply()
    assert "brewery" in str(reply.request) and "bakery" not in str(reply.request)
    expect(window.turn("You")).to_have_text("Name a brewery.")


def test_chats_can_be_searched_filtered_and_paged_and_the_list_stays_fresh_under_the_focus(
    server: Server, open_window: Callable[..., Window]
) -> None:
    key = server.add_key("searcher")
    server.add_team("many", ASSISTANT, says("Ann", "Noted."))
    server.add_team("fails", ASSISTANT)
    server.run("fails", "The oldest, about walnuts", key)
    for number in range(41):
        server.run("many", f"Chat {number}", key)
    window = open_window(server, key)
    window.go("")
    expect(window.chats).to_have_count(40)
    focused = window.chats.filter(has_text="Chat 40")
    focused.focus()
    server.run("many", "The newest", key)
    expect(window.chats.first).to_contain_text("The newest")
    expect(focused).to_be_focused()

    window.button("Older").click()
    expect(window.chats).to_contain_text(["Chat 1", "Chat 0", "The oldest"])
    window.page.get_by_label("Search chats").fill("walnuts")
    expect(window.chats).to_have_count(1)
    window.page.get_by_label("Search chats").fill("")
    window.button("Filters").click()
    window.page.get_by_role("combobox", name="Status").select_option("Failed")
    expect(window.chats).to_have_count(1)
    window.page.get_by_role("combobox", name="Team").select_option("many")
    expect(window.page.get_by_text("No chat matches.")).to_be_visible()


def test_a_chat_is_shared_for_reading_with_its_later_runs_and_deleted_whole(
    server: Server, open_window: Callable[..., Window]
) -> None:
    server.add_team("shared", ASSISTANT, says("Ann", "Noted."))
    owner = open_window(server, server.add_key("owner"))
    reader = open_window(server, server.add_key("reader"))
    owner.start("shared", "A plan")
    reader.go(owner.address)
    expect(reader.main).to_contain_text("No such chat")

    owner.expect_status("Done")
    owner.button("Share").click()
    owner.dialog.get_by_label("People").fill("reader")
    owner.button("Save").click()
    expect(owner.dialog).to_have_count(0)
    owner.send("A better plan")
    expect(reader.turn("owner")).to_contain_text(["A plan", "A better plan"])
    expect(reader.main).to_contain_text("You can only read it")
    expect(reader.main.locator("textarea, [aria-label=Retry], [aria-label=Delete]")).to_have_count(0)

    owner.button("Delete").click()
    owner.dialog.get_by_role("button", name="Delete").click()
    expect(owner.page.get_by_text("No chats yet.")).to_be_visible()


def test_costs_and_the_budget_are_shown_and_a_refused_message_stays_in_the_box(
    server: Server, open_window: Callable[..., Window]
) -> None:
    server.add_team("priced", ASSISTANT, says("Ann", "That took more than five tokens, I believe."))
    key = server.add_key("thrifty", "--tokens-per-day", "5")
    window = open_window(server, key)
    window.go(server.run("priced", "Begin.", key, session="one"))
    expect(window.messages).to_be_visible()
    usage = window.stored_run()["usage"]
    tokens = usage["input_tokens"] + usage["output_tokens"]
    expect(window.page.get_by_role("navigation")).to_contain_text(f"{tokens} of 5")
    window.button(f"Used: {tokens} tokens · cost {usage['cost']:.4f}").click()
    expect(window.dialog.get_by_role("rowheader")).to_have_text(["Ann", "All"])
    window.page.keyboard.press("Escape")

    window.send("Once more.")
    expect(window.page.get_by_role("alert")).to_contain_text("renews")
    expect(window.box).to_have_value("Once more.")
    window.page.get_by_role("link", name="Usage").click()
    window.page.get_by_label("Group by").select_option("Team")
    expect(window.page.get_by_role("row").last).to_contain_text("priced")


def test_a_file_of_30_mb_is_accepted_and_a_larger_one_is_refused_with_its_size(
    server: Server, window: Window, tmp_path: Path
) -> None:
    server.add_team(
        "upload", CODER, runs("Ann", "import os\nprint(os.path.getsize('big.csv'))") + says("Ann", "Read.")
    )
    file = tmp_path / "big.csv"
    window.go("team/upload")
    file.write_bytes(b"1,2\n" * (10 << 20))
    window.page.locator("#files").set_input_files(file)
    window.send("Add these up.")
    expect(window.page.get_by_role("alert")).to_contain_text("40 MiB")

    file.write_bytes(b"1,2\n" * 7_500_000)
    window.page.locator("#files").set_input_files(file)
    window.box.press("Enter")
    expect(window.page.locator(".call")).to_contain_text("30000000")


def test_a_wrong_key_is_explained_and_signing_out_forgets_the_right_one(
    server: Server, open_window: Callable[..., Window]
) -> None:
    key = server.add_key("visitor")
    window = open_window(server, None)
    window.go("usage")
    field = window.page.get_by_label("Your key")
    field.fill("a-guess")
    field.press("Enter")
    expect(window.page.get_by_role("alert")).to_contain_text("wrong")
    expect(field).to_have_value("")
    field.fill(f" {key} ")
    field.press("Enter")
    expect(window.main).to_contain_text("Your budget")

    window.button("Sign out").click()
    expect(field).to_be_visible()
    assert window.page.evaluate("sessionStorage.length") == 0
