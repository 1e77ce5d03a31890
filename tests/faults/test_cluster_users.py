"""What ops/cluster lets each NATS user do."""

import asyncio
import dataclasses
import re

import nats
import pytest

from eventlog.jetstream import requests
from eventlog.jetstream.connection import connect
from eventlog.jetstream.stream import Stream
from tests.faults.cluster import STREAM, running_servers
from tests.faults.network import needs_namespaces

pytestmark = needs_namespaces


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    async def write_as_a_gateway():
        async with await connect(cluster.address("gateway")) as client:
            stream = await Stream.open(client, replicas=3)
            await stream.append("shop", b"kept", after=0, deadline=asyncio.get_running_loop().time() + 30)

    with running_servers(tmp_path_factory.mktemp("cluster")) as cluster:
        asyncio.run(write_as_a_gateway())
        yield cluster


def connect_once(address, **options):
    return nats.connect(address.url.split(",")[0], tls=address.tls(), allow_reconnect=False, **options)


@pytest.mark.parametrize("verb", ["DELETE", "PURGE", "UPDATE", "RESTORE", "MSG.DELETE", "PEER.REMOVE"])
def test_a_gateway_may_not_take_anything_from_the_log(cluster, verb):
    async def attempt():
        complaints = asyncio.Queue()
        async with await connect_once(cluster.address("gateway"), error_cb=complaints.put) as client:
            await client.publish(f"$JS.API.STREAM.{verb}.{STREAM}", reply=client.new_inbox())
            complaint = await asyncio.wait_for(complaints.get(), 30)
            return str(complaint), await (await Stream.open(client)).last()

    complaint, last = asyncio.run(attempt())
    assert "permissions violation" in complaint
    assert last.data == b"kept"


def test_the_admin_may_delete_a_stream(cluster):
    async def create_and_delete():
        async with await connect(cluster.address("admin")) as client:
            await requests.api(client, "STREAM.CREATE.SPARE", {"name": "SPARE"}, seconds=30)
            return await requests.api(client, "STREAM.DELETE.SPARE", seconds=30)

    assert asyncio.run(create_and_delete())["success"]


@pytest.mark.parametrize("missing", ["password", "certificate"])
def test_a_client_needs_both_its_password_and_its_certificate(cluster, missing):
    whole = cluster.address("gateway")
    lack = {"url": re.sub(r"[^/]*@", "", whole.url)} if missing == "password" else {"cert": None, "key": None}

    async def ping(address):
        async with await connect_once(address) as client:
            await client.flush()

    asyncio.run(ping(whole))
    with pytest.raises((nats.errors.Error, OSError)):
        asyncio.run(ping(dataclasses.replace(whole, **lack)))
