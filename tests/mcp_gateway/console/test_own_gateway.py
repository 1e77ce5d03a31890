"""What takes a gateway of its own: a repository, tokens, an outage."""

import re
from contextlib import closing

from playwright.sync_api import expect

from fleetlog.demo import shop
from fleetlog.host.repository import find_repository
from tests.fleetlog.brain.stand_ins import ChatModel
from tests.harness import refusal, run_fleetlog
from tests.mcp_gateway.console.looking import button, field, link, region, row_titles, sign_in


def test_the_brain_is_built_compared_and_verified_with_the_owners_token(page, panel, start_gateway, tmp_path):
    root = shop.create_shop(tmp_path / "shop")
    find_repository(root).pin("shop")
    with closing(ChatModel()) as model:
        gateway = start_gateway("--model", "none", "--repo", root, env={"FLEETLOG_PROVIDER": model.url})
        model.reply = {}
        page.goto(gateway.url)
        expect(button(page, "Build the brain")).to_be_visible()
        token = gateway.call("create_token", name="owner", scope="admin")["token"]
        page.reload()
        sign_in(page, token)
        button(page, "Build the brain").click()
        link(page, "Decisions").click()
        expect(region(page, "Project brain")).to_contain_text("Decisions: 6 added")
        cache = page.locator(".decision").filter(has_text="Memcached")
        expect(cache).to_contain_text("took two seconds. pymemcache docs/adr/0004")

        shop.commit(root, *shop.DRIFT)
        button(page, "Refresh").click()
        expect(region(page, "Project brain").locator(".note.amber").first).to_contain_text(
            "Marked “Cache the catalogue in Memcached” stale."
        )
        button(page, "Compare with code").click()
        expect(region(page, "Project brain").locator(".note").first).to_have_text(
            "Compared 4 with the code: 1 stale, 0 restored."
        )
        expect(button(page, "Compare with code")).to_be_focused()
        expect(cache).to_contain_text("git grep no longer finds pymemcache")

        model.reply = {"verdict": "holds", "quote": "import psycopg", "explanation": "It is still imported."}
        link(page, "Keep orders in PostgreSQL").click()
        button(panel, "Verify").click()
        expect(panel).to_contain_text("holds It is still imported.")
        unused = gateway.connect(token=token, workspace="shop").call("get_stale_memories", days=0)["memories"]
        assert [m["last_used_at"] for m in unused if m["title"] == "Keep orders in PostgreSQL"] == [None]

        model.reply = lambda prompt: {
            "answer": f"It was slow [{re.search(r'dec_cache[a-z0-9_]+', prompt)[0]}]."
        }
        field(page, "Question").fill("Why cache the catalogue in Memcached?")
        button(page, "Ask").click()
        expect(region(page, "Ask")).to_contain_text("It was slow [1].")
        link(page, "[1]").click()
        expect(panel.get_by_role("heading", level=2)).to_have_text("Cache the catalogue in Memcached")

    root.rename(tmp_path / "moved")
    button(page, "Refresh").click()
    expect(page.get_by_role("alert")).to_contain_text("is not in a git repository")


def test_a_token_is_asked_for_once_limits_the_page_and_outlasts_an_outage(page, start_gateway):
    gateway = start_gateway("--model", "none")
    admin = gateway.connect(token=gateway.call("create_token", name="a", scope="admin")["token"]).call
    reader = admin("create_token", name="r", scope="read", workspaces=["shop"])["token"]
    bound = admin("create_token", name="w", scope="write", workspaces=["shop"], agent="captain")["token"]
    admin("remember", content="Tabs.", workspace="shop")

    page.goto(gateway.url)
    sign_in(page, "wrong")
    expect(page.get_by_role("alert")).to_contain_text("unknown or revoked")
    sign_in(page, reader)
    link(page, "Memory").click()
    page.reload()
    expect(row_titles(page)).to_have_text(["Tabs."])
    assert (link(page, "New memory").count(), page.context.cookies()) == (0, [])

    button(page, "Sign out").click()
    page.wait_for_url(f"{gateway.url}/")
    sign_in(page, bound)
    link(page, "Memory").click()
    expect(link(page, "New memory")).to_be_visible()
    expect(field(page, "The name that you vote and edit under")).to_have_value("captain")
    assert refusal(gateway.connect(token=bound).call, "run_brain", action="build")["code"] == "forbidden"

    gateway.stop()
    expect(page.get_by_role("alert")).to_contain_text("The gateway does not answer.")
    gateway.start()
    admin("remember", content="Spaces.", workspace="shop")
    expect(row_titles(page)).to_have_text(["Spaces.", "Tabs."])
    expect(page.get_by_role("alert")).to_have_count(0)
    assert admin("get_board", workspace="shop")["agents"] == []  # Looking did not make captain a voter.


def test_the_demo_starts_its_own_gateway_and_leaves_nothing_behind(tmp_path):
    scratch = tmp_path / "scratch"
    scratch.mkdir()
    settings = {"TMPDIR": scratch, "FLEETLOG_MODEL": "none", "FLEETLOG_DATA": tmp_path / "the-users-own"}
    played = run_fleetlog("demo", env=settings)
    assert played.returncode == 0, played.stderr
    assert "1 has gone stale" in played.stdout
    assert list(tmp_path.rglob("*")) == [scratch]
