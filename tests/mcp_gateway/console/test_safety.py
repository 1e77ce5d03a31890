"""Users' text stays text, other origins stay out, and looking leaves no trace."""

import csv
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest
from playwright.sync_api import Error, expect

from tests.mcp_gateway.console.looking import button, field, link, region

MARKUP = "<img src=x onerror=alert(1)><script>alert(1)</script>"


def test_markup_in_any_text_shows_as_text_in_every_view(page, visit, call):
    write = partial(call, agent_id=MARKUP)
    sources = [{"ref": "javascript:alert(1)", "author": MARKUP, "quote": MARKUP}]
    fields = {"title": MARKUP, "tags": [MARKUP], "metadata": {MARKUP: MARKUP}, "code_terms": [MARKUP]}
    note = write("remember", content=f"One {MARKUP}", type="decision", sources=sources, **fields)["id"]
    write("update_memory", id=note, content=f"Two {MARKUP}", status="stale", reason=MARKUP)
    write("remember", content=MARKUP, type="rule", propose=True)
    write("claim_topic", topic_name=MARKUP, reason=MARKUP)
    write("post_to_board", kind="note", text=MARKUP, files=[MARKUP])
    call("notify", agent_id="owner", sender=MARKUP, message=MARKUP)
    write("leave_handoff", summary=MARKUP, open_threads=[MARKUP])
    write("create_workflow_dag", name=MARKUP, nodes=[{"id": MARKUP, "task": MARKUP}])
    task = write("create_task", title=MARKUP, description=MARKUP, assignee=MARKUP)["id"]

    views = ("now", "memory", "memory/handoffs", "memory/review", "decisions", "graph", "work", "context")
    views += (
        "agents",
        f"agents?name={MARKUP}",
        "context/tool",
        "audit",
        "audit/replay",
        "audit/sql?sql=FROM memories",
    )
    places = [
        *((view, "main") for view in views),
        (f"now?open={note}", "dialog"),
        (f"now?task={task}", "dialog"),
    ]
    for view, role in places:
        visit(view)
        page.wait_for_function("() => !document.querySelector('.loading')")
        expect(page.get_by_role(role)).to_contain_text(MARKUP)
        assert page.locator("body script, img:not([src='console/icon.svg']), [href^=javascript]").count() == 0


def test_markdown_links_only_to_the_web_and_loads_no_image(visit, call, panel):
    lines = [
        "[a](javascript:alert(1))",
        "[b](/api/forget)",
        "[c](https://example.com/)",
        "![d](https://example.com/d.png)",
    ]
    note = call("remember", title="Links", content="\n\n".join(lines))["id"]
    visit(f"memory?open={note}")
    expect(panel.locator(".markdown a")).to_have_text(["c", "Image: d"])
    expect(link(panel, "c")).to_have_attribute("rel", "noopener noreferrer")
    assert panel.locator("img").count() == 0


def test_the_policy_lets_no_text_become_markup(browser, gateway):
    page = browser.new_page()
    policy = page.goto(gateway.url).headers["content-security-policy"]
    assert "default-src 'none'" in policy and "unsafe" not in policy
    with pytest.raises(Error, match="TrustedHTML"):
        page.evaluate("document.body.innerHTML = '<b>bold</b>'")
    page.close()


def test_a_page_of_another_origin_can_neither_write_nor_frame_the_console(
    browser, gateway, call, workspace, tmp_path
):
    (tmp_path / "index.html").write_text(f"<iframe src='{gateway.url}/'></iframe>")
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)) as site:
        threading.Thread(target=site.serve_forever, args=(0.01,), daemon=True).start()
        page = browser.new_page()
        page.goto(f"http://127.0.0.1:{site.server_port}/")
        site.shutdown()
    send = "url => fetch(url, {method: 'POST', mode: 'no-cors', body: '{\"text\": \"Hi\"}'}).then(() => {})"
    address = f"{gateway.url}/api/brain_remember?workspace={workspace}"

    page.evaluate(send, address)
    assert call("browse_memories")["total"] == 0
    assert not page.frames[1].url.startswith(gateway.url)

    page.goto(gateway.url)  # From the console's own origin, the very same request writes.
    page.evaluate(send, address)
    assert call("browse_memories")["total"] == 1
    page.close()


def test_a_csv_cell_never_becomes_a_formula(page, visit, call):
    call("remember", content="=1+1")
    visit("audit/sql")
    field(page, "SQL").fill(
        """SELECT content AS "=name", '+1', '-1+2', '@a', ' =1', chr(9) || '=1', '＝1',
        'a,"b"' || chr(10) || 'é', -5, NULL FROM memories"""
    )
    button(page, "Run").click()
    with page.expect_download() as download:
        button(page, "Download CSV").click()
    with download.value.path().open(encoding="utf-8-sig", newline="") as file:
        header, row = csv.reader(file)
    assert header[0] == "'=name"
    assert row == ["'=1+1", "'+1", "'-1+2", "'@a", "' =1", "'\t=1", "'＝1", 'a,"b"\né', "-5", ""]


def test_looking_leaves_no_trace(page, visit, call):
    rule = call("remember", content="Deploy on Mondays.", type="rule")["id"]
    call("remember", content="Deploys take ten minutes.")
    for view in (
        "memory?q=deploy",
        f"graph?open={rule}",
        "context",
        "context/tool?q=deploy",
    ):
        visit(view)
        expect(page.locator("main")).to_contain_text("Deploys take ten minutes.")
    visit("decisions?ask=deploys")
    expect(region(page, "Ask")).to_contain_text("Answers come from")  # A link asks nothing by itself.
    button(page, "Ask").click()
    expect(region(page, "Ask")).to_contain_text("Deploys take ten minutes.")
    unused = call("get_stale_memories", days=0)  # This writes out any use that is waiting.
    assert [memory["last_used_at"] for memory in unused["memories"]] == [None]
    assert (call("watch_workspace")["events"], call("get_board")["agents"]) == (2, [])
