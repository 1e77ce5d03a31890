"""Whatever the gateway holds can be found, and read whole."""

from datetime import date, timedelta

from playwright.sync_api import expect

from tests.harness import eventually
from tests.mcp_gateway.console.looking import button, field, link, notice, region, row_titles
from tests.mcp_gateway.console.network import cut_off, delayed

LONG_NAME = "claude-payments-refactor-on-the-laptop-7f3a9c"
LONG_PATH = "services/payments/providers/stripe/webhooks/handlers/retry_with_backoff.py"
# The texts of the elements that hold the given one, and are cut short.
CUT_SHORT = """text => [...document.querySelectorAll('main *')].filter((element) =>
    element.textContent.includes(text) && getComputedStyle(element).overflow === 'hidden'
    && (element.scrollWidth > element.clientWidth || element.scrollHeight > element.clientHeight)
).map((element) => element.textContent)"""
# From now on, `drawn` holds the lines of text in the graph's latest frame that lie wholly on its canvas.
NOTE_LABELS = """canvas => {
    const pen = canvas.getContext('2d'), {scale, fillText} = CanvasRenderingContext2D.prototype;
    window.drawn = [];
    pen.scale = (...factors) => { drawn = []; scale.apply(pen, factors); };
    pen.fillText = (text, x, y) => {
        const right = x + pen.measureText(text).width;
        if (x >= 0 && y >= 0 && right <= canvas.clientWidth && y < canvas.clientHeight) drawn.push(text);
        fillText.call(pen, text, x, y);
    };
}"""


def test_a_tasks_history_says_what_changed_and_names_tasks_by_title(visit, call, panel):
    nodes = [{"id": "a", "task": "Build"}, {"id": "b", "task": "Ship"}]
    build, ship = (
        node["task_id"] for node in call("create_workflow_dag", name="release", nodes=nodes)["nodes"]
    )
    for change in ({"priority": 0, "assignee": "ana"}, {"deps": [build]}, {"comment": "Soon."}):
        call("update_task", task_id=ship, **change)
    call("update_task", task_id=build, status="failed")
    visit(f"work?task={ship}")
    expect(panel.locator(".deed")).to_have_text(
        [
            "blocked by Build",
            "commented",
            "set the dependencies to Build",
            "set the priority to P0, assigned it to ana",
            "created",
        ]
    )
    expect(panel.locator(".panel-body")).not_to_contain_text(build)


def test_the_timeline_is_searched_by_words_days_and_a_name_in_any_case(page, visit, call):
    rule = call("remember", content="Deploy on Mondays.", type="rule", propose=True, agent_id="Ana")["id"]
    call("vote", memory_id=rule, verdict="approve", agent_id="bo")
    call("create_task", title="Renew the TLS certificate", assignee="Ana", agent_id="bo")
    visit("audit")
    events = page.locator(".event > p")
    field(page, "Words in the event").fill("CERTIFICATE renew")
    expect(events).to_have_text(["created the task Renew the TLS certificate"])
    field(page, "Words in the event").clear()
    field(page, "Type of event").select_option(label="Ballots")
    expect(events).to_contain_text(["voted", "opened a ballot"])
    field(page, "Agent").fill("ANA")
    expect(page.locator(".event .agent")).to_have_text(["Ana"])

    today = date.fromisoformat(page.evaluate("new Date().toLocaleDateString('sv')"))
    for label, days, count in (("From", 2, 0), ("From", -1, 1), ("To", -2, 0), ("To", 1, 1)):
        field(page, label).fill(str(today + timedelta(days)))
        expect(events).to_have_count(count)
    visit("work?assignee=ana")
    expect(row_titles(page)).to_have_text(["Renew the TLS certificate"])


def test_long_names_and_paths_are_shown_whole(page, visit, call):
    call("claim_topic", topic_name=LONG_PATH, reason="Moving the retries", agent_id=LONG_NAME)
    call("remember", content=f"Retries are in {LONG_PATH}", title=LONG_PATH, agent_id=LONG_NAME)
    call("create_task", title=LONG_PATH, assignee=LONG_NAME)
    page.set_viewport_size({"width": 1280, "height": 800})
    views = {
        "now": ".claim",
        "memory": ".byline",
        "work": ".priority",
        "agents": ".agent-row",
        "audit": ".event",
    }
    for view, shown in views.items():
        visit(view)
        expect(page.locator(shown).first).to_be_visible()
        for text in (LONG_NAME, LONG_PATH):
            expect(page.locator("main")).to_contain_text(text)
            assert page.evaluate(CUT_SHORT, text) == [], view


def test_a_cited_passage_leads_on_to_the_rest_of_its_file(visit, call, panel):
    texts = ["Date: 2024-03-01", *(f"Paragraph {n}." for n in range(1, 13))]
    passages = [
        {"origin": "adr.md", "part": str(n), "position": n, "kind": "doc", "title": f"Part {n}", "text": text}
        for n, text in enumerate(texts)
    ]
    first = call("ingest", sources=passages, defer_vectors=True)["sources"][0]["id"]
    cited = [{"ref": "adr.md", "id": first}]
    visit(f"decisions?open={call('remember', content='Use JWT.', type='decision', sources=cited)['id']}")
    link(panel, "adr.md").click()
    shown = region(panel, "The whole document").locator(".markdown")
    expect(shown).to_have_text(texts[:11])
    link(panel, "Later passages").click()
    expect(shown).to_have_text(texts[1:])


def test_the_graph_finds_a_node_by_any_of_its_text(page, visit, call):
    call("remember", content="Long " * 30 + "walrus")
    call("remember", content="Seals are fed at noon.", title="Feeding", tags=["zoo"])
    visit("graph")
    for words, found in (("WALRUS", "Long Long"), ("zoo noon", "Feeding")):
        field(page, "Find a node").fill(words)
        expect(region(page, "Matches").get_by_role("link")).to_contain_text([found])
        expect(region(page, "Matches").get_by_role("link")).to_have_count(1)


def test_the_graph_lists_every_match_and_outlasts_a_slow_or_refused_search(page, visit, call):
    seals = [{"origin": f"{n}.md", "content": f"Seal {n}"} for n in range(41)]
    call("ingest", memories=seals, defer_vectors=True)
    visit("graph?q=seal")
    expect(row_titles(page)).to_have_count(40)
    button(page, "Show more").click()
    expect(row_titles(page)).to_have_count(41)

    box = field(page, "Find a node")
    with delayed(page, "get_graph"):
        box.fill("walrus")
        expect(page.locator(".node-list")).to_have_attribute("aria-busy", "true")
    expect(region(page, "Matches")).to_contain_text("No node matches.")
    box.fill("seal " * 80)
    expect(page.get_by_role("alert")).to_contain_text("the limit is 300")
    expect(box).to_be_focused()


def test_the_graph_shows_whole_names_and_brings_what_is_sought_into_view(page, visit, call):
    def expect_drawn(text):
        eventually(lambda: text in "".join(page.evaluate("drawn")))

    path = f"packages/{LONG_PATH}"
    hub = call("remember", content="Retries", sources=[{"ref": path}])["id"]
    call("remember", content="a" * 32 + "😀 walrus")
    visit("graph")
    canvas = page.locator("canvas")
    expect(canvas).to_have_attribute("aria-busy", "false")
    canvas.evaluate(NOTE_LABELS)
    for _ in range(3):
        button(page, "Zoom in").click()
    page.set_viewport_size({"width": 375, "height": 700})
    row_titles(page).filter(has_text=path).focus()
    expect_drawn(path)

    page.set_viewport_size({"width": 1280, "height": 800})
    visit(f"graph?open={hub}")
    expect(page.get_by_role("dialog")).to_contain_text("Retries")
    field(page, "Find a node").fill("walrus")
    expect_drawn("a" * 32 + "…")


def test_a_page_past_the_end_leads_back_to_the_last(page, visit, call):
    call("remember", content="Use JWT.", type="decision")
    visit("decisions?offset=500")
    expect(page.locator(".pager")).to_contain_text("The list ends before this page.")
    link(page, "Previous").click()
    expect(row_titles(page)).to_have_text(["Use JWT."])


def test_keys_move_through_the_workspaces_and_only_enter_goes_there(page, visit, call, workspace):
    call("remember", content="Here.")
    call("remember", content="Next door.", workspace=f"{workspace}-b")
    visit("memory")
    expect(page.get_by_role("option", name=f"{workspace}-b")).to_be_attached()
    workspaces = field(page, "Workspace")
    workspaces.press("ArrowDown")
    expect(workspaces).to_have_value(f"{workspace}-b")
    assert page.url.endswith(f"/{workspace}/memory")
    page.keyboard.press("Enter")
    expect(row_titles(page)).to_have_text(["Next door."])
    expect(workspaces).to_be_focused()


def test_on_a_phone_the_panel_leaves_the_graph_and_the_notice_in_reach(page, visit, call, panel):
    note = call("remember", content="The hub")["id"]
    page.set_viewport_size({"width": 375, "height": 700})
    visit(f"memory?open={note}")
    link(panel, "In the graph").click()
    expect(page.locator("canvas")).to_be_in_viewport(ratio=1)
    picture = page.locator("canvas").bounding_box()
    assert 200 < picture["height"] <= panel.bounding_box()["y"] - picture["y"]

    visit(f"memory?open={note}")
    button(panel, "Forget").click()
    button(notice(page), "Dismiss").click()
    expect(notice(page)).to_have_count(0)


def test_errors_of_an_outage_go_when_it_ends(page, visit, call):
    call("post_to_board", text="Hello", agent_id="ana")
    visit("now")
    field(page, "Tell the fleet").fill("Anyone there?")
    with cut_off(page):
        call("remember", content="This ends the call that the page has waiting.")
        expect(page.locator(".connection")).to_have_text("Connecting")
        button(page, "Post").click()
        button(page, "Close this post").click()
        expect(notice(page)).to_contain_text("did not answer")
        expect(region(page, "Board").get_by_role("alert")).to_contain_text("did not answer")
    expect(region(page, "Board")).to_contain_text("The gateway is back. Send this again")
    assert notice(page).count() == 0
    expect(page.get_by_role("alert")).to_have_count(0)
