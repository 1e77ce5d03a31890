"""A machine of the test's own: a network with only loopback, a home, and a repository."""

import contextlib
import ctypes
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from fleetlog.connection import DEFAULT_URL, Connection
from fleetlog.host.repository import find_repository
from tests.harness import GatewayProcess, eventually
from tests.real_clients.clients import PROGRAMS, ClientRun

CLONE_NEWNET = 0x40000000
NETWORK = Path("/proc/thread-self/ns/net")


@pytest.fixture
def loopback_only():
    """Moves this thread, and so every thread and process that it starts, to a network of its own."""
    if not PROGRAMS.exists():
        pytest.skip("the coding clients are not installed: npm ci --prefix tests/real_clients")
    if sys.platform != "linux" or not shutil.which("ip"):
        pytest.skip("needs Linux and iproute2")
    libc = ctypes.CDLL(None)
    with NETWORK.open() as usual_network:
        if libc.unshare(CLONE_NEWNET) != 0:
            pytest.skip("needs root, to make a network namespace")
        own_network = NETWORK.readlink()
        try:
            subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
            yield
        finally:
            assert libc.setns(usual_network.fileno(), CLONE_NEWNET) == 0
            for pid, _ in list(processes_in(own_network)):
                with contextlib.suppress(ProcessLookupError):
                    os.kill(pid, signal.SIGKILL)


def processes_in(network):
    """Each one's id and command. Only what the test started is in its network, even if it was orphaned."""
    for process in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            if (process / "ns/net").readlink() == network and int(process.name) != os.getpid():
                yield int(process.name), (process / "cmdline").read_text()


class Machine:
    def __init__(self, folder, cache):
        self.shop, self.home, self.programs = folder / "shop", folder / "home", folder / "bin"
        for made in (self.shop, self.home, self.programs):
            made.mkdir()
        (self.programs / "fleetlog").symlink_to(Path(sys.executable).with_name("fleetlog"))
        (self.programs / "node").symlink_to(shutil.which("node"))
        self.variables = {
            "PATH": os.pathsep.join([str(self.programs), str(PROGRAMS), os.defpath]),
            "HOME": str(self.home),
            "LANG": "C.UTF-8",
            "XDG_CACHE_HOME": str(cache),
            # Not the default place, so a gateway that is started without this variable opens an empty store.
            "XDG_DATA_HOME": str(folder),
            "FLEETLOG_MODEL": "none",
            "FLEETLOG_NATS_SERVER": os.environ["FLEETLOG_NATS_SERVER"],
        }
        self.gateway = GatewayProcess(folder / "fleetlog", env=self.variables)
        self.gateway.url, self.gateway.port = DEFAULT_URL, int(DEFAULT_URL.rpartition(":")[2])
        self.runs, self.owners_token = [], None
        (self.shop / "prices.py").write_text("VAT = 19\n")
        self.run("git", "init", "--quiet", "--initial-branch", "main")
        self.commit()

    def run(self, *command):
        ran = subprocess.run(command, cwd=self.shop, env=self.variables, capture_output=True, text=True)
        assert ran.returncode == 0, ran.stderr
        return ran.stdout

    def commit(self):
        self.run("git", "add", ".")
        self.run("git", "-c", "user.name=Ana", "-c", "user.email=ana@example.com", "commit", "-m", "Work")

    def connect(self, client, *options):
        """What `connect` prints."""
        return self.run("fleetlog", "connect", client, *options)

    def call(self, operation, /, by="ana", **arguments):
        workspace = find_repository(self.shop).workspace()
        with Connection(DEFAULT_URL, workspace=workspace, agent=by, token=self.owners_token) as connection:
            return connection.call(operation, **arguments)

    def require_tokens(self, **grant):
        self.owners_token = self.gateway.call("create_token", name="owner", scope="admin")["token"]
        with self.gateway.connect(token=self.owners_token) as owner:
            self.variables["FLEETLOG_TOKEN"] = owner.call("create_token", name="clients", **grant)["token"]

    def start(self, client, printed, prompt, script, folder=None):
        self.runs.append(
            ClientRun(client, printed, prompt, script, folder=folder or self.shop, variables=self.variables)
        )
        return self.runs[-1]

    def wait_for_background_work(self):
        """Until no watcher or note writer is left that could still write."""

        def is_quiet():
            commands = (command for _, command in processes_in(NETWORK.readlink()))
            return not any(
                "fleetlog.host." in command or "fleetlog.hooks." in command for command in commands
            )

        eventually(is_quiet)

    def close(self):
        for run in self.runs:
            run.close()
        self.gateway.stop()


@pytest.fixture
def machine(loopback_only, tmp_path, tmp_path_factory):
    # Copilot CLI unpacks itself into the cache, which is slow enough to do only once.
    machine = Machine(tmp_path, cache=tmp_path_factory.getbasetemp() / "clients-cache")
    yield machine
    machine.close()
