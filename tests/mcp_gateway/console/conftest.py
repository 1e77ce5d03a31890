"""Real Chromium on real gateways. Any script error, policy violation or outside request fails a test."""

import shutil
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect, sync_playwright

PATIENCE_MILLISECONDS = 60_000
BROWSERS = ("chromium", "chromium-browser", "google-chrome")


# For one module at a time: Playwright keeps an event loop running, beside which no async test can start.
@pytest.fixture(scope="module")
def browser():
    executable = next(filter(None, map(shutil.which, BROWSERS)), None)
    if not executable:
        pytest.skip("needs chromium on PATH")
    expect.set_options(timeout=PATIENCE_MILLISECONDS)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=executable)


@pytest.fixture
def page(browser):
    context = browser.new_context(viewport={"width": 1360, "height": 860})
    context.set_default_timeout(PATIENCE_MILLISECONDS)
    page, faults = context.new_page(), []

    def note_message(message):
        # The browser also logs each refusal and each outage, which the console shows and tests cause.
        if message.type == "error" and not message.text.startswith("Failed to load resource"):
            faults.append(message.text)

    page.on("console", note_message)
    page.on("pageerror", lambda error: faults.append(error.stack))
    page.on("request", lambda sent: urlsplit(sent.url).hostname == "127.0.0.1" or faults.append(sent.url))
    page.on("dialog", lambda dialog: dialog.accept() if dialog.type == "confirm" else faults.append(dialog))
    yield page
    context.close()
    assert faults == []


@pytest.fixture
def visit(page, gateway, workspace):
    """Opens a view of this test's workspace."""
    return lambda path: page.goto(f"{gateway.url}/#/{workspace}/{path}")


@pytest.fixture
def panel(page):
    return page.get_by_role("dialog")
