"""Calls that a hook makes: a silent gateway holds up one hook briefly, and the next ones not at all."""

import contextlib
import os
import threading
import time
from typing import Any

from fleetlog.connection import Connection, Json
from fleetlog.errors import Unreachable
from fleetlog.host.state import note_path, read_note, write_note

WAIT_SECONDS = 1.0
PAUSE_SECONDS = 30


def wait_seconds() -> float:
    return float(os.environ.get("FLEETLOG_HOOK_WAIT_SECONDS") or WAIT_SECONDS)


def call_briefly(gateway: Connection, operation: str, /, **arguments: Any) -> Json:
    """A socket's timeout would bound neither a name look-up nor a reply that trickles in."""
    seconds = wait_seconds()
    outcome: list[Json | Exception] = []

    def call() -> None:
        try:
            outcome.append(gateway.call(operation, **arguments))
        except Exception as error:
            outcome.append(error)

    thread = threading.Thread(target=call, daemon=True)
    thread.start()
    thread.join(seconds)
    if not outcome:
        gateway.hang_up()
        write_note("silence", gateway.url, at=time.time())
        raise Unreachable(f"{gateway.url} did not answer within {seconds:g} s.")
    if isinstance(outcome[0], Exception):
        raise outcome[0]
    return outcome[0]


def lasts(url: str) -> bool:
    return bool(time.time() - read_note("silence", url).get("at", 0) < PAUSE_SECONDS)


def end(url: str) -> None:
    with contextlib.suppress(OSError):
        note_path("silence", url).unlink()
