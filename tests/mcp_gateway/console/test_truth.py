"""What the page shows is so: current when it says so, of the moment that it names, and to the letter."""

import re

import pytest
from playwright.sync_api import expect

from fleetlog.hooks.introduction import opening_text
from tests.mcp_gateway.console.looking import button, field, link, region, row_titles
from tests.mcp_gateway.console.network import delayed


def test_a_stalled_read_takes_the_live_badge_away_and_holds_no_later_one_up(page, gateway, workspace, call):
    call("remember", content="One")
    page.clock.install()
    page.goto(f"{gateway.url}/#/{workspace}/memory")
    expect(row_titles(page)).to_have_text(["One"])
    badge = page.locator(".connection")
    with delayed(page, "browse_memories") as wait_for_one:
        call("remember", content="Two")
        wait_for_one()
        page.clock.fast_forward(30_000)
        expect(badge).to_have_text("Behind")
    expect(row_titles(page)).to_have_text(["Two", "One"])
    call("remember", content="Three")
    expect(row_titles(page)).to_have_text(["Three", "Two", "One"])
    expect(badge).to_have_text("Live")


def test_the_past_is_never_shown_under_another_moments_heading(page, visit, call):
    rule = call("remember", content="Tabs.", type="rule")["id"]
    call("update_memory", id=rule, content="Spaces.")
    visit("audit/replay")
    expect(region(page, "Rules in force")).to_contain_text("Spaces.")
    with delayed(page, "get_state_at") as wait_for_one:
        field(page, "Event").press("Home")
        wait_for_one()
        expect(page.locator("main")).not_to_contain_text("Spaces.")
    expect(region(page, "Rules in force")).to_contain_text("Tabs.")


def test_the_past_lists_everything_with_its_holders_and_opens_the_text_of_then(page, visit, call, panel):
    notes = [{"origin": "notes", "part": str(n), "content": f"Shelf {n}"} for n in range(30)]
    call("ingest", memories=notes, defer_vectors=True)
    note = call("remember", content="The port is 80.", title="Port")["id"]
    call("create_task", title="Build")
    call("claim_task", agent_id="ana")
    then = call("watch_workspace")["events"]
    call("update_memory", id=note, content="The port is 443.")
    visit(f"audit/replay?n={then}")
    expect(region(page, "Tasks")).to_contain_text("Build in progress ana")
    memories = region(page, "Memories")
    button(memories, "Show more").click()
    expect(memories.get_by_role("listitem")).to_have_count(31)
    memories.get_by_text("Port", exact=True).click()
    expect(memories.get_by_text("The port is 80.")).to_be_visible()
    assert panel.count() == 0


def test_a_folder_and_a_file_in_it_conflict_whichever_came_first(page, visit, call):
    call("post_to_board", kind="editing", files=["src/"], agent_id="ana")
    call("post_to_board", kind="editing", files=["src/a.py"], agent_id="bo")
    call("post_to_board", kind="editing", files=["docs/b.md"], agent_id="cy")
    call("claim_topic", topic_name="docs/", agent_id="di")
    visit("now")
    expect(page.locator(".conflict > div")).to_have_text(
        ["Conflict: cy and di are both on docs/b.md", "Conflict: bo and ana are both on src/a.py"]
    )


@pytest.mark.parametrize(
    ("rules", "words", "said"), [(2, 100, "cuts the memories"), (90, 25, "gives the rules by title only")]
)
def test_past_the_hooks_limit_the_preview_is_still_the_hooks_text(page, visit, call, rules, words, said):
    memories = [
        {"type": "rule", "title": f"Règle {n} " + "é" * 110, "content": f"Rule {n}." + " word" * words}
        for n in range(rules)
    ]
    memories += [{"content": f"{n} " + "記憶" * 200} for n in range(15)]
    numbered = [{"origin": "notes", "part": str(n), **memory} for n, memory in enumerate(memories)]
    call("ingest", memories=numbered, defer_vectors=True)
    call("record_brain", summary="店" * 1000)
    call("change_settings", context_pack=True)
    visit("context")
    expect(page.locator("main")).to_contain_text(said)
    text = opening_text(call("get_introduction", peek=True), None, bytes_max=9500)
    expect(region(page, "Size")).to_contain_text(f"{len(text.encode()):,} bytes")
    assert list(filter(None, page.locator(".given pre > span").all_text_contents())) == list(
        filter(None, text.split("\n"))
    )


def test_markdown_and_snippets_read_as_they_were_written(page, visit, call, panel):
    text = "**Steps**\n\nRead **this** of src/**/*.py and row[user_id].\n\n1. One\n2. Two\n\nThen\n\n7. Seven"
    visit(f"memory?open={call('remember', content=text)['id']}")
    expect(page.locator(".memory-row p")).to_contain_text(re.compile(r"^Read this of src/\*\*/\*\.py and"))
    expect(panel.locator(".markdown")).to_contain_text("row[user_id]")
    assert panel.locator(".markdown a").count() == 0
    assert panel.locator(".markdown ol").evaluate_all("lists => lists.map((list) => list.start)") == [1, 7]


def test_a_large_integer_keeps_every_digit_in_a_result_and_in_csv(page, visit):
    visit("audit/sql?sql=SELECT 9007199254740993, [-9223372036854775807], 2::HUGEINT << 99, 0.5::DOUBLE")
    cells = ["9007199254740993", "[-9223372036854775807]", str(2**100), "0.5"]
    expect(page.get_by_role("cell")).to_have_text(cells)
    with page.expect_download() as download:
        button(page, "Download CSV").click()
    assert download.value.path().read_text().splitlines()[1] == ",".join(f'"{cell}"' for cell in cells)


def test_a_task_that_is_reassigned_under_a_lease_stays_its_holders(page, visit, call, panel):
    task = call("create_workflow_dag", name="release", nodes=[{"id": "a", "task": "Build"}])["nodes"][0][
        "task_id"
    ]
    call("claim_task", agent_id="ana")
    call("update_task", task_id=task, assignee="bo")
    visit(f"work?task={task}")
    expect(page.locator(".node")).to_have_text("Build in progress · ana")
    expect(region(page, "In progress").locator(".agent")).to_have_text("ana")
    expect(panel.locator(".facts")).to_contain_text(re.compile(r"Assigned to\s*bo\s*Held by\s*ana"))
    call("update_task", task_id=task, status="completed", agent_id="ana")
    expect(region(page, "Completed").locator(".agent")).to_have_text("ana")


def test_the_run_on_show_stays_and_a_task_links_to_its_own_run(page, visit, call, panel):
    task = call("create_workflow_dag", name="release", nodes=[{"id": "a", "task": "Build"}])["nodes"][0][
        "task_id"
    ]
    visit("work")
    expect(page).to_have_url(re.compile("workflow=release&run=1"))
    call("update_task", task_id=task, status="completed")
    call("create_workflow_dag", name="release")
    call("create_workflow_dag", name="nightly", nodes=[{"id": "a", "task": "Sweep"}])
    expect(link(page, "nightly")).to_be_visible()
    expect(page.locator(".node")).to_have_text("Build completed")

    link(page, "The latest is run 2").click()
    expect(page.locator(".node")).to_have_text("Build ready")
    link(region(page, "Completed"), "Build").click()
    link(panel, "release, run 1").click()
    expect(page.locator(".node")).to_have_text("Build completed")


def test_a_row_shows_the_author_that_the_filter_goes_by(page, visit, call):
    note = call("remember", content="Tabs.", agent_id="Ana")["id"]
    call("update_memory", id=note, content="Spaces.", agent_id="bo")
    call("remember", content="Semicolons.", agent_id="bo")
    visit("memory?by=ana")
    expect(row_titles(page)).to_have_text(["Spaces."])
    expect(page.locator(".byline")).to_contain_text("Ana edited by bo")
