"""Real gateways behind the balancer. The last test kills one."""

import json
from datetime import datetime
from urllib.parse import quote

import pytest

from tests.faults.cluster import BALANCER, GATEWAYS, running_servers, wait_for
from tests.faults.load import OWN_WORKSPACES
from tests.faults.network import needs_namespaces

pytestmark = needs_namespaces


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with running_servers(tmp_path_factory.mktemp("cluster")) as cluster:
        cluster.start_gateways()
        cluster.start_balancer()
        yield cluster


def call(cluster, workspace, operation, /, **arguments):
    """Names the workspace in the header only."""
    reply = cluster.endpoint(BALANCER).call(operation, arguments, seconds=60, routed_as=workspace)
    assert reply.code == "ok", reply
    return reply.body


def logged_calls(cluster, gateway):
    lines = (cluster.folder / f"{gateway}.log").read_text().splitlines()
    entries = [json.loads(line) for line in lines if line.startswith("{") and line.endswith("}")]
    return [entry for entry in entries if entry["event"] == "call"]


def gateway_of(cluster, workspace):
    call(cluster, workspace, "get_board", request_id=f"find-{workspace}")

    def finders():
        seen = {host: {each["request_id"] for each in logged_calls(cluster, host)} for host in GATEWAYS}
        return [host for host in GATEWAYS if f"find-{workspace}" in seen[host]]

    [gateway] = wait_for(finders, "the call to be logged")
    return gateway


def loaded(cluster):
    return [cluster.endpoint(host).metric("loaded_workspaces") for host in GATEWAYS]


def test_each_gateway_loads_only_its_share(cluster):
    names = [f"team-{number}" for number in range(30)]
    before = loaded(cluster)
    for name in names:
        call(cluster, name, "remember", content=f"The deploy notes of {name}")
    for name in names:
        assert len(call(cluster, name, "brain_recall", query="deploy")["results"]) == 1
    shares = [now - then for now, then in zip(loaded(cluster), before, strict=True)]
    assert sum(shares) == len(names) and min(shares) > len(names) / 4


def test_the_workspaces_of_the_fault_run_go_to_each_gateway_by_turns(cluster):
    one, other, *rest = (gateway_of(cluster, name) for name in OWN_WORKSPACES)
    assert one != other and rest == [one, other]


def test_a_call_that_names_its_workspace_in_the_body_or_by_an_id_works_on_either_gateway(cluster):
    for name in OWN_WORKSPACES[:2]:  # Without a name to go by, both go to the same gateway.
        memory = call(cluster, name, "remember", content=f"Kept in {name}")["id"]
        [listed] = call(cluster, None, "list_records", workspace=name, kind="memories")["records"]
        assert listed["id"] == memory
        changed = call(cluster, None, "update_memory", id=memory, append="and changed")
        assert (changed["workspace"], changed["version"]) == (name, 2)


@pytest.mark.parametrize("query", ["", "?workspace=caf%C3%A9"])
def test_the_posts_of_an_event_stream_reach_its_gateway(cluster, query):
    balancer = cluster.endpoint(BALANCER)
    with balancer.requesting("GET", f"/mcp{query}") as stream:
        data = (line[6:].decode().strip() for line in stream.getresponse() if line.startswith(b"data: "))
        address = next(data)
        for number, name in enumerate(OWN_WORKSPACES):
            ping = {"jsonrpc": "2.0", "id": number, "method": "ping"}
            with balancer.requesting("POST", address, ping, {"Fleetlog-Workspace": quote(name)}) as post:
                assert post.getresponse().status == 202
            assert json.loads(next(data))["id"] == number


def test_a_gateway_hears_that_a_waiting_caller_has_hung_up(cluster):
    gateway = gateway_of(cluster, "queue")
    call(cluster, "queue", "claim_topic", topic_name="deploy", agent_id="holder")
    wait = {"topic_name": "deploy", "agent_id": "quitter", "wait_seconds": 50}
    with cluster.endpoint(BALANCER).requesting("POST", "/api/claim_topic?workspace=queue", wait):
        wait_for(lambda: cluster.endpoint(gateway).metric("waiting_calls"), "the call to wait")
    call(cluster, "queue", "release_topic", topic_name="deploy", agent_id="holder")
    wait_for(
        lambda: any(each.get("agent") == "quitter" for each in logged_calls(cluster, gateway)), "its end"
    )
    assert call(cluster, "queue", "get_board")["claims"] == []


def test_a_lease_lapses_in_the_share_of_a_killed_gateway_and_the_other_takes_over(cluster):
    lost = gateway_of(cluster, "orphan")
    [survivor] = (cluster.endpoint(host) for host in GATEWAYS if host != lost)
    lease = call(cluster, "orphan", "claim_topic", topic_name="deploy", agent_id="holder", ttl_seconds=2)
    cluster.kill(lost)

    def lapse():
        events = cluster.last_commit("orphan")["events"]
        return next((event for event in events if event["type"] == "claim_lapsed"), None)

    # Nothing asks about the workspace until the lapse is in the log.
    loaded_before = survivor.metric("loaded_workspaces")
    lapsed_at = wait_for(lapse, "the lease to lapse")["at"]
    assert datetime.fromisoformat(lapsed_at) >= datetime.fromisoformat(lease["expires_at"])
    assert survivor.metric("loaded_workspaces") == loaded_before

    again = call(cluster, "orphan", "claim_topic", topic_name="deploy", agent_id="next")
    assert again["fencing_token"] > lease["fencing_token"]
