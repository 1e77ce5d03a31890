"""Hosts in network namespaces of the test's own, on one switch. Nothing touches the machine's network."""

import ctypes
import os
import shutil
import subprocess
import sys
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pytest

CLONE_NEWNET = 0x40000000
TOOLS = ("haproxy", "ip", "nft", "openssl", "setpriv")

needs_namespaces = pytest.mark.skipif(
    sys.platform != "linux" or os.geteuid() != 0 or not all(map(shutil.which, TOOLS)),
    reason="needs root on Linux, with HAProxy, iproute2, nftables and openssl",
)


def ip(*arguments, stdin=None):
    subprocess.run(["ip", *arguments], input=stdin, text=True, check=True, timeout=30)


class Network:
    """Hosts go by their addresses, all in 10.77.0.0/24."""

    def __init__(self, hosts):
        self._hosts = hosts
        self._switch = f"fleetlog-{os.urandom(3).hex()}"
        self._cut_off = set()

    @contextmanager
    def entered(self):
        """Build the network, and put this thread, and those that it starts, on the switch as a client."""
        with ExitStack() as cleanup:
            for namespace in (self._switch, *map(self._namespace, self._hosts)):
                ip("netns", "add", namespace)
                cleanup.callback(ip, "netns", "delete", namespace)
            self._wire()
            home = cleanup.enter_context(Path("/proc/thread-self/ns/net").open())
            _join(cleanup.enter_context(Path("/run/netns", self._switch).open()))
            cleanup.callback(_join, home)
            yield self

    def on(self, host):
        """What to put before a command to run it on that host. It dies with the test, however that ends."""
        return ["ip", "netns", "exec", self._namespace(host), "setpriv", "--pdeathsig", "KILL"]

    def deafen(self, host, *, to):
        """Drop, in silence, whatever those hosts send to this one."""
        self._cut_off.add(host)
        chain = f"type filter hook input priority 0; ip saddr {{ {', '.join(to)} }} drop;"
        self._nft(host, f"table inet faults {{\nchain input {{ {chain} }}\n}}")

    def cut(self, host, *, off_from):
        self.deafen(host, to=off_from)
        for other in off_from:
            self.deafen(other, to=[host])

    def heal(self):
        while self._cut_off:
            self._nft(self._cut_off.pop(), "delete table inet faults")

    def _namespace(self, host):
        return f"{self._switch}-{host}"

    def _nft(self, host, script):
        ip("netns", "exec", self._namespace(host), "nft", "-f", "-", stdin=script)

    def _wire(self):
        switch = ["link add name switch up type bridge", "address add 10.77.0.1/24 dev switch"]
        for number, host in enumerate(self._hosts):
            switch += [
                f"link add name port{number} type veth peer name eth0 netns {self._namespace(host)}",
                f"link set port{number} master switch up",
            ]
        ip("-n", self._switch, "-batch", "-", stdin="\n".join([*switch, "link set lo up"]))
        for host in self._hosts:
            commands = f"address add {host}/24 dev eth0\nlink set eth0 up\nlink set lo up"
            ip("-n", self._namespace(host), "-batch", "-", stdin=commands)


def _join(namespace):
    # os.setns came with Python 3.12.
    if ctypes.CDLL(None, use_errno=True).setns(namespace.fileno(), CLONE_NEWNET):
        raise OSError(ctypes.get_errno(), "setns failed")
