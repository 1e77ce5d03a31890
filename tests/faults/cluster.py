"""Three servers, two gateways and a balancer, each on a host of its own, run from ops/cluster's files."""

import asyncio
import http.client
import json
import os
import signal
import ssl
import subprocess
import sys
import time
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path

import pytest

from eventlog.embedded import find_server, server_version
from eventlog.errors import Unavailable
from eventlog.jetstream import requests
from eventlog.jetstream.connection import NatsAddress, connect
from eventlog.jetstream.reading import read_workspace
from eventlog.jetstream.stream import Stream
from tests.faults.calls import Endpoint
from tests.faults.disks import small_disk
from tests.faults.network import Network

SERVERS = ["10.77.0.11", "10.77.0.12", "10.77.0.13"]
GATEWAYS = ["10.77.0.21", "10.77.0.22"]
BALANCER = "10.77.0.31"
GATEWAY_PORT = 8083  # On hosts that exist only for the test.
MONITORING_PORT = 8222
DISK_MB = 256
STREAM = "FLEETLOG_1"
PREPARE = Path(__file__).parents[2] / "ops/cluster/prepare.py"
FLEETLOG = (sys.executable, "-m", "fleetlog")


def wait_for(condition, what, seconds=90):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, f"Waited {seconds} s for {what}"
        time.sleep(0.1)
    return result


@contextmanager
def running_servers(folder, *, fleetlog=FLEETLOG, small_disks=False):
    program = find_server(print)
    if server_version(program) < (2, 11):
        pytest.skip("a cluster needs nats-server 2.11 or newer")
    hosts = ["--servers", *SERVERS, "--gateways", *GATEWAYS, "--balancer", BALANCER]
    subprocess.run([sys.executable, PREPARE, folder / "site", *hosts], check=True, capture_output=True)
    with Network([*SERVERS, *GATEWAYS, BALANCER]).entered() as network, ExitStack() as mounts:
        disks = {
            host: mounts.enter_context(small_disk(folder / host, DISK_MB))
            for host in SERVERS + GATEWAYS
            if small_disks
        }
        cluster = Cluster(folder, network, disks, program, fleetlog)
        try:
            for server in SERVERS:
                cluster.start(server)
            wait_for(lambda: cluster.try_to_ask("STREAM.NAMES"), "the servers to elect a leader")
            yield cluster
        finally:
            for host in list(cluster.processes):
                cluster.kill(host)


class Cluster:
    def __init__(self, folder, network, disks, nats_server, fleetlog):
        self.folder = folder
        self.network = network
        self.disks = disks
        self.processes = {}
        self.token = None
        self.gateway_options = ()
        self._nats_server = nats_server
        self._fleetlog = fleetlog

    def start(self, host):
        data = self.folder / host
        if host in SERVERS:
            site, settings = self.folder / "site" / host, {}
            command = [self._nats_server, "--config", "nats.conf", "--store_dir", data]
            command += ["--http_port", str(MONITORING_PORT)]
        elif host == BALANCER:
            site, settings = self.folder / "site" / f"{host}.balancer", {}
            command = ["haproxy", "-f", "haproxy.cfg"]
        else:
            site, settings = self._user("gateway", host)
            command = [*self._fleetlog, "serve", "--data", data, "--model", "none", *self.gateway_options]
        with (self.folder / f"{host}.log").open("a") as log:
            self.processes[host] = subprocess.Popen(
                [*self.network.on(host), *command],
                cwd=site,
                env=self._environment(settings),
                stdout=log,
                stderr=log,
            )

    def start_gateways(self, token=None):
        self.token = token or self.run("admin", "token", "create", "owner", "--scope", "admin").strip()
        for gateway in GATEWAYS:
            self.start(gateway)
        for gateway in GATEWAYS:
            self.wait_until_healthy(gateway)

    def start_balancer(self):
        """After the gateways: HAProxy takes a server to be up until a check has failed."""
        self.start(BALANCER)
        self.wait_until_healthy(BALANCER)

    def wait_until_healthy(self, gateway):
        def is_healthy():
            assert self.processes[gateway].poll() is None, (self.folder / f"{gateway}.log").read_text()[
                -2000:
            ]
            return self.endpoint(gateway).is_healthy()

        wait_for(is_healthy, f"{gateway} to catch up")

    def kill(self, host, how=signal.SIGKILL):
        process = self.processes.pop(host)
        process.send_signal(how)
        process.wait(60)

    def pause(self, host):
        self.processes[host].send_signal(signal.SIGSTOP)

    def heal(self):
        self.network.heal()
        for host, disk in self.disks.items():
            if disk.make_room() and host in SERVERS:
                self.kill(host)  # Only a restart makes nats-server write again.
        for host in SERVERS + GATEWAYS:
            if host in self.processes:
                self.processes[host].send_signal(signal.SIGCONT)
            else:
                self.start(host)

    def endpoint(self, gateway, token=None):
        tls = ssl.create_default_context(cafile=self.folder / "site/admin/ca.pem")
        return Endpoint(gateway, GATEWAY_PORT, token=token or self.token, tls=tls)

    def run(self, user, *arguments):
        """A fleetlog command, with that NATS user's settings. Returns what it printed."""
        site, settings = self._user(user)
        done = subprocess.run(
            [*FLEETLOG, *arguments],
            cwd=site,
            env=self._environment(settings),
            capture_output=True,
            text=True,
            timeout=120,
        )
        assert done.returncode == 0, done.stderr
        return done.stdout

    def address(self, user):
        site, settings = self._user(user)
        return NatsAddress(
            settings["FLEETLOG_NATS"], ca=site / "ca.pem", cert=site / "cert.pem", key=site / "key.pem"
        )

    def try_to_ask(self, path, body=None):
        """JetStream's answer to the admin, or None."""

        async def ask():
            async with await connect(self.address("admin")) as client:
                return await requests.api(client, path, body, seconds=1)

        with suppress(Unavailable):
            return asyncio.run(ask())
        return None

    def settled_leader(self):
        """The log's leader, once both other servers follow it."""

        def leader():
            group = (self.try_to_ask(f"STREAM.INFO.{STREAM}") or {}).get("cluster", {})
            followers = [replica for replica in group.get("replicas", ()) if replica["current"]]
            return len(followers) == 2 and group.get("leader", "").replace("-", ".")

        return wait_for(leader, "all three servers to hold the log")

    def give_the_log_to_the_metadata_leader(self):
        """Once cut off, such a server goes on answering for longest."""

        def leader_of_both():
            chosen = wait_for(self._metadata_leader, "all three servers to follow one metadata leader")
            if self.settled_leader() == (host := chosen.replace("-", ".")):
                return host
            self.try_to_ask(f"STREAM.LEADER.STEPDOWN.{STREAM}", {"placement": {"preferred": chosen}})
            return None

        return wait_for(leader_of_both, "one server to lead both")

    def wait_until_whole(self):
        """Until no read has a reason to be `stale`. An acknowledged write does not show that.

        A server that comes back can unseat the leader of JetStream's metadata. Until another is elected, NATS
        takes appends and refuses to hand out commits.
        """
        self.settled_leader()
        wait_for(self._metadata_leader, "all three servers to follow one metadata leader")
        for gateway in GATEWAYS:
            self.wait_until_healthy(gateway)

    def _metadata_leader(self):
        views = {}
        for server in SERVERS:
            with closing(http.client.HTTPConnection(server, MONITORING_PORT, timeout=30)) as connection:
                connection.request("GET", "/jsz")
                views[server.replace(".", "-")] = json.load(connection.getresponse()).get("meta_cluster", {})
        leader, *others = {view.get("leader") for view in views.values()}
        followers = views.get(leader, {}).get("replicas", ())
        return not others and sum(follower["current"] for follower in followers) == 2 and leader

    def last_commit(self, workspace):
        async def read():
            async with await connect(self.address("admin")) as client:
                stream = await Stream.open(client)
                return [message.data async for message in read_workspace(stream, workspace)][-1]

        return json.loads(asyncio.run(read()))

    def server_of(self, gateway):
        def server():
            sockets = [*self.network.on(gateway), "ss", "-Htn", "state", "established", "dport = :4222"]
            peers = subprocess.check_output(sockets, text=True).split()[3::4]
            return len(peers) == 1 and peers[0].partition(":")[0]

        return wait_for(server, f"{gateway} to be connected to one server")

    def _user(self, user, gateway=GATEWAYS[0]):
        site = self.folder / "site" / ("admin" if user == "admin" else f"{gateway}.gateway")
        return site, dict(line.split("=", 1) for line in (site / f"{user}.env").read_text().splitlines())

    def _environment(self, settings):
        return {"PATH": os.environ["PATH"], "HOME": str(self.folder), **settings}
