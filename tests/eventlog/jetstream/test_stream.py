"""Conditional appends on a real server, with acknowledgements lost on the way."""

import json
import math
import time

import nats.errors
import pytest

from eventlog.embedded import EmbeddedServer
from eventlog.errors import OutcomeUnknown, Overtaken, Unavailable
from eventlog.jetstream import requests as jetstream
from eventlog.jetstream.connection import NatsAddress, connect
from eventlog.jetstream.stream import Stream

pytestmark = pytest.mark.anyio


@pytest.fixture
async def stream(tmp_path):
    async with EmbeddedServer(tmp_path, progress=print) as server:
        client = await connect(NatsAddress(server.url))
        yield await Stream.open(client)
        await client.close()


def time_out_once(stream, *, delivered, meanwhile=None):
    request = stream.client.request

    async def timing_out(*arguments, **options):
        stream.client.request = request
        if delivered:
            await request(*arguments, **options)
        if meanwhile:
            await meanwhile()
        raise nats.errors.TimeoutError

    stream.client.request = timing_out


def let_a_deposed_leader_answer_first(stream, code, description):
    request, stream.replicas = stream.client.request, 3

    async def declining(*arguments, **options):
        stream.client.request = request
        reply = await request(*arguments, **options)
        reply.data = json.dumps({"error": {"err_code": code, "description": description}}).encode()
        return reply

    stream.client.request = declining


async def stored(stream):
    found, sequence = [], 0
    while message := await stream.first_after(sequence):
        found.append(message.data)
        sequence = message.sequence
    return found


async def test_only_one_commit_can_follow_another_and_workspaces_do_not_compete(stream):
    assert await stream.append("shop", b"first", after=0, deadline=math.inf) == 1
    assert await stream.append("lab", b"elsewhere", after=0, deadline=math.inf) == 2
    with pytest.raises(Overtaken):
        await stream.append("shop", b"rival", after=0, deadline=math.inf)
    assert await stream.append("shop", b"second", after=1, deadline=math.inf) == 3


@pytest.mark.parametrize("delivered", [True, False])
async def test_a_timed_out_commit_is_stored_once_whether_or_not_it_had_arrived(stream, delivered):
    time_out_once(stream, delivered=delivered)
    assert await stream.append("shop", b"ours", after=0, deadline=math.inf) == 1
    assert await stored(stream) == [b"ours"]


async def test_a_commit_that_landed_is_recognised_under_later_ones(stream):
    time_out_once(
        stream, delivered=True, meanwhile=lambda: stream.append("shop", b"later", after=1, deadline=math.inf)
    )
    assert await stream.append("shop", b"ours", after=0, deadline=math.inf) == 1


async def test_a_lost_commit_whose_place_was_taken_is_overtaken(stream):
    time_out_once(
        stream, delivered=False, meanwhile=lambda: stream.append("shop", b"rival", after=0, deadline=math.inf)
    )
    with pytest.raises(Overtaken):
        await stream.append("shop", b"ours", after=0, deadline=math.inf)
    assert await stored(stream) == [b"rival"]


DEPOSED_ANSWERS = [(10071, "wrong last sequence: 0"), (10164, "wrong last sequence")]


@pytest.mark.parametrize("answer", DEPOSED_ANSWERS)
async def test_a_commit_that_one_leader_declined_and_another_stored_is_recognised(stream, answer):
    await stream.append("shop", b"first", after=0, deadline=math.inf)
    let_a_deposed_leader_answer_first(stream, *answer)
    assert await stream.append("shop", b"ours", after=1, deadline=math.inf) == 2
    assert await stored(stream) == [b"first", b"ours"]


async def test_on_a_cluster_only_a_later_commit_proves_at_once_that_ours_was_not_stored(stream):
    await stream.append("shop", b"first", after=0, deadline=math.inf)
    let_a_deposed_leader_answer_first(stream, *DEPOSED_ANSWERS[1])
    with pytest.raises(OutcomeUnknown):
        await stream.append("shop", b"ours", after=1, deadline=time.monotonic())
    stream.first_after = None  # So that it cannot look.
    with pytest.raises(Overtaken):
        await stream.append("shop", b"late", after=1, deadline=math.inf)


async def test_out_of_time_the_outcome_is_said_to_be_unknown(stream):
    time_out_once(stream, delivered=True)
    with pytest.raises(OutcomeUnknown):
        await stream.append("shop", b"ours", after=0, deadline=time.monotonic())


async def test_on_a_cluster_a_refusal_that_any_leader_would_give_leaves_no_doubt(stream):
    config = (await jetstream.api(stream.client, f"STREAM.INFO.{stream.name}"))["config"]
    await jetstream.api(stream.client, f"STREAM.UPDATE.{stream.name}", config | {"sealed": True})
    stream.replicas = 3
    with pytest.raises(Unavailable, match="sealed"):
        await stream.append("shop", b"ours", after=0, deadline=time.monotonic())


async def test_on_a_cluster_a_last_commit_that_falls_short_of_the_count_is_not_believed(stream):
    await stream.append("shop", b"first", after=0, deadline=math.inf)
    request = stream.client.request
    old_answer = await request(f"$JS.API.STREAM.MSG.GET.{stream.name}", b'{"seq": 1}')
    await stream.append("shop", b"second", after=1, deadline=math.inf)

    async def from_two_leaders(subject, *arguments, **options):
        return old_answer if "MSG.GET" in subject else await request(subject, *arguments, **options)

    stream.client.request, stream.replicas = from_two_leaders, 3
    with pytest.raises(Unavailable, match="changing its leader"):
        await stream.last(after=1)


DAMAGE = {"cut": lambda block: block[:-30], "changed": lambda block: block.replace(b"<doomed>", b"<dooMed>")}


@pytest.mark.parametrize("damage", DAMAGE)
@pytest.mark.parametrize("replicas", [1, 3])
async def test_a_log_ends_before_a_commit_that_the_store_counts_and_has_lost(tmp_path, replicas, damage):
    async with (
        EmbeddedServer(tmp_path, progress=print) as server,
        await connect(NatsAddress(server.url)) as client,
    ):
        stream = await Stream.open(client)
        for workspace in ("first", "second", "doomed"):
            await stream.append(workspace, f"<{workspace}>".encode(), after=0, deadline=math.inf)
    [block] = tmp_path.rglob("1.blk")
    block.write_bytes(DAMAGE[damage](block.read_bytes()))

    async with (
        EmbeddedServer(tmp_path, progress=print) as server,
        await connect(NatsAddress(server.url)) as client,
    ):
        stream = await Stream.open(client)
        stream.replicas = replicas
        assert (await stream.end(), await stream.lost_at_end()) == (2, 1)
        assert await stream.last(after=2) is None


@pytest.mark.parametrize(("action", "body"), [("PURGE", {}), ("MSG.DELETE", {"seq": 1})])
async def test_the_stream_denies_purging_and_deleting(stream, action, body):
    await stream.append("shop", b"kept", after=0, deadline=math.inf)
    with pytest.raises(jetstream.Declined):
        await jetstream.api(stream.client, f"STREAM.{action}.{stream.name}", body)
    assert await stored(stream) == [b"kept"]


@pytest.mark.parametrize("option", ["creds", "ca", "cert", "key"])
async def test_a_missing_file_is_named_with_its_option(tmp_path, option):
    async with EmbeddedServer(tmp_path, progress=print) as server:
        with pytest.raises(Unavailable, match=f"{tmp_path}/absent. Check --nats-{option} "):
            await connect(NatsAddress(server.url, **{option: tmp_path / "absent"}))
