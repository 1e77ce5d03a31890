"""Guards go by who calls, a read moves only its own position, and a lost reply loses nothing."""

import uuid

import pytest

from tests.harness import GatewayProcess, refusal, run_fleetlog

MEMORY_WRITES = {
    "remember": {"content": "Mine"},
    "brain_remember": {"text": "Mine"},
    "update_memory": {"id": "one", "append": "more", "propose": True},
    "forget": {"id": "one"},
    "leave_handoff": {"summary": "Stopping"},
    "keep_memory": {"id": "one"},
    "merge_memories": {"id": "one", "into": "two"},
    "record_brain": {"summary": "Mine"},
}


@pytest.fixture(scope="module")
def guarded(tmp_path_factory):
    gateway = GatewayProcess(tmp_path_factory.mktemp("guarded") / "data", "--model", "none").start()
    gateway.owner_token = gateway.call("create_token", name="owner", scope="admin")["token"]
    yield gateway
    gateway.stop()


@pytest.fixture
def owner(guarded, workspace):
    return guarded.connect(token=guarded.owner_token, workspace=workspace).call


@pytest.fixture
def caller(guarded, owner, workspace):
    def with_new_token(**grant):
        token = owner("create_token", name=uuid.uuid4().hex, **grant)["token"]
        return guarded.connect(token=token, workspace=workspace).call

    return with_new_token


def titles(delta):
    return [change["title"] for change in delta["changes"]]


def test_a_repeated_delta_gives_the_same_changes_and_skips_none(call):
    call("remember", content="First")
    call("remember", workspace="elsewhere-" + uuid.uuid4().hex, content="Unrelated")
    first = call("get_delta", agent_id="ana", request_id="1")
    call("remember", content="Second")
    assert call("get_delta", agent_id="ana", request_id="1")["changes"] == first["changes"] != []
    assert titles(call("get_delta", agent_id="ana", request_id="2")) == ["Second"]
    assert titles(call("get_delta", agent_id="ana", request_id="1")) == ["First"]
    assert titles(call("get_delta", agent_id="ana", request_id="3")) == []
    assert call("remember", agent_id="ana", request_id="1", content="A read uses up no id")["created"]


def test_a_repeated_inbox_gives_its_items_as_new_without_waiting(call):
    call("notify", agent_id="ana", message="Stop")
    first, again = (call("get_inbox", agent_id="ana", request_id="1", wait_seconds=50) for _ in range(2))
    assert again == first and "seen" not in first["items"][0]
    assert call("get_inbox", agent_id="ana", request_id="2")["items"][0]["seen"]


@pytest.mark.parametrize("scope", ["read", "write", "admin"])
def test_a_token_that_borrows_a_name_keeps_a_position_of_its_own(caller, owner, scope):
    ana, other = caller(agent="ana"), caller(scope=scope)
    owner("remember", content="Old")
    ana("get_delta")
    owner("remember", type="rule", content="New")
    assert [titles(other("get_delta", agent_id="ana")) for _ in range(2)] == [["New"], []]
    assert titles(ana("get_delta")) == ["New"]


def test_an_admin_who_reads_an_inbox_leaves_it_new_for_its_agent(caller, owner):
    ana = caller(agent="ana")
    owner("notify", agent_id="ana", message="Stop")
    assert [owner("get_inbox", agent_id="ana")["items"][0].get("seen") for _ in range(2)] == [None, True]
    assert "seen" not in ana("get_inbox")["items"][0]


def test_a_fencing_token_is_no_credential_for_another_agents_token(caller, owner):
    ana, bo, unbound = caller(agent="ana"), caller(agent="bo"), caller()
    owner("create_task", id="ship", title="Ship")
    topic = {
        "topic_name": "deploy",
        "fencing_token": ana("claim_topic", topic_name="deploy")["fencing_token"],
    }
    task = {"task_id": "ship", "fencing_token": ana("claim_task")["fencing_token"]}
    assert refusal(bo, "release_topic", **topic)["holder"] == "ana"
    for change in ({"status": "completed"}, {"comment": "Renews her lease"}):
        assert refusal(bo, "update_task", **task, **change)["holder"] == "ana"
    assert unbound("release_topic", **topic)["released"]
    assert ana("update_task", **task, status="completed")["task"]["status"] == "completed"


def test_where_only_people_write_the_memory_no_route_lets_an_agent(guarded, caller, owner, workspace):
    for name in ("one", "two"):
        owner("remember", id=name, content=name)
    owner("change_settings", agents_write_memory=False)
    bound, before = caller(agent="bo"), owner("get_history")
    for name, arguments in MEMORY_WRITES.items():
        assert refusal(bound, name, **arguments)["code"] == "forbidden", name
        assert refusal(owner, name, **arguments, agent_id="bo")["code"] == "forbidden", name
    rows = bound(
        "ingest",
        memories=[{"origin": "x", "content": "Mine"}],
        sources=[{"origin": "x", "kind": "doc", "text": "Mine"}],
    )
    assert [rows[kind][0]["error"]["code"] for kind in ("memories", "sources")] == ["forbidden"] * 2
    assert owner("get_history") == before

    assert bound("create_task", title="Other work goes on")["id"]
    assert caller()("remember", content="By a person")["created"]
    person = {"FLEETLOG_URL": guarded.url, "FLEETLOG_TOKEN": guarded.owner_token, "FLEETLOG_PERSON": "true"}
    assert (
        run_fleetlog("remember", "By Ola", "--agent", "ola", "--workspace", workspace, env=person).returncode
        == 0
    )
    owner("update_memory", id="one", content="Voted", propose=True, voters=["bo", "cy"])
    for voter in (bound, caller(agent="cy")):
        voter("vote", memory_id="one", verdict="approve")
    assert owner("get_memory", id="one")["memory"]["content"] == "Voted"


def test_a_retry_does_not_store_an_erased_text_again(start_gateway):
    gateway = start_gateway("--model", "none")
    first = {"content": "The door code is heron.", "request_id": "once", "agent_id": "ana"}
    stored = gateway.call("remember", **first)["id"]
    gateway.stop()
    assert run_fleetlog("erase", stored, "--data", gateway.data).returncode == 0
    assert "erased" in refusal(gateway.start().call, "remember", **first)["message"]
    assert gateway.call("brain_recall", query="heron")["results"] == []
