"""Where ops/cluster/haproxy.cfg sends a request, and how often. Three stand-ins play the gateways."""

import json
import os
import socket
import ssl
import subprocess
import sys
import threading
from collections import Counter
from contextlib import ExitStack, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import quote

import pytest

from fleetlog.connection import Connection
from tests.faults.calls import Endpoint
from tests.faults.cluster import GATEWAY_PORT, PREPARE, wait_for
from tests.faults.network import Network, needs_namespaces
from tests.harness import refusal

pytestmark = needs_namespaces

HOSTS = ["127.0.0.21", "127.0.0.22", "127.0.0.23"]
FRONT, FRONT_PORT = "127.0.0.1", 8443  # In a network namespace of the test's own.
NAMES = [f"team-{number}" for number in range(90)]


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self._reply(503 if self.path == "/readyz" and not self.server.is_ready else 200)

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])) or "{}")
        self.server.calls.append(body.get("request_id"))
        mishap = self.server.mishaps.pop() if self.server.mishaps else None
        if mishap == "silence":
            self.rfile.read()
        elif mishap != "hang up":
            self._reply(200)

    def _reply(self, status):
        self.send_response(status)
        self.end_headers()
        self.wfile.write(
            json.dumps(
                {"host": self.server.server_address[0], "name": self.headers["Fleetlog-Gateway"]}
            ).encode()
        )

    def log_message(self, *_):
        pass


class StandIn(ThreadingHTTPServer):
    def __init__(self, site, host, calls, mishaps):
        super().__init__((host, GATEWAY_PORT), Handler)
        self.is_ready, self.calls, self.mishaps = True, calls, mishaps
        tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        tls.load_cert_chain(site / f"{host}.gateway/cert.pem", site / f"{host}.gateway/key.pem")
        self.socket = tls.wrap_socket(self.socket, server_side=True)
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def handle_error(self, *_):
        pass  # A health check hangs up rudely.

    def stop(self):
        self.shutdown()
        self.server_close()


class Front:
    def __init__(self, site):
        self.calls, self.mishaps = [], []
        self.gateways = {host: StandIn(site, host, self.calls, self.mishaps) for host in HOSTS}
        self.endpoint = Endpoint(FRONT, FRONT_PORT, tls=ssl.create_default_context())

    def ask(self, path, headers=None, method="POST"):
        with self.endpoint.requesting(method, path, headers=headers) as connection:
            return json.load(connection.getresponse())

    def host_of(self, workspace):
        return self.ask(f"/api/get_board?workspace={quote(workspace)}")["host"]

    def connect(self, **options):
        return Connection(f"https://{FRONT}:{FRONT_PORT}", **options)


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    site = tmp_path_factory.mktemp("site")
    hosts = ["--servers", "a", "b", "c", "--gateways", *HOSTS, "--balancer", FRONT]
    subprocess.run([sys.executable, PREPARE, site, *hosts], check=True, capture_output=True)
    return site


@pytest.fixture
def front(site, monkeypatch, request):
    folder = site / f"{FRONT}.balancer"
    monkeypatch.setenv("SSL_CERT_FILE", str(folder / "ca.pem"))
    configuration = (folder / "haproxy.cfg").read_text()
    if getattr(request, "param", None) == "impatient":
        configuration = configuration.replace("timeout server 120s", "timeout server 1s")
    (folder / "test.cfg").write_text(configuration)
    with Network([]).entered(), ExitStack() as cleanup:
        front = Front(site)
        for gateway in front.gateways.values():
            cleanup.callback(gateway.stop)
        settings = {"PATH": os.environ["PATH"], "FLEETLOG_HOST": FRONT, "FLEETLOG_PORT": str(FRONT_PORT)}
        command = ["setpriv", "--pdeathsig", "KILL", "haproxy", "-f", "test.cfg"]
        haproxy = cleanup.enter_context(subprocess.Popen(command, cwd=folder, env=settings))
        cleanup.callback(haproxy.kill)
        wait_for(front.endpoint.is_ready, "the balancer")
        yield front


def test_it_listens_only_on_the_address_that_it_is_given(front):
    with pytest.raises(ConnectionRefusedError):
        socket.create_connection((HOSTS[0], FRONT_PORT)).close()


def test_every_way_of_naming_a_workspace_leads_to_the_same_gateway(front):
    for name in [f"{stem}{number}" for stem in ("shop.", "café-", "仓库") for number in range(4)]:
        spellings = (quote(name), quote(name).lower(), quote(name.replace("shop", "Shop")))
        hosts = set()
        for spelling in spellings:
            hosts |= {
                front.ask(f"/mcp?agent=ana&workspace={spelling}", {"Fleetlog-Workspace": "other"})["host"],
                front.ask("/mcp?workspace=", {"Fleetlog-Workspace": spelling, "Authorization": "a"})["host"],
            }
        with front.connect(workspace=name) as named, front.connect(workspace="other") as other:
            hosts |= {named.call("get_board")["host"], other.call("get_board", workspace=name)["host"]}
        assert hosts == {front.host_of(name)}, name


def test_only_the_share_of_a_gateway_that_is_not_ready_moves_and_it_moves_back(front):
    before = {name: front.host_of(name) for name in NAMES}
    assert min(Counter(before.values())[host] for host in HOSTS) > len(NAMES) / 5
    share = [name for name in NAMES if before[name] == HOSTS[0]]

    front.gateways[HOSTS[0]].is_ready = False
    wait_for(lambda: front.host_of(share[0]) != HOSTS[0], "its share to move")
    after = {name: front.host_of(name) for name in NAMES}
    assert [name for name in NAMES if after[name] != before[name]] == share
    assert {after[name] for name in share} == set(HOSTS[1:])

    stream = front.ask(f"/mcp?workspace={share[0]}", method="GET")
    front.gateways[HOSTS[0]].is_ready = True
    wait_for(lambda: front.host_of(share[0]) == HOSTS[0], "its share to come back")
    posts = f"/mcp?workspace={share[0]}&gateway={stream['name']}&session_id=1"
    assert front.ask(posts)["host"] == stream["host"] != HOSTS[0]
    front.gateways[stream["host"]].is_ready = False
    neighbour = next(name for name in NAMES if before[name] == stream["host"])
    wait_for(lambda: front.host_of(neighbour) != stream["host"], "the stream's gateway to lose its share")
    assert front.ask(posts)["host"] == stream["host"]


def test_calls_go_on_while_no_gateway_is_ready(front):
    name = next(name for name in NAMES if front.host_of(name) == HOSTS[0])
    front.gateways[HOSTS[0]].is_ready = False
    wait_for(lambda: front.host_of(name) != HOSTS[0], "its share to move")
    for gateway in front.gateways.values():
        gateway.is_ready = False
    wait_for(lambda: front.host_of(name) == HOSTS[0], "the first shares to hold again")


def test_a_call_that_finds_its_gateway_gone_goes_to_another_and_is_refused_if_there_is_none(front):
    first = front.host_of("shop")
    front.gateways[first].stop()
    assert front.host_of("shop") != first

    for gateway in front.gateways.values():
        gateway.stop()
    with front.connect(workspace="shop") as connection:
        refused = refusal(connection.call, "remember")
    assert refused["code"] == "unavailable" and "Nothing was written" in refused["message"]

    def stream_is_told_to_come_back():
        with front.endpoint.requesting("GET", "/mcp") as connection, suppress(OSError):
            response = connection.getresponse()
            return (response.status, response.read()) == (200, b"retry: 500\n\n")

    wait_for(stream_is_told_to_come_back, "an empty stream")


@pytest.mark.parametrize("front", ["impatient"], indirect=True)
@pytest.mark.parametrize("mishap", ["hang up", "silence"])
def test_a_call_that_reached_a_gateway_is_repeated_only_by_its_client(front, mishap):
    front.mishaps.append(mishap)
    with front.connect(workspace="shop") as connection:
        refused = refusal(connection.call, "remember")
    assert refused["code"] == "outcome_unknown"
    assert front.calls == [refused["request_id"]] and refused["request_id"] in refused["message"]

    front.mishaps.append(mishap)
    with front.connect(workspace="shop", patience_seconds=60) as connection:
        connection.call("remember")
    _, first_try, second_try = front.calls
    assert first_try == second_try
