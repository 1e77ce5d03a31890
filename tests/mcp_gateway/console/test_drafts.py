"""No one's text is lost: the owner's drafts, an agent's change, or what only one twin said."""

from playwright.sync_api import expect

from tests.mcp_gateway.console.looking import button, field, link, notice, region
from tests.mcp_gateway.console.network import delayed

TEXT = "Text, in Markdown"


def test_a_merge_keeps_what_only_the_other_twin_said(page, visit, call):
    shared = "The staging database is reset every night at two."
    kept = call("remember", content=shared, type="project", agent_id="ana")["id"]
    other = call("remember", content=f"{shared} Not on Sundays.", agent_id="bo")["id"]
    visit("memory/review")
    anas, bos = (
        page.locator(".twin").filter(has=page.get_by_text(name, exact=True)) for name in ("ana", "bo")
    )
    expect(anas.locator(".badge")).to_have_text(["project", "current"])
    expect(bos.locator(".badge")).to_have_text(["fact", "current"])

    button(anas, "Merge into this one").click()
    expect(field(page, "The merged text")).to_have_value(f"{shared}\nNot on Sundays.")
    call("update_memory", id=other, tags=["ops"], agent_id="bo")
    button(page, "Merge").click()
    expect(page.get_by_role("alert")).to_contain_text("It has changed since you read it")
    button(page, "I have seen it").click()
    button(page, "Merge").click()
    expect(notice(page)).to_contain_text("Merged")
    assert call("get_memory", id=kept)["memory"]["content"] == f"{shared}\nNot on Sundays."


def test_an_edit_shows_every_change_made_meanwhile_and_overwrites_none_unseen(page, visit, call, panel):
    note = call("remember", content="The port is 80.", title="Port")["id"]
    visit(f"memory?open={note}")
    button(panel, "Edit").click()
    field(panel, TEXT).fill("The port is 443.")
    changes = {"append": "Closed at night.", "title": "Ports", "tags": ["ops"], "status": "stale"}
    call("update_memory", id=note, agent_id="tester", **changes)
    theirs = ["Closed at night.", "Ports", "stale", "ops"]
    expect(panel.locator("ins")).to_have_text(theirs)

    button(panel, "Save").click()
    expect(panel.get_by_role("alert")).to_contain_text("It has changed since you read it")
    expect(field(panel, TEXT)).to_have_value("The port is 443.")
    button(panel, "I have seen it").click()
    expect(button(panel, "I have seen it")).to_have_count(0)
    expect(panel.locator("ins")).to_have_text(theirs)
    button(panel, "Save").click()
    expect(region(panel, "Versions")).to_contain_text("v3")
    saved = call("get_memory", id=note)["memory"]
    assert [saved[name] for name in ("content", "title", "tags", "status")] == [
        *("The port is 443.", "Ports", ["ops"], "stale")
    ]


def test_a_draft_outlasts_another_row_escape_back_and_a_reload_until_it_is_cancelled(
    page, visit, call, panel
):
    note = call("remember", content="Tabs.")["id"]
    call("remember", content="Semicolons.")
    visit("memory")
    link(page, "Tabs.").click()
    button(panel, "Edit").click()
    field(panel, TEXT).fill("Spaces, half typed")
    for leave in (link(page, "Semicolons.").click, lambda: page.keyboard.press("Escape"), page.go_back):
        leave()
        expect(field(panel, TEXT)).to_have_count(0)
        link(page, "Tabs.").click()
        expect(field(panel, TEXT)).to_have_value("Spaces, half typed")

    link(page, "Semicolons.").click()
    call("update_memory", id=note, tags=["style"], agent_id="ana")
    page.reload()
    link(page, "Tabs.").click()
    expect(field(panel, TEXT)).to_have_value("Spaces, half typed")
    expect(panel).to_contain_text("ana changed this while you were editing")
    button(panel, "Cancel").click()
    button(panel, "Edit").click()
    expect(field(panel, TEXT)).to_have_value("Tabs.")


def test_a_query_outlasts_a_change_of_tab_whether_it_was_run_or_not(page, visit, call):
    call("remember", content="Tabs.")
    visit("audit/sql")
    for query, is_run in (("SELECT 1 AS one", True), ("SELECT half", False)):
        field(page, "SQL").fill(query)
        if is_run:
            button(page, "Run").click()
        link(page, "Timeline").click()
        link(page, "SQL").click()
        expect(field(page, "SQL")).to_have_value(query)


def test_what_is_typed_while_a_post_is_saving_stays(page, visit, call):
    call("remember", content="Tabs.")
    visit("now")
    box = field(page, "Tell the fleet")
    box.fill("Freeze at noon.")
    with delayed(page, "post_to_board"):
        box.press("Enter")
        box.press_sequentially(" Thaw at one.")
    expect(region(page, "Board").locator(".user-text")).to_have_text(["Freeze at noon."])
    expect(box).to_have_value("Thaw at one.")
