"""Cancelling `AsyncClient`'s calls, with a proxy that decides each race."""

import asyncio
import random

import pytest

from fleetlog import AsyncClient
from fleetlog.client.asynchronous import cleanups
from tests.harness import eventually, free_port

pytestmark = pytest.mark.anyio


async def until(check):
    await asyncio.to_thread(eventually, check)


async def held_up(hold, coroutine):
    """A task that has run as far as the proxy's hold."""
    task = asyncio.create_task(coroutine)
    await until(hold.reached.is_set)
    return task


async def cancel(task):
    task.cancel()
    with pytest.raises(asyncio.CancelledError):
        await task


class Topic:
    def __init__(self, call, name="./src//deploy"):  # The gateway spells it `src/deploy`.
        self.call, self.name = call, name

    def claim(self, client, **options):
        return client.claim_topic(self.name, **options)

    def give_to_bo(self):
        self.call("claim_topic", topic_name=self.name, agent_id="bo")

    def free_from_bo(self):
        self.call("release_topic", topic_name=self.name, agent_id="bo")

    @property
    def holder(self):
        return next((claim["holder"] for claim in self.call("get_board")["claims"]), None)


class Task:
    def __init__(self, call):
        self.call, self.id = call, call("create_task", title="Build")["id"]

    def claim(self, client, **options):
        return client.claim_task(self.id, **options)

    def give_to_bo(self):
        self.call("claim_task", agent_id="bo")

    def free_from_bo(self):
        self.call("update_task", task_id=self.id, status="pending", agent_id="bo")

    @property
    def holder(self):
        [task] = self.call("get_tasks")["tasks"]
        return None if task["ready"] else task["assignee"]


@pytest.fixture(params=[Topic, Task])
def prize(request, call):
    return request.param(call)


async def test_a_cancelled_wait_takes_nothing(ana, proxy, prize, call):
    prize.give_to_bo()
    waiting = asyncio.create_task(prize.claim(ana, wait_seconds=50))
    await until(lambda: proxy.count("wait_seconds"))
    await cancel(waiting)
    prize.free_from_bo()
    assert prize.holder is None
    assert call("get_history", by="ana")["events"] == []


@pytest.mark.parametrize("wait_seconds", [None, 50])
async def test_a_grant_whose_reply_was_lost_is_given_back(ana, proxy, prize, wait_seconds):
    claiming = await held_up(proxy.hold_reply("/claim_"), prize.claim(ana, wait_seconds=wait_seconds))
    assert prize.holder == "ana"
    await cancel(claiming)
    assert prize.holder is None


async def test_a_grant_at_the_end_of_a_wait_is_given_back_on_a_time_out(ana, proxy, prize):
    prize.give_to_bo()
    reply, limit = proxy.hold_reply("/claim_"), asyncio.timeout(None)

    async def claim():
        async with limit:
            await prize.claim(ana, wait_seconds=50)

    claiming = asyncio.create_task(claim())
    await until(lambda: proxy.count("wait_seconds"))
    prize.free_from_bo()
    await until(reply.reached.is_set)
    assert prize.holder == "ana"
    limit.reschedule(0)
    with pytest.raises(TimeoutError):
        await claiming
    assert prize.holder is None


async def test_a_request_that_arrives_after_its_cancellation_takes_nothing(ana, proxy, prize):
    request = proxy.hold_request("/claim_")
    await cancel(await held_up(request, prize.claim(ana, wait_seconds=50)))
    request.lifted.set()
    await until(request.answered.is_set)
    assert prize.holder is None


async def test_a_cancelled_renewal_keeps_what_another_process_claimed(ana, proxy, prize, gateway, workspace):
    async with AsyncClient(gateway.url, workspace=workspace, agent="ana") as earlier:
        await prize.claim(earlier)
    await cancel(await held_up(proxy.hold_reply("/claim_"), prize.claim(ana, wait_seconds=50)))
    assert prize.holder == "ana"


async def test_so_it_does_for_a_topic_in_brackets(ana, proxy, call):
    topic = Topic(call, "[deploy]")
    call("claim_topic", topic_name=topic.name, agent_id="ana")
    await cancel(await held_up(proxy.hold_reply("/claim_"), topic.claim(ana)))
    assert topic.holder == "ana"


async def test_a_cancelled_repeat_of_a_request_keeps_its_claim(ana, proxy, prize):
    await prize.claim(ana, request_id="once")
    await cancel(await held_up(proxy.hold_reply("/claim_"), prize.claim(ana, request_id="once")))
    assert prize.holder == "ana"


async def test_a_request_id_that_was_given_back_claims_anew(ana, proxy, prize):
    await cancel(await held_up(proxy.hold_reply("/claim_"), prize.claim(ana, request_id="once")))
    await prize.claim(ana, request_id="once")
    assert prize.holder == "ana"


async def test_a_claim_that_another_task_is_about_to_hear_of_stays(ana, proxy, prize):
    first = await held_up(proxy.hold_reply("/claim_"), prize.claim(ana))
    second = await held_up(renewal := proxy.hold_reply("/claim_"), prize.claim(ana))
    await cancel(first)
    assert prize.holder == "ana"
    renewal.lifted.set()
    await second


async def test_a_claim_goes_back_once_all_its_callers_are_cancelled(ana, proxy, prize):
    for claiming in [await held_up(proxy.hold_reply("/claim_"), prize.claim(ana)) for _ in range(2)]:
        await cancel(claiming)
    assert prize.holder is None


async def test_a_task_whose_renewal_crosses_the_giving_back_claims_again(ana, proxy, prize):
    first = await held_up(proxy.hold_reply("/claim_"), prize.claim(ana))
    release = proxy.hold_request("fencing_token")
    first.cancel()
    await until(release.reached.is_set)
    second = await held_up(renewal := proxy.hold_reply("/claim_"), prize.claim(ana))
    renewal.lifted.set()
    release.lifted.set()
    await asyncio.wait([first, second])
    assert (prize.holder, second.exception()) == ("ana", None)


async def test_cancelling_twice_still_gives_back_by_the_time_the_client_closes(ana, proxy, prize):
    claiming = await held_up(proxy.hold_reply("/claim_"), prize.claim(ana, agent_id="cy"))
    history = proxy.hold_reply("get_history")
    claiming.cancel()
    await until(history.reached.is_set)
    await cancel(claiming)
    history.lifted.set()
    await ana.close()
    assert prize.holder is None


async def test_a_claim_that_cannot_be_given_back_is_logged(proxy, workspace, call, caplog, monkeypatch):
    monkeypatch.setattr(cleanups, "GRACE_SECONDS", 0.1)
    async with AsyncClient(proxy.url, workspace=workspace, agent="ana", patience_seconds=0) as ana:
        claiming = await held_up(proxy.hold_reply("/claim_"), ana.claim_topic("deploy"))
        proxy.hold_request("/claim_")
        await cancel(claiming)
    assert "may have left a claim" in caplog.text


async def test_a_call_that_reached_no_gateway_has_nothing_to_give_back(caplog):
    async with AsyncClient(f"127.0.0.1:{free_port()}", agent="ana") as ana:
        for call in (ana.claim_topic("deploy"), ana.get_inbox()):
            with pytest.raises(TimeoutError):
                await asyncio.wait_for(call, 0.1)
    assert caplog.text == ""


async def hold(client, inside, leave):
    async with client.holding("deploy", wait_seconds=50):
        inside.set()
        await leave.wait()


@pytest.mark.parametrize("moment", ["entering", "inside", "leaving"])
async def test_a_cancelled_block_releases_its_topic(ana, proxy, call, moment):
    inside, leave = asyncio.Event(), asyncio.Event()
    if moment == "entering":
        holding = await held_up(proxy.hold_reply("claim_topic"), hold(ana, inside, leave))
    elif moment == "inside":
        holding = asyncio.create_task(hold(ana, inside, leave))
        await inside.wait()
    else:
        leave.set()
        holding = await held_up(proxy.hold_request("release_topic"), hold(ana, inside, leave))
    assert Topic(call).holder == "ana"
    await cancel(holding)
    assert Topic(call).holder is None


async def test_a_cancelled_block_leaves_the_topic_to_another_tasks_block(ana, call):
    async with ana.holding("deploy"):
        other = asyncio.create_task(hold(ana, inside := asyncio.Event(), asyncio.Event()))
        await inside.wait()
        await cancel(other)
        assert Topic(call).holder == "ana"
    assert Topic(call).holder is None


def test_the_end_of_the_event_loop_releases_a_blocks_topic(gateway, workspace, call):
    async def main():
        ana, inside = AsyncClient(gateway.url, workspace=workspace, agent="ana"), asyncio.Event()
        holding = asyncio.create_task(hold(ana, inside, asyncio.Event()))
        await inside.wait()
        return holding

    assert asyncio.run(main()).cancelled()
    assert Topic(call).holder is None


async def test_a_crowd_that_is_cancelled_at_random_leaves_no_claim(gateway, workspace, call):
    chance = random.Random(1)

    async def contend(client):
        for _ in range(15):
            try:
                async with asyncio.timeout(chance.uniform(0, 0.05)):
                    async with client.holding(f"topic {chance.randrange(3)}", wait_seconds=50):
                        await asyncio.sleep(chance.uniform(0, 0.01))
            except TimeoutError:
                pass

    clients = [AsyncClient(gateway.url, workspace=workspace, agent=name) for name in ("ana", "bo", "cy")]
    await asyncio.gather(*map(contend, clients * 4))
    for client in clients:
        await client.close()
    assert call("get_board")["claims"] == []


def news(inbox):
    return [item["message"] for item in inbox["items"] if not item.get("seen")]


async def test_a_message_that_ends_a_cancelled_wait_stays_new_for_any_client(ana, proxy, call):
    reply = proxy.hold_reply("peek")
    waiting = asyncio.create_task(ana.get_inbox(wait_seconds=50))
    await until(lambda: proxy.count("peek"))
    call("notify", agent_id="ana", message="Hello", sender="bo")
    await until(reply.reached.is_set)
    await cancel(waiting)
    assert news(call("get_inbox", agent_id="ana")) == ["Hello"]


async def test_a_message_that_a_cancelled_call_marked_as_seen_goes_to_the_next_call(ana, proxy, call):
    call("notify", agent_id="ana", message="Hello", sender="bo")
    reading = await held_up(reply := proxy.hold_reply("get_inbox"), ana.get_inbox(wait_seconds=50))
    reading.cancel()
    reply.lifted.set()
    await asyncio.wait([reading])
    assert news(await ana.get_inbox(agent_id="bo")) == []
    assert news(await ana.get_inbox(wait_seconds=50)) == ["Hello"]
    assert news(await ana.get_inbox(wait_seconds=0.1)) == []


async def test_a_wait_that_is_not_cancelled_gets_its_message_once(ana, proxy, call):
    waiting = asyncio.create_task(ana.get_inbox(wait_seconds=50))
    await until(lambda: proxy.count("peek"))
    call("notify", agent_id="ana", message="Hello", sender="bo")
    assert (news(await waiting), news(await ana.get_inbox())) == (["Hello"], [])
