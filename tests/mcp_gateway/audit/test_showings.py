"""The log knows what each agent was shown."""

from functools import partial

from tests.harness import refusal


def shown(reply, *fields):
    return [tuple(showing.get(name) for name in fields) for showing in reply["showings"]]


def test_each_version_that_an_agent_is_shown_is_recorded_once_with_no_query(call):
    ana = partial(call, agent_id="ana")
    call("remember", id="rule", type="rule", content="Test first")
    call("remember", id="port", title="Port 80", content="The proxy listens on port 80")
    call("save_skill", slug="ship", content="Push it")
    for _ in range(2):
        ana("get_context", query="which port does the zebra proxy listen on?")
    call("update_memory", id="port", title="Port 8080", content="The proxy listens on port 8080")
    ana("brain_recall", query="proxy port", kinds=["fact"])
    ana("render_skill", slug="ship")
    ana("get_memory", id="port", peek=True, agent_id="bo")
    call("get_context")

    assert sorted(shown(call("get_showings", agent="ana"), "via", "id", "version", "title")) == [
        ("brain_recall", "port", 2, "Port 8080"),
        ("get_context", "port", 1, "Port 80"),
        ("get_context", "rule", 1, "Test first"),
        ("render_skill", "ship", 1, "ship"),
    ]
    rows = call("query_sql", sql="SELECT agent, version FROM showings WHERE id = 'port' ORDER BY at")["rows"]
    assert rows == [["ana", 1], ["ana", 2]]
    assert "zebra" not in str(call("query_sql", sql="FROM showings")) + str(call("get_history"))
    assert refusal(call, "get_showings")["code"] == "invalid"


def test_a_wrong_memory_leads_to_the_work_that_it_touched(call):
    call("remember", id="port", content="The proxy listens on port 80")
    for name in ("before", "after"):
        call("create_task", id=name, title=name)
    call("update_task", task_id="before", status="completed", agent_id="ana")
    call("get_memory", id="port", agent_id="ana")
    call("claim_task", task_id="after", agent_id="ana")
    call("post_to_board", kind="editing", files=["nginx.conf"], agent_id="ana")
    call("get_memory", id="port", agent_id="bo")
    assert shown(call("get_showings", id="port"), "agent", "tasks", "files") == [
        ("ana", ["after"], ["nginx.conf"]),
        ("bo", None, None),
    ]


def test_a_global_rule_is_traced_only_through_the_workspaces_that_the_caller_may_read(start_gateway):
    gateway = start_gateway("--model", "none")
    gateway.call("remember", workspace="global", id="plain", type="rule", content="Write plainly.")
    for workspace in ("shop", "lab"):
        gateway.call("get_introduction", workspace=workspace, agent_id=f"in-{workspace}")
    gateway.restart()
    owner = gateway.connect(token=gateway.call("create_token", name="owner", scope="admin")["token"]).call
    reader = gateway.connect(
        token=owner("create_token", name="r", scope="read", workspaces=["shop"])["token"]
    ).call
    reader("get_context", agent_id="framed")
    assert shown(owner("get_showings", id="plain"), "workspace", "agent") == [
        ("shop", "in-shop"),
        ("lab", "in-lab"),
    ]
    assert shown(reader("get_showings", id="plain"), "workspace", "agent") == [("shop", "in-shop")]


def test_a_global_record_that_is_opened_is_recorded_where_the_agent_works(start_gateway):
    call = start_gateway("--model", "none").call
    call("remember", workspace="global", id="tabs", content="Indent with tabs.")
    call("remember", workspace="global", id="style", content="Keep to the style.", links=["tabs"])
    call("save_skill", workspace="global", slug="ship", content="Push it")
    call("get_memory", id="style", workspace="shop", agent_id="ana")
    call("post_to_board", kind="editing", files=["a.py"], workspace="shop", agent_id="ana")
    call("render_skill", slug="ship", agent_id="ana")
    assert sorted(shown(call("get_showings", agent="ana", workspace="shop"), "id", "from_workspace")) == [
        ("ship", "global"),
        ("style", "global"),
        ("tabs", "global"),
    ]
    assert shown(call("get_showings", id="style"), "workspace", "files") == [("shop", ["a.py"])]
    assert call("query_sql", sql="FROM showings", workspace="global")["rows"] == []


def test_a_past_version_of_a_note_or_a_skill_keeps_its_words(call):
    leave = partial(call, "leave_handoff", work="refunds", agent_id="ana")
    note = leave(summary="Begun", open_threads=["Test it"])["id"]
    call("save_skill", slug="ship", title="Ship by hand", content="Push it")
    began = call("get_memory", id=note, agent_id="bo")["memory"]
    call("render_skill", slug="ship", agent_id="bo")
    call("leave_handoff", closes=[note], agent_id="bo")
    leave(summary="Done")
    call("save_skill", slug="ship", title="Ship by CI", content="Tag it")
    assert shown(call("get_showings", agent="bo"), "version", "title") == [(1, "Begun"), (1, "Ship by hand")]
    assert call("get_memory", id=note, version=1)["memory"] == began
    assert call("get_memory", id=note, as_of=began["updated_at"])["memory"] == began
    assert refusal(call, "get_memory", id=note, version=3)["code"] == "not_found"


def test_every_agent_that_was_shown_a_record_is_traced_to_its_own_work(call):
    call("remember", id="port", content="The proxy listens on port 80.")
    agents = ("ana", "bo", "cy")
    for agent in agents:
        call("get_memory", id="port", agent_id=agent)
        call("post_to_board", kind="editing", files=[f"{agent}.conf"], agent_id=agent)
    assert shown(call("get_showings", id="port"), "agent", "files") == [
        (agent, [f"{agent}.conf"]) for agent in agents
    ]
