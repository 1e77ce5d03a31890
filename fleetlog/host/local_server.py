"""Starts a gateway on this host when a bridge finds none, one for however many bridges ask at once."""

import socket
import time
from urllib.parse import urlsplit

from fleetlog.connection import is_loopback
from fleetlog.errors import FleetlogError
from fleetlog.host.background import python_module, start_detached
from fleetlog.host.processes import find_process
from fleetlog.host.state import note_path, read_note, state_path, write_note

POLL_SECONDS = 0.1


class LocalServer:
    def __init__(self, host: str, port: int) -> None:
        self._host, self._port = host, port
        self._log = f"server-{port}.log"
        self._is_users_own: bool | None = None

    @classmethod
    def at(cls, url: str) -> "LocalServer | None":
        """None unless `fleetlog serve` on this host could be what the address means."""
        address = urlsplit(url)
        if not (is_loopback(url) and address.port and url == f"http://{address.netloc}"):
            return None
        return cls("127.0.0.1" if address.hostname == "localhost" else address.hostname or "", address.port)

    def note_answer(self) -> None:
        """A gateway that the user runs may have another data folder: when it stops, we wait for it."""
        if self._is_users_own is None:
            self._is_users_own = not self._is_running()

    def is_ours_to_start(self) -> bool:
        """False if the user runs the gateway, or something else holds its port, as a dead tunnel does."""
        return not self._is_users_own and (self._is_running() or not self._is_listening())

    def ensure_started(self, deadline: float) -> None:
        """Returns when the port is open, or at the deadline. Raises if the server gives up."""
        from filelock import FileLock

        if self._is_users_own or self._is_listening():
            return
        with FileLock(note_path("server", self._port, suffix=".lock")):
            if self._is_listening():
                return
            if not self._is_running():
                self._start()
        while not self._is_listening() and time.monotonic() < deadline:
            if not self._is_running() and not self._is_listening():
                log = state_path(self._log)
                last_words = log.read_text(errors="replace").strip().rpartition("\n")[2]
                raise FleetlogError(f"The local gateway did not start ({last_words}). See {log}.")
            time.sleep(POLL_SECONDS)

    def _start(self) -> None:
        command = python_module("fleetlog", "serve", "--host", self._host, "--port", str(self._port))
        pid = start_detached(command, log=self._log, variables={})
        if process := find_process(pid):
            write_note("server", self._port, pid=process.pid, identity=process.identity)
        state_path(f"server-{self._port}.pid").write_text(f"{pid}\n")  # For the user who stops it.

    def _is_running(self) -> bool:
        """Whether a server that some bridge started is alive, if perhaps still starting."""
        note = read_note("server", self._port)
        process = find_process(note["pid"]) if note else None
        return process is not None and process.identity == note["identity"]

    def _is_listening(self) -> bool:
        try:
            socket.create_connection((self._host, self._port), timeout=1).close()
        except OSError:
            return False
        return True
