"""Hands a hook to the client's watcher, which has fleetlog loaded already.

A client runs a hook after every tool, and importing is most of a hook's time, so this imports little.
The watcher greets, the hook sends its folder, arguments and payload, and the watcher sends what to print.
"""

# pathlib is slow to import, and so is `socket`, which adds nothing here to the `_socket` that it wraps.
# ruff: noqa: PTH109, PTH111, PTH118

import _socket
import os
import sys

from fleetlog.host.seat import SOCKETS_FOLDER, STATE_FOLDER, client_seat

GREETING = b"1"  # The version of this exchange.
GREETING_SECONDS = 0.5
ANSWER_SECONDS = 120  # Only a safeguard: the watcher bounds each of its calls.


def relay(arguments: list[str]) -> bool:
    """False if no watcher is there, and then standard input has not been read."""
    try:
        folder = os.getcwd()
        watcher = _reach_watcher(folder)
    except OSError:
        return False
    if not watcher:
        return False
    heading = b"\0".join(map(os.fsencode, [folder, *arguments]))
    try:
        watcher.settimeout(ANSWER_SECONDS)
        watcher.sendall(b"%d\n%b%b" % (len(heading), heading, sys.stdin.buffer.read()))
        watcher.shutdown(_socket.SHUT_WR)
        sys.stdout.buffer.write(read_all(watcher))
        sys.stdout.flush()
    except OSError:
        pass  # The watcher or the client was killed just now. A hook has nobody to tell.
    watcher.close()
    return True


def read_all(peer: _socket.socket) -> bytes:
    return b"".join(iter(lambda: peer.recv(65536), b""))


def _reach_watcher(folder: str) -> _socket.socket | None:
    if not hasattr(_socket, "AF_UNIX") or not (seat := client_seat()):
        return None
    os.chdir(os.path.join(os.path.expanduser("~"), *STATE_FOLDER, SOCKETS_FOLDER))  # Its path must be short.
    watcher = _socket.socket(_socket.AF_UNIX)
    try:
        watcher.settimeout(GREETING_SECONDS)
        watcher.connect(seat.key)
        if watcher.recv(len(GREETING)) == GREETING:
            return watcher
    except OSError:
        pass
    finally:
        os.chdir(folder)
    watcher.close()
    return None
