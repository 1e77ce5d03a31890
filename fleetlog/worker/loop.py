"""The worker: it waits for tasks, begins an attempt at each while it has room, and stops when told to."""

import os
import signal
import socket
import threading
import time
from shlex import quote

from fleetlog.connection import Connection, Json
from fleetlog.connection.call import is_passing
from fleetlog.errors import FleetlogError, Refused
from fleetlog.formats.text import count
from fleetlog.worker.attempt import Attempt
from fleetlog.worker.calls import PAUSE_SECONDS, connection_as, insist
from fleetlog.worker.options import Options
from fleetlog.worker.output import say

WAIT_SECONDS = 30
LOOK_SECONDS = 0.05
BRIEF_TOKENS = 8000
STEM_CHARACTERS_MAX = 20  # Leaves room in a name for a token's prefix and the attempt's own part.
FAILURES_IN_A_ROW_MAX = 3
SIGNALLED = 128
UNFINISHED = ("failed", "blocked")


class Worker:
    def __init__(self, gateway: Connection, options: Options) -> None:
        self._gateway, self._options = gateway, options
        self._waiter = connection_as(gateway, None)
        self._wanted = {"workflow": options.workflow, "role": options.role, "worker": gateway.agent}
        self._running: list[threading.Thread] = []
        self._statuses: dict[str, str] = {}  # Of each task, as its last attempt here left it.
        self._is_unfinished: dict[str, bool] = {}
        self._failed_in_a_row: set[str] = set()  # Tasks, so that one task's retries count once.
        self._tallying = threading.Lock()
        self._last_prospects: Json = {}
        self._signal: int | None = None
        self._fault: Exception | None = None
        self._is_away = False

    def run(self) -> int:
        """The exit status."""
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            if not (number == signal.SIGHUP and signal.getsignal(number) == signal.SIG_IGN):  # nohup
                signal.signal(number, self._on_signal)
        try:
            with self._waiter:
                self._take_tasks()
        except Exception as error:
            self._fault = error
        if self._signal == signal.SIGINT and self._running:
            say("Stopping. Press Ctrl-C again to let that finish in the background.")
        for thread in self._running:
            thread.join()
        if self._fault:
            raise self._fault
        if self._signal:
            return SIGNALLED + self._signal
        say(f"{_what_is_left(self._last_prospects)} {self._tally()}".strip())
        return int(any(self._is_unfinished.values()))

    def _take_tasks(self) -> None:
        while not (self._signal or self._fault):
            self._running = [thread for thread in self._running if thread.is_alive()]
            if len(self._running) >= self._options.at_once_max:
                time.sleep(LOOK_SECONDS)
                continue
            prospects = self._last_prospects = self._await_work()
            if prospects.get("ready") and not (self._signal or self._fault):
                self._begin()
            elif prospects.get("idle") and not self._running:
                return
            else:
                time.sleep(PAUSE_SECONDS / 2)

    def _await_work(self) -> Json:
        """The wait claims nothing, so a signal can cut it short without stranding a task."""
        # An attempt may end in a fault at any time, which ends the worker.
        seconds = 1 if self._running else WAIT_SECONDS
        try:
            prospects = self._waiter.call(
                "await_work",
                **self._wanted,
                until_idle=self._options.until_idle,
                wait_seconds=seconds,
                peek=True,
            )
        except FleetlogError as error:
            if not is_passing(error):
                raise
            if not (self._is_away or self._signal):
                is_cut_off = isinstance(error, Refused) and error.code == "outcome_unknown"  # It only looked.
                say("Waiting for the gateway." + ("" if is_cut_off else f" {error}"))
            self._is_away = True
            return {}
        if self._is_away:
            say("The gateway is back.")
        self._is_away = False
        return {} if prospects.get("stale") else prospects

    def _begin(self) -> None:
        options = self._options
        stem = (self._gateway.agent or "work")[:STEM_CHARACTERS_MAX]
        terms = {
            "host": socket.gethostname(),
            "ttl_seconds": options.lease_seconds,
            "max_tokens": BRIEF_TOKENS,
        }
        with connection_as(self._gateway, f"{stem}-{os.urandom(4).hex()}") as gateway:
            begun = insist(gateway, "begin_attempt", self._wanted | terms, until=self._why_stop)
        if begun and begun["task"]:
            attempt = Attempt(self._gateway, options, begun, self._why_stop)
            self._running.append(threading.Thread(target=self._see_through, args=(attempt,)))
            self._running[-1].start()

    def _see_through(self, attempt: Attempt) -> None:
        try:
            attempt.run()
        except Exception as error:
            attempt.fault = error
        with self._tallying:
            self._fault = self._fault or attempt.fault or self._count_failure(attempt)
        if attempt.status:
            self._statuses[attempt.task_id] = attempt.status
            is_dead_end = attempt.status == "cancelled" and attempt.is_awaited
            self._is_unfinished[attempt.task_id] = attempt.status in UNFINISHED or is_dead_end

    def _count_failure(self, attempt: Attempt) -> FleetlogError | None:
        """A command with a typo, or one that is not logged in, would otherwise fail every ready task."""
        if "completed" in (attempt.outcome, attempt.status):
            self._failed_in_a_row.clear()
        elif attempt.outcome == "failed":
            self._failed_in_a_row.add(attempt.task_id)
        if len(failed := sorted(self._failed_in_a_row)) < FAILURES_IN_A_ROW_MAX:
            return None
        return FleetlogError(
            f"The command failed on {len(failed)} tasks in a row ({', '.join(failed)}), so this worker "
            "takes no more. Check that it runs by itself and is logged in. Then set each failed task "
            f"pending, as in `fleetlog tasks update {quote(failed[0])} --status pending --takeover`."
        )

    def _why_stop(self) -> str | None:
        """After a fault, no task is taken, but the commands that run may finish."""
        return f"its worker got {signal.Signals(self._signal).name}" if self._signal else None

    def _on_signal(self, number: int, _: object) -> None:
        if self._signal == number == signal.SIGINT:
            os._exit(SIGNALLED + number)  # The guards do the rest.
        self._signal = number
        self._waiter.hang_up()

    def _tally(self) -> str:
        statuses = list(self._statuses.values())
        counts = [f"{statuses.count(status)} {status.replace('_', ' ')}" for status in sorted(set(statuses))]
        return f"Worked on {count(len(statuses), 'task')}: {', '.join(counts)}." if statuses else ""


def _what_is_left(prospects: Json) -> str:
    if not (left := prospects.get("left_open")):
        return "Nothing is left to do."
    others = ", ".join(prospects.get("ready_for", ()))
    ready = f", and work is ready for {others}" if others else ""
    return f"Nothing is left for this worker. {count(left, 'task is', 'tasks are')} still open{ready}."
