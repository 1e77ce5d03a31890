import asyncio
import inspect
import shutil
import ssl
import subprocess
from datetime import UTC, datetime

import pytest

from fleetlog import AsyncClient, Client, FleetlogError, Refused, Unreachable
from mcp_gateway.catalog import TOOLS
from tests.harness import eventually, free_port


@pytest.mark.parametrize("name", ["__init__", "call", *TOOLS])
def test_it_has_the_plain_clients_signatures(name):
    assert inspect.signature(getattr(AsyncClient, name)) == inspect.signature(getattr(Client, name))


@pytest.mark.anyio
async def test_it_sends_python_values_and_raises_refusals(gateway, workspace):
    async with AsyncClient(gateway.url, workspace=workspace, agent="Inès") as fleet:
        stored = await fleet.remember("Keys rotate. " * 2000, occurred_at=datetime(2024, 5, 1, tzinfo=UTC))
        memory = (await fleet.call("get_memory", id=stored["id"]))["memory"]
        with pytest.raises(Refused) as raised:
            await fleet.get_memory("missing")
    assert (memory["created_by"], memory["occurred_at"]) == ("Inès", "2024-05-01T00:00:00Z")
    assert raised.value.code == "not_found"


@pytest.mark.anyio
async def test_hundreds_of_waits_starve_no_other_call(ana, proxy, call):
    call("claim_topic", topic_name="deploy", agent_id="bo")
    waits = [asyncio.create_task(ana.claim_topic("deploy", wait_seconds=50)) for _ in range(200)]
    await asyncio.to_thread(eventually, lambda: proxy.count("wait_seconds") == len(waits))
    await ana.create_task("Meanwhile")
    assert not any(wait.done() for wait in waits)
    call("release_topic", topic_name="deploy", agent_id="bo")
    assert len({claim["fencing_token"] for claim in await asyncio.gather(*waits)}) == 1


def test_one_client_serves_several_event_loops_and_leaves_no_sockets(proxy, workspace):
    fleet = AsyncClient(proxy.url, workspace=workspace)
    for title in ("First", "Second"):
        assert asyncio.run(fleet.create_task(title))["task"]["title"] == title
        eventually(lambda: not proxy.connections)


@pytest.mark.anyio
async def test_a_call_waits_for_a_gateway_that_is_restarting(start_gateway):
    gateway = start_gateway("--model", "none")
    async with AsyncClient(gateway.url, patience_seconds=120) as fleet:
        await fleet.create_task("Before")
        gateway.stop()
        await asyncio.gather(fleet.create_task("During"), asyncio.to_thread(gateway.start))
        assert sorted(task["title"] for task in (await fleet.get_tasks())["tasks"]) == ["Before", "During"]


@pytest.mark.anyio
async def test_a_reply_that_times_out_is_asked_for_again_and_writes_once(proxy, workspace):
    proxy.hold_reply("create_task")
    async with AsyncClient(proxy.url, workspace=workspace, timeout_seconds=1, patience_seconds=120) as fleet:
        await fleet.create_task("Once")
        assert len((await fleet.get_tasks())["tasks"]) == 1


@pytest.mark.anyio
async def test_a_missing_gateway_and_a_bad_address_are_explained():
    with pytest.raises(Unreachable, match="fleetlog serve"):
        await AsyncClient(f"127.0.0.1:{free_port()}", patience_seconds=0).get_board()
    with pytest.raises(FleetlogError, match="not a gateway's address"):
        AsyncClient("ftp://example")


async def call_a_server_that_says(response):
    async def answer(reader, writer):
        await reader.readuntil(b"}")
        writer.write(response)
        writer.close()

    async with await asyncio.start_server(answer, "127.0.0.1", 0) as server:
        port = server.sockets[0].getsockname()[1]
        async with AsyncClient(f"127.0.0.1:{port}", patience_seconds=0) as fleet:
            return await fleet.call("get_board")


@pytest.mark.anyio
@pytest.mark.parametrize(
    "response",
    [
        b'HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n4;x\r\n{"a"\r\n3\r\n:1}\r\n0\r\n\r\n',
        b'HTTP/1.1 100 Continue\r\n\r\nHTTP/1.0 200 OK\r\n\r\n{"a":1}',
    ],
)
async def test_it_reads_replies_as_proxies_frame_them(response):
    assert await call_a_server_that_says(response) == {"a": 1}


@pytest.mark.anyio
@pytest.mark.parametrize(
    "response",
    [
        b"",
        b"SSH-2.0\r\n",
        b"HTTP/1.1 502 Bad\r\n\r\n<html>",
        b"HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\n{}",
    ],
)
async def test_what_is_no_whole_reply_means_unreachable(response):
    with pytest.raises(Unreachable):
        await call_a_server_that_says(response)


@pytest.mark.anyio
@pytest.mark.skipif(not shutil.which("openssl"), reason="needs openssl to make a certificate")
async def test_https_needs_a_trusted_certificate(start_gateway, tmp_path, monkeypatch):
    cert, key = tmp_path / "cert.pem", tmp_path / "key.pem"
    make = ["openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:prime256v1", "-nodes"]
    names = ["-subj", "/CN=fleetlog", "-addext", "subjectAltName=IP:127.0.0.1"]
    subprocess.run([*make, *names, "-out", cert, "-keyout", key], check=True, capture_output=True)
    url = start_gateway("--model", "none", "--tls-cert", cert, "--tls-key", key).url.replace("http", "https")
    with pytest.raises(Unreachable) as untrusted:
        await AsyncClient(url, patience_seconds=0).get_board()
    assert isinstance(untrusted.value.__cause__, ssl.SSLCertVerificationError)
    monkeypatch.setenv("SSL_CERT_FILE", str(cert))
    async with AsyncClient(url) as fleet:
        await fleet.create_task("Over TLS")
        assert len((await fleet.get_tasks())["tasks"]) == 1
