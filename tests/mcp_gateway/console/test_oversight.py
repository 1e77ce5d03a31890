"""What waits for the owner, and the agents' own pages."""

import re

from playwright.sync_api import expect

from tests.mcp_gateway.console.looking import button, field, link, notice, region
from tests.mcp_gateway.console.network import lose_next_reply

WAITING = "Waiting for you"


def start_run(call):
    nodes = [{"id": "a", "task": "Build", "assignee": "ana"}, {"id": "b", "task": "Ship", "deps": ["a"]}]
    return call("create_workflow_dag", name="release", nodes=nodes)["nodes"][0]["task_id"]


def messages_to(call, agent):
    return [
        item["message"] for item in call("get_inbox", agent_id=agent)["items"] if item["kind"] == "notify"
    ]


def test_a_failed_run_is_at_the_top_of_now_until_it_is_retried(page, visit, call):
    build = start_run(call)
    visit("now")
    waiting = region(page, WAITING)
    expect(waiting).to_contain_text("Nothing needs you just now.")
    call("claim_task", agent_id="ana")
    call("update_task", task_id=build, status="failed", comment="No disk left.", agent_id="ana")
    expect(waiting).to_contain_text(re.compile(r"Run 1 of release failed at a\..*No disk left\."))
    expect(link(page, "Now 1")).to_be_visible()

    button(waiting, "Retry").click()
    expect(notice(page)).to_have_text("“Build” is now pending.")
    expect(waiting).to_contain_text("Nothing needs you just now.")
    assert call("claim_task", agent_id="ana")["task"]["id"] == build


def test_a_stuck_run_says_why_and_can_be_dismissed(page, visit, call):
    call("update_task", task_id=start_run(call), status="blocked", agent_id="ana")
    visit("now")
    link(region(page, WAITING), "See the run").click()
    expect(region(page, "release")).to_contain_text("It is stuck: a is blocked.")
    expect(region(page, "release").locator("header .badge")).to_have_text("stuck")
    link(page, "Now 1").click()
    button(region(page, WAITING), "Dismiss").click()
    expect(notice(page)).to_have_text("Dismissed the stuck run.")
    assert "stuck_run" not in [item["kind"] for item in call("get_status")["items"]]


def test_the_owner_is_told_of_a_changed_rule_and_can_have_the_next_wait(page, visit, call):
    rule = call("remember", content="Deploy on Mondays.", type="rule", agent_id="ana")["id"]
    visit("now")
    waiting = region(page, WAITING)
    expect(waiting).to_contain_text("ana added the rule Deploy on Mondays.")
    call("remember", content="Short answers.", type="profile", agent_id="ana")
    button(waiting, "Dismiss the 2 rule changes below").click()
    expect(waiting).to_contain_text("Nothing needs you just now.")
    link(page, "Context pack").click()
    field(page, "You approve changes to rules").click()
    expect(notice(page)).to_have_text("“You approve changes to rules” is on.")

    visit("now")
    for day, verdict, said in (("Fridays", "Reject", "Rejected"), ("Tuesdays", "Approve", "Approved")):
        call("update_memory", id=rule, content=f"Deploy on {day}.", agent_id="ana")
        expect(waiting.locator("del, ins")).to_have_text(["Mondays", day])
        field(waiting, "Your reason").fill(f"About {day}")
        button(waiting, verdict).click()
        expect(notice(page)).to_have_text(f"{said} “Deploy on Mondays”.")
    assert call("get_memory", id=rule)["memory"]["content"] == "Deploy on Tuesdays."
    closings = call("get_history", types="ballot_closed")["events"]
    assert [event["data"]["reason"] for event in closings] == ["About Fridays", "About Tuesdays"]


def test_an_admin_settles_a_ballot_that_only_others_may_vote_on(page, visit, call):
    rule = call("remember", content="Tabs.", propose=True, voters=["ana", "bo"], agent_id="ana")["id"]
    visit("now")
    expect(page.locator(".ballot")).to_contain_text("Only its named voters vote.")
    assert button(page, "Approve").count() == 0
    button(page, "Settle as approved").click()
    expect(page.locator(".ballot")).to_have_count(0)
    assert call("get_memory", id=rule)["memory"]["status"] == "current"


def test_an_agents_question_is_answered_in_place(page, visit, call):
    call("notify", agent_id="owner", sender="ana", message="May I drop the table?")
    visit("now")
    waiting = region(page, WAITING)
    expect(waiting).to_contain_text("May I drop the table?")
    field(waiting, "Answer to ana").fill("Not yet.")
    button(waiting, "Reply").click()
    expect(waiting).to_contain_text("Nothing needs you just now.")
    assert messages_to(call, "ana") == ["Not yet."]


def test_a_task_is_held_until_its_day_and_let_go_again(page, visit, call, panel):
    visit("work?compose=task")
    field(panel, "Title").fill("Check again")
    field(panel, "Not before").fill("2099-01-02T12:00")
    button(panel, "Create").click()
    expect(region(page, "Pending")).to_contain_text("not before 2 Jan 2099")
    expect(button(panel, "Update")).to_be_visible()
    expect(field(panel, "Not before")).to_have_value("2099-01-02T12:00")
    field(panel, "Not before").clear()
    button(panel, "Update").click()
    expect(notice(page)).to_have_text("“Check again” is now free to start.")
    expect(region(page, "Pending").locator(".badge")).to_have_text("ready")


def test_agents_are_listed_with_their_branch_and_each_has_a_page_and_a_box(page, visit, call):
    rule = call("remember", content="Tabs.", type="rule")["id"]
    for name in ("ana", "bo"):
        call("start_agent", conversation=name, branch=f"fix/{name}", host="laptop", agent_id=name)
    call("end_agent", agent_id="bo")
    call("get_introduction", agent_id="ana")
    call("claim_topic", topic_name="src/", agent_id="ana")
    call("update_memory", id=rule, content="Spaces.")
    visit("now")
    expect(region(page, "Agents").locator("code")).to_have_text(["fix/ana", "fix/bo"])
    link(page, "All agents").click()
    expect(region(page, "Ended")).to_contain_text(re.compile("bo ended.*fix/bo"))
    link(region(page, "Live"), "ana").click()
    expect(region(page, "Just now")).to_contain_text(re.compile("laptop.*fix/ana.*src/"))

    field(page, "Message to ana").fill("Leave src/ to bo.")
    button(page, "Send").click()
    expect(region(page, "Shown and done").locator("ol > li")).to_contain_text(
        [
            "owner told ana · Leave src/ to bo.",
            "claimed src/",
            "was given at its start: Tabs. v1 now v2",
            "started",
        ]
    )
    assert messages_to(call, "ana") == ["Leave src/ to bo."]


def test_a_proposal_says_which_rule_it_would_retire(page, visit, call):
    old = call("remember", content="Never force-push.", type="rule")["id"]
    links = [{"to": old, "kind": "supersedes"}]
    call("remember", content="Tabs.", type="rule", links=links, propose=True, agent_id="ana")
    visit("now")
    expect(page.locator(".ballot")).to_contain_text(f"Retires the rule {old}: “Never force-push.”")


def test_a_cancelled_task_is_named_as_the_cause_and_its_run_can_be_retried(page, visit, call):
    plan = call("create_task", title="Plan")["id"]
    call("create_task", title="Write", deps=[plan])
    for task in (plan, start_run(call)):
        call("update_task", task_id=task, status="cancelled", agent_id="ana")
    visit("now")
    expect(region(page, WAITING)).to_contain_text("Write cannot begin, since Plan was cancelled.")
    button(page, "Retry").click()
    expect(notice(page)).to_have_text("“Build” is now pending.")


def test_new_items_neither_move_nor_hide_the_answer_that_is_being_typed(page, visit, call):
    call("change_settings", owner_approves_rules=True, agent_id="owner")
    call("update_task", task_id=start_run(call), status="failed", agent_id="ana")
    visit("now")
    rows = region(page, WAITING).locator("li")
    expect(rows).to_have_count(1)
    call("notify", agent_id="owner", sender="ana", message="May I?")
    field(page, "Answer to ana").fill("Wait ")
    for number in range(6):
        call("remember", content=f"Rule {number}.", type="rule", agent_id="bo")
    expect(rows).to_have_count(8)
    page.keyboard.type("2 days.")
    expect(field(rows.nth(1), "Answer to ana")).to_have_value("Wait 2 days.")
    expect(rows.first).to_contain_text("Failed run")


def test_a_click_does_not_reach_a_button_that_has_just_moved_under_the_mouse(page, visit, call):
    for name in ("ana", "bo"):
        call("notify", agent_id="owner", sender=name, message="May I?")
    visit("now")
    button(page, "Dismiss").first.hover()
    # From inside the page, since a busy machine could make a real click come too late.
    page.evaluate("""() => addEventListener("pointerover", ({ target }) =>
        target.dispatchEvent(new MouseEvent("click", { bubbles: true, detail: 1 })), { once: true })""")
    call("dismiss", keys=[call("get_status")["items"][0]["key"]], agent_id="owner")
    expect(notice(page)).to_contain_text("The page moved just as you clicked")
    assert call("get_status")["counts"]["question"] == 1


def test_a_lost_message_is_sent_once_though_another_went_between(page, visit, call):
    visit("agents?name=ana")
    lose_next_reply(page, "notify")
    field(page, "Message to ana").fill("Once.")
    button(page, "Send").click()
    expect(page.get_by_role("alert")).to_contain_text("may not be saved")
    visit("agents?name=bo")
    field(page, "Message to bo").fill("Hello.")
    button(page, "Send").click()
    expect(notice(page)).to_contain_text("inbox of bo")
    page.go_back()
    field(page, "Message to ana").press("Control+Enter")
    expect(notice(page)).to_contain_text("inbox of ana")
    assert messages_to(call, "ana") == ["Once."]
