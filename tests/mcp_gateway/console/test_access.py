"""By keyboard, in light and dark, and at phone width, on the workspace that `fleetlog demo` fills."""

import re
from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.harness import run_fleetlog
from tests.mcp_gateway.console.looking import button, field, region, row_titles

AXE = Path(__file__).parent / "node_modules" / "axe-core" / "axe.min.js"
# Each view, and something that it shows once it has loaded.
VIEWS = {
    "now": "left a handoff note",
    "memory?open=The refund window": "The first text",
    "memory?compose=memory": "Put it to a vote first",
    "memory/handoffs": "Still open",
    "memory/review": "Merge into this one",
    "decisions": "Refreshed",
    "graph": "Most linked",
    "work": "of 8 done",
    "agents": "Ended",
    "agents?name=builder": "Shown and done",
    "context": "Agents may write to memory",
    "audit": "Write the refunds guide",
    "audit/replay": "Rules in force",
    "audit/sql?sql=FROM claims": "Download CSV",
    "../nothing-yet/now": "Connect an agent",
}


@pytest.fixture(scope="module")
def demo(gateway):
    played = run_fleetlog("demo", "--url", gateway.url)
    assert played.returncode == 0, played.stderr
    return re.search(r"The console is at (\S+/)now", played.stdout)[1]


@pytest.mark.parametrize(("theme", "width"), [("light", 1360), ("dark", 375)])
def test_every_view_fits_its_screen_with_no_serious_finding_from_axe(page, demo, theme, width):
    if not AXE.exists():
        pytest.skip("needs `npm ci` in tests/mcp_gateway/console")
    page.add_init_script(path=AXE)
    page.emulate_media(color_scheme=theme)
    page.set_viewport_size({"width": width, "height": 800})
    findings = []
    for view, text in VIEWS.items():
        page.goto(demo + view)
        expect(page.locator("body")).to_contain_text(text)
        expect(page.locator("html")).to_have_attribute("data-theme", theme)
        assert page.evaluate("document.documentElement.scrollWidth") <= width, view
        violations = page.evaluate("axe.run({resultTypes: ['violations']}).then((found) => found.violations)")
        findings += [
            (view, violation["id"], node["html"])
            for violation in violations
            for node in violation["nodes"]
            if violation["impact"] in ("serious", "critical")
        ]
    assert findings == []


def test_the_keyboard_reaches_a_view_a_row_and_its_panel_and_comes_back(page, demo, panel):
    page.goto(demo + "now")
    expect(region(page, "Agents")).to_be_visible()
    page.keyboard.press("2")
    expect(row_titles(page).first).to_be_visible()
    page.keyboard.press("/")
    page.keyboard.type("refund window")
    expect(row_titles(page).first).to_have_text("The refund window")
    page.keyboard.press("Shift+Tab")
    for key in ("j", "Enter"):
        page.keyboard.press(key)
    expect(panel).to_contain_text("180 days")
    expect(panel).to_be_focused()
    page.keyboard.press("Tab")
    expect(button(panel, "Close")).to_be_focused()
    page.keyboard.press("Escape")
    expect(row_titles(page).first).to_be_focused()


def test_the_theme_and_the_workspace_are_remembered(page, demo, gateway, call, workspace):
    call("remember", content="Elsewhere.")
    page.goto(demo + "memory")
    field(page, "Workspace").select_option(workspace)
    expect(row_titles(page)).to_have_text(["Elsewhere."])
    button(page, "Dark theme").click()
    page.goto(gateway.url)
    expect(field(page, "Workspace")).to_have_value(workspace)
    expect(page.locator("html")).to_have_attribute("data-theme", "dark")


def test_the_demo_leaves_the_deciding_vote_to_the_owner(page, demo):
    page.goto(demo + "now")
    expect(region(page, "Conflicts")).to_contain_text("src/payments/charge.py")
    button(page, "Approve").click()
    expect(region(page, "Activity")).to_contain_text("as approved")
