"""A leader that is cut off from its peers goes on answering for some seconds after they have replaced it."""

import asyncio
import contextlib
import dataclasses
import time
from concurrent.futures import ThreadPoolExecutor, wait
from hashlib import sha256

import pytest

from eventlog.errors import Unavailable
from eventlog.jetstream.connection import connect
from eventlog.jetstream.follower import Follower, Position
from eventlog.jetstream.reading import read_workspace
from eventlog.jetstream.stream import Stream
from eventlog.maintenance.store import Store
from mcp_gateway.admin import doctor
from tests.faults.cluster import GATEWAYS, SERVERS, running_servers, wait_for
from tests.faults.network import needs_namespaces

pytestmark = needs_namespaces
MISLED, INFORMED = GATEWAYS


@pytest.fixture
def cluster(tmp_path):
    with running_servers(tmp_path) as cluster:
        yield cluster


def leader_and_followers(cluster):
    leader = cluster.give_the_log_to_the_metadata_leader()
    return leader, [server for server in SERVERS if server != leader]


def keep_to(cluster, gateway, servers):
    cluster.network.deafen(gateway, to=[server for server in SERVERS if server not in servers])
    wait_for(lambda: cluster.server_of(gateway) in servers, f"{gateway} to move")
    cluster.wait_until_healthy(gateway)


def test_nothing_is_refused_skipped_or_shown_as_current_on_its_word(cluster):
    cluster.start_gateways()
    misled, informed = map(cluster.endpoint, GATEWAYS)
    leader, followers = leader_and_followers(cluster)
    keep_to(cluster, MISLED, [leader])
    keep_to(cluster, INFORMED, followers)
    shop = {"workspace": "shop"}
    misled.result("remember", **shop, id="day", content="Deploy on Monday")
    misled.result("claim_topic", **shop, topic_name="deploy", agent_id="planner")
    dismissed = cluster.endpoint(MISLED, misled.result("create_token", name="old", scope="admin")["token"])

    cluster.network.cut(leader, off_from=followers)
    for operation, arguments in [
        ("remember", {**shop, "id": "new", "content": "Steps:"}),
        ("remember", {"workspace": "global", "id": "shared", "content": "Steps for all:"}),
        ("remember", {"workspace": "lab", "id": "elsewhere", "content": "Steps in the lab:"}),
        ("update_memory", {**shop, "id": "day", "content": "Deploy on Friday"}),
        ("release_topic", {**shop, "topic_name": "deploy", "agent_id": "planner"}),
        ("revoke_token", {"id": "old"}),
    ]:
        assert informed.settle(operation, **arguments).code == "ok"
    newcomer = cluster.endpoint(MISLED, informed.result("create_token", name="new", scope="read")["token"])

    writes = {
        "a new memory": ("update_memory", {**shop, "id": "new", "append": "lint"}),
        "one in global": ("update_memory", {**shop, "id": "shared", "append": "lint"}),
        "one named by its id": ("update_memory", {"id": "elsewhere", "append": "lint"}),
        "a change back": ("update_memory", {**shop, "id": "day", "content": "Deploy on Monday"}),
        "a freed topic": ("claim_topic", {**shop, "topic_name": "deploy", "agent_id": "builder"}),
    }
    with ThreadPoolExecutor(10) as pool:
        replies = {what: pool.submit(misled.settle, name, **given) for what, (name, given) in writes.items()}
        last_words = [
            pool.submit(dismissed.settle, "remember", workspace="empty", content="Still here"),
            pool.submit(dismissed.settle, "create_token", name="back door", scope="admin"),
        ]
        read = misled.result("list_records", **shop, kind="memories")
        by_id = misled.call("get_memory", {"id": "elsewhere"}, seconds=60)
        welcome = newcomer.call("get_board", shop, seconds=60)
        wait(replies.values(), timeout=1)
        cluster.heal()

    assert {what: reply.result().code for what, reply in replies.items()} == dict.fromkeys(writes, "ok")
    assert replies["a change back"].result().body["version"] == 3
    assert [reply.result().code for reply in last_words] == ["forbidden", "forbidden"]
    assert read["stale"]
    assert "may miss the latest changes" in by_id.body["message"]
    assert welcome.code == "unavailable"
    assert newcomer.settle("get_board", **shop).code == "ok"
    assert cluster.endpoint(MISLED, "no-such-token").settle("get_board", **shop).code == "forbidden"


def test_what_it_lacks_is_not_taken_for_lost_and_a_client_that_only_reads_leaves_it(cluster):
    async def open_through(connections, servers):
        """Connected to the first of these."""
        address = cluster.address("gateway")
        urls = [url for url in address.url.split(",") if any(server in url for server in servers)]
        while True:
            client = await connect(dataclasses.replace(address, url=",".join(urls)))
            await connections.enter_async_context(client)
            if client.connected_url.hostname == servers[0]:
                return await Stream.open(client)

    async def end_of(stream):
        async with asyncio.timeout(60):
            while True:
                with contextlib.suppress(Unavailable):
                    return await stream.end()
                await asyncio.sleep(0.1)

    async def cut_off_and_ask():
        async with contextlib.AsyncExitStack() as connections:
            stuck = await open_through(connections, [leader])
            free = await open_through(connections, [leader, *followers])
            informed = await open_through(connections, followers)
            after = await end_of(informed)
            cluster.network.cut(leader, off_from=followers)
            sequence = await informed.append("shop", b"new", after=0, deadline=time.monotonic() + 60)

            with pytest.raises(Unavailable):
                await Follower(stuck, None, Position(sequence, sha256(b"new").hexdigest())).check()
            with pytest.raises(Unavailable):
                await stuck.end()
            with pytest.raises(Unavailable):
                await anext(read_workspace(stuck, "shop"))
            verdict = await anext(doctor._log(Store(stuck.client), stuck, None))
            assert (verdict.status, "No leader" in verdict.finding) == ("fail", True)
            assert await end_of(free) == sequence == after + 1

    cluster.run("admin", "token", "create", "owner", "--scope", "admin")
    leader, followers = leader_and_followers(cluster)
    asyncio.run(cut_off_and_ask())
