"""A seat: one client process, and the settings that it gives its hooks. Each has a watcher of its own.

Every hook loads this, so it imports little.
"""

import _socket
import os
import zlib

from fleetlog.host.processes import client_process, pid_space

# Not XDG_STATE_HOME: clients hide it from the bridge but not from hooks, and the two must agree.
STATE_FOLDER = (".local", "state", "fleetlog")
SOCKETS_FOLDER = "watchers"


class Seat:
    """`process` is an identity. Seats with the same `settings` see the same processes and have one token."""

    def __init__(self, process: str, settings: str | None = None) -> None:
        self.process, self.settings = process, settings or _own_settings()
        self.key = f"{self.settings}-{process.partition('@')[0]}-{_checksum(process)}"  # For names of files.


def client_seat() -> Seat | None:
    process = client_process()
    return Seat(process.identity) if process else None


def _own_settings() -> str:
    names = sorted(name for name in os.environ if name.startswith("FLEETLOG_") or name == "COPILOT_CLI")
    return _checksum(
        _socket.gethostname(), pid_space(), __file__, [(name, os.environ[name]) for name in names]
    )


def _checksum(*parts: object) -> str:
    return f"{zlib.crc32(ascii(parts).encode()):08x}"
