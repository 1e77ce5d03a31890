"""Where the demo plays: a sample repository, a new workspace, and its own gateway unless one is given."""

import contextlib
import os
import re
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from fleetlog.connection import Connection
from fleetlog.demo.shop import create_shop
from fleetlog.errors import FleetlogError
from fleetlog.host.background import python_module
from fleetlog.host.repository import find_repository

START_SECONDS = 900  # A first start downloads nats-server and the embedding model.
STOP_SECONDS = 30
READY = re.compile(r"fleetlog is ready\. Its console is at (\S+)/")


@dataclass(frozen=True)
class Stage:
    url: str
    workspace: str
    repository: Path
    uses_token: bool
    _connections: dict[str, Connection] = field(default_factory=dict)

    @property
    def console_url(self) -> str:
        return f"{self.url}/#/{self.workspace}/now"

    def agent(self, name: str) -> Connection:
        if name not in self._connections:
            self._connections[name] = connection = Connection(self.url, workspace=self.workspace, agent=name)
            connection.token = connection.token if self.uses_token else None
        return self._connections[name]

    def close(self) -> None:
        for connection in self._connections.values():
            connection.close()


@contextlib.contextmanager
def stage(url: str | None, progress: Callable[[str], None]) -> Iterator[Stage]:
    with contextlib.ExitStack() as cleanup:
        folder = Path(cleanup.enter_context(tempfile.TemporaryDirectory(prefix="fleetlog-demo-")))
        workspace = f"demo-{os.urandom(3).hex()}" if url else "demo-shop"
        repository = find_repository(create_shop(folder / "shop"))
        assert repository
        repository.pin(workspace)
        address = Connection(url).url if url else cleanup.enter_context(_gateway(folder, progress))
        made = Stage(address, workspace, repository.root, uses_token=bool(url))
        cleanup.callback(made.close)
        # If no gateway answers, fail now, before any link to it is printed.
        made.agent("planner").call("get_settings")
        yield made


@contextlib.contextmanager
def _gateway(folder: Path, progress: Callable[[str], None]) -> Iterator[str]:
    progress("Starting a gateway for the demo…")
    # The user's own variables could point this gateway at their real log, or open it to the network.
    kept = ("FLEETLOG_NATS_SERVER", "FLEETLOG_NATS_RELEASES", "FLEETLOG_MODEL", "FLEETLOG_PROVIDER")
    variables = {k: v for k, v in os.environ.items() if not k.startswith("FLEETLOG_") or k.startswith(kept)}
    places = [f"--data={folder / 'data'}", f"--repo={folder / 'shop'}"]
    command = python_module("fleetlog", "serve", "--port=0", "--log-level=warning", *places)
    log = folder / "gateway.log"
    with log.open("wb") as output:
        child = subprocess.Popen(
            command, stdin=subprocess.DEVNULL, stdout=output, stderr=output, env=variables
        )
    try:
        yield _address_once_ready(child, log, progress)
    finally:
        child.terminate()
        try:
            child.wait(STOP_SECONDS)
        finally:
            child.kill()


def _address_once_ready(child: "subprocess.Popen[bytes]", log: Path, progress: Callable[[str], None]) -> str:
    deadline, said = time.monotonic() + START_SECONDS, 0
    while time.monotonic() < deadline:
        has_ended = child.poll() is not None
        text = log.read_text(errors="replace")
        if ready := READY.search(text):
            return ready[1]
        *lines, _ = text.split("\n")
        for line in lines[said:]:
            progress(line)
        said = len(lines)
        if has_ended:
            break
        time.sleep(0.1)
    raise FleetlogError("The demo's gateway did not start. To use one that is running, give --url.")
