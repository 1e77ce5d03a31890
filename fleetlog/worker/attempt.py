"""One attempt at one task, from its claim to the report of how it ended."""

import contextlib
import signal
import tempfile
import time
from collections.abc import Callable
from shlex import quote
from typing import NamedTuple

from fleetlog.connection import Connection, Json
from fleetlog.connection.call import with_request_id
from fleetlog.errors import FleetlogError
from fleetlog.formats.text import clip, one_line
from fleetlog.host.attempt import note_last_checkout
from fleetlog.host.repository import find_repository
from fleetlog.worker.branches import Blocked
from fleetlog.worker.brief import brief
from fleetlog.worker.calls import PAUSE_SECONDS, connection_as, insist
from fleetlog.worker.command import Command
from fleetlog.worker.environment import variables_for, without_own_secrets
from fleetlog.worker.guard import Guard
from fleetlog.worker.lease import Lease
from fleetlog.worker.options import Options
from fleetlog.worker.output import Tail, say
from fleetlog.worker.place import Place, checkout_in
from fleetlog.worker.worktree import Worktree

LOOK_SECONDS = 0.05
SUMMARY_CHARACTERS_MAX = 3000
LABEL_CHARACTERS_MAX = 40
STATUS_WORDS = {"pending": "is pending again", "in_progress": "is with another agent", "failed": "has failed"}


class Verdict(NamedTuple):
    outcome: str
    summary: str = ""
    answer: str = ""


class Attempt:
    """`why_stop` gives the reason once the whole worker is to stop."""

    def __init__(
        self, gateway: Connection, options: Options, begun: Json, why_stop: Callable[[], str | None]
    ) -> None:
        self.task_id: str = begun["task"]["id"]
        self.status: str | None = None  # The task's, once the gateway has heard of the end.
        self.outcome: str | None = None  # The command's, whatever became of the task.
        self.is_awaited = False  # By tasks that cannot begin, since it was not completed.
        self.fault: Exception | None = None  # This host's, which the next task would meet too.
        self._options, self._begun, self._why_stop = options, begun, why_stop
        self._gateway = connection_as(gateway, begun["agent"])
        self._ids = {"task_id": self.task_id, "fencing_token": begun["fencing_token"]}
        self._label = f"[{one_line(self.task_id, LABEL_CHARACTERS_MAX)}] "

    def run(self) -> None:
        with contextlib.ExitStack() as stack:
            stack.enter_context(self._gateway)
            try:
                place = self._place()
                stack.callback(place.leave)
                tail_file = stack.enter_context(tempfile.TemporaryFile()).fileno()
                guard = Guard(self._gateway, self._ids, place, tail_file)
            except OSError as error:  # There is no guard yet to hand the task back.
                summary = _stopped(f"its worker could not set it up ({error})").summary
                self._gateway.call("end_attempt", **self._ids, outcome="stopped", summary=summary)
                raise
            tail = stack.enter_context(contextlib.closing(Tail(tail_file)))
            stack.callback(guard.leave_alone)
            seconds = self._options.lease_seconds
            lease = Lease(self._gateway, self._ids, seconds, lambda left: guard.tell(seconds_left=left))
            stack.callback(lease.let_go)

            say(f"{self._label}{self._begun['agent']} begins: {one_line(self._begun['task']['title'])}")
            verdict = self._try(place, lease, guard, tail)
            self.outcome = verdict.outcome
            ending = self._ending(verdict, place, tail, is_ours=not lease.lost)
            lease.let_go()
            guard.tell(ending=ending)
            if ended := insist(self._gateway, "end_attempt", ending, until=self._why_stop):
                guard.dismiss()
                self.status, self.is_awaited = ended["status"], bool(ended.get("is_awaited"))
        news = STATUS_WORDS.get(self.status, f"is {self.status}") if self.status else None
        verdict_words = (
            f"The task {news}." if news else "The gateway is away, and will be told when it is back."
        )
        say(self._label + " ".join(filter(None, [ending["summary"], verdict_words])))

    def _place(self) -> Place:
        options = self._options
        if options.git and (repository := find_repository(options.folder)):
            return Worktree(repository, options.git, self._begun)
        return Place(options.folder)

    def _try(self, place: Place, lease: Lease, guard: Guard, tail: Tail) -> Verdict:
        def wait_until(is_done: Callable[[], bool]) -> str | None:
            while not (lease.lost or self._why_stop() or is_done()):
                time.sleep(PAUSE_SECONDS)
            return lease.lost or self._why_stop()

        try:
            if why := wait_until(place.take):
                return _stopped(why)
            text = brief(self._begun, place.prepare())
            if why := wait_until(lambda: lease.keep(worktree=str(place.folder), **checkout_in(place.folder))):
                return _stopped(why)
            variables = variables_for(self._gateway, self._begun, self._options.role, place.folder)
            guard.tell(folder=str(place.folder), started_at=place.started_at)
            command = Command(
                self._options,
                text,
                guard,
                folder=place.folder,
                variables=variables,
                tail=tail,
                label=self._label,
            )
        except Blocked as blocked:
            retry = f"fleetlog tasks update {quote(self.task_id)} --status pending --takeover"
            return Verdict("blocked", f"{blocked} Then set this task pending: `{retry}`.")
        except (FleetlogError, OSError) as error:
            guard.tell(pid=None)
            self.fault = FleetlogError(f"{self._options.command[0]} could not be started: {error}")
            return _stopped(f"the command could not be started ({error})")
        verdict = self._watch(command, lease)
        command.finish()
        guard.tell(pid=None)
        return verdict._replace(answer=command.answer.text()) if verdict.outcome == "completed" else verdict

    def _watch(self, command: Command, lease: Lease) -> Verdict:
        limit, began_at = self._options.timeout_seconds, time.monotonic()
        # The lease comes first: a command that the guard stopped may well have exited with 0.
        while not (why := lease.lost):
            # A service manager signals every process at once, and the command then fails for that reason.
            if (status := command.status()) != 0 and (why := self._why_stop()):
                break
            if status is not None:
                return _by_status(status)
            if limit and time.monotonic() - began_at >= limit:
                return _stopped(f"it reached the time limit of {limit:,} s")
            time.sleep(LOOK_SECONDS)
        return _stopped(why)

    def _ending(self, verdict: Verdict, place: Place, tail: Tail, *, is_ours: bool) -> Json:
        left = place.wind_up(has_succeeded=verdict.outcome == "completed", is_ours=is_ours)
        note_last_checkout(self._begun["agent"], self._begun["fencing_token"], left.checkout)
        summary = without_own_secrets(" ".join(filter(None, [verdict.summary, *left.remarks])))
        return with_request_id(
            {
                **self._ids,
                **left.checkout,
                "outcome": verdict.outcome,
                "summary": clip(summary, SUMMARY_CHARACTERS_MAX),
                "output": verdict.answer.strip() or tail.text(),
                "uncommitted": left.is_stranded,
            }
        )


def _by_status(status: int) -> Verdict:
    """A command that was killed has given no verdict on its task."""
    if status < 0:
        return _stopped(f"the command was killed by signal {-status} ({signal.strsignal(-status)})")
    return Verdict("failed", f"The command exited with {status}.") if status else Verdict("completed")


def _stopped(why: str) -> Verdict:
    return Verdict("stopped", f"Stopped, because {why}.")
