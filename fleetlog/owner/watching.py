"""Handing each concern to a command, at least once, across restarts.

A concern is noted as handed over only after the command has succeeded. So a watch that is killed in between
runs the command again for that one, and misses none. It is noted with the time at which it arose, since
another log, or this one after a restore, uses the same keys again.
"""

import contextlib
import json
import os
import signal
import subprocess
import time
from collections.abc import Callable
from datetime import UTC, datetime
from pathlib import Path

from fleetlog.connection import Json, as_object
from fleetlog.formats.textfile import write_whole
from fleetlog.owner.concerns import command_in, full_key

COMMAND_SECONDS_MAX = 60
RETRY_SECONDS = 5
RETRY_SECONDS_MAX = 300
DAY_SECONDS = 86400
# A restarted gateway knows no one to be idle for a while, so a concern can vanish and come back.
REMEMBERED_SECONDS = 30 * DAY_SECONDS
PATIENCE_SECONDS = 300  # How long the gateway may be away before the command is told.
AWAY_SINCE, AWAY, REFUSED = "away-since", "unreachable-away", "unreachable-refused"

Deliver = Callable[[Json], str | None]  # Returns what went wrong, if anything did.


class Watch:
    def __init__(self, deliver: Deliver, complain: Callable[[str], None], record: Path | None = None) -> None:
        self._deliver, self._complain, self._record = deliver, complain, record
        self._handed_over: dict[str, float] = {}  # When each was last seen, to the day.
        self._failures: dict[str, tuple[int, float]] = {}  # How many, and when to try again.
        with contextlib.suppress(OSError, ValueError):  # Without the record, all are handed over again.
            saved = as_object(record and json.loads(record.read_bytes()))
            self._handed_over = {key: at for key, at in saved.items() if isinstance(at, int | float)}

    def look_at(self, concerns: list[Json]) -> bool:
        """Hand over those that are new. False if any is left."""
        if AWAY_SINCE in self._handed_over:
            for key in (AWAY_SINCE, AWAY, REFUSED):
                self._handed_over.pop(key, None)
            self._note([])
        keyed = {f"{full_key(concern)} {concern.get('arose_at')}": concern for concern in concerns}
        self._failures = {key: failure for key, failure in self._failures.items() if key in keyed}
        now = time.time()
        if aging := [key for key in keyed if now - self._handed_over.get(key, now) > DAY_SECONDS]:
            self._note(aging)
        for key, concern in keyed.items():
            if key not in self._handed_over:
                self._try(key, concern)
        return not self._failures

    def miss(self, why: str, workspace: str | None, *, is_refused: bool) -> None:
        """Say that the watch is blind, once until a look succeeds. After a refusal, say it at once."""
        if AWAY_SINCE not in self._handed_over:
            self._note([AWAY_SINCE])
        since, key = self._handed_over[AWAY_SINCE], REFUSED if is_refused else AWAY
        if key in self._handed_over or not (is_refused or time.time() - since >= PATIENCE_SECONDS):
            return
        outcome = "was refused, and has stopped" if is_refused else "cannot reach the gateway"
        blindness = {
            "key": key,
            "kind": "unreachable",
            "workspace": workspace or "",
            "summary": f"`fleetlog watch` {outcome}. {why}",
            "since": datetime.fromtimestamp(since, UTC).isoformat().replace("+00:00", "Z"),
            "advice": "fleetlog doctor",
        }
        self._try(key, blindness)

    def _try(self, key: str, concern: Json) -> None:
        failed, due = self._failures.get(key, (0, 0.0))
        if time.monotonic() < due:
            return
        if problem := self._deliver(concern):
            pause = min(RETRY_SECONDS * 2**failed, RETRY_SECONDS_MAX)
            self._failures[key] = (failed + 1, time.monotonic() + pause)
            self._complain(f"For {full_key(concern)}, the command {problem}. It will be run again.")
        else:
            self._failures.pop(key, None)
            self._note([key])

    def _note(self, keys: list[str]) -> None:
        now = time.time()
        seen = self._handed_over | dict.fromkeys(keys, now)
        self._handed_over = {key: at for key, at in seen.items() if now - at < REMEMBERED_SECONDS}
        if self._record:
            write_whole(self._record, json.dumps(self._handed_over).encode())


def as_json(concern: Json) -> str:
    """Its advice names the workspace, since it may be followed anywhere."""
    is_about_the_gateway = concern["kind"] == "unreachable"
    advice = (
        concern["advice"] if is_about_the_gateway else command_in(concern["workspace"], concern["advice"])
    )
    return json.dumps(concern | {"advice": advice})


def run_with(command: str, environment: dict[str, str], concern: Json) -> str | None:
    """The shell reads only the owner's own command. What agents wrote goes on standard input."""
    variables = os.environ | environment | {"FLEETLOG_WORKSPACE": concern["workspace"]}
    with subprocess.Popen(
        command, shell=True, stdin=subprocess.PIPE, env=variables, start_new_session=True
    ) as process:
        try:
            process.communicate(as_json(concern).encode() + b"\n", timeout=COMMAND_SECONDS_MAX)
        except subprocess.TimeoutExpired:
            return f"took over {COMMAND_SECONDS_MAX} s"
        finally:
            if process.poll() is None:
                _kill(process)
    return f"exited with {process.returncode}" if process.returncode else None


def _kill(process: "subprocess.Popen[bytes]") -> None:
    with contextlib.suppress(ProcessLookupError):
        if hasattr(os, "killpg"):
            os.killpg(process.pid, signal.SIGKILL)
        else:
            process.kill()
