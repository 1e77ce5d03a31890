"""Each view and each of its actions, with another client's changes arriving as they happen."""

import re

from playwright.sync_api import expect

from fleetlog.hooks.introduction import opening_text
from tests.harness import eventually
from tests.mcp_gateway.console.looking import button, field, link, region, row_titles


def memory(call, memory_id):
    return call("get_memory", id=memory_id, peek=True)["memory"]


def test_an_empty_workspace_says_how_to_start_and_fills_in_by_itself(page, visit, call, gateway, workspace):
    visit("now")
    for command in ("connect claude", "brain build"):
        expect(page.locator("main")).to_contain_text(
            f"fleetlog {command} --url {gateway.url} --workspace {workspace}"
        )

    call("claim_topic", topic_name="src/", ttl_seconds=7000, agent_id="builder")
    expect(region(page, "Claims")).to_contain_text(re.compile(r"src/.*builder.*1h 5\dm left"))
    expect(region(page, "Agents")).to_contain_text("Holds src/")
    expect(region(page, "Activity")).to_contain_text("builder claimed src/")

    call("post_to_board", kind="editing", files=["src/a.py"], agent_id="tester")
    expect(region(page, "Conflicts")).to_contain_text("tester and builder are both on src/a.py")
    button(page, "Release src/").click()
    expect(region(page, "Conflicts")).to_have_count(0)
    assert call("get_board")["claims"] == []

    button(page, "Close this post").click()
    field(page, "Kind of post").select_option("todo")
    field(page, "Tell the fleet").fill("Freeze at noon")
    button(page, "Post").click()
    expect(region(page, "Board").get_by_role("listitem")).to_have_text(
        [re.compile("owner.*todo.*Freeze at noon")]
    )


def test_the_owner_votes_on_a_proposed_change_under_a_chosen_name(page, gateway, workspace, call):
    rule = call("remember", content="Deploy on Mondays.", type="rule", agent_id="planner")["id"]
    call("update_memory", id=rule, content="Deploy on Fridays.", propose=True, agent_id="planner")
    page.goto(f"{gateway.url}/#/{workspace}/now")
    ballots = page.locator(".ballot")
    expect(ballots.locator("del, ins")).to_have_text(["Mondays", "Fridays"])

    field(page, "The name that you vote and edit under").fill("captain")
    button(ballots, "Reject").click()
    expect(ballots).to_contain_text("captain rejects")
    button(ballots, "Approve").click()
    expect(ballots).to_contain_text("1 of 2 needed")
    call("vote", memory_id=rule, verdict="approve", agent_id="planner")
    expect(region(page, "Open ballots")).to_contain_text("Nothing is up for a vote.")
    assert memory(call, rule)["content"] == "Deploy on Fridays."


def test_memories_are_searched_filtered_and_paged_and_the_address_keeps_it(page, visit, call):
    notes = [{"origin": "notes", "part": str(n), "content": f"Shelf {n} is full."} for n in range(55)]
    call("ingest", memories=notes, defer_vectors=True, agent_id="importer")
    call(
        "remember",
        content="Orders are kept in PostgreSQL.",
        type="decision",
        tags=["data"],
        agent_id="planner",
    )
    visit("memory")
    expect(row_titles(page)).to_have_count(50)
    link(page, "Next").click()
    expect(row_titles(page)).to_have_count(6)

    for label, text in (
        ("Search by meaning, words or id", "which database holds the orders"),
        ("Author", "planner"),
        ("Tag", "DATA"),
    ):
        field(page, label).fill(text)
        expect(row_titles(page)).to_have_text(["Orders are kept in PostgreSQL."])
        link(page, "Handoffs").click()
        expect(region(page, "Notes")).to_be_visible()
        page.go_back()
        expect(row_titles(page)).to_have_text(["Orders are kept in PostgreSQL."])
        expect(field(page, label)).to_have_value(text)
        field(page, label).fill("")
        expect(row_titles(page)).to_have_count(50)

    link(page, "decision 1").click()
    expect(row_titles(page)).to_have_count(1)
    call("remember", content="Ship on Tuesdays.", type="decision")
    expect(row_titles(page)).to_have_text(["Ship on Tuesdays.", "Orders are kept in PostgreSQL."])


def test_a_memory_is_written_edited_linked_forgotten_and_restored(page, visit, call, panel):
    other = call("remember", content="The cache is Redis.")["id"]
    visit("memory")
    link(page, "New memory").click()
    field(panel, "Text, in Markdown").fill("Keys expire after **five** minutes.")
    field(panel, "Title").fill("Cache expiry")
    field(panel, "Tags, with commas").fill("cache, ops")
    button(panel, "Remember").click()
    expect(panel.locator(".markdown strong")).to_have_text("five")
    written = page.url.rpartition("open=")[2]

    button(panel, "Edit").click()
    field(panel, "Text, in Markdown").fill("Keys expire after **ten** minutes.")
    field(panel, "Why").fill("Measured again")
    button(panel, "Save").click()
    expect(region(panel, "Versions").locator("del, ins")).to_have_text(["five", "ten"])
    expect(region(panel, "Versions")).to_contain_text("Measured again")
    stored = memory(call, written)
    assert (stored["title"], stored["tags"], stored["updated_by"]) == (
        "Cache expiry",
        ["cache", "ops"],
        "owner",
    )

    button(panel, "Link").click()
    field(panel, "Kind of link").select_option("depends_on")
    field(panel, "Memory to link to").fill("redis")
    button(panel, "fact The cache is Redis.").click()
    expect(link(panel, "The cache is Redis.")).to_be_visible()
    assert memory(call, written)["links"] == [{"to": other, "kind": "depends_on"}]
    button(panel, "Unlink The cache is Redis.").click()
    expect(link(panel, "The cache is Redis.")).to_have_count(0)

    button(panel, "Forget").click()
    expect(row_titles(page)).to_have_text(["The cache is Redis."])
    field(page.locator("main"), "Status").select_option("forgotten")
    expect(row_titles(page)).to_have_text(["Cache expiry"])
    button(panel, "Restore").click()
    expect(row_titles(page)).to_have_count(0)
    assert memory(call, written)["status"] == "current"


def test_a_long_history_is_paged_with_no_version_left_out(visit, call, panel):
    note = call("remember", content="Count 1")["id"]
    for number in range(2, 13):
        call("update_memory", id=note, content=f"Count {number}")
    visit(f"memory?open={note}")
    expect(panel.locator("ins")).to_have_text([str(number) for number in range(12, 3, -1)])
    button(panel, "Earlier versions").click()
    expect(panel.locator("ins")).to_have_text(["3", "2"])


def test_only_an_agents_last_handoff_leaves_threads_open(page, visit, call):
    call("leave_handoff", summary="Began.", open_threads=["Write tests"], agent_id="builder")
    visit("memory/handoffs")
    expect(region(page, "Still open")).to_contain_text("Write tests")
    call("leave_handoff", summary="Tested.", open_threads=["Ship it"], agent_id="builder")
    expect(region(page, "Still open").locator(".threads")).to_have_text(["Ship it"])
    expect(region(page, "Notes").locator(".markdown")).to_have_text(["Tested.", "Began."])


def test_the_review_queue_merges_keeps_and_forgets(page, visit, call):
    def remember(content, **more):
        return call("remember", content=content, **more)["id"]

    def item(text):
        return page.locator(".review-item").filter(has_text=text)

    older = remember("The staging database is reset every night at two.")
    newer = remember("The staging database gets reset each night at two.")
    remember("Invoices are sent on the first day of the month.")
    remember("Invoices are sent on the last day of the month.")
    kept, dropped = (remember(text) for text in ("Use tabs.", "The office has a piano."))
    for doubted in (kept, dropped):
        call("update_memory", id=doubted, status="stale", reason="Nobody has confirmed it.")
    visit("memory/review")

    button(
        page.locator(".twin").filter(has=link(page, memory(call, older)["title"])), "Merge into this one"
    ).click()
    button(page, "Merge").click()
    expect(item("staging")).to_have_count(0)
    for text, action in (("Invoices", "Keep both"), ("Use tabs.", "Keep"), ("piano", "Forget")):
        button(item(text), action).click()
        expect(item(text)).to_have_count(0)
    assert (memory(call, newer)["superseded_by"], memory(call, kept)["status"]) == (older, "current")
    assert [row["id"] for row in call("browse_memories", statuses="forgotten")["memories"]] == [dropped]


def test_ask_needs_no_repository_and_its_citations_open_their_source(page, visit, call, panel):
    passage = {
        "origin": "auth.md",
        "kind": "doc",
        "title": "Sessions",
        "text": "We use JWT because the API is stateless.",
    }
    call("ingest", sources=[passage])
    visit("decisions")
    field(page, "Question").fill("--why do we use JWT?")
    button(page, "Ask").click()
    link(region(page, "Ask"), "Sessions").click()
    expect(panel).to_contain_text(passage["text"])

    field(page, "Question").fill("What do giraffes eat in winter?")
    button(page, "Ask").click()
    expect(region(page, "Ask")).to_contain_text("The memory does not know.")


def test_a_frame_drawn_during_a_click_does_not_stop_the_graph_from_fitting(page, visit, call, panel):
    call("remember", content="The hub")
    visit("graph")
    canvas = page.locator("canvas")
    expect(canvas).to_have_attribute("aria-busy", "false")
    canvas.hover()
    page.mouse.down()
    page.set_viewport_size(page.viewport_size | {"width": page.viewport_size["width"] + 2})
    page.evaluate("async () => { for (const _ of '123') await new Promise(requestAnimationFrame); }")
    page.mouse.up()
    expect(panel.get_by_role("heading", level=2)).to_have_text("The hub")
    canvas.hover()  # The panel has made the canvas narrower.
    expect(canvas).to_have_class("pointing")


def test_a_click_on_the_graph_opens_a_node_and_new_ones_arrive(page, visit, call, panel):
    hub = call("remember", content="The hub")["id"]
    visit("graph")
    canvas = page.locator("canvas")
    expect(canvas).to_have_attribute("aria-busy", "false")
    canvas.dblclick()  # A lone node is in the middle.
    expect(panel.get_by_role("heading", level=2)).to_have_text("The hub")
    canvas.hover()
    expect(canvas).to_have_class("pointing")  # It has stayed there.
    canvas.click()
    page.go_back()
    expect(panel).to_have_count(0)
    page.go_forward()

    call("remember", content="A spoke", type="decision", links=[hub], sources=[{"ref": "docs/wheel.md"}])
    call("remember", content="An island")
    expect(page.locator(".picture")).to_contain_text("4 nodes, 2 links")
    link(panel, "In the graph").click()
    expect(page.locator(".picture")).to_contain_text("3 nodes, 2 links")
    button(page, "source 1").click()
    expect(page.locator(".picture")).to_contain_text("2 nodes, 1 link")
    field(page, "Find a node").fill("spoke")
    region(page, "Matches").get_by_role("link").click()
    expect(panel.get_by_role("heading", level=2)).to_have_text("A spoke")

    expect(canvas).to_have_attribute("aria-busy", "false")
    for action in ("Zoom in", "Zoom out", "Zoom out", "Fit the graph"):
        before = canvas.evaluate("canvas => canvas.toDataURL()")
        button(page, action).click()
        eventually(lambda before=before: canvas.evaluate("canvas => canvas.toDataURL()") != before)


def test_a_workflow_is_drawn_in_order_and_the_owner_takes_a_task_over(page, visit, call, panel):
    nodes = [{"id": "ship", "task": "Ship", "deps": ["__proto__"]}, {"id": "__proto__", "task": "Build"}]
    call("create_workflow_dag", name="release", nodes=nodes)
    visit("work")
    drawn = region(page, "release").get_by_role("link")
    expect(drawn).to_have_text(["Ship pending", "Build ready"])
    assert drawn.last.bounding_box()["x"] < drawn.first.bounding_box()["x"]

    call("claim_task", agent_id="builder")
    expect(drawn.last).to_have_text("Build in progress · builder")
    link(region(page, "In progress"), "Build").click()
    field(panel, "Status").select_option("completed")
    field(panel, "Comment").fill("Built by hand.")
    button(panel, "Update").click()
    expect(drawn.first).to_have_text("Ship ready")
    expect(panel.locator(".versions")).to_contain_text("Built by hand.")

    link(page, "New task").click()
    field(panel, "Title").fill("Announce it")
    field(panel, "Priority").select_option("P0")
    field(panel, "Assign to").fill("writer")
    button(panel, "Create").click()
    expect(region(page, "Pending").get_by_role("link")).to_have_text(["Announce it", "Ship"])
    field(page, "Assignee").fill("writer")
    expect(row_titles(page)).to_have_text(["Announce it"])


def test_the_context_pack_is_the_start_hooks_text_and_its_switches_work(page, visit, call):
    def expect_the_hooks_text():
        text = opening_text(call("get_introduction", peek=True), None, bytes_max=9500)
        expect(region(page, "Size")).to_contain_text(f"{len(text.encode()):,} bytes")
        assert page.locator(".given pre > span").all_text_contents() == list(filter(None, text.split("\n")))

    call("remember", content="Never force-push.", type="rule")
    call("remember", content="Ask first.\nThen wait.", title="Déploiement", type="rule")
    call("remember", content="See [[Déploiement]].")
    call("remember", content="Short answers.", type="profile")
    call("record_brain", summary="A web shop.")
    visit("context")
    expect_the_hooks_text()

    expect(page.get_by_role("switch")).to_have_count(5)
    before = call("get_settings")["settings"]
    for switch in page.get_by_role("switch", disabled=False).all():
        was_on = switch.is_checked()
        switch.click()
        expect(switch).to_be_checked(checked=not was_on)
    flipped = {name: not is_on for name, is_on in before.items()}
    assert call("get_settings")["settings"] == flipped | {"rule_ballots": False}  # That one takes tokens.
    expect_the_hooks_text()

    link(page, "From get_context").click()
    expect(region(page, "The tool's result")).to_contain_text('"content": "Never force-push."')


def test_the_timeline_filters_and_the_slider_goes_back(page, visit, call):
    rule = call("remember", content="Tabs.", type="rule", agent_id="planner")["id"]
    call("claim_topic", topic_name="deploy", agent_id="builder")
    visit("audit")
    call("update_memory", id=rule, content="Spaces.", reason="Taste", agent_id="builder")
    events = page.locator(".event > p")
    expect(events).to_have_text(["edited Spaces. · Taste", "claimed deploy", "stored the rule Tabs."])
    field(page, "Agent").fill("builder")
    field(page, "Type of event").select_option(label="Memories")
    expect(events).to_have_text(["edited Spaces. · Taste"])

    page.locator(".event > button").click()
    link(page, "The workspace as it stood then").click()
    expect(region(page, "Rules in force")).to_contain_text("Spaces.")
    for _ in ("the edit", "the message that told the owner of it"):
        field(page, "Event").press("ArrowLeft")
    expect(region(page, "Rules in force")).to_contain_text("Tabs.")
    expect(region(page, "Claims")).to_contain_text("deploy")
    field(page, "Event").press("Home")
    expect(region(page, "Claims")).to_contain_text("None.")
    field(page, "Go to a time").fill("2001-01-01T00:00")
    expect(region(page, "Rules in force")).to_contain_text("None.")


def test_sql_runs_a_documented_query_and_explains_a_bad_one(page, visit, call):
    call("remember", content="Tabs.", agent_id="planner")
    query = call("get_sql_guide")["queries"][-1]
    visit("audit/sql")
    button(page, query["title"]).click()
    expect(page.get_by_role("columnheader")).to_have_text(call("query_sql", sql=query["sql"])["columns"])
    field(page, "SQL").fill("SELECT nothing_such FROM events")
    field(page, "SQL").press("Control+Enter")
    expect(page.get_by_role("alert")).to_contain_text("nothing_such")


def test_a_load_balancer_is_shown_the_workspace_of_a_call(page, visit, workspace, call):
    call("remember", content="A note")
    with page.expect_request(lambda sent: f'"workspace":"{workspace}"' in (sent.post_data or "")) as found:
        visit("memory")
    assert found.value.headers["fleetlog-workspace"] == workspace
