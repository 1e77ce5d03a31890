"""An action reaches only what the owner saw, happens once, and its notice says what came of it."""

import pytest
from playwright.sync_api import expect

from tests.mcp_gateway.console.looking import button, field, link, notice, region
from tests.mcp_gateway.console.network import delayed, lose_next_reply


def task_of(call, task_id):
    return call("get_tasks", task_id=task_id)["tasks"][0]


def memory(call, memory_id):
    return call("get_memory", id=memory_id, peek=True)["memory"]


def propose(call, content, **more):
    """With enough voters there, so that the ballot is theirs to decide."""
    for voter in ("ana", "bo", "cy"):
        call("claim_topic", topic_name=f"desk of {voter}", agent_id=voter)
    return call("remember", content=content, type="rule", propose=True, agent_id="ana", **more)["id"]


@pytest.fixture
def failed_node(call):
    nodes = [{"id": "build", "task": "Build", "assignee": "ana"}]
    task_id = call("create_workflow_dag", name="release", nodes=nodes)["nodes"][0]["task_id"]
    call("claim_task", agent_id="ana")
    call("update_task", task_id=task_id, status="failed", agent_id="ana")
    return task_id


def test_a_change_of_status_keeps_the_assignee_unless_another_is_typed(page, visit, call, panel, failed_node):
    visit(f"work?task={failed_node}")
    for status, typed, said, assignee in (
        ("pending", None, "“Build” is now pending.", "ana"),
        ("failed", "bo", "“Build” is now failed, assigned to bo.", "bo"),
        ("in_progress", None, "“Build” is now in progress.", "bo"),
    ):
        field(panel, "Status").select_option(status)
        if typed:
            field(panel, "Assign to").fill(typed)
        button(panel, "Update").click()
        expect(notice(page)).to_contain_text(said)
        expect(panel.locator(".badge").first).to_have_text(status.replace("_", " "))
        assert task_of(call, failed_node)["assignee"] == assignee
        if status != "in_progress":  # So that the next change is again a takeover.
            call("update_task", task_id=failed_node, takeover=True, comment="Mine", agent_id="ana")
            expect(region(panel, "History").get_by_role("listitem").first).to_contain_text("Mine")


def test_a_task_that_was_taken_meanwhile_is_not_taken_away(page, visit, call, panel, failed_node):
    visit(f"work?task={failed_node}")
    field(panel, "Status").select_option("cancelled")
    with delayed(page, "inspect_task"):
        call("update_task", task_id=failed_node, status="pending", agent_id="ana")
        call("claim_task", agent_id="ana")
        button(panel, "Update").click()
        expect(panel.get_by_role("alert")).to_contain_text("The task has changed since you saw it")
    assert task_of(call, failed_node)["status"] == "in_progress"


def test_a_double_click_does_one_thing_and_the_notice_names_it(page, visit, call):
    def double_click(target, outcome):
        """The second click comes once the next row has moved under the pointer."""
        target.hover()
        for count in (1, 2):
            page.mouse.down(click_count=count)
            page.mouse.up(click_count=count)
            outcome()

    for content in ("Use tabs.", "Use semicolons."):
        rule = propose(call, content, voters=["ana", "bo", "owner"])
        call("vote", memory_id=rule, verdict="approve", agent_id="ana")
    for text in ("Second", "First"):
        call("post_to_board", text=text, agent_id="ana")
    sent = []
    page.on("request", lambda request: sent.append(request.url.rpartition("/")[2]))
    visit("now")

    ballots = region(page, "Open ballots")
    expect(ballots.get_by_role("listitem")).to_have_count(2)
    double_click(button(ballots, "Approve").first, lambda: expect(ballots).not_to_contain_text("Use tabs."))
    expect(notice(page)).to_have_text("You voted for “Use tabs”, as owner. The ballot is approved.")
    board = region(page, "Board")
    double_click(button(board, "Close this post").first, lambda: expect(board).not_to_contain_text("First"))
    expect(notice(page)).to_have_text("The post “First” is closed.")
    assert (sent.count("vote"), sent.count("post_to_board")) == (1, 1)


def test_a_release_frees_only_the_holder_that_it_named(page, visit, call):
    call("claim_topic", topic_name="deploy", agent_id="ana")
    visit("now")
    release = button(page, "Release deploy")
    expect(release).to_be_visible()
    with delayed(page, "get_board"):
        call("release_topic", topic_name="deploy", agent_id="ana")
        release.click()
        expect(notice(page)).to_have_text("No one held deploy any more.")
        call("claim_topic", topic_name="deploy", agent_id="carl")
        release.click()
        expect(notice(page)).to_have_text("carl holds deploy by now, so nothing was released.")
    expect(region(page, "Claims")).to_contain_text("carl")
    release.click()
    expect(notice(page)).to_have_text("Released deploy. A message waits in the inbox of carl.")

    call("claim_topic", topic_name="notes", agent_id="owner")
    button(page, "Release notes").click()
    expect(notice(page)).to_have_text("Released notes.")


def test_enter_links_only_to_the_memory_that_was_named(page, visit, call, panel):
    old, other, new = (
        call("remember", content=text)["id"] for text in ("Cache in Redis", "Cache in Redis 7", "No cache")
    )
    visit(f"memory?open={new}")
    button(panel, "Link").click()
    field(panel, "Kind of link").select_option("supersedes")
    box = field(panel, "Memory to link to")
    box.fill("redis")
    expect(button(panel, "fact Cache in Redis 7")).to_be_enabled()
    box.press("Enter")
    expect(panel.get_by_role("alert")).to_have_text("Choose the memory from the list.")
    box.fill("cache in redis")
    box.press("Enter")
    expect(notice(page)).to_have_text("“No cache” now supersedes “Cache in Redis”.")
    assert [memory(call, each)["status"] for each in (old, other)] == ["superseded", "current"]


def test_a_write_that_is_sent_again_after_a_lost_reply_happens_once(page, visit, call, panel):
    visit("work?compose=task")
    field(panel, "Title").fill("Announce it")
    lose_next_reply(page, "create_task")
    button(panel, "Create").click()
    expect(panel.get_by_role("alert")).to_contain_text("may not be saved")
    page.reload()
    button(panel, "Create").click()
    expect(notice(page)).to_have_text("Created “Announce it”.")
    assert len(call("get_tasks")["tasks"]) == 1

    link(page, "New task").click()  # The same words, meant anew, are another task.
    field(panel, "Title").fill("Announce it")
    button(panel, "Create").click()
    expect(region(page, "Pending").get_by_role("link")).to_have_count(2)


def test_a_late_vote_is_said_not_to_count_and_reaches_no_later_ballot(page, visit, call):
    rule = propose(call, "Use tabs.")
    visit("now")
    approve = button(region(page, "Open ballots"), "Approve")
    expect(approve).to_be_visible()
    with delayed(page, "get_attention"):
        for voter in ("ana", "bo"):
            call("vote", memory_id=rule, verdict="approve", agent_id=voter)
        call("update_memory", id=rule, content="Use spaces.", propose=True, agent_id="ana")
        approve.click()
        expect(notice(page)).to_have_text(
            "That ballot had already closed as approved, so this did not count."
        )
    assert call("get_attention")["ballots"][0]["verdicts"] == {}


def test_an_update_or_an_edit_that_changes_nothing_says_so(page, visit, call, panel):
    task = call("create_task", title="Build")["id"]
    visit(f"work?task={task}")
    button(panel, "Update").click()
    expect(notice(page)).to_have_text("Nothing changed in “Build”.")
    visit(f"memory?open={call('remember', content='Tabs.')['id']}")
    button(panel, "Edit").click()
    button(panel, "Save").click()
    expect(notice(page)).to_have_text("Nothing changed: the memory already reads that way.")


def test_forget_does_not_reach_a_version_that_the_owner_has_not_read(page, visit, call, panel):
    note = call("remember", content="The port is 80.")["id"]
    visit(f"memory?open={note}")
    expect(button(panel, "Forget")).to_be_visible()
    with delayed(page, "inspect_record"):
        call("update_memory", id=note, content="The port is 443.", agent_id="ana")
        button(panel, "Forget").click()
        expect(notice(page)).to_contain_text("It has changed since you read it, so nothing was saved.")
    assert memory(call, note)["status"] == "current"


def test_a_refusal_gives_no_advice_that_only_an_agent_could_follow(page, visit, call, panel):
    first = call("create_task", title="Build")["id"]
    visit(f"work?task={call('create_task', title='Ship', deps=[first])['id']}")
    field(panel, "Status").select_option("completed")
    button(panel, "Update").click()
    expect(panel.get_by_role("alert")).to_have_text(
        "The tasks that this one depends on must be completed first."
    )
    visit("memory?open=nothing")
    expect(panel.get_by_role("alert")).to_contain_text("There is no memory 'nothing'")
    expect(panel).not_to_contain_text("brain_recall")


def test_emptying_the_assignee_unassigns(page, visit, call, panel):
    task = call("create_task", title="Build", assignee="ana")["id"]
    visit(f"work?task={task}")
    expect(field(panel, "Assign to")).to_have_value("ana")
    field(panel, "Assign to").clear()
    button(panel, "Update").click()
    expect(notice(page)).to_have_text("“Build” is now unassigned.")
    assert task_of(call, task)["assignee"] is None


def test_a_question_is_asked_once_and_only_by_the_form(page, gateway, workspace, call):
    call("remember", content="We use JWT because the API is stateless.", type="decision")
    asked = []
    page.on("request", lambda sent: sent.url.endswith("/ask_brain") and asked.append(sent))
    page.goto(f"{gateway.url}/#/{workspace}/decisions?offset=50")
    with delayed(page, "ask_brain") as wait_for_call:
        field(page, "Question").fill("Why JWT?")
        field(page, "Question").press("Enter")
        wait_for_call()
        field(page, "Question").press("Enter")
        assert "offset=50" in page.url
        link(page, "Graph").click()
        page.go_back()
    expect(region(page, "Ask")).to_contain_text("stateless")
    page.reload()
    expect(region(page, "Ask")).to_contain_text("stateless")
    link(page, "Graph").click()
    link(page, "Decisions").click()
    expect(region(page, "Ask")).to_contain_text("stateless")
    expect(field(page, "Question")).to_have_value("Why JWT?")
    page.goto(page.url.replace(workspace, f"{workspace}-b"))
    expect(region(page, "Ask")).to_contain_text("Answers come from the memory alone")
    assert len(asked) == 1


def test_a_switch_whose_reply_was_lost_can_be_set_the_same_way_later(page, visit, call):
    call("remember", content="Here.")
    visit("context")
    switch = field(page, "You approve changes to rules")
    lose_next_reply(page, "change_settings")
    switch.click()
    expect(switch).to_be_checked()
    call("change_settings", owner_approves_rules=False, agent_id="owner")
    expect(switch).not_to_be_checked()
    switch.click()
    expect(notice(page).last).to_have_text("“You approve changes to rules” is on.")
    assert call("get_settings")["settings"]["owner_approves_rules"]


def test_a_switch_shows_what_was_saved_and_a_late_notice_names_its_workspace(page, visit, call, workspace):
    call("remember", content="Here.")
    visit("context")
    switch = field(page, "Give agents the context pack")
    expect(switch).not_to_be_checked()
    with delayed(page, "get_settings"):
        for is_on in (True, False):
            switch.click()
            expect(switch).to_be_checked(checked=is_on)
    with delayed(page, "change_settings") as wait_for_call:
        switch.click()
        wait_for_call()
        page.goto(page.url.replace(workspace, f"{workspace}-b"))
        expect(field(page, "Workspace")).to_have_value(f"{workspace}-b")
    expect(notice(page)).to_have_text(f"In {workspace}: “Give agents the context pack” is on.")
