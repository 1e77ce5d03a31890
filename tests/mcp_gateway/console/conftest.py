"""Real Chromium on real gateways. Any script error, policy violation or outside request fails a test."""

import shutil
from contextlib import contextmanager
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect, sync_playwright

PATIENCE_MILLISECONDS = 60_000
VIEWPORT = {"width": 1360, "height": 860}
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


@contextmanager
def watched_page(browser):
    """A page in a profile of its own, and the list that its faults go to."""
    context, faults = browser.new_context(viewport=VIEWPORT), []
    context.set_default_timeout(PATIENCE_MILLISECONDS)

    def note_message(message):
        # The browser also logs each refusal and each outage, which the console shows and tests cause.
        if message.type == "error" and not message.text.startswith("Failed to load resource"):
            faults.append(message.text)

    context.on("console", note_message)
    context.on("weberror", lambda raised: faults.append(raised.error.stack))
    context.on("request", lambda sent: urlsplit(sent.url).hostname == "127.0.0.1" or faults.append(sent.url))
    context.on(
        "dialog", lambda dialog: dialog.accept() if dialog.type == "confirm" else faults.append(dialog)
    )
    yield context.new_page(), faults
    context.close()


@pytest.fixture(scope="module")
def open_tab(browser):
    with watched_page(browser) as opened:
        yield opened


@pytest.fixture
def page(request, browser):
    """Loading the console takes longer than most tests. So those that only `visit` their own workspace share
    one open tab, and any other has a new profile."""
    if "visit" in request.fixturenames:
        page, faults = request.getfixturevalue("open_tab")
        faults.clear()
        yield page
        _tidy(page)
    else:
        with watched_page(browser) as (page, faults):
            yield page
    assert faults == []


def _tidy(page):
    page.unroute_all(behavior="ignoreErrors")
    page.set_viewport_size(VIEWPORT)
    page.evaluate("document.querySelector('.notice button')?.click()")


@pytest.fixture
def visit(page, gateway, workspace):
    """Opens a view of this test's workspace."""

    def open_view(path):
        page.goto(f"{gateway.url}/#/{workspace}/{path}")
        expect(page.locator(".sidebar > select")).to_have_value(workspace)

    return open_view


@pytest.fixture
def panel(page):
    return page.get_by_role("dialog")
