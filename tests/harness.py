"""Real gateways for tests: `fleetlog serve` as a process, each on its own port and data folder."""

import json
import os
import signal
import socket
import subprocess
import sys
import time
import urllib.error
import urllib.request
from pathlib import Path

import pytest

from fleetlog.connection import Connection
from fleetlog.errors import Refused

PATIENCE_SECONDS = 120
CHECKOUT = [sys.executable, "-m", "fleetlog"]
# Set FLEETLOG_TEST_COMMAND to try an installed copy in place of the checkout.
FLEETLOG = json.loads(os.environ.get("FLEETLOG_TEST_COMMAND", "null")) or CHECKOUT


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def eventually(check, seconds=60):
    """The first true value of `check()`."""
    deadline = time.monotonic() + seconds
    while not (value := check()):
        assert time.monotonic() < deadline, f"still not true after {seconds} s"
        time.sleep(0.05)
    return value


def refusal(call, /, *arguments, **named):
    """The error that a call must be refused with."""
    with pytest.raises(Refused) as raised:
        call(*arguments, **named)
    return raised.value.details


def run_fleetlog(*arguments, env=None, **options):
    command = [*FLEETLOG, *map(str, arguments)]
    environment = os.environ | {name: str(value) for name, value in (env or {}).items()}
    return subprocess.run(command, capture_output=True, text=True, env=environment, timeout=240, **options)


class GatewayProcess:
    def __init__(self, data: Path, *options, env=None, command=FLEETLOG):
        self.data = data
        self.options = [str(option) for option in options]
        self.env = env or {}
        self.command = command
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.output_file = data.with_name(f"{data.name}.output")
        self.process = None

    @property
    def output(self):
        return self.output_file.read_text()

    @property
    def nats_url(self):
        return (self.data / "nats" / "url").read_text().strip()

    @property
    def nats_pid(self):
        return int((self.data / "nats" / "pid").read_text())

    def start(self):
        serve = ["serve", "--port", str(self.port), "--data", str(self.data), *self.options]
        if self.command is CHECKOUT and not self.env and os.environ.get("FLEETLOG_TEST_FORK"):
            from tests.forked import Forked

            self.process = Forked(serve, self.output_file)
        else:
            with self.output_file.open("w") as output:
                self.process = subprocess.Popen(
                    [*self.command, *serve], stdout=output, stderr=output, env=os.environ | self.env
                )
        eventually(
            lambda: "fleetlog is ready" in self.output or self.process.poll() is not None, PATIENCE_SECONDS
        )
        assert self.process.poll() is None, self.output
        return self

    def stop(self, how=signal.SIGTERM):
        if self.process and self.process.poll() is None:
            self.process.send_signal(how)
            try:
                self.process.wait(PATIENCE_SECONDS)
            finally:
                self.process.kill()

    def kill(self):
        self.stop(signal.SIGKILL)

    def restart(self):
        self.stop()
        return self.start()

    def connect(self, **who):
        return Connection(self.url, **who)

    def call(self, operation, /, **arguments):
        with self.connect() as connection:
            return connection.call(operation, **arguments)

    def request(self, path, body=None, headers=None):
        """The status and the body of a GET, or of a POST if there is a body."""
        try:
            with urllib.request.urlopen(
                urllib.request.Request(self.url + path, body, headers or {}), timeout=60
            ) as reply:
                return reply.status, reply.read()
        except urllib.error.HTTPError as error:
            return error.code, error.read()
