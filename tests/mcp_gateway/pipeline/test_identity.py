import signal
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.harness import refusal


@pytest.fixture
def fresh(start_gateway):
    return start_gateway("--model", "none")


def test_with_nothing_named_it_is_default_then_the_only_one_then_a_question(fresh):
    assert fresh.call("get_context")["workspace"] == "default"
    fresh.call("remember", content="Fleet rule", workspace="global")
    fresh.call("remember", content="A", workspace="Shop")
    assert fresh.call("get_context")["workspace"] == "shop"
    fresh.call("remember", content="B", workspace="lab")
    assert refusal(fresh.call, "remember", content="C")["workspaces"] == ["lab", "shop"]
    fresh.call("remember", content="D", workspace="default")
    assert fresh.call("get_context")["workspace"] == "default"


def test_a_mistyped_workspace_is_empty_names_the_nearest_and_is_not_created(fresh):
    fresh.call("remember", content="Stock is counted on Mondays", workspace="shop", agent_id="a")
    for tool in (
        "brain_recall",
        "get_context",
        "get_delta",
        "get_inbox",
        "get_board",
        "get_tasks",
        "get_history",
    ):
        result = fresh.call(tool, workspace="shpo", agent_id="a")
        assert ("Stock" not in str(result), result["warnings"][0].endswith("shop.")) == (True, True)
    assert [workspace["name"] for workspace in fresh.call("list_workspaces")["workspaces"]] == ["shop"]
    assert fresh.call("get_context", agent_id="a")["workspace"] == "shop"


def test_a_subject_then_the_agent_gives_the_workspace(fresh):
    call = fresh.call
    memory = call("remember", content="A", workspace="shop", agent_id="a")["id"]
    call("get_inbox", agent_id="b", workspace="lab")
    call("claim_topic", topic_name="deploy", workspace="ops", agent_id="c")
    call("claim_topic", topic_name="deploy", workspace="shop", agent_id="a")
    assert call("get_memory", id=memory, agent_id="c")["workspace"] == "shop"
    assert call("notify", agent_id="b", message="Hello", sender="a")["workspace"] == "lab"
    assert call("release_topic", topic_name="deploy", agent_id="c") == {"released": True, "workspace": "ops"}
    assert call("release_topic", topic_name="deploy", agent_id="c") == {"released": False, "workspace": "ops"}
    assert call("remember", content="B", agent_id="b")["workspace"] == "lab"


def test_one_id_in_two_workspaces_is_two_memories(fresh):
    for name in "ab":
        fresh.call("remember", content="Same text", id="m", workspace=name)
    assert refusal(fresh.call, "forget", id="m")["workspaces"] == ["a", "b"]
    fresh.call("forget", id="m", workspace="a")
    assert fresh.call("get_memory", id="m", workspace="b")["memory"]["status"] == "current"


def test_a_connection_finds_ids_only_in_its_workspace_and_global(fresh):
    fresh.call("remember", content="Fleet rule", id="shared", workspace="global")
    fresh.call("remember", content="Lab note", id="lab-note", workspace="lab", links=["shared"])
    with fresh.connect(workspace="shop") as shop:
        shop.call("remember", content="Shop note", id="shop-note", links=["shared"])
        opened = shop.call("get_memory", id="shared", depth=3)
        assert (opened["workspace"], [neighbor["id"] for neighbor in opened["neighbors"]]) == (
            "global",
            ["shop-note"],
        )
        assert refusal(shop.call, "get_memory", id="lab-note")["code"] == "not_found"
        assert shop.call("get_memory", id="lab-note", workspace="lab")["workspace"] == "lab"


def test_names_with_dots_and_other_scripts_are_workspaces_of_their_own(fresh):
    names = ["a.b", "a", "café", "仓库"]
    for name in names:
        fresh.call("remember", content=f"In {name}", workspace=name)
    fresh.restart()
    assert [fresh.call("get_context", workspace=name)["memories"][0]["content"] for name in names] == [
        f"In {name}" for name in names
    ]


def test_a_retry_gets_the_first_result_through_any_gateway(fresh, start_gateway):
    other = start_gateway("--model", "none", "--nats", fresh.nats_url)
    fresh.call("remember", content="List", id="m")
    edit = {"id": "m", "append": "once", "request_id": "r1", "agent_id": "a", "occurred_at": "2h"}
    first = fresh.call("update_memory", **edit)
    fresh.call("update_memory", id="m", append="later")
    assert other.call("update_memory", **edit) == fresh.restart().call("update_memory", **edit) == first
    assert refusal(fresh.call, "update_memory", **edit | {"append": "other"})["code"] == "conflict"
    assert fresh.call("update_memory", **edit | {"agent_id": "b"})["version"] == 4


def test_a_gateway_that_lags_still_links_to_what_global_has_acknowledged(fresh, start_gateway):
    lagging = start_gateway("--model", "none", "--nats", fresh.nats_url)
    for n in range(6):
        with lagging.connect(workspace="shop") as shop, ThreadPoolExecutor() as pool:
            shop.call("get_settings")
            lagging.process.send_signal(signal.SIGSTOP)
            fresh.call("remember", workspace="global", content=f"Shared {n}", id=f"g{n}")
            linking = pool.submit(shop.call, "remember", content=f"See [[g{n}]]")
            time.sleep(0.05)
            lagging.process.send_signal(signal.SIGCONT)
            linked = linking.result()["id"]
            assert shop.call("get_memory", id=linked)["memory"]["links"][0]["to"] == f"g{n}"
