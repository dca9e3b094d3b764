"""With the key in argv[2], signs in to an MCP server from the page at argv[1], and fills in its form."""

import shutil
import sys

from playwright.sync_api import expect, sync_playwright

expect.set_options(timeout=60_000)

with sync_playwright() as playwright:
    page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
    page.set_default_timeout(60_000)
    page.goto(f"{sys.argv[1]}/#team/team")
    page.locator("input[type=password]").fill(sys.argv[2])
    page.keyboard.press("Enter")
    expect(page.get_by_text("Who is in the team")).to_be_visible()
    page.get_by_role("main").get_by_role("textbox").fill("Begin.")
    page.keyboard.press("Enter")

    question = page.get_by_label("A question from a tool")
    question.get_by_role("button", name="Sign in").click()
    page.get_by_label("Name").fill("ada")
    page.keyboard.press("Enter")

    expect(question).to_contain_text("How many seats for <b>Ada</b>?")
    expect(question.get_by_label("Room")).to_have_value("bar")
    question.get_by_label("Seats").fill("3")
    question.get_by_label("Room").select_option("garden")
    question.get_by_role("button", name="Send").click()
    expect(page.get_by_role("main").get_by_text("Done.").first).to_be_visible()
