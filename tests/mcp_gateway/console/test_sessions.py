"""A gateway's first workspace and first token, and one user after another in one browser."""

import re

import pytest
from playwright.sync_api import expect

from fleetlog.demo import shop
from fleetlog.host.repository import find_repository
from tests.harness import GatewayProcess, eventually
from tests.mcp_gateway.console.looking import button, field, link, notice, region, row_titles, sign_in

NAME = "The name that you vote and edit under"


@pytest.fixture(scope="module")
def closed(tmp_path_factory):
    """A gateway that needs a token and has the repository of `shop`, and a way to call it as its admin."""
    folder = tmp_path_factory.mktemp("closed")
    root = shop.create_shop(folder / "shop")
    find_repository(root).pin("shop")
    gateway = GatewayProcess(folder / "data", "--model", "none", "--repo", root).start()
    with gateway.connect(token=gateway.call("create_token", name="admin", scope="admin")["token"]) as admin:
        yield gateway.url, admin.call
    gateway.stop()


def test_a_new_gateway_follows_its_first_workspace_and_closes_with_its_first_token(page, start_gateway):
    gateway = start_gateway("--model", "none")
    page.goto(gateway.url)
    expect(page.locator("main")).to_contain_text("when an agent first writes.")
    gateway.call("start_agent", conversation="one", agent_id="ana", workspace="shop")
    expect(region(page, "Agents")).to_contain_text("ana")
    expect(field(page, "Workspace")).to_have_value("shop")

    link(page, "Context pack").click()
    expect(field(page, "Rules take a ballot")).to_be_disabled()
    expect(region(page, "Switches")).to_contain_text("No agent has a token, so no one could vote.")

    # It is the call that the page already has waiting which must be refused, not the one after it.
    watches = []
    page.on("request", lambda sent: sent.url.endswith("/watch_workspace") and watches.append(sent))
    gateway.call("remember", content="Tabs.", workspace="shop")
    mark = gateway.call("watch_workspace", workspace="shop")["mark"]
    eventually(lambda: page.evaluate("true") and watches and mark in watches[-1].post_data)
    waiting = watches[-1]
    gateway.call("create_token", name="owner", scope="admin")
    assert waiting.response().status == 401
    expect(field(page, "Token")).to_be_visible()
    expect(page.locator("body")).not_to_contain_text("shop")


def test_signing_out_ends_every_tab_and_leaves_the_next_user_nothing(page, closed, workspace):
    url, admin = closed
    admin("remember", content="Secret plan.", workspace=workspace)
    admin("remember", content="Lunch.", workspace="canteen")
    first = admin("create_token", name="first", scope="write")["token"]
    second = admin("create_token", name="second", scope="write", workspaces=["canteen"])["token"]
    page.goto(f"{url}/#/{workspace}/memory?q=secret")
    sign_in(page, first)
    field(page, NAME).fill("alice")
    link(page, "Secret plan.").click()
    other_tab = page.context.new_page()
    other_tab.goto(f"{url}/#/{workspace}/now")
    field(other_tab, "Tell the fleet").fill("A secret draft")
    button(page, "Forget").click()
    expect(notice(page)).to_contain_text("Secret plan")

    button(page, "Sign out").click()
    for tab in (page, other_tab):
        expect(field(tab, "Token")).to_be_visible()
        assert tab.url == f"{url}/"
        kept = tab.evaluate("JSON.stringify([localStorage, sessionStorage])")
        assert not re.search(f"secret|alice|{workspace}|{first}", kept, re.IGNORECASE)
    sign_in(page, second)
    for tab in (other_tab, page):
        expect(field(tab, "Workspace")).to_have_value("canteen")
        expect(field(tab, NAME)).to_have_value("owner")
        assert notice(tab).count() == 0
    page.go_back()
    expect(page).to_have_url(f"{url}/#/canteen/now")


def test_a_revoked_token_signs_its_user_out(page, closed, workspace):
    url, admin = closed
    admin("remember", content="Tabs.", workspace=workspace)
    made = admin("create_token", name="brief", scope="read")
    page.goto(f"{url}/#/{workspace}/memory")
    sign_in(page, made["token"])
    expect(row_titles(page)).to_have_text(["Tabs."])
    admin("revoke_token", id="brief")
    expect(page.locator("main")).to_contain_text("no longer accepts the token that you had")


def test_a_button_that_could_only_be_refused_is_not_shown(page, closed, panel):
    (url, admin), workspace = closed, "shop"
    admin("remember", content="Use JWT.", type="decision", workspace=workspace)
    admin("change_settings", rule_ballots=True, workspace=workspace)
    admin("remember", content="Tabs.", type="rule", workspace=workspace, agent_id="ana")
    shared = admin("remember", content="Be brief.", workspace="global")["id"]
    limited = admin("create_token", name="limited", scope="admin", workspaces=[workspace])["token"]
    page.goto(f"{url}/#/{workspace}/now?open={shared}")
    sign_in(page, limited)
    expect(page.locator(".ballot")).to_contain_text("Only agents with tokens of their own vote.")
    expect(button(page, "Settle as approved")).to_be_visible()
    expect(panel).to_contain_text("Be brief.")
    assert [button(page, name).count() for name in ("Approve", "Edit", "Forget")] == [0, 0, 0]
    link(page, "Decisions").click()
    link(page, "Use JWT.").click()
    expect(button(page, "Build the brain")).to_be_visible()
    expect(panel).to_contain_text("fleetlog brain verify")  # The gateway has no language model.
    assert button(panel, "Verify").count() == 0
    link(page, "Audit").click()
    expect(region(page, "The chain")).to_contain_text("An admin can verify the whole log.")
    assert button(page, "Verify the whole log").count() == 0


def test_a_write_token_sends_messages_only_under_a_name_of_its_own(page, closed, workspace):
    url, admin = closed
    page.goto(f"{url}/#/{workspace}/agents?name=ana")
    sign_in(page, admin("create_token", name="sender", scope="write")["token"])
    expect(region(page, "Message")).to_contain_text("Only an admin sends as “owner”.")
    field(page, NAME).fill("alice")
    page.keyboard.press("Enter")
    field(page, "Message to ana").fill("Hello.")
    button(page, "Send").click()
    expect(notice(page)).to_contain_text("inbox of ana")


def test_the_head_is_one_that_verify_takes_and_a_verdict_covers_no_later_event(page, closed, workspace):
    url, admin = closed
    admin("remember", content="Tabs.", workspace=workspace)
    page.goto(f"{url}/#/{workspace}/audit")
    sign_in(page, admin("create_token", name="auditor", scope="admin")["token"])
    button(page, "Verify the whole log").click()
    chain = region(page, "The chain")
    expect(chain.locator(".note.green")).to_contain_text("were intact")
    head = chain.locator(".command code").text_content()
    assert head == admin("verify_log")["head"]

    admin("remember", content="Spaces.", workspace=workspace)
    expect(chain.locator(".note.grey")).to_contain_text("This does not cover the 1 event here since.")
    assert admin("verify_log", head=head)["ok"]


def test_a_ballot_in_global_shows_in_every_workspace(page, closed, workspace):
    url, admin = closed
    admin("remember", content="Tabs.", workspace=workspace)
    rule = admin("remember", content="Be kind.", propose=True, workspace="global", agent_id="ana")["id"]
    admin("vote", memory_id=rule, verdict="approve", workspace="global", agent_id="ana")
    page.goto(f"{url}/#/{workspace}/now")
    sign_in(page, admin("create_token", name="voter", scope="admin")["token"])
    expect(page.locator(".ballot")).to_contain_text("global Be kind.")
    expect(page.locator("main")).not_to_contain_text("Nothing is up for a vote.")
    button(page, "Approve").click()
    expect(notice(page)).to_contain_text("The ballot is approved.")
