"""The watcher's side of `relay`: it answers its seat's hooks, on a socket that only the user can reach."""

import contextlib
import os
import socket
import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from fleetlog.cli import build_parser
from fleetlog.hooks.answer import answer
from fleetlog.hooks.relay import ANSWER_SECONDS, GREETING, read_all
from fleetlog.host.background import log_failure
from fleetlog.host.conversations import vouch_for
from fleetlog.host.seat import Seat

HOOKS_AT_ONCE_MAX = 16  # More than that get no greeting in time, and answer themselves.
PARSER = build_parser("hook")


@contextlib.contextmanager
def answering_hooks(seat: Seat) -> Iterator[None]:
    """The socket is made in the current folder. Hooks that are under way finish before this ends."""
    if not (listener := _listen(Path(seat.key))):
        yield
        return
    with listener, ThreadPoolExecutor(HOOKS_AT_ONCE_MAX) as threads:
        threading.Thread(target=_accept, args=(listener, threads, seat), daemon=True).start()
        try:
            yield
        finally:
            Path(seat.key).unlink(missing_ok=True)


def _listen(path: Path) -> socket.socket | None:
    """None on Windows, and where the home folder cannot hold a socket."""
    with contextlib.suppress(AttributeError, OSError):
        path.unlink(missing_ok=True)
        return socket.create_server(str(path), family=socket.AF_UNIX)
    return None


def _accept(listener: socket.socket, threads: ThreadPoolExecutor, seat: Seat) -> None:
    with contextlib.suppress(OSError, RuntimeError):  # The listener or the pool has been closed.
        while True:
            threads.submit(_answer, listener.accept()[0], seat)


def _answer(hook: socket.socket, seat: Seat) -> None:
    try:
        with hook:
            hook.settimeout(ANSWER_SECONDS)
            hook.sendall(GREETING)
            if request := read_all(hook):
                vouch_for(seat.process)
                hook.sendall(_reply(request, seat).encode())
    except (OSError, ValueError, SystemExit) as error:
        log_failure("answering a hook", error)


def _reply(request: bytes, seat: Seat) -> str:
    size, _, rest = request.partition(b"\n")
    folder, *arguments = map(os.fsdecode, rest[: int(size)].split(b"\0"))
    args = PARSER.parse_args(["hook", *arguments])
    options = {name: getattr(args, name) for name in ("url", "workspace", "agent", "role")}
    reply = answer(args.client, rest[int(size) :], seat=seat, folder=Path(folder), **options)
    return reply and reply + "\n"
