"""What both clients do with `wait_seconds`, time-outs and overlapping leases."""

import asyncio
import inspect
from contextlib import AsyncExitStack, asynccontextmanager
from datetime import datetime, timedelta

import pytest

from fleetlog import AsyncClient, Client, Refused, Unreachable
from tests.fleetlog.client.proxy import Proxy
from tests.harness import eventually

pytestmark = pytest.mark.anyio


async def run(method, *arguments, **options):
    if inspect.iscoroutinefunction(method):
        return await method(*arguments, **options)
    return await asyncio.to_thread(method, *arguments, **options)


@asynccontextmanager
async def holding(client, topic, **options):
    block = client.holding(topic, **options)
    if isinstance(client, AsyncClient):
        async with block:
            yield
    else:
        await run(block.__enter__)
        yield
        await run(block.__exit__, None, None, None)


@pytest.fixture(params=[Client, AsyncClient])
async def fleet(request, proxy, workspace):
    client = request.param(proxy.url, workspace=workspace, agent="ana", timeout_seconds=1, patience_seconds=0)
    yield client
    await run(client.close)


def lease(call):
    [claim] = call("get_board")["claims"]
    return datetime.fromisoformat(claim["expires_at"]) - datetime.fromisoformat(claim["since"])


@pytest.mark.parametrize("spelling", ["src/a", "./src//a"])
@pytest.mark.parametrize(("outer", "inner"), [(3600, 5), (5, 3600), (None, 5), (7200, None)])
async def test_overlapping_blocks_keep_the_longest_lease(fleet, call, spelling, outer, inner):
    async with holding(fleet, "src/a", ttl_seconds=outer):
        async with holding(fleet, spelling, ttl_seconds=inner):
            pass
        assert lease(call) >= timedelta(seconds=max(outer or 3600, inner or 3600))


async def test_a_block_keeps_a_renewal_that_was_made_by_hand(fleet, call):
    async with holding(fleet, "deploy", ttl_seconds=5):
        await run(fleet.claim_topic, "deploy", ttl_seconds=3600)
        async with holding(fleet, "deploy", ttl_seconds=5):
            assert lease(call) >= timedelta(hours=1)


@pytest.mark.parametrize("kind", [Client, AsyncClient])
async def test_so_do_blocks_whose_replies_cross(kind, proxy, workspace, call):
    client, reply = kind(proxy.url, workspace=workspace, agent="ana"), proxy.hold_reply("claim_topic")
    async with AsyncExitStack() as blocks:
        blocks.push_async_callback(run, client.close)
        long = asyncio.create_task(blocks.enter_async_context(holding(client, "deploy", ttl_seconds=3600)))
        await run(eventually, reply.reached.is_set)
        await blocks.enter_async_context(holding(client, "deploy", ttl_seconds=30))
        reply.lifted.set()
        await long
        assert lease(call) >= timedelta(hours=1)


async def test_a_wait_may_be_longer_than_the_time_out(fleet, call):
    call("claim_topic", topic_name="deploy", agent_id="bo")
    with pytest.raises(Refused, match="held by bo"):
        await run(fleet.claim_topic, "deploy", wait_seconds=1.3)


async def test_a_time_out_says_that_it_was_one(fleet, proxy):
    proxy.hold_reply("get_board")
    with pytest.raises(Unreachable, match=r"timed out.*timeout_seconds"):
        await run(fleet.get_board)


@pytest.mark.parametrize("seconds", [51, 100_000, -1, 1e30, "soon"])
async def test_a_wrong_wait_is_refused_even_when_mail_is_there(fleet, call, seconds):
    call("notify", agent_id="ana", message="Hello", sender="bo")
    with pytest.raises(Refused, match="wait_seconds"):
        await run(fleet.get_inbox, wait_seconds=seconds)


def test_a_header_says_how_much_of_a_wait_is_left(gateway, workspace):
    body = b'{"wait_seconds": 50, "agent_id": "ana"}'
    with Client(gateway.url, workspace=workspace, timeout_seconds=20) as client:
        for left, status in [("0", 200), ("soon", 400), ("-1", 400)]:
            with client.request("POST", "/api/claim_task", body, {"Fleetlog-Wait-Left": left}) as response:
                response.read()
                assert response.status == status


async def test_waits_outlast_a_restart(start_gateway):
    gateway = start_gateway("--model", "none")
    proxy, places = Proxy(gateway.port), {"plain": Client, "async": AsyncClient}
    clients = [
        kind(proxy.url, workspace=name, agent="ana", patience_seconds=60) for name, kind in places.items()
    ]
    waits = []
    for client in clients:
        gateway.call("claim_topic", topic_name="deploy", agent_id="bo", workspace=client.workspace)
        calls = {
            "claim_topic": {"topic_name": "deploy"},
            "claim_task": {},
            "get_inbox": {},
            "get_history": {"types": ["topic_released"]},
        }
        for name, arguments in calls.items():
            waits.append(asyncio.create_task(run(client.call, name, **arguments, wait_seconds=50)))
    await run(eventually, lambda: proxy.count("wait_seconds") > len(waits))
    await run(gateway.restart)
    for name in places:
        gateway.call("release_topic", topic_name="deploy", agent_id="bo", workspace=name)
        gateway.call("create_task", title="Build", workspace=name)
        gateway.call("notify", agent_id="ana", message="Hello", sender="bo", workspace=name)
    replies = await asyncio.gather(*waits)
    for topic, task, inbox, history in (replies[:4], replies[4:]):
        assert (topic["holder"], task["task"]["title"]) == ("ana", "Build")
        assert inbox["items"] and history["events"]
    for client in clients:
        await run(client.close)
    proxy.stop()
