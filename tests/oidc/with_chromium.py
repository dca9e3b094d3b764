"""Signs in to the page at argv[1] through its provider, in Chromium, and then runs the team `team`."""

import shutil
import sys

from playwright.sync_api import expect, sync_playwright

expect.set_options(timeout=60_000)

with sync_playwright() as playwright:
    page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
    sign_in = page.get_by_role("link", name="Sign in with your work account")
    page.goto(f"{sys.argv[1]}/#team/team")
    sign_in.click()
    page.locator("[name=login]").fill("ada")
    page.locator("[name=password]").fill("any")
    page.keyboard.press("Enter")
    page.get_by_role("button", name="Continue").click()

    expect(page.get_by_text("oidc:ada@example.com")).to_be_visible()
    assert page.evaluate("document.cookie") == ""
    expect(page.get_by_text("Who is in the team")).to_be_visible()
    page.get_by_role("main").get_by_role("textbox").fill("Begin.")
    page.keyboard.press("Enter")
    page.get_by_role("button", name="Approve").click()
    expect(page.get_by_role("main").get_by_text("Booked.").first).to_be_visible()

    page.get_by_role("button", name="Sign out").click()
    expect(sign_in).to_be_visible()
