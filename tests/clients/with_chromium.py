"""Tests the web page at argv[1] in Chromium, and leaves screenshots in the working folder."""

import shutil
import sys

from playwright.sync_api import expect, sync_playwright

SALES = b"month,coffee,tea\nJan,310,240\nFeb,345,235\nMar,390,250\nApr,455,228\nMay,520,215\nJun,610,205\n"
expect.set_options(timeout=60_000)

with sync_playwright() as playwright:
    browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
    page = browser.new_page(viewport={"width": 1200, "height": 900})
    errors: list[object] = []
    page.on("pageerror", errors.append)
    page.on("dialog", lambda dialog: errors.append(dialog.message))
    page.goto(sys.argv[1])
    page.get_by_label("token").fill(sys.argv[2])
    page.keyboard.press("Enter")

    page.get_by_role("link", name="unsafe-html", exact=True).click()
    expect(page.locator(".diagram")).to_contain_text("<b>bold</b>")
    page.screenshot(path="team.png")
    page.get_by_role("button", name="Start").click()
    expect(page.locator(".markdown").last).to_contain_text("<script>alert(1)</script>")
    expect(page.get_by_alt_text("drawing.svg")).to_have_js_property("naturalWidth", 10)
    with page.expect_download() as download:
        page.get_by_role("button", name="page.html").click()
    assert download.value.path().read_text().startswith("<script>")
    page.get_by_label("Your turn").fill("Enough.")
    page.keyboard.press("Control+Enter")
    expect(page.locator(".markdown").last).to_have_text("Enough.")

    page.get_by_role("link", name="sales-analysis", exact=True).click()
    expect(page.get_by_role("heading", level=1)).to_have_text("sales-analysis")
    page.get_by_label("Files").set_input_files({"name": "sales.csv", "mimeType": "text/csv", "buffer": SALES})
    page.get_by_label("Task").press("Control+Enter")
    expect(page.locator(".question")).to_contain_text("plt.savefig")
    page.screenshot(path="question.png")
    page.get_by_role("button", name="Approve").press("Enter")
    expect(page.get_by_role("status")).to_have_text("done")
    expect(page.locator(".turn img")).to_have_js_property("naturalWidth", 600)
    expect(page.locator(".markdown strong")).to_have_text("Coffee has nearly doubled")
    expect(page.locator(".run-summary")).to_contain_text("Reviewer")
    page.set_viewport_size({"width": 1200, "height": 1130})
    page.screenshot(path="run.png")

    page.reload()
    page.get_by_text("Request to scripted").first.click()
    expect(page.locator(".notes pre").first).to_contain_text("sales.csv is in the working folder")
    page.get_by_role("button", name="light and dark").click()
    page.set_viewport_size({"width": 380, "height": 800})
    assert page.evaluate("main.scrollWidth <= main.clientWidth && document.body.scrollWidth <= 380")
    page.screenshot(path="narrow.png")
    assert not errors, errors
