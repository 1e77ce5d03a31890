"""A seat: one client process, and the settings that it gives its hooks. Each has a watcher of its own.

Every hook loads this, so it imports little.
"""

import os
import socket
import zlib
from typing import NamedTuple

from fleetlog.host.processes import client_process, pid_space

# Not XDG_STATE_HOME: clients hide it from the bridge but not from hooks, and the two must agree.
STATE_FOLDER = (".local", "state", "fleetlog")
SOCKETS_FOLDER = "watchers"


class Seat(NamedTuple):
    process: str  # Its identity.
    settings: str  # A checksum. Seats that share it see the same processes and have the same token.

    @classmethod
    def of(cls, process: str) -> "Seat":
        variables = sorted(
            pair for pair in os.environ.items() if pair[0].startswith("FLEETLOG_") or pair[0] == "COPILOT_CLI"
        )
        return cls(process, _checksum(socket.gethostname(), pid_space(), __file__, variables))

    @property
    def key(self) -> str:
        """For the names of files."""
        return f"{self.settings}-{self.process.partition('@')[0]}-{_checksum(self.process)}"


def client_seat() -> Seat | None:
    process = client_process()
    return Seat.of(process.identity) if process else None


def _checksum(*parts: object) -> str:
    return f"{zlib.crc32(ascii(parts).encode()):08x}"
