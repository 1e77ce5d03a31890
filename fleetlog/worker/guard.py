"""The process that stands by each attempt, for when its worker is killed or frozen.

The worker writes it lines of JSON. If they stop for longer than the lease lasts, the guard stops the command.
If the pipe closes, it also ends the attempt, so that the task need not wait for its lease to run out.
"""

import contextlib
import json
import os
import select
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

from fleetlog.connection import Connection, Json
from fleetlog.host.background import log_failure, python_module
from fleetlog.worker.calls import CALL_SECONDS, insist
from fleetlog.worker.git import Git
from fleetlog.worker.output import KEPT_BYTES, as_text
from fleetlog.worker.place import Place, checkout_in
from fleetlog.worker.stopping import stop_all

PATIENCE_SECONDS = 600
KILLED = "Stopped, because its worker was killed."


class Guard:
    """The worker's side."""

    def __init__(self, gateway: Connection, ids: Json, place: Place, tail_file: int) -> None:
        self._process = subprocess.Popen(
            python_module("fleetlog.worker.guard"),
            cwd="/",
            env=os.environ | gateway.environment(),
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            pass_fds=[file for file in (tail_file, place.lock) if file is not None],
            start_new_session=True,
        )
        self._lock = threading.Lock()
        self.tell(ids=ids, tail_file=tail_file, lock=place.lock)

    def tell(self, **facts: object) -> None:
        assert self._process.stdin
        with self._lock, contextlib.suppress(OSError, ValueError):  # It was killed or dismissed.
            self._process.stdin.write(json.dumps(facts).encode() + b"\n")
            self._process.stdin.flush()

    def tell_own_pid(self) -> None:
        """For a command's process, before it becomes the command: the worker could be killed before it told.

        That is a fork of a process with threads, so this takes no lock.
        """
        assert self._process.stdin
        signal.signal(signal.SIGPIPE, signal.SIG_IGN)
        with contextlib.suppress(OSError):
            os.write(self._process.stdin.fileno(), b'{"pid": %d}\n' % os.getpid())
        signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # The command inherits this, and its pipelines need it.

    def dismiss(self) -> None:
        self._process.kill()
        self._process.wait()

    def leave_alone(self) -> None:
        """Unless it was dismissed, it now ends the attempt."""
        assert self._process.stdin
        with self._lock, contextlib.suppress(OSError):
            self._process.stdin.close()


def stand_by() -> Json:
    """All that the worker said, once it is gone."""
    known: Json = {}
    unfinished = b""
    while True:
        if not select.select([sys.stdin], [], [], known.get("seconds_left"))[0]:
            del known["seconds_left"]
            _stop_command(known)
        elif chunk := os.read(sys.stdin.fileno(), 65536):
            *lines, unfinished = (unfinished + chunk).split(b"\n")
            for line in lines:
                known |= json.loads(line)
        else:
            return known


def end_attempt(known: Json) -> None:
    _stop_command(known)
    ending = known.get("ending") or {
        **known["ids"],
        **(_left_in(Path(known["folder"]), known["started_at"]) if "folder" in known else {}),
        "outcome": "stopped",
        "summary": KILLED,
        "output": as_text(os.pread(known["tail_file"], KEPT_BYTES, 0)),
    }
    if known["lock"] is not None:
        os.close(known["lock"])
    gives_up_at = time.monotonic() + PATIENCE_SECONDS
    with Connection(timeout_seconds=CALL_SECONDS) as gateway:
        insist(gateway, "end_attempt", ending, until=lambda: time.monotonic() > gives_up_at)


def _left_in(folder: Path, started_at: str | None) -> Json:
    """The agent may have completed its task, and counted on the worker to commit."""
    git = Git(folder)
    is_stranded = started_at and git.commit_of("HEAD") == started_at and git.ask("status", "--porcelain")
    return checkout_in(folder) | {"uncommitted": bool(is_stranded)}


def _stop_command(known: Json) -> None:
    if leader := known.pop("pid", None):
        stop_all(leader)


if __name__ == "__main__":
    try:
        end_attempt(stand_by())
    except Exception as error:
        log_failure("ending an attempt", error)
